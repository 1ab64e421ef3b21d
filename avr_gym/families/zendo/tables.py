"""Atoms as truth tables, which judge many scenes at once. The tests hold them equal to `scene_rules.holds`.

To an atom, a cell is one of four letters: its piece is in the atom's first set of kinds, in its second, in both or in
neither. So a scene is a word of nine letters, and a table of 4**9 truth values says all that the atom means. Atoms that
differ only in their sets share a table.
"""

import operator
from collections.abc import Callable
from functools import cache, reduce
from typing import NamedTuple, TypeVar, assert_never

import numpy as np
from numpy.typing import NDArray

from avr_gym.core.bits import Bits, packed, unpacked
from avr_gym.core.randomness import stream
from avr_gym.families.zendo.board import ATTRIBUTES, CELLS, KINDS, LARGER, LINES, MIRRORS, PIECES, Board, Scene, placed
from avr_gym.scene_rules import (
    ANY,
    AllDifferent,
    AllEqual,
    And,
    AtLeast,
    Atom,
    Even,
    EvenRelated,
    Every,
    Exactly,
    Filter,
    InLine,
    Mirrored,
    More,
    Not,
    Odd,
    Or,
    Related,
    Rule,
)

Whole = TypeVar("Whole", bound=np.integer)

LETTERS = 4
PLACE_VALUES = LETTERS ** np.arange(CELLS)
POOL_SIZE = 2048


class Pattern(NamedTuple):
    """What an atom says of the cells that its two sets take."""

    name: str
    detail: int | str = ""


class Code(NamedTuple):
    """An atom as a pattern and two sets. A set is a number with a bit for each kind of piece."""

    pattern: Pattern
    first: int
    second: int = 0

    def letters(self) -> NDArray[np.int64]:
        """The letter of each thing that a cell can hold."""
        return _members(self.first) + 2 * _members(self.second)


def _members(kinds: int) -> NDArray[np.int64]:
    return kinds >> np.arange(KINDS) & 1


@cache
def kinds_of(wanted: Filter) -> int:
    return sum(1 << kind for kind, piece in PIECES.items() if all(piece[name] == value for name, value in wanted))


def code_of(atom: Atom) -> Code:
    match atom:
        case Exactly(of, number):
            return Code(Pattern("exactly", min(number, CELLS + 1)), kinds_of(of))
        case AtLeast(of, number):
            return Code(Pattern("at least", min(number, CELLS + 1)), kinds_of(of))
        case Even(of):
            return Code(Pattern("even"), kinds_of(of))
        case More(of, than):
            return Code(Pattern("more"), kinds_of(of), kinds_of(than))
        case Every(of, are):
            return Code(Pattern("exactly", 0), kinds_of(of) & ~kinds_of(are))
        case Related(of, relation, to) | EvenRelated(of, relation, to) if relation == LARGER:
            large = kinds_of((("size", "large"),))
            name = "both" if isinstance(atom, Related) else "even if any"
            return Code(Pattern(name), kinds_of(of) & large, kinds_of(to) & ~large)
        case Related(of, relation, to):
            return Code(Pattern("placed", relation), kinds_of(of), kinds_of(to))
        case EvenRelated(of, relation, to):
            return Code(Pattern("even placed", relation), kinds_of(of), kinds_of(to))
        case AllEqual(of, name) | AllDifferent(of, name):
            # An attribute has at most three values, which become the letters 1, 2 and 3.
            one, two, three, *_ = *(kinds_of(of) & kinds_of(((name, value),)) for value in ATTRIBUTES[name]), 0
            return Code(Pattern("equal" if isinstance(atom, AllEqual) else "different"), one | three, two | three)
        case InLine(of):
            return Code(Pattern("line"), kinds_of(of))
        case Mirrored(axis):
            return Code(Pattern("mirrored", axis), kinds_of(ANY))
        case _:
            assert_never(atom)


