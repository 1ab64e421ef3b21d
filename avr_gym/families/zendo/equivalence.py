"""Decides whether two rules agree on every legal scene, of which there are up to 2.9 billion.

The board is cut into its first four cells and its last five. Fillings of a half that no atom of the two rules can tell
apart, however the other half is filled, are merged, and one stands for all. Each pair of halves is then judged, as
packed bits. Few fillings are left as a rule, and even with none merged the work is a bit for each scene and atom.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avr_gym.core.bits import packed, unpacked
from avr_gym.families.zendo.board import CELLS, EMPTY, KINDS, NO_PIECES, Board, Scene
from avr_gym.families.zendo.tables import LETTERS, Code, Pattern, code_of, combine, table_of
from avr_gym.scene_rules import Rule, atoms_of

_FRONT = 4
_BITS_AT_ONCE = 1 << 21


class _Halves(NamedTuple):
    """Fillings of some cells."""

    kinds: NDArray[np.int64]
    """The kind in each cell, as the digits of a number, the first cell's lowest."""
    pieces: NDArray[np.int8]
    words: list[NDArray[np.int16]]
    """For each atom, the word that it reads in each filling."""


def counterexample(first: Rule, second: Rule, board: Board, dealt: Scene = NO_PIECES) -> Scene | None:
    """A legal scene that follows just one of two rules, or None if there is none.

    Args:
        first: Any rule in the board's vocabulary.
        second: Likewise.
        board: Says which scenes are legal.
        dealt: Pieces that the scene must have.
    """
    code = {atom: code_of(atom) for atom in (*atoms_of(first), *atoms_of(second))}
    codes = list(dict.fromkeys(code.values()))
    fronts, backs = _halves(codes, board, dealt, front=True), _halves(codes, board, dealt, front=False)
    for pieces in range(min(_FRONT, board.most) + 1):
        rows = np.flatnonzero(fronts.pieces == pieces)
        columns = np.flatnonzero((board.fewest <= backs.pieces + pieces) & (backs.pieces + pieces <= board.most))
        if not len(columns):
            continue
        blocks = {}
        for one, front_words, back_words in zip(codes, fronts.words, backs.words):
            words, row_of = np.unique(front_words[rows], return_inverse=True)
            table = table_of(one.pattern).reshape(-1, LETTERS**_FRONT).T
            blocks[one] = packed(table[words].take(back_words[columns], axis=1)), row_of
        filled, step = packed(np.ones(len(columns), np.bool_)), max(_BITS_AT_ONCE // len(columns), 1)
        for start in range(0, len(rows), step):
            by_code = {one: block[row_of[start : start + step]] for one, (block, row_of) in blocks.items()}
            truth_of = {atom: by_code[one] for atom, one in code.items()}.__getitem__
            differ = (combine(first, truth_of) ^ combine(second, truth_of)) & filled
            if differ.any():
                row = int(differ.any(axis=1).argmax())
                column = columns[unpacked(differ[row]).argmax()]
                kinds = int(fronts.kinds[rows[start + row]]) + int(backs.kinds[column]) * KINDS**_FRONT
                return Scene(tuple(kinds // KINDS**cell % KINDS for cell in range(CELLS)))
    return None


def _halves(codes: Sequence[Code], board: Board, dealt: Scene, front: bool) -> _Halves:
    """One filling of each class. A half grows cell by cell from its end of the board, and is merged at each step."""
    letters = np.array([code.letters() for code in codes], np.int16)
    is_piece = (np.arange(KINDS) != EMPTY).astype(np.int8)
    distinct = np.unique(np.vstack([letters, is_piece]), axis=1, return_index=True)[1]
    halves = _Halves(np.zeros(1, np.int64), np.zeros(1, np.int8), [np.zeros(1, np.int16)] * len(codes))
    for length in range(1, (_FRONT if front else CELLS - _FRONT) + 1):
        fixed = dealt.cells[length - 1 if front else CELLS - length]
        choices = distinct if fixed == EMPTY else np.array([fixed])

        def grown(numbers: NDArray, digits: NDArray, base: int, length: int = length) -> NDArray:
            column = numbers[:, None]
            return (column + digits * base ** (length - 1) if front else column * base + digits).ravel()

        pieces = (halves.pieces[:, None] + is_piece[choices]).ravel()
        words = [grown(word, row[choices], LETTERS) for word, row in zip(halves.words, letters)]
        key = pieces.astype(np.int64)
        for code, word in zip(codes, words):
            if key.max() >= 1 << 48:
                key = np.unique(key, return_inverse=True)[1]
            classes, count = _classes(code.pattern, length, front)
            key = key * count + classes[word]
        kept = np.unique(key, return_index=True)[1]
        kept = kept[pieces[kept] <= board.most]
        halves = _Halves(grown(halves.kinds, choices, KINDS)[kept], pieces[kept], [word[kept] for word in words])
    return halves


@cache
def _classes(pattern: Pattern, length: int, front: bool) -> tuple[NDArray[np.int16], int]:
    """The class of each word for one end of the board, and their number. A class has one truth for any rest."""
    table = table_of(pattern)
    rests = table.reshape(-1, LETTERS**length).T if front else table.reshape(LETTERS**length, -1)
    seen: dict[bytes, int] = {}
    classes = [seen.setdefault(rest.tobytes(), len(seen)) for rest in np.packbits(rests, axis=1)]
    return np.array(classes, np.int16), len(seen)
