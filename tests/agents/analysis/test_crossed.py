import numpy as np
import pytest
import scipy

from avr_agents.analysis import crossed, statistics
from benchmarks.people import coverage, simulate


def variance_by_anova(table):
    """The textbook's two-way analysis of variance: the variance of the mean, and Satterthwaite's freedom."""
    people, puzzles = table.shape
    rest = table - table.mean(0) - table.mean(1, keepdims=True) + table.mean()
    freedoms = people - 1, puzzles - 1, (people - 1) * (puzzles - 1)
    squares = puzzles * table.mean(1).var(ddof=1), people * table.mean(0).var(ddof=1), (rest**2).sum() / freedoms[2]
    total = squares[0] + squares[1] - squares[2]
    return total / table.size, total**2 / sum(square**2 / freedom for square, freedom in zip(squares, freedoms))


@pytest.mark.parametrize("seed", range(5))
def test_a_full_table_gives_the_analysis_of_variance_and_wilsons_interval_at_its_size(seed):
    values, who, which, _ = simulate(np.random.default_rng(seed), 15, 30, 0.6, dropouts=False)
    (variance, freedom), share = variance_by_anova(values.reshape(15, 30)), values.mean()
    assert crossed.spread(values, who, which)[:3] == pytest.approx((share, variance, freedom))
    z = scipy.stats.norm.ppf(0.975)
    size = (share * (1 - share) + 1 / 60) / (variance + 1 / 60**2) * (z / scipy.stats.t.ppf(0.975, freedom)) ** 2
    centre, margin = share + z * z / 2 / size, z * np.sqrt(share * (1 - share) / size + z * z / 4 / size**2)
    low, high = ((centre + sign * margin) / (1 + z * z / size) for sign in (-1, 1))
    assert crossed.mean(values, who, which) == pytest.approx({"value": share, "low": low, "high": high, "n": 450})


def test_with_missing_answers_each_person_weighs_the_same_and_the_rest_is_that_of_least_squares():
    values, who, which, _ = simulate(np.random.default_rng(0), 12, 15, 0.5, dropouts=True)
    design = np.hstack([np.eye(12)[who], np.eye(15)[which]])
    rest = values - design @ np.linalg.lstsq(design, values, rcond=None)[0]
    means, weights = np.array([values[who == one].mean() for one in range(12)]), 1 / (12 * np.bincount(who)[who])
    by_puzzle = [(weights * (values - means.mean()))[which == one].sum() for one in range(15)]
    shared = ((weights * rest) ** 2).sum() * len(values) / (len(values) - 26)
    variance = means.var(ddof=1) / 12 + np.square(by_puzzle).sum() * 15 / 14 - shared
    assert len(values) < 180
    assert crossed.spread(values, who, which)[:2] == pytest.approx((means.mean(), variance))


def test_few_or_equal_answers_claim_no_precision():
    who, which = np.divmod(np.arange(12), 4)
    assert crossed.mean(np.full(12, np.nan), who, which) is None
    assert crossed.mean(np.ones(4), who[:4], which[:4]) == {"value": 1, "low": 0, "high": 1, "n": 4}
    assert crossed.mean(np.ones(12), who, which)["low"] < statistics.mean(np.ones(12), np.arange(12))["low"]
    alone = crossed.difference(np.ones(4), who[:4], which[:4])
    assert (alone.p, alone.interval()) == (1, (-1, 1))


def test_the_intervals_hold_the_truth_where_one_for_puzzles_alone_does_not():
    pooled, puzzles_only, lead = coverage(10, 100, 0.6, True, 300)
    assert (0.92 <= pooled <= 0.99, 0.92 <= lead <= 0.99, puzzles_only < 0.8) == (True, True, True)
