"""The metrics that every task has, and how a task's own are measured, stored and found again. See docs/metrics.md."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypedDict

import numpy as np

from avr_gym import Episode, UserError, registry
from avr_gym.core import references
from avr_gym.core.metrics import (
    Column,
    Columns,
    Declaration,
    ErrorType,
    LabelF1,
    Measure,
    Metric,
    Trait,
    declared,
    merged,
    only,
)
from avr_gym.core.task import Task

STRONG_COT, PRESENT_COT = 8, 5
MACRO_F1 = "macro_f1"
NOTHING_SLOW = "slow/nothing"
"""Marks an episode whose slow metrics were measured and gave no number."""


def _cot_present(columns: Columns) -> Column:
    grade = columns.common("cot_score")
    return only(~np.isnan(grade), grade >= PRESENT_COT)


def _reasoning(columns: Columns, strong: bool, right: bool) -> Column:
    grade = columns.common("cot_score")
    counted = columns.answered & ~np.isnan(grade) & (right | ~columns.right)
    return only(counted, ((grade >= STRONG_COT) == strong) & (columns.right == right))


def _graded(name: str, strong: bool, right: bool) -> Metric:
    label = f"{'strong' if strong else 'weak'} reasoning, {'right' if right else 'wrong'} answer"
    over = "graded answers" if right else "graded wrong answers"
    return Metric(name, label, share=True, over=over, derive=partial(_reasoning, strong=strong, right=right))


def _unreadable_ratings(columns: Columns) -> Column:
    unreadable = columns.common("rating_was_unreadable") == 1
    return only(unreadable.any(), unreadable)


_OF_THE_OUTCOME = (
    Metric("accuracy", share=True, best_of_n=True),
    Metric("reward"),
    Metric("coverage", share=True),
    Metric("first_try_coverage", "coverage at the first try", share=True),
    Metric("success_rate", "success rate", share=True, over="answers", derive=lambda c: only(c.answered, c.right)),
)
_OF_THE_JUDGE = (
    Metric("cot_score", "CoT score", over="judged episodes"),
    Metric("cot_present", "CoT present", share=True, over="judged episodes", derive=_cot_present),
    _graded("perfect_correct", strong=True, right=True),
    _graded("good_correct", strong=False, right=True),
    _graded("perfect_wrong", strong=True, right=False),
    _graded("poor_wrong", strong=False, right=False),
    Metric("hallucination", "semantic hallucination", share=True, over="graded answers"),
    Metric("numeric_error", "numeric misperception", share=True, over="answers"),
)
_OF_THE_FORMAT = (
    Metric("invalid_format", "invalid format", share=True),
    Metric("unreadable_ratings", "unreadable ratings", share=True, derive=_unreadable_ratings),
)
COMMON = {metric.name: metric for metric in (*_OF_THE_OUTCOME, *_OF_THE_JUDGE, *_OF_THE_FORMAT)}
JUDGED = tuple(metric.name for metric in _OF_THE_JUDGE)
"""Those that rest on a judge's labels, where the run has a judge."""


def measure(episode: Episode, slow: bool = False) -> dict[str, float]:
    """The `figures` of an episode's record: the numbers that its task measures outside the verdict.

    Args:
        episode: A finished episode, with or without an answer.
        slow: Whether to give the slow numbers, which `avr-gym score --lpips` adds, instead of the others.
    """
    declarations = episode.task.metrics
    metrics = [metric for metric in declared(declarations) if metric.measure and metric.slow == slow]
    if episode.answer is None:
        numbers = merged(metric.without_answer(episode) for metric in metrics)
    else:
        numbers = merged(function(episode) for function in dict.fromkeys(m.measure for m in metrics) if function)
    if slow:
        return numbers or {NOTHING_SLOW: 1.0}
    return numbers | merged(item.counts(episode) for item in declarations if isinstance(item, LabelF1))


class Description(TypedDict):
    """A metric as JSON: the attributes of `Metric` that are no functions."""

    name: str
    label: str
    share: bool
    over: str
    slow: bool
    replaces_common: bool
    best_of_n: bool
    leaderboard: str
    note: str
    about: str
    chart: bool


def describe(metric: Metric) -> Description:
    values: Any = {name: getattr(metric, name) for name in Description.__annotations__}
    return values | {"label": metric.label or metric.name}


class StoredMetric(Description):
    measured: bool
    derived: bool


