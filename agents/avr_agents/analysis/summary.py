"""The summary of a run, which `evaluate` returns and summary.json stores."""

from typing import TypedDict

import numpy as np

from avr_agents.analysis import conventions, statistics
from avr_agents.analysis.costs import RunCost
from avr_agents.analysis.metrics import JUDGED, MACRO_F1, Description, describe
from avr_agents.analysis.scores import TOKEN_DETAILS, Scores
from avr_agents.analysis.statistics import Estimate
from avr_gym.core.metrics import Column, Rows, only

UNANSWERED = ("refusal", "cut_off", "unparseable", "no_answer")

Estimates = dict[str, Estimate | None]


class Results(TypedDict):
    """The part of a summary that comes from the episodes alone. What has nothing to go on is None, never 0."""

    episodes: int
    puzzles: int
    splits: dict[str, int]
    accuracy: float | None
    coverage: float | None
    reward: float | None
    figures: Estimates
    """The value of each metric."""
    metrics: dict[str, Description]
    """How each is shown."""
    model_labelled: list[str]
    label_noun: str | None
    f1_by_feature: Estimates
    """F1 for each label, whatever the task calls one."""
    accuracy_by_run: list[float | None]
    best_of_n: dict[str, float | None]
    """`n`, the number of whole runs, and the best value among them of each metric that asks for it."""
    pass_at: Estimates
    """pass@k for each k from 1 to the number of repeats, written as text. Empty for a single run."""
    breakdowns: dict[str, Estimates]
    format_failures: int
    unanswered: dict[str, int]
    usage: dict[str, float]
    usage_notes: dict[str, int]
    tool_calls: dict[str, int]
    model_versions: dict[str, int]


class Summary(Results):
    format: int
    env_id: str
    agent: str
    model: str | None
    created: str | None
    finished: bool
    planned: int
    judge: str | None
    cost: RunCost
    service_failures: dict[str, int]
    notes: list[str]


def summarize(scores: Scores) -> Results:
    """Every metric of a run's episodes, with its interval."""
    estimates = {key: estimate_of(scores, key) for key in scores.metrics}
    labels = [name.removeprefix("tp/") for name in scores.measured_names if name.startswith("tp/")]
    hits = {label: label_hits(scores, label) for label in labels}
    if scores.declarations.label_noun:
        estimates[MACRO_F1] = statistics.macro_f1(list(hits.values()), scores.unit)
    values = {key: estimate["value"] for key, estimate in estimates.items() if estimate}
    totals, right = scores.totals, scores["accuracy"]
    counted = ("input_tokens", "output_tokens", *TOKEN_DETAILS, "calls", "steps", "refusals", "cut_off", "malformed")
    return Results(
        episodes=len(scores),
        puzzles=len(scores.puzzles),
        splits=dict(sorted(scores.splits.items())),
        accuracy=values.get("accuracy"),
        coverage=values.get("coverage"),
        reward=values.get("reward"),
        figures=estimates,
        metrics={key: describe(metric) for key, metric in scores.metrics.items()},
        model_labelled=list(JUDGED) if "cot_score" in values else [],
        label_noun=scores.declarations.label_noun,
        f1_by_feature={label: statistics.f1(column, scores.unit) for label, column in hits.items()},
        accuracy_by_run=[_mean(right[scores.run == run]) for run in range(len(np.bincount(scores.run)))],
        best_of_n=_best_of_n(scores),
        pass_at={
            str(k): statistics.mean(scores.pass_at(k), scores.unit, (0, 1))
            for k in range(1, scores.repeats + 1)
            if scores.repeats > 1
        },
        breakdowns={
            trait: {
                group: statistics.mean(right[rows], scores.unit[rows]) for group, rows in scores.groups(trait).items()
            }
            for trait in scores.traits
        },
        format_failures=int(np.nansum(scores.common("invalid_format"))),
        unanswered={cause: scores.unanswered[cause] for cause in UNANSWERED},
        usage={name: totals[name] for name in (*counted, "unreadable_ratings")} | {"seconds": round(scores.seconds, 3)},
        usage_notes=dict(sorted(scores.usage_notes.items())),
        tool_calls=dict(sorted(scores.tool_calls.items())),
        model_versions=dict(sorted(scores.model_versions.items())),
    )


def estimate_of(scores: Scores, key: str, rows: Rows | slice = slice(None)) -> Estimate | None:
    """The mean of a metric's column with its interval, over all episodes or over `rows`."""
    span = (0, 1) if key in scores.metrics_of_repeats else None
    return statistics.mean(scores[key][rows], scores.unit[rows], span)


def notes(scores: Scores) -> list[str]:
    """What a reader should know before citing a run's numbers."""
    found = conventions.notes_on_readings(scores)
    if lacking := [key for key in scores.declarations.lacking if np.isnan(scores[key]).all()]:
        found.append(f"The run's task is not installed, and its code is needed for: {', '.join(lacking)}.")
    return found


def label_hits(scores: Scores, label: str) -> Column:
    """The column from which `statistics.f1` works out the F1 of a label."""
    hit, false_alarm, miss = (scores.measured(f"{kind}/{label}") for kind in ("tp", "fp", "fn"))
    return only(hit + false_alarm + miss > 0, hit)


def _mean(values: Column) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None


def _best_of_n(scores: Scores) -> dict[str, float | None]:
    """Only whole runs count, since one that was cut short could be best by luck."""
    whole = np.flatnonzero(np.bincount(scores.run) == len(scores.puzzles))
    best: dict[str, float | None] = {"n": len(whole)}
    for key in (key for key, metric in scores.metrics.items() if metric.best_of_n):
        values = scores[key]
        means = (_mean(values[scores.run == run]) for run in whole)
        best[key] = max((mean for mean in means if mean is not None), default=None)
    return best