@cache
def table_of(pattern: Pattern) -> NDArray[np.bool_]:
    """For each word, whether the pattern holds. The letter of cell 0 is the word's lowest digit."""
    cells = np.arange(1 << CELLS)
    spread = (cells[:, None] >> np.arange(CELLS) & 1) @ PLACE_VALUES
    table = np.empty(LETTERS**CELLS, np.bool_)
    table[spread[:, None] + 2 * spread] = _holds(pattern, cells[:, None], cells)
    return table


def _holds(pattern: Pattern, first: NDArray[np.int64], second: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether a pattern holds where the sets take these cells, with a bit for each cell."""
    count = np.bitwise_count
    match pattern:
        case ("exactly", number):
            return count(first) == number
        case ("at least", int(number)):
            return count(first) >= number
        case ("even", _):
            return count(first) % 2 == 0
        case ("more", _):
            return count(first) > count(second)
        case ("both", _):
            return (first != 0) & (second != 0)
        case ("placed", str(relation)):
            reach = [sum(1 << to for to in range(CELLS) if placed(cell, relation, to)) for cell in range(CELLS)]
            return reduce(operator.or_, [(first >> cell & 1) * reach[cell] for cell in range(CELLS)]) & second != 0
        case ("even if any", _):
            return (count(first) % 2 == 0) | (second == 0)
        case ("even placed", str(relation)):
            sources = [sum(1 << cell for cell in range(CELLS) if placed(cell, relation, to)) for to in range(CELLS)]
            reaching = reduce(operator.or_, [(second >> to & 1) * sources[to] for to in range(CELLS)])
            return count(first & reaching) % 2 == 0
        case ("equal" | "different", _):
            counts = np.array([count(first & ~second), count(second & ~first), count(first & second)])
            return np.asarray((counts > 0).sum(axis=0) <= 1 if pattern.name == "equal" else counts.max(axis=0) <= 1)
        case ("line", _):
            lines = [sum(1 << cell for cell in line) for line in LINES]
            return reduce(operator.or_, [first & line == line for line in lines])
        case ("mirrored", str(axis)):
            return first == sum((first >> cell & 1) << image for cell, image in enumerate(MIRRORS[axis]))
    raise ValueError(pattern)


def combine(rule: Rule, truth_of: Callable[[Atom], NDArray[Whole]]) -> NDArray[Whole]:
    """The truth of a rule as packed bits, from that of its atoms."""
    if isinstance(rule, Not):
        return ~combine(rule.rule, truth_of)
    if isinstance(rule, And | Or | Odd):
        join = {And: operator.and_, Or: operator.or_, Odd: operator.xor}[type(rule)]
        return reduce(join, (combine(part, truth_of) for part in rule.rules))
    return truth_of(rule)


def share_of(bits: Bits) -> float:
    """The share of a pool's scenes whose bit is set."""
    return int(np.bitwise_count(bits).sum()) / POOL_SIZE


class Pool:
    """A fixed sample of a board's random scenes, from the fewest pieces to the most. No verdict rests on it."""

    def __init__(self, board: Board) -> None:
        draw = stream(f"zendo pool {board.fewest} {board.most}")
        self.scenes = sorted((board.random_scene(draw) for _ in range(POOL_SIZE)), key=len)
        self.cells = np.array([scene.cells for scene in self.scenes])
        self._words: dict[int, NDArray[np.int64]] = {}

    def truth(self, rule: Rule) -> Bits:
        return combine(rule, self._atom_truth)

    def first(self, bits: Bits) -> Scene | None:
        """The first scene whose bit is set."""
        return self.scenes[int(unpacked(bits).argmax())] if bits.any() else None

    def _atom_truth(self, atom: Atom) -> Bits:
        pattern, first, second = code_of(atom)
        words = self._word(first) + 2 * self._word(second) if second else self._word(first)
        return packed(table_of(pattern).take(words))

    def _word(self, kinds: int) -> NDArray[np.int64]:
        if kinds not in self._words:
            self._words[kinds] = _members(kinds)[self.cells] @ PLACE_VALUES
        return self._words[kinds]


@cache
def pool_of(board: Board) -> Pool:
    return Pool(board)
