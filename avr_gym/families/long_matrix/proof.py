"""Finds every rule of a level's language that fits what is shown, and proves that they agree on the answer."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import combinations, product
from math import comb
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avr_gym.core.errors import UserError
from avr_gym.families.long_matrix.levels import ROWS, Level
from avr_gym.families.long_matrix.rules import Link, RowRule, Rule, Term, Values, fits, missing_value, variants

Numbers = NDArray[np.int64]

_MOST_HALVES = 600_000
_MOST_LOOKUPS = 3_000_000


def is_sound(values: Values, rules: Mapping[int, Rule], level: Level) -> bool:
    """Whether no rule fits a confounder, each rule that fits gives the true value, and no link has a simpler rival.

    A link that uses the missing panel is tried on its true values. So whichever fitting rules a player takes, and in
    whichever order, each gives a true value from true ones.

    Args:
        values: The whole matrix.
        rules: The true rule of each attribute that has one.
        level: The language.
    """

    def is_harmless(rival: Rule, attribute: int) -> bool:
        true = rules.get(attribute)
        if true is None or missing_value(rival, values, attribute, level) != values[attribute][-1][-1]:
            return False
        return isinstance(true, RowRule) or (isinstance(rival, Link) and len(rival.terms) == len(true.terms))

    return all(
        is_harmless(rival, attribute)
        for search in (fitting_row_rules, fitting_links)
        for attribute, rival in search(values, level)
    )


def fitting_row_rules(values: Values, level: Level) -> list[tuple[int, RowRule]]:
    """Each attribute with each row rule that fits it."""
    pairs = product(range(len(values)), variants(level.row_rules))
    return [(attribute, rule) for attribute, rule in pairs if fits(rule, values, attribute, level)]


def fitting_links(values: Values, level: Level) -> list[tuple[int, Link]]:
    """Each attribute with each link that fits it, found by meeting in the middle.

    An operand is an attribute at some distance to the left. A link's terms are sorted by operand and cut in two, and
    it fits if the attribute less the first half equals the second half. So a table of all halves takes the place of
    a list of all links.
    """
    if not level.links:
        return []
    count, operands = len(values), _operands(values, level)
    firsts, seconds = (_halves(len(operands) - 1, size) for size in (level.terms // 2, (level.terms + 1) // 2))
    # A key holds as many panels as fit into one number. Whatever matches by its key is then tried on all panels.
    sample = operands[:, :: -(-operands.shape[1] // (62 // level.range.bit_length()))]
    weights = level.range ** np.arange(sample.shape[1], dtype=np.int64)
    keys = seconds.sums(sample) % level.range @ weights
    order = keys.argsort()
    keys, first_sums = keys[order], firsts.sums(sample)
    found = []
    for attribute in range(count):
        first, second = _matches((sample[attribute] - first_sums) % level.range @ weights, keys)
        one, other = firsts.at(first), seconds.at(order[second])
        longer_by = other.lengths - one.lengths
        is_cut = (other.lengths > 0) & (longer_by >= 0) & (longer_by <= 1) & (one.highest < other.operands[:, 0])
        used, signs = np.hstack([one.operands, other.operands]), np.hstack([one.signs, other.signs])
        is_link = is_cut & (used != attribute).all(axis=1)
        for numbers, their_signs in zip(used[is_link].tolist(), signs[is_link].tolist()):
            link = Link(tuple(Term(n // count, n % count, sign) for n, sign in zip(numbers, their_signs) if sign))
            if fits(link, values, attribute, level):
                found.append((attribute, link))
    return found


def check_provable(level: Level) -> None:
    """Raise if a level's links are too many to search, or its rows too short to tell them apart."""
    if not level.links:
        return
    count = len(level.names)
    operands = count * (level.reach + 1)
    halves, lookups = _choices(operands, (level.terms + 1) // 2), count * _choices(operands, level.terms // 2)
    if halves > _MOST_HALVES or lookups > _MOST_LOOKUPS:
        raise UserError(
            f"links of {level.terms} terms among {operands} values are too many to prove: "
            "lower terms, reach or confounders"
        )
    shown = ROWS * (level.columns - level.reach) - 1
    if shown < 1 or count * _choices(operands - 1, level.terms) > level.range**shown:
        raise UserError(
            f"rows of {level.columns} panels are too short to single out a link: "
            "raise columns or range, or lower reach or terms"
        )


def _choices(operands: int, most: int) -> int:
    return sum(comb(operands, size) * 2**size for size in range(most + 1))


def _operands(values: Values, level: Level) -> Numbers:
    """For each operand, its value at each shown panel in which links hold. A row of zeros follows, for padding."""
    matrix = np.array(values, np.int64)
    shifted = [matrix[:, :, level.reach - back : level.columns - back] for back in range(level.reach + 1)]
    stacked = np.concatenate([*shifted, np.zeros_like(shifted[0][:1])])
    return stacked.reshape(len(stacked), -1)[:, :-1]


class _Halves(NamedTuple):
    """Signed sets of operands, one a row, in rising order. Short ones are padded with the sign 0."""

    operands: Numbers
    signs: Numbers
    lengths: Numbers
    highest: Numbers

    def at(self, rows: Numbers) -> "_Halves":
        return _Halves(*(column[rows] for column in self))

    def sums(self, operands: Numbers) -> Numbers:
        total = np.zeros((len(self.lengths), operands.shape[1]), np.int64)
        for numbers, signs in zip(self.operands.T, self.signs.T):
            total += operands[numbers] * signs[:, None]
        return total


@lru_cache(maxsize=16)
def _halves(operands: int, most: int) -> _Halves:
    """All signed sets of at most `most` operands."""
    number_blocks, sign_blocks = [], []
    for size in range(most + 1):
        padding = max(most, 1) - size
        sets = np.array([chosen + (operands,) * padding for chosen in combinations(range(operands), size)], np.int64)
        patterns = np.array([pattern + (0,) * padding for pattern in product((1, -1), repeat=size)], np.int64)
        number_blocks.append(sets.repeat(len(patterns), axis=0))
        sign_blocks.append(np.tile(patterns, (len(sets), 1)))
    numbers, signs = np.concatenate(number_blocks), np.concatenate(sign_blocks)
    return _Halves(numbers, signs, np.count_nonzero(signs, axis=1), np.where(signs, numbers, -1).max(axis=1))


def _matches(wanted: Numbers, ordered: Numbers) -> tuple[Numbers, Numbers]:
    """All pairs of places at which two arrays are equal. The second is sorted."""
    starts = ordered.searchsorted(wanted)
    hits = np.flatnonzero(ordered.take(starts, mode="clip") == wanted)
    counts = ordered.searchsorted(wanted[hits], side="right") - starts[hits]
    return hits.repeat(counts), np.arange(counts.sum()) + (starts[hits] - counts.cumsum() + counts).repeat(counts)
