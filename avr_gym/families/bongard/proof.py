"""Finds every rule of a language that fits some examples.

A literal is an atom or its negation: number 2a is atom a, and 2a + 1 its negation. The last two are always true and
always false. By De Morgan's laws, every rule of up to three atoms has the form

    outer xor (C or (inner xor (A and B)))

for literals A, B and C and two switches. So a rule is five numbers, and many rules are an array with five columns.
Sets of examples are bit masks.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from avr_gym.core.bits import Bits, packed, set_bits
from avr_gym.families.bongard.batches import Numbers, Truths
from avr_gym.scene_rules import And, Atom, Not, Or, Rule

T = TypeVar("T", bound=np.generic)
Mask = TypeVar("Mask", bound=np.unsignedinteger)

A, B, C, INNER, OUTER = range(5)
TRUE, FALSE = -2, -1
"""The constant literals. They fill the places that a rule of fewer than three atoms leaves empty."""
_CASES_AT_ONCE = 64


class TooManyRules(Exception):
    """More rules fit than the search was allowed to list."""


def literals_of(atoms: NDArray[T]) -> NDArray[T]:
    """From a row for each atom, of truths or of bit masks, a row for each literal."""
    literals = np.zeros((2 * len(atoms) + 2, *atoms.shape[1:]), atoms.dtype)
    literals[:TRUE:2] = atoms
    np.invert(literals[:TRUE:2], out=literals[1:TRUE:2])
    literals[TRUE] = np.invert(literals[FALSE])
    return literals


def masks_of(truths: Truths) -> Bits:
    """Each row of at most 64 columns as one mask, with column 0 as its lowest bit."""
    filled = np.zeros((len(truths), 64), np.bool_)
    filled[:, : truths.shape[1]] = truths
    return np.packbits(filled, bitorder="little").view("<u8")


def verdicts(rules: Numbers, literals: NDArray[Mask]) -> NDArray[Mask]:
    """Where each rule holds, from where each literal does."""
    rows = rules.T.copy()
    np.subtract(FALSE, rows[INNER:], out=rows[INNER:])  # A switch is a constant literal.
    a, b, c, inner, outer = literals.take(rows, axis=0)
    return np.asarray(outer ^ (c | inner ^ (a & b)))


def as_rule(numbers: Sequence[int], atoms: Sequence[Atom]) -> Rule:
    """Five numbers as a rule in which only atoms are negated."""
    inner, outer = numbers[INNER:]

    def literal(place: int, negated: int) -> Rule:
        atom = atoms[numbers[place] // 2]
        return Not(atom) if numbers[place] % 2 != negated else atom

    if numbers[B] == TRUE:
        return literal(A, inner ^ outer)
    pair = literal(A, inner ^ outer), literal(B, inner ^ outer)
    joined = Or(pair) if inner ^ outer else And(pair)
    if numbers[C] == FALSE:
        return joined
    parts = (*pair, literal(C, outer)) if inner else (joined, literal(C, outer))
    return And(parts) if outer else Or(parts)


class Search:
    """The rules that fit some examples.

    Args:
        truths: Whether each atom holds in each example, of which there are at most 64.
        labels: Whether each example follows the hidden rule.
    """

    def __init__(self, truths: Truths, labels: Truths) -> None:
        self._truths = truths
        self._positives, self._negatives = masks_of(np.array([labels, ~labels]))
        self._masks = literals_of(masks_of(truths))[:TRUE] & (self._positives | self._negatives)

    def fitting(self, size: int, most: int | None = None) -> Numbers:
        """Every rule of `size` atoms that fits, some more than once, given that no shorter rule does.

        Args:
            size: 1, 2 or 3.
            most: `TooManyRules` is raised if there are more.
        """
        if size == 1:
            return _rules(np.flatnonzero(self._masks == self._positives), TRUE, FALSE, 0, 0)
        sides = (self._positives, self._negatives), (self._negatives, self._positives)
        if size == 2:
            return np.concatenate([self._pairs(yes, no, outer) for outer, (yes, no) in enumerate(sides)])
        index, found, total = _Index(self._truths), [_rules(np.zeros(0, np.int64), 0, 0, 0, 0)], 0
        for outer, (yes, no) in enumerate(sides):
            for inner, thirds, firsts, true, false in self._cases(yes, no):
                for start in range(0, len(thirds), _CASES_AT_ONCE):
                    some = slice(start, start + _CASES_AT_ONCE)
                    case, first, second = self._conjunctions(index, firsts, true[some], false[some])
                    found.append(_rules(first, second, thirds[some][case], inner, outer))
                    total += len(case)
                    if most is not None and total > most:
                        raise TooManyRules
        return np.concatenate(found)

    def _pairs(self, yes: np.uint64, no: np.uint64, outer: int) -> Numbers:
        """The rules "A and B" that hold on `yes` and fail on `no`."""
        necessary = np.flatnonzero(self._masks & yes == yes)
        passed = self._masks[necessary] & no
        strong = np.flatnonzero(2 * np.bitwise_count(passed) <= np.bitwise_count(no))
        first, second = np.nonzero(passed[strong, None] & passed == 0)
        return _rules(necessary[strong[first]], necessary[second], FALSE, 0, outer)

    def _cases(self, yes: np.uint64, no: np.uint64) -> list[tuple[int, Numbers, Numbers, Bits, Bits]]:
        """For each value of `inner`: what C and A can be, and for each C where "A and B" must hold and must fail.

        C holds on nothing of `no`, and on something of `yes`, or else a shorter rule would fit.
        """
        sufficient = np.flatnonzero((self._masks & no == 0) & (self._masks != 0))
        rest, noes = yes & ~self._masks[sufficient], np.full(len(sufficient), no)
        strong = np.flatnonzero(2 * np.bitwise_count(self._masks & no) <= np.bitwise_count(no))
        # Of three literals that are joined by `or`, one holds on a third of `yes`. Let that be C.
        wide = 3 * np.bitwise_count(self._masks[sufficient]) >= np.bitwise_count(yes)
        return [(0, sufficient, strong, rest, noes), (1, sufficient[wide], sufficient ^ 1, noes[wide], rest[wide])]

    def _conjunctions(self, index: "_Index", firsts: Numbers, true: Bits, false: Bits) -> tuple[Numbers, ...]:
        """Each case, A and B for which "A and B" holds on the case's `true` and fails on its `false`.

        One of the two fails on half of `false`. Let that be A.
        """
        case, at = np.divmod(np.flatnonzero(~self._masks[firsts] & true[:, None] == 0), max(len(firsts), 1))
        passed = self._masks[firsts[at]] & false[case]
        strong = 2 * np.bitwise_count(passed) <= np.bitwise_count(false)[case]
        case, first = case[strong], firsts[at[strong]]
        seconds = index.literals(true[case], passed[strong])
        row, word = np.divmod(np.flatnonzero(seconds != 0), seconds.shape[1])
        hit, bit = set_bits(seconds[row, word])
        return case[row[hit]], first[row[hit]], word[hit] * 64 + bit


class _Index:
    """Looks up the literals that hold on some examples and fail on others, eight examples at a time."""

    def __init__(self, truths: Truths) -> None:
        by_example = np.ascontiguousarray(literals_of(truths)[:TRUE].T)
        self._bytes, words = -(-len(by_example) // 8), -(-by_example.shape[1] // 64)
        columns = np.zeros((2, self._bytes * 8, words), np.uint64)
        columns[:, : len(by_example)] = packed(np.array([by_example, ~by_example]))
        self._tables = np.empty((2, self._bytes, 256, words), np.uint64)
        self._tables[:, :, 0] = ~np.uint64(0)
        for bit in range(8):
            self._tables[:, :, 1 << bit : 2 << bit] = self._tables[:, :, : 1 << bit] & columns[:, bit::8, None]

    def literals(self, true: Bits, false: Bits) -> Bits:
        """For each pair of masks, the set of the literals that hold on the first and fail on the second."""
        found = np.full((len(true), self._tables.shape[-1]), ~np.uint64(0))
        for tables, masks in zip(self._tables, (true, false)):
            for table, byte in zip(tables, masks.astype("<u8").view(np.uint8).reshape(-1, 8).T):
                found &= table.take(byte, axis=0)
        return found


def _rules(first: Numbers, *others: Numbers | int) -> Numbers:
    rules = np.empty((len(first), 5), np.int64)
    for place, column in enumerate((first, *others)):
        rules[:, place] = column
    return rules
