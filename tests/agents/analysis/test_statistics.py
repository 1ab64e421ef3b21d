from itertools import product

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st

from avr_agents.analysis import statistics

TRIALS = 1000


def bounds(estimate):
    return estimate["low"], estimate["high"]


def covered(estimates, truth):
    return np.mean([low <= truth <= high for low, high in estimates])


def repeated(rng, chances, runs):
    values = (rng.random((runs, len(chances))) < chances).astype(float).ravel()
    return values, np.tile(np.arange(len(chances)), runs)


@pytest.mark.parametrize(("right", "count"), [(0, 50), (50, 50), (7, 20), (563, 1200), (4, 1000)])
def test_one_run_gets_wilsons_interval(right, count):
    values = (np.arange(count) < right).astype(float)
    wilson = scipy.stats.binomtest(right, count).proportion_ci(method="wilson")
    estimate = statistics.mean(values, np.arange(count))
    assert (estimate["value"], estimate["n"]) == (right / count, count)
    assert bounds(estimate) == pytest.approx(tuple(wilson), abs=1e-12)


@pytest.mark.parametrize("right", [1, 2, 3])
def test_a_few_successes_get_poissons_lower_bound(right):
    estimate = statistics.mean((np.arange(500) < right).astype(float), np.arange(500))
    assert estimate["low"] == pytest.approx(scipy.stats.chi2.ppf(0.05, 2 * right) / 2 / 500, rel=1e-3)


def test_runs_that_agree_add_no_evidence():
    values, units = (np.arange(40) < 13).astype(float), np.arange(40)
    once, five_times = statistics.mean(values, units), statistics.mean(np.tile(values, 5), np.tile(units, 5))
    assert bounds(five_times) == pytest.approx(bounds(once))


@pytest.mark.parametrize("runs", [1, 5])
@pytest.mark.parametrize("truth", [0.002, 0.02, 0.5, 0.98])
@pytest.mark.parametrize("likeness", [0.1, 3])
def test_intervals_cover_the_truth(runs, truth, likeness):
    """Puzzles differ in how hard they are: with low `likeness` most are always or never solved."""
    rng = np.random.default_rng(0)
    chances = rng.beta(truth * likeness, (1 - truth) * likeness, (TRIALS, 200))
    share = covered([bounds(statistics.mean(*repeated(rng, row, runs))) for row in chances], truth)
    assert 0.92 <= share <= (0.97 if truth == 0.5 else 1)


def test_episodes_as_the_unit_would_not():
    rng = np.random.default_rng(0)
    samples = [repeated(rng, row, 5)[0] for row in rng.beta(0.05, 0.05, (TRIALS, 200))]
    assert covered([bounds(statistics.mean(values, np.arange(1000))) for values in samples], 0.5) < 0.75


@pytest.mark.parametrize(("a", "b", "scale"), [(0.5, 8, 1), (60, 3, 1), (2, 2, 10)])
def test_intervals_of_graded_values_cover_the_truth(a, b, scale):
    samples = scale * np.random.default_rng(1).beta(a, b, (TRIALS, 200))
    share = covered([bounds(statistics.mean(values, np.arange(200))) for values in samples], scale * a / (a + b))
    assert 0.93 <= share <= 0.98


def test_the_interval_of_macro_f1_covers_the_truth():
    """One of three features is true, and the answer is that one 70% of the time: each F1 is 0.7."""
    rng, estimates = np.random.default_rng(2), []
    for _ in range(TRIALS):
        true = rng.integers(3, size=150)
        named = np.where(rng.random(150) < 0.7, true, (true + rng.integers(1, 3, 150)) % 3)
        hits = [np.where((true == k) | (named == k), true == named, np.nan) for k in range(3)]
        estimates.append(bounds(statistics.macro_f1(hits, np.arange(150))))
    assert 0.93 <= covered(estimates, 0.7) <= 0.97


@pytest.mark.parametrize("runs", [1, 5])
@pytest.mark.parametrize("gain", [0, 0.1])
def test_paired_intervals_cover_and_tests_keep_their_level(runs, gain):
    rng = np.random.default_rng(3)
    chances = 0.9 * rng.beta(0.5, 0.5, (TRIALS, 200))
    samples = (rng.binomial(runs, chances + gain) - rng.binomial(runs, chances)) / runs
    assert 0.93 <= covered(map(statistics.difference_interval, samples), gain) <= 0.98
    found = np.mean([statistics.sign_flip_test(differences) < 0.05 for differences in samples])
    assert found > 0.6 if gain else 0.015 < found < 0.065


def test_right_and_wrong_get_mcnemars_exact_test():
    differences = np.array([1.0] * 9 + [-1.0] * 2 + [0.0] * 30)
    assert statistics.sign_flip_test(differences) == pytest.approx(2 * (1 + 11 + 55) / 2**11)
    assert statistics.sign_flip_test(np.zeros(5)) == 1


def test_few_graded_differences_are_enumerated():
    differences = [0.2, 0.4, -0.2, 1.0, 0.6, 0.8]
    totals = [abs(np.dot(signs, differences)) for signs in product((1, -1), repeat=6)]
    assert statistics.sign_flip_test(np.array(differences)) == np.mean(np.array(totals) > 2.79) == 6 / 64


def test_holm():
    assert statistics.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert statistics.holm([]) == []


@given(st.lists(st.tuples(st.floats(-5, 5, width=32) | st.just(np.nan), st.integers(0, 5)), max_size=30))
def test_an_interval_holds_its_value(rows):
    values, units = np.array([row[0] for row in rows]), np.array([row[1] for row in rows], int)
    estimate = statistics.mean(values, units)
    assert (estimate is None) == np.isnan(values).all()
    assert estimate is None or estimate["low"] <= estimate["value"] <= estimate["high"]
