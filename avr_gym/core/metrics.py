"""What a task declares in `Task.metrics`. Runs record these numbers, and tables show them beside the common ones."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from avr_gym.core.episode import Episode

Column = NDArray[np.float64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
Measure = Callable[["Episode"], Mapping[str, float]]


class Columns(Protocol):
    """The numbers of a run, with a row for each episode and NaN where an episode has no such number."""

    right: Mask
    answered: Mask
    run: Rows
    """Which of the `--runs` an episode is in, from 0."""
    unit: Rows
    """The number of its puzzle, from 0. The repeats of a puzzle share it."""

    def verdict(self, name: str) -> Column:
        """A number of `Judgement.metrics`."""

    def measured(self, name: str) -> Column:
        """A number that the `measure` of some metric returned."""

    def common(self, name: str) -> Column:
        """A metric that every task has, such as `reward` or the judge's `cot_score`."""

    def groups(self, trait: str) -> dict[str, Rows]:
        """The rows in each group of a trait."""


@dataclass(frozen=True)
class Metric:
    """A number of each episode, whose mean a run reports with its interval.

    It is the number of that name in `Judgement.metrics`, unless `measure` or `derive` is given.

    Attributes:
        name: Its key in summaries. If a common metric has this name, the key is `task/NAME`.
        label: What tables call it; by default its name.
        share: Whether it reads best as a percentage.
        unanswered: Its value for an episode with no answer: the worst that an answer can get, so that silence never
            pays. None leaves those episodes out. Where it depends on the puzzle, give a function like `measure`.
        over: The episodes that it is the mean of, in words.
        measure: For a number that no reward needs and `step` should not wait for: a function of the answered episode
            that evaluation calls. It returns numbers by name, so several metrics may share one.
        slow: Whether `measure` waits until `avr-gym score --lpips` asks for it.
        derive: Computes its column from the other numbers of the run, with NaN for the episodes that do not count.
        replaces_common: Whether it takes the place of the common metric of its name, such as one of the judge's.
        best_of_n: Whether summaries also give it for the best of repeated runs.
        leaderboard: The heading of its column there. Of metrics that share one, a run shows the first that it has.
        note: What stands under its value in that column.
        about: A sentence that explains that column or its chart.
        chart: Whether reports draw it against accuracy.
    """

    name: str
    label: str = ""
    share: bool = False
    unanswered: float | Measure | None = 0.0
    over: str = "all episodes"
    measure: Measure | None = None
    _: KW_ONLY
    slow: bool = False
    derive: Callable[[Columns], Column] | None = None
    replaces_common: bool = False
    best_of_n: bool = False
    leaderboard: str = ""
    note: str = ""
    about: str = ""
    chart: bool = False

    def without_answer(self, episode: Episode) -> Mapping[str, float]:
        """The numbers of an episode that ended with no answer."""
        if callable(self.unanswered):
            return self.unanswered(episode)
        return {} if self.unanswered is None else {self.name: self.unanswered}


@dataclass(frozen=True)
class LabelF1:
    """For answers that name labels: F1 for each label, and their mean as the metric `macro_f1`.

    Attributes:
        noun: What one label is called, as in "F1 by label".
        true: The labels that hold for a puzzle.
        named: The labels that an answer names. An episode with no answer names none.
        counted: The labels that count for a puzzle. By default, those that hold or are named.
    """

    noun: str
    true: Callable[[Any], Collection[str]]
    named: Callable[[Any], Collection[str]]
    counted: Callable[[Any], Collection[str]] | None = None

    def counts(self, episode: Episode) -> dict[str, float]:
        """For each label, whether the episode is a true positive, a false positive or a false negative."""
        true, named = self.true(episode.puzzle), () if episode.answer is None else self.named(episode.answer)
        counts: dict[str, float] = {}
        for label in self.counted(episode.puzzle) if self.counted else sorted({*true, *named}):
            counts[f"tp/{label}"] = label in named and label in true
            counts[f"fp/{label}"] = label in named and label not in true
            counts[f"fn/{label}"] = label in true and label not in named
        return counts


@dataclass(frozen=True)
class ErrorType:
    """A way of being wrong, by which the episode viewer filters.

    Attributes:
        label: What the viewer calls it.
        applies: Says which episodes have it.
    """

    label: str
    applies: Callable[[Columns], Mask]


@dataclass(frozen=True)
class Trait:
    """A key of `Puzzle.traits`. Breakdowns by those that are declared come first, in that order.

    Attributes:
        name: The key.
        shown: False for one that only serves a metric, such as one with hundreds of groups. Puzzles of such a group
            are taken to give each other away, so a study with people practises on other groups than it scores.
    """

    name: str
    shown: bool = True


Declaration = Metric | LabelF1 | ErrorType | Trait | str


def declared(declarations: Sequence[Declaration]) -> list[Metric]:
    """The metrics among a task's declarations. A name alone stands for a metric with the defaults."""
    return [Metric(item) if isinstance(item, str) else item for item in declarations if isinstance(item, Metric | str)]


def of_no_answer(episode: Episode) -> dict[str, float]:
    """`info["metrics"]` of an episode that ended with no answer."""
    metrics = (metric for metric in declared(episode.task.metrics) if not (metric.measure or metric.derive))
    return merged(metric.without_answer(episode) for metric in metrics)


def merged(parts: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """The numbers of several mappings in one, as plain floats."""
    return {name: float(value) for part in parts for name, value in part.items()}


def only(counted: Mask | np.bool_, values: Column | Mask) -> Column:
    """A column in which only some episodes count.

    Args:
        counted: Those that count.
        values: A number for every episode.
    """
    return np.where(counted, values, np.nan)


def best_attempt(columns: Columns, values: Column | Mask) -> Column:
    """For each episode, the highest value that its puzzle got in any of the runs.

    Args:
        columns: The run.
        values: A number for every episode.
    """
    best = np.full(len(values), np.nan)
    np.fmax.at(best, columns.unit, values)
    return best[columns.unit]


def group_means(columns: Columns, trait: str, values: Column) -> Column:
    """A column in which each group counts once, with the mean of its puzzles. Its interval has the group as the unit.

    Args:
        columns: The run.
        trait: One by which each puzzle is in a single group.
        values: A number for every episode.
    """
    means = np.full(len(values), np.nan)
    for rows in columns.groups(trait).values():
        if len(rows := rows[~np.isnan(values[rows])]):
            _, first, puzzle = np.unique(columns.unit[rows], return_index=True, return_inverse=True)
            # The mean stands at the same puzzle in every run, so that two runs can be paired.
            means[rows[first[0]]] = np.mean(np.bincount(puzzle, values[rows]) / np.bincount(puzzle))
    return means
