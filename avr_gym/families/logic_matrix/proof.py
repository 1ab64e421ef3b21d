"""Finds every shortest rule of a language that fits a layer, without going through the rules one by one.

An operand's values in the examples are laid side by side in one 64-bit word, so an expression has a word too, and it
fits if that is the word of the third panels. The words of all expressions of one and two operands are tabled. A longer
one has a side that is in a table, and that side and the operation tell what the other side must be: wholly under XOR,
and on some bits under OR, AND and MINUS, for which few sides pass a subset test.
"""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from avr_gym.families.logic_matrix.lattice import destinations, members
from avr_gym.families.logic_matrix.rules import (
    OPERATIONS,
    Along,
    Expression,
    Join,
    Language,
    Matrix,
    Moves,
    Operand,
    Rule,
    moves_of,
    operands_of,
)

Words = NDArray[np.uint64]

_WORD = 64
_ALL_BITS = ~np.uint64(0)
_MOST_AT_ONCE = 1 << 21
_MOST_COMPARED_DIRECTLY = 1 << 17
_MOST_SIEVE_BITS = 24
_MIXER = np.uint64(0x9E3779B97F4A7C15)
"""An odd factor, which makes the highest bits of a word depend on all of them."""
_PAIR_OPERATIONS = ("OR", "AND", "XOR", "MINUS", "MINUS")
"""The blocks of the table of pairs. In the last, the operands have changed places."""


def shortest_rules(matrix: Matrix, layer: str, language: Language) -> list[Rule]:
    """All the rules with the fewest operands that fit a layer, up to the order of operands. Empty if none fits.

    Args:
        matrix: What is shown.
        layer: One of its layers.
        language: The rules to consider.
    """
    searches = {along: _search_in(matrix, layer, language, along) for along in language.directions}
    for size in range(1, language.most_operands(layer) + 1):
        found = (Rule(along, expression) for along, search in searches.items() for expression in search.of_size(size))
        # A word may hold only a part of the examples, so each find is tried on all of them.
        if rules := [rule for rule in found if matrix.follows(layer, rule)]:
            return rules
    return []


