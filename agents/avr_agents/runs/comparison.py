"""Compares runs on the puzzles that they share."""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from avr_agents.analysis import crossed, statistics
from avr_agents.analysis.metrics import MACRO_F1
from avr_agents.analysis.scores import Scores
from avr_agents.runs.people import PooledRun, lead, open_run
from avr_agents.runs.reader import Run
from avr_gym.core.errors import UserError, unknown
from avr_gym.core.metrics import Column

_log = logging.getLogger(__name__)


class Comparison(NamedTuple):
    first: int
    second: int
    """Places in the list of runs."""
    puzzles: int
    """How many they share."""
    difference: float
    """The first's mean less the second's."""
    low: float
    high: float
    p: float
    adjusted_low: float
    adjusted_high: float
    """An interval that holds for all the comparisons at once (Bonferroni)."""
    adjusted_p: float
    """Holm's correction over all the comparisons."""


def compare(
    runs: Sequence[Run | str | os.PathLike[str]],
    figure: str = "accuracy",
    pairs: Iterable[tuple[int, int]] | None = None,
) -> list[Comparison]:
    """A paired test and interval for each pair of runs, on the puzzles that they share.

    A pair that shares none is named in a warning and left out. If no pair shares any, that is an error.

    Args:
        runs: Run folders.
        figure: The key of the metric to compare, such as `reward`.
        pairs: Places in `runs`. Default: all pairs.
    """
    opened = [run if isinstance(run, Run) else open_run(Path(run)) for run in runs]
    pairs = list(combinations(range(len(runs)), 2) if pairs is None else pairs)
    found = paired_tests(opened, figure, pairs)
    tested = {test[:2] for test in found}
    apart = [f"{opened[one].path} and {opened[other].path}" for one, other in pairs if (one, other) not in tested]
    if apart:
        message = f"these runs share no puzzle on which {figure} was measured: {'; '.join(apart)}"
        if not found:
            raise UserError(message)
        _log.warning("Not compared, since %s", message)
    return found


def paired_tests(runs: Sequence[Run], metric: str, pairs: Iterable[tuple[int, int]]) -> list[Comparison]:
    """The tests of those pairs that share a puzzle."""
    scores = [run.scores for run in runs]
    # Macro F1 is no mean over episodes, so it cannot be paired.
    means = dict.fromkeys(
        key for run in scores for key in run.metrics if key != MACRO_F1 or not run.declarations.label_noun
    )
    if metric not in means:
        raise unknown("metric to compare", metric, means)
    by_puzzle = [_by_puzzle(run, metric) for run in scores]
    paired: dict[tuple[int, int], crossed.Spread | _Paired] = {}
    for first, second in pairs:
        _, here, there = np.intersect1d(scores[first].puzzles, scores[second].puzzles, True, return_indices=True)
        differences = by_puzzle[first][here] - by_puzzle[second][there]
        if not len(differences := differences[~np.isnan(differences)]):
            continue
        if isinstance(runs[first], PooledRun) or isinstance(runs[second], PooledRun):
            paired[first, second] = lead(runs[first], runs[second], metric, (by_puzzle[first], by_puzzle[second]))
        else:
            interval, p = partial(statistics.difference_interval, differences), statistics.sign_flip_test(differences)
            paired[first, second] = _Paired(len(differences), float(differences.mean()), interval, p)
    p_values = [test.p for test in paired.values()]
    return [
        Comparison(
            *pair,
            test.puzzles,
            test.value,
            *test.interval(statistics.ALPHA),
            p,
            *test.interval(statistics.ALPHA / len(paired)),
            adjusted_p,
        )
        for (pair, test), p, adjusted_p in zip(paired.items(), p_values, statistics.holm(p_values))
    ]


class _Paired(NamedTuple):
    puzzles: int
    value: float
    interval: Callable[[float], tuple[float, float]]
    p: float


def _by_puzzle(scores: Scores, metric: str) -> Column:
    values = scores[metric]
    with np.errstate(invalid="ignore"):
        return np.bincount(scores.unit, np.nan_to_num(values)) / np.bincount(scores.unit, ~np.isnan(values))