class StoredDeclarations(TypedDict):
    """`metrics` in run.json, by which a run is summarised where its task is not installed."""

    task: str | None
    """The class that declared them, as `module:Name`. One that a script defines has no such name."""
    metrics: list[StoredMetric]
    label_noun: str | None
    traits: dict[str, bool]
    """Whether each declared trait is shown."""


@dataclass(frozen=True)
class Declarations:
    """What a task declares, sorted by kind."""

    metrics: Sequence[Metric] = ()
    label_noun: str | None = None
    """That of its `LabelF1`, if it has one."""
    error_types: Sequence[ErrorType] = ()
    traits: Mapping[str, bool] = field(default_factory=dict)
    lacking: Sequence[str] = ()
    """The metrics that cannot be derived, because the task is not installed."""
    task: type[Task[Any, Any]] | None = None
    """The class that declared them, if it is installed."""

    @classmethod
    def of(cls, declarations: Sequence[Declaration]) -> "Declarations":
        """Of two metrics with one name, summaries give the later."""
        return cls(
            list({metric.name: metric for metric in declared(declarations)}.values()),
            next((item.noun for item in declarations if isinstance(item, LabelF1)), None),
            [item for item in declarations if isinstance(item, ErrorType)],
            {item.name: item.shown for item in declarations if isinstance(item, Trait)},
        )

    @classmethod
    def of_run(cls, env_id: str, stored: StoredDeclarations | None) -> "Declarations":
        """Those of a run's task: from its code if that is installed, and else as they were stored.

        Args:
            env_id: The run's environment.
            stored: `metrics` of its run.json. Older runs have none.
        """
        if stored and stored["task"]:
            with suppress(UserError):
                task = references.load(stored["task"])
                if isinstance(task, type) and issubclass(task, Task):
                    return replace(cls.of(task.metrics), task=task)
        with suppress(UserError):
            registered = registry.task_type(env_id)
            return replace(cls.of(registered.metrics), task=registered)
        if not stored:
            return cls()
        lacking = [item["name"] for item in stored["metrics"] if item["derived"]]
        return cls(list(_revived(stored["metrics"])), stored["label_noun"], (), stored["traits"], lacking)

    @property
    def slow(self) -> list[str]:
        """The names of the numbers that `measure(episode, slow=True)` may give; none if the task has no slow metric."""
        names = [metric.name for metric in self.metrics if metric.slow and metric.measure]
        return [*names, NOTHING_SLOW] if names else []

    def by_key(self, undeclared: Sequence[Metric] = ()) -> dict[str, Metric]:
        """The common metrics and the task's own, in the order of tables, by their keys in a summary."""
        common, own = dict(COMMON), {}
        for metric in [*self.metrics, *undeclared]:
            if metric.replaces_common and metric.name in COMMON:
                looks = {name: getattr(COMMON[metric.name], name) for name in ("label", "share", "over")}
                common[metric.name] = replace(metric, **looks)
            elif metric.name in COMMON or (metric.name == MACRO_F1 and self.label_noun):
                own[f"task/{metric.name}"] = replace(metric, label=f"{metric.label or metric.name} (the task's)")
            else:
                own[metric.name] = metric
        if self.label_noun:
            own[MACRO_F1] = Metric(MACRO_F1, "macro F1", over=f"{self.label_noun}s", leaderboard="Macro F1")
        return {metric.name: common[metric.name] for metric in _OF_THE_OUTCOME} | own | common


def stored_declarations(task: Task[Any, Any]) -> StoredDeclarations:
    """A task's declarations as JSON, for run.json."""
    found = Declarations.of(task.metrics)
    metrics = [
        StoredMetric(**describe(metric), measured=bool(metric.measure), derived=bool(metric.derive))
        for metric in found.metrics
    ]
    reference = references.reference_to(type(task))
    return StoredDeclarations(task=reference, metrics=metrics, label_noun=found.label_noun, traits=dict(found.traits))


def _revived(stored: Sequence[StoredMetric]) -> Iterator[Metric]:
    """Stored metrics without their code: the numbers that were recorded are there, and nothing can be derived."""
    for item in stored:
        values: dict[str, Any] = {name: value for name, value in item.items() if name in Description.__annotations__}
        measure_again: Measure | None = (lambda episode: {}) if item["measured"] else None
        derive = (lambda columns: np.full(len(columns.right), np.nan)) if item["derived"] else None
        yield Metric(**values, measure=measure_again, derive=derive)
