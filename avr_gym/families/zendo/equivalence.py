"""Decides whether two rules agree on every legal scene, of which there are up to 2.9 billion.

The board is cut into its first four cells and its last five. Fillings of a half that no atom of the two rules can tell
apart, however the other half is filled, are merged, and one stands for all. Each pair of halves is then judged, as
packed bits. Few fillings are left as a rule, and even with none merged the work is a bit for each scene and atom.

The balanced board has 13.6 million scenes, which are all judged.
"""

from collections.abc import Sequence
from functools import cache
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avr_gym.families.zendo.board import ATTRIBUTES, CELLS, EMPTY, KINDS, MOST_PIECES, SHARED_OUT, Board, Scene
from avr_gym.families.zendo.tables import LETTERS, Bits, Code, Pattern, code_of, combine, packed, table_of, unpacked
from avr_gym.scene_rules import Atom, Rule, atoms_of

_FRONT = 4
_BITS_AT_ONCE = 1 << 21
_LAYOUTS = np.array(list(combinations(range(CELLS), MOST_PIECES)))


class _Halves(NamedTuple):
    """Fillings of some cells."""

    kinds: NDArray[np.int64]
    """The kind in each cell, as the digits of a number, the first cell's lowest."""
    pieces: NDArray[np.int8]
    words: list[NDArray[np.int16]]
    """For each atom, the word that it reads in each filling."""


def counterexample(first: Rule, second: Rule, board: Board) -> Scene | None:
    """A legal scene that follows just one of two rules, or None if there is none.

    Args:
        first: Any rule in the board's vocabulary.
        second: Likewise.
        board: Says which scenes are legal.
    """
    if board.balanced:
        return _balanced_counterexample(first, second)
    code = {atom: code_of(atom) for atom in (*atoms_of(first), *atoms_of(second))}
    codes = list(dict.fromkeys(code.values()))
    fronts, backs = _halves(codes, board, front=True), _halves(codes, board, front=False)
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


@cache
def _balanced_rows() -> NDArray[np.intp]:
    """Every balanced row of six pieces, as a column of their kinds."""
    rows = np.zeros((1, MOST_PIECES), np.intp)
    for name, values in ATTRIBUTES.items():
        orders = np.array(sorted(set(permutations(map(values.index, SHARED_OUT[name])))))
        rows = (rows[:, None] * len(values) + orders).reshape(-1, MOST_PIECES)
    return np.ascontiguousarray(rows.T + 1)


@cache
def _by_layout(pattern: Pattern) -> Bits:
    """For each word of six letters, a bit for each way to lay it out on the board."""
    letters = np.arange(LETTERS**MOST_PIECES)[:, None] // LETTERS ** np.arange(MOST_PIECES) % LETTERS
    return packed(table_of(pattern)[letters @ (LETTERS**_LAYOUTS).T])


def _balanced_counterexample(first: Rule, second: Rule) -> Scene | None:
    rows = _balanced_rows()

    @cache
    def truth_of(atom: Atom) -> Bits:
        code = code_of(atom)
        words = np.asarray(sum((code.letters() * LETTERS**place).take(kinds) for place, kinds in enumerate(rows)))
        return _by_layout(code.pattern).take(words, axis=0)

    differ = (combine(first, truth_of) ^ combine(second, truth_of)) & packed(np.ones(len(_LAYOUTS), np.bool_))
    if not differ.any():
        return None
    row, cells = int(differ.any(axis=1).argmax()), np.full(CELLS, EMPTY)
    cells[_LAYOUTS[unpacked(differ[row]).argmax()]] = rows[:, row]
    return Scene(tuple(cells.tolist()))


def _halves(codes: Sequence[Code], board: Board, front: bool) -> _Halves:
    """One filling of each class. A half grows cell by cell from its end of the board, and is merged at each step."""
    letters = np.array([code.letters() for code in codes], np.int16)
    is_piece = (np.arange(KINDS) != EMPTY).astype(np.int8)
    choices = np.unique(np.vstack([letters, is_piece]), axis=1, return_index=True)[1]
    halves = _Halves(np.zeros(1, np.int64), np.zeros(1, np.int8), [np.zeros(1, np.int16)] * len(codes))
    for length in range(1, (_FRONT if front else CELLS - _FRONT) + 1):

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