class _Search:
    """The expressions of some operands whose word is `wanted`.

    It never joins an operand to itself. A rule that does so has a shorter equal, unless it gives only empty panels.
    """

    def __init__(self, operands: Sequence[Operand], words: Words, wanted: int) -> None:
        self._operands, self._singles, self._wanted = operands, words, np.array([wanted], np.uint64)

    def of_size(self, size: int) -> Iterator[Expression]:
        return (expression for _, expression in self._find(size, self._wanted, _ALL_BITS))

    @cached_property
    def _pairs(self) -> Words:
        left, right = (self._singles[places] for places in _pair_places(len(self._singles)))
        both = left & right
        return np.concatenate([left | right, both, left ^ right, left ^ both, right ^ both])

    def _table(self, size: int) -> Words:
        return self._singles if size == 1 else self._pairs

    def _entry(self, size: int, place: int) -> Expression:
        if size == 1:
            return self._operands[place]
        firsts, seconds = _pair_places(len(self._singles))
        block, pair = divmod(place, len(firsts))
        left, right = self._operands[firsts[pair]], self._operands[seconds[pair]]
        return Join(_PAIR_OPERATIONS[block], *((right, left) if block == 4 else (left, right)))

    def _find(self, size: int, targets: Words, bits: np.uint64) -> Iterator[tuple[int, Expression]]:
        """Each expression of `size` operands that equals a target on `bits`, with the place of that target."""
        if size <= 2:
            for target, place in _equal_words(targets & bits, self._table(size) & bits):
                yield target, self._entry(size, place)
            return
        for short in range(1, size // 2 + 1):
            step = max(_MOST_AT_ONCE // len(self._table(short)), 1)
            for start in range(0, len(targets), step):
                for target, expression in self._find_joins(short, size - short, targets[start : start + step], bits):
                    yield start + target, expression

    def _find_joins(self, short: int, long: int, targets: Words, bits: np.uint64) -> Iterator[tuple[int, Expression]]:
        """As `_find`, for the expressions whose two sides have `short` and `long` operands."""
        sides, wanted = self._table(short) & bits, (targets & bits)[:, None]
        for place, rest in self._find(long, (wanted ^ sides).ravel(), bits):
            target, side = divmod(place, len(sides))
            yield target, Join("XOR", rest, self._entry(short, side))

        if short == long:
            for target, word in enumerate(wanted[:, 0]):
                for operation, left, right in _joins_among(sides, word):
                    yield target, Join(operation, self._entry(short, left), self._entry(short, right))
            return
        shared = wanted & sides
        for target, side in _places(shared == sides):
            for _, rest in self._find(long, wanted[target], bits & ~sides[side]):
                yield target, Join("OR", rest, self._entry(short, side))
        for target, side in _places(shared == 0):
            for _, rest in self._find(long, wanted[target], bits & ~sides[side]):
                yield target, Join("MINUS", rest, self._entry(short, side))
        for target, side in _places(shared == wanted):
            for _, rest in self._find(long, wanted[target], sides[side]):
                yield target, Join("AND", rest, self._entry(short, side))
            for _, rest in self._find(long, ~wanted[target], sides[side]):
                yield target, Join("MINUS", self._entry(short, side), rest)


def _joins_among(words: Words, target: np.uint64) -> Iterator[tuple[str, int, int]]:
    """The places of each two words that give the target by OR, AND or MINUS. Both must pass a subset test."""
    shared = words & target
    within, around, apart = (np.flatnonzero(shared == part) for part in (words, target, 0))
    for operation, lefts, rights in (("OR", within, within), ("AND", around, around), ("MINUS", around, apart)):
        candidates = words[rights]
        for left in lefts.tolist():
            for right in rights[OPERATIONS[operation](words[left], candidates) == target].tolist():
                yield operation, left, right


def _search_in(matrix: Matrix, layer: str, language: Language, along: Along) -> _Search:
    examples, width = matrix.triples(along)[:-1], len(members(layer, matrix.lattice))

    def side_by_side(source: str, panel: int) -> int:
        return sum(matrix.panels[source][triple[panel]] << width * place for place, triple in enumerate(examples))

    length = width * len(examples) // 8 + 1
    unmoved = [side_by_side(source, panel) for source in language.sources(layer) for panel in (0, 1)]
    packed = np.frombuffer(b"".join(value.to_bytes(length, "little") for value in unmoved), np.uint8)
    bits = np.unpackbits(packed, bitorder="little").reshape(len(unmoved), -1)
    words = bits[:, : width * len(examples)] @ _weights(language.moves, layer, matrix.lattice, len(examples))
    return _Search(operands_of(language, layer, matrix.lattice), words.ravel(), side_by_side(layer, 2) % 2**_WORD)


@cache
def _weights(moves: Moves, layer: str, lattice: int, examples: int) -> Words:
    """For each bit of the examples and each move, the bit of the word that it goes to, or 0 if that is past its end."""
    width = len(members(layer, lattice))
    moved = [destinations(move, layer, lattice) for move in moves_of(moves, layer, lattice)]
    places = [[width * example + to[bit] for to in moved] for example in range(examples) for bit in range(width)]
    return np.array([[2**place % 2**_WORD for place in row] for row in places], np.uint64)


@lru_cache(maxsize=16)
def _pair_places(count: int) -> tuple[NDArray[np.intp], ...]:
    return np.triu_indices(count, 1)


def _places(holds: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The row and the column of each true entry."""
    return [divmod(place, holds.shape[1]) for place in holds.ravel().nonzero()[0].tolist()]


def _equal_words(first: Words, second: Words) -> list[tuple[int, int]]:
    """The places in both of each two words that are equal."""
    if len(first) == 1 or len(first) * len(second) <= _MOST_COMPARED_DIRECTLY:
        return _places(first[:, None] == second)
    ones = _sieved(first, second) if len(first) > len(second) else np.arange(len(first))
    others = _sieved(second, first[ones])
    ones = ones[_sieved(first[ones], second[others])]
    first, second = first[ones], second[others]
    return [
        (one, other)
        for word in sorted(set(first.tolist()).intersection(second.tolist()))
        for one in ones[first == word].tolist()
        for other in others[second == word].tolist()
    ]


def _sieved(words: Words, among: Words) -> NDArray[np.intp]:
    """The places of all words that are among the others, and of a few more. It is much quicker than sorting them."""
    bits = min(len(among).bit_length() + 4, _MOST_SIEVE_BITS)

    def slots(some: Words) -> NDArray[np.int64]:
        mixed = some * _MIXER
        mixed >>= np.uint64(_WORD - bits)
        return mixed.view(np.int64)

    taken = np.zeros(1 << bits, np.bool_)
    taken[slots(among)] = True
    return np.flatnonzero(taken.take(slots(words)))
