"""Intervals and tests for people who play the same puzzles, where both the people and the puzzles are samples.

An answer is taken as the sum of a person's effect, a puzzle's effect and a rest. The variance of the mean is the
variance between people plus that between puzzles, less the rest, which both contain. If everyone has answered every
puzzle, these are the mean squares of a two-way analysis of variance.
"""

import math
from typing import NamedTuple

import numpy as np

from avr_agents.analysis.statistics import ALPHA, Estimate, Units, Values, wilson, z_value

_MOST_SWEEPS = 200


class Spread(NamedTuple):
    """A mean in which each person has the same weight, however many puzzles they have answered."""

    value: float
    variance: float
    """That of the mean. With one person or one puzzle it cannot be told, and is infinite."""
    freedom: float
    """Satterthwaite's degrees of freedom."""
    of_people: float
    """The part of the variance that is due to which people took part."""
    people: int
    puzzles: int
    reach: float = 1.0
    """How far from 0 a difference can lie."""

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        """For a difference."""
        margin = _t_value(self.freedom, alpha) * math.sqrt(self.variance)
        return max(self.value - margin, -self.reach), min(self.value + margin, self.reach)

    @property
    def p(self) -> float:
        """The two-sided p-value of the true mean's being 0."""
        from scipy.special import stdtr

        return 2 * float(stdtr(self.freedom, -abs(self.value) / math.sqrt(self.variance)))


def spread(values: Values, people: Units, puzzles: Units) -> Spread:
    """The mean of some answers, and how it would vary with other people and other puzzles.

    Args:
        values: A number for each answer. There is at least one, and no NaN.
        people: Who gave each.
        puzzles: Which puzzle each is to.
    """
    people, puzzles = (np.unique(units, return_inverse=True)[1] for units in (people, puzzles))
    rows, columns = int(people.max()) + 1, int(puzzles.max()) + 1
    weights = 1 / (rows * np.bincount(people)[people])
    value = float(np.mean(np.bincount(people, values) / np.bincount(people)))
    if rows < 2 or columns < 2:
        return Spread(value, math.inf, 1, math.inf if rows < 2 else 0, rows, columns)
    by_person, by_puzzle = (
        float(np.square(np.bincount(units, weights * (values - value))).sum()) * count / (count - 1)
        for units, count in ((people, rows), (puzzles, columns))
    )
    spare = len(values) - rows - columns + 1
    rest = float(np.square(weights * _rest(values, people, puzzles)).sum()) * len(values) / spare if spare > 0 else 0.0
    # Neither effect can have a variance below 0.
    by_person, by_puzzle = max(by_person, rest), max(by_puzzle, rest)
    variance = by_person + by_puzzle - rest
    doubt = by_person**2 / (rows - 1) + by_puzzle**2 / (columns - 1) + rest**2 / max(spare, 1)
    least = min(rows, columns) - 1
    freedom = max(variance**2 / doubt, least) if variance > 1e-18 else least
    return Spread(value, variance, freedom, by_person - rest, rows, columns)


def mean(values: Values, people: Units, puzzles: Units) -> Estimate | None:
    """The mean of the values that are not NaN, with its 95% interval; None if there are none.

    This is Wilson's interval on the scale of the values' range, at the sample size that would give the variance of
    `spread`, made smaller by Korn and Graubard's factor for few degrees of freedom. The arguments are as for `spread`.
    """
    known = np.isfinite(values)
    if not known.any():
        return None
    values, count = values[known], int(known.sum())
    found = spread(values, people[known], puzzles[known])
    floor, ceiling = min(float(values.min()), 0.0), max(float(values.max()), 1.0)
    if math.isinf(found.variance):
        return Estimate(value=found.value, low=floor, high=ceiling, n=count)
    width = ceiling - floor
    share = min(max((found.value - floor) / width, 0.0), 1.0)
    # Near the ceiling, a small sample often lacks the rare hard puzzle or weak person, and shows too little spread.
    # So one more of the scarcer kind is imagined, a quarter of the range away from the mean.
    imagined = 1 / min(4 * found.people, 4 * found.puzzles, count)
    size = (share * (1 - share) + imagined) / (found.variance / width**2 + imagined**2)
    size *= (z_value() / _t_value(found.freedom)) ** 2
    low, high = wilson(share, size)
    return Estimate(value=found.value, low=floor + width * low, high=floor + width * high, n=count)


def difference(differences: Values, people: Units, puzzles: Units, other: Spread | None = None) -> Spread:
    """People's lead over another run.

    Args:
        differences: For each answer, its value less the other run's mean on that puzzle.
        people: As for `spread`.
        puzzles: As for `spread`.
        other: The other run's own spread, if it is of people too.
    """
    found = spread(differences, people, puzzles)
    # As for two agents, each side is imagined to have won one more puzzle.
    reach = float(np.abs(differences).max()) or 1.0
    found = found._replace(reach=max(reach, 1.0))
    variance = found.variance + 2 * (reach / (found.puzzles + 2)) ** 2
    if other is None or math.isinf(variance):
        return found._replace(variance=variance)
    if math.isinf(other.of_people):
        return found._replace(variance=math.inf)
    doubt = variance**2 / found.freedom + other.of_people**2 / (other.people - 1)
    variance += other.of_people
    return found._replace(variance=variance, freedom=variance**2 / doubt)


def _rest(values: Values, people: Units, puzzles: Units) -> Values:
    """What a least-squares fit of both effects leaves. With no answer missing, the first sweep finds it."""
    for _ in range(_MOST_SWEEPS):
        before = values
        for units in (people, puzzles):
            values = values - (np.bincount(units, values) / np.bincount(units))[units]
        if np.abs(values - before).max() < 1e-10:
            break
    return values


def _t_value(freedom: float, alpha: float = ALPHA) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - alpha / 2))
