"""From right answers by level to the level at which an agent falls to 50%, and to one score.

No shape is assumed for the curve but that it does not rise. docs/suite.md explains the method.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from avr_agents.analysis import statistics
from avr_agents.analysis.statistics import Estimate, Values

_STEPS_A_LEVEL = 50
_DROPS = np.linspace(0, 1, 101)
_SHARES = np.linspace(0, 1, 201)


class Tally(NamedTuple):
    """What was played at one level."""

    level: int
    right: int
    played: int

    @property
    def accuracy(self) -> Estimate:
        estimate = statistics.mean((np.arange(self.played) < self.right).astype(float), np.arange(self.played))
        assert estimate is not None
        return estimate


class Reach(NamedTuple):
    """The level at which accuracy falls to 50%, with its 95% interval.

    The numbers stay within the levels that were played, so one that equals an end of them means "there or beyond".
    """

    value: float
    low: float
    high: float
    where: Literal["below", "within", "above"]
    """Whether accuracy starts below 50%, falls to it, or never does."""


def reach(tallies: Sequence[Tally]) -> Reach:
    """Where the likeliest curve that never rises, drawn straight between levels, crosses 50%.

    The interval holds each level that a likelihood-ratio test does not reject. Both rest on the likelihood alone, which
    is the same whatever rule chose how many puzzles to play.

    Args:
        tallies: From the lowest level up, each with at least one episode.
    """
    levels, right, played = np.array(tallies, float).T
    fitted = _falling(right, played)
    best = float(_log_likelihood(fitted, right, played).sum())
    # For each level and each share: the best fit of it and all levels on one side, if its accuracy is that share.
    places = range(len(levels))
    up_to = [_side(right[: place + 1], played[: place + 1]) for place in places]
    from_on = [_side((played - right)[place:][::-1], played[place:][::-1])[::-1] for place in places]
    candidates = [levels[0], levels[-1]]
    fits = [from_on[0][_SHARES <= 0.5].max(), up_to[-1][_SHARES >= 0.5].max()]
    way = np.linspace(0, 1, _STEPS_A_LEVEL + 1)
    for place in places[:-1]:
        before, after = 0.5 + np.outer(way, _DROPS), 0.5 - np.outer(1 - way, _DROPS)
        fit = np.interp(before, _SHARES, up_to[place]) + np.interp(after, _SHARES, from_on[place + 1])
        fits += np.where((before <= 1) & (after >= 0), fit, -np.inf).max(axis=1).tolist()
        candidates += (levels[place] + way * (levels[place + 1] - levels[place])).tolist()
    value = _crossing(levels, fitted)
    kept = [value, *(level for level, fit in zip(candidates, fits) if 2 * (best - fit) <= statistics.z_value() ** 2)]
    # The true bounds lie between the last level that was kept and the first that was not.
    step = 1 / _STEPS_A_LEVEL if min(kept) < max(kept) else 0
    low, high = np.clip([min(kept) - step, max(kept) + step], levels[0], levels[-1]).tolist()
    where: Literal["below", "within", "above"] = "below" if fitted[0] < 0.5 else "within"
    return Reach(value, low, high, "above" if fitted[-1] > 0.5 else where)


def score(ladders: Sequence[Sequence[Tally]]) -> Estimate:
    """The mean over ladders of the mean accuracy over a ladder's levels, with its 95% interval.

    How many puzzles a level gets depends only on the levels below it, so each level's accuracy is unbiased, and so is
    this mean of them.
    """
    weights = np.array([1 / len(ladders) / len(ladder) for ladder in ladders for _ in ladder])
    _, right, played = np.array([tally for ladder in ladders for tally in ladder], float).T
    return statistics.weighted_share(right, played, weights)


def _falling(right: Values, played: Values) -> Values:
    """The likeliest accuracies that never rise: neighbours that do rise are pooled."""
    pools: list[Values] = []
    for pool in np.column_stack([right, played, np.ones(len(right))]):
        while pools and pools[-1][0] * pool[1] < pool[0] * pools[-1][1]:
            pool = pool + pools.pop()
        pools.append(pool)
    return np.array([hits / count for hits, count, levels in pools for _ in range(int(levels))])


def _log_likelihood(share: Values, right: Values, played: Values) -> Values:
    share = np.clip(share, 1e-9, 1 - 1e-9)
    return right * np.log(share) + (played - right) * np.log1p(-share)


def _side(right: Values, played: Values) -> Values:
    """For each of `_SHARES`, the best log-likelihood of a curve that never rises and ends in that share."""
    earlier = np.maximum(_falling(right[:-1], played[:-1]), _SHARES[:, None])
    return _log_likelihood(np.column_stack([earlier, _SHARES]), right, played).sum(axis=1)


def _crossing(levels: Values, fitted: Values) -> float:
    if (fitted == 0.5).any():
        return float(levels[fitted == 0.5].mean())
    above = int((fitted > 0.5).sum())
    if above in (0, len(levels)):
        return float(levels[0] if above == 0 else levels[-1])
    return float(np.interp(0.5, fitted[[above, above - 1]], levels[[above, above - 1]]))
