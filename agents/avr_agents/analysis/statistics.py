"""Intervals and tests in which the puzzle is the unit, so that playing a puzzle again is not taken for new evidence."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Units = NDArray[np.intp]

ALPHA = 0.05
_POISSON_LOWER = (0.0, 0.0513, 0.3554, 0.8177)
"""The one-sided 95% lower bound of a Poisson mean, after 0 to 3 events."""
_MOST_ENUMERATED = 16


class Estimate(TypedDict):
    value: float
    low: float
    high: float
    n: int
    """The number of episodes behind it."""


def z_value(alpha: float = ALPHA) -> float:
    return NormalDist().inv_cdf(1 - alpha / 2)


def mean(values: Values, units: Units, span: tuple[float, float] | None = None) -> Estimate | None:
    """The mean of the values that are not NaN, with its 95% interval; None if there are none.

    This is Wilson's interval at the effective sample size, on the scale of `span`, which is by default the values'
    range. For one run of right and wrong answers, or for several runs that agree, that size is the number of puzzles.
    """
    known = np.isfinite(values)
    values, units = values[known], units[known]
    if not len(values):
        return None
    floor, ceiling = span or (float(values.min()), float(values.max()))
    if floor == ceiling:
        floor, ceiling = min(floor, 0.0), max(ceiling, 1.0)
    scaled = (values - floor) / (ceiling - floor)
    share, counts = float(scaled.mean()), np.bincount(units)
    puzzles = len(values) ** 2 / float(counts @ counts)
    spread = float(np.square(np.bincount(units, scaled - share)).sum()) * (puzzles / len(values)) ** 2
    # One imagined puzzle of the widest spread keeps a sample with few successes from claiming too much precision.
    size = puzzles * (puzzles * share * (1 - share) + 1) / (spread + 1)
    low, high = wilson(share, size)
    width = ceiling - floor
    return Estimate(value=float(values.mean()), low=floor + width * low, high=floor + width * high, n=len(values))


def weighted_share(right: Values, played: Values, weights: Values) -> Estimate:
    """A mean of the accuracies of independent groups of puzzles, whose `weights` add up to 1. See `mean`."""
    shares = right / played
    share, puzzles = min(float(weights @ shares), 1.0), 1 / float(np.sum(weights**2 / played))
    # A group of one puzzle shows no spread, so it is given the widest that the mean allows.
    variances = np.where(played > 1, shares * (1 - shares) / np.maximum(played - 1, 1), share * (1 - share))
    size = puzzles * (puzzles * share * (1 - share) + 1) / (float(weights**2 @ variances) * puzzles**2 + 1)
    low, high = wilson(share, size)
    return Estimate(value=share, low=low, high=high, n=int(played.sum()))


def wilson(share: float, size: float) -> tuple[float, float]:
    """The 95% interval of a share among so many independent puzzles. The size need not be whole."""
    return _lower_bound(share, size), 1 - _lower_bound(1 - share, size)


def _lower_bound(share: float, size: float) -> float:
    """Wilson's bound. After one to three successes it is too high, and Poisson's takes its place."""
    z, successes = z_value(), round(share * size, 9)
    bound = (successes + z * z / 2 - z * math.sqrt(max(successes * (1 - share), 0) + z * z / 4)) / (size + z * z)
    if successes <= len(_POISSON_LOWER) - 1:
        bound = min(bound, float(np.interp(successes, range(len(_POISSON_LOWER)), _POISSON_LOWER)) / size)
    return max(bound, 0.0)


def f1(hits: Values, units: Units) -> Estimate | None:
    """`hits` is 1 for a true positive, 0 for a false positive or negative, and else NaN. F1 rises with their mean."""
    return f1_of(mean(hits, units))


def f1_of(jaccard: Estimate | None) -> Estimate | None:
    """F1 and its interval, from the mean of the hits and its interval."""
    if jaccard is None:
        return None
    value, low, high = (2 * share / (1 + share) for share in (jaccard["value"], jaccard["low"], jaccard["high"]))
    return Estimate(value=value, low=low, high=high, n=jaccard["n"])


def macro_f1(features: Sequence[Values], units: Units) -> Estimate | None:
    """The mean F1 of the features that have one. Their intervals are added with their correlations (MOVER)."""
    measured = [(hits, estimate) for hits in features if (estimate := f1(hits, units))]
    if not measured:
        return None
    residuals = np.array([np.bincount(units, np.nan_to_num(hits - np.nanmean(hits))) for hits, _ in measured])
    residuals = residuals / np.maximum(np.linalg.norm(residuals, axis=1, keepdims=True), 1e-12)
    correlation = residuals @ residuals.T
    np.fill_diagonal(correlation, 1)
    values, lows, highs = np.array([(part["value"], part["low"], part["high"]) for _, part in measured]).T
    below, above = (
        math.sqrt(max(gaps @ correlation @ gaps, 0)) / len(gaps) for gaps in (values - lows, highs - values)
    )
    value = float(values.mean())
    return Estimate(value=value, low=value - below, high=value + above, n=len(units))


def difference_interval(differences: Values, alpha: float = ALPHA) -> tuple[float, float]:
    """For the mean of paired differences: Bonett and Price's, which imagines one more puzzle won by each side."""
    reach = float(np.abs(differences).max()) or 1.0
    padded = np.append(differences, (reach, -reach))
    centre, margin = float(padded.mean()), z_value(alpha) * float(padded.std()) / math.sqrt(len(padded))
    limit = max(reach, 1.0)
    return max(centre - margin, -limit), min(centre + margin, limit)


def sign_flip_test(differences: Values) -> float:
    """The two-sided p-value of there being no difference. For right and wrong answers this is McNemar's exact test."""
    from scipy.special import bdtr

    moved = differences[np.abs(differences) > 1e-9]
    if not len(moved):
        return 1.0
    sizes, total = np.abs(moved), abs(float(moved.sum()))
    if np.ptp(sizes) < 1e-9:
        return min(1.0, 2 * float(bdtr(min((moved > 0).sum(), (moved < 0).sum()), len(moved), 0.5)))
    if len(moved) > _MOST_ENUMERATED:
        return math.erfc(max(total - float(sizes.min()), 0) / math.sqrt(2 * float(sizes @ sizes)))
    sums = np.zeros(1)
    for size in sizes:
        sums = np.concatenate([sums + size, sums - size])
    return float((np.abs(sums) >= total - 1e-9).mean())


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that the chance of any false finding among them stays at the level of one."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()
