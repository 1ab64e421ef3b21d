"""Which charts a board has, and what they show."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from avr_agents.analysis.statistics import Estimate
from avr_agents.reports import drawing
from avr_agents.reports.boards import Board, RunEntry
from avr_agents.reports.drawing import Bar, Figure, Point, Span, Unit
from avr_agents.reports.tables import breakdown_estimates
from avr_agents.reports.text import one_line, shortened
from avr_agents.runs.comparison import paired_tests
from avr_gym.core.sources import natural_key

BASELINE = "single-shot"
_MOST_BARS = 42


class Chart(NamedTuple):
    name: str
    title: str
    draw: Callable[[], Figure] | None
    note: str
    """How to read it or, if it cannot be drawn, what it needs."""


def charts(board: Board) -> Iterator[Chart]:
    """Those that have something to compare, and those that would if the runs had what their `note` asks for."""
    entries = [entry for entry in board.entries if entry.estimate("accuracy")]
    palette = drawing.Palette([(entry.agent, entry.model) for entry in entries])
    accuracy = "Accuracy (choices shown)" if board.shows_choices else "Accuracy"
    bars = partial(drawing.bars, label=accuracy)

    def scatter(label: str, unit: Unit) -> Callable[..., Figure]:
        return partial(drawing.scatter, label=label, y_label=accuracy, unit=unit)

    def chart(
        name: str, title: str, draw: Callable[..., Figure], marks: Sequence[Bar | Point], how: str, needs: str = ""
    ) -> Iterator[Chart]:
        if len(marks) >= (1 if needs and len(entries) > 1 else 2):
            yield Chart(name, title, partial(draw, marks, palette), f"{how} Lines are 95% intervals.".strip())
        elif needs and len(entries) > 1:
            yield Chart(name, title, None, needs)

    marks = [_accuracy_bar(entry) for entry in entries]
    yield from chart("accuracy", "Accuracy by model and architecture", bars, marks, "Right answers among all episodes.")
    title, marks = _first_breakdown(board)
    yield from chart("breakdown", title, bars, marks, "Breakdowns has the other groups as tables.")
    yield from chart(
        "coverage",
        "Coverage against accuracy",
        scatter("Coverage", "share"),
        _points(entries, "coverage"),
        "An episode with no well-formed answer counts as wrong.",
    )
    for key, metric in board.metrics.items():
        if metric["chart"]:
            label = one_line(metric["label"][:1].upper() + metric["label"][1:])
            name, draw = re.sub(r"[\W_]+", "-", key), scatter(label, "share" if metric["share"] else "number")
            yield from chart(name, f"{label} against accuracy", draw, _points(entries, key), metric["about"])
    # Hints about reasoning are for boards on which some model has played.
    has_models = any(entry.model for entry in entries)
    yield from chart(
        "cot-score",
        "CoT score against accuracy",
        scatter("CoT score (model-labelled)", "grade"),
        _points(entries, "cot_score"),
        "A judge model graded the reasoning from 0 to 10.",
        "needs a judge's grades: avr-gym score RUN --judge MODEL" if has_models else "",
    )
    yield from chart(
        "hallucination",
        "Hallucination against single-shot",
        partial(drawing.bars, label="Change in hallucination, points", signed=True),
        _hallucination_changes(entries),
        "Paired with single-shot on the same model and puzzles. Left of zero is less hallucination.",
        "needs single-shot and another architecture on one model, with hallucination measured" if has_models else "",
    )
    yield from chart(
        "cot-ablation",
        "With and without chain of thought",
        bars,
        _ablations(entries),
        "Each run without it is pale, below the same run with it.",
        "needs a run with --agent-arg cot=false beside the same run without" if has_models else "",
    )
    yield from chart(
        "tokens",
        "Accuracy against tokens",
        scatter("Tokens an episode", "count"),
        [_point(entry, Span(*[entry.tokens] * 3)) for entry in entries if entry.tokens],
        "Input and output tokens of all of an episode's calls.",
        "needs agents that call a model",
    )


def _span(entry: RunEntry, metric: str) -> Span:
    return _of(entry.estimate(metric))


def _of(estimate: Estimate | None) -> Span:
    assert estimate is not None
    return Span(estimate["value"], estimate["low"], estimate["high"])


def _caveat(entry: RunEntry) -> str:
    return "".join(f" [{flag.partition(':')[0]}]" for flag in entry.flags)


def _row_name(entry: RunEntry) -> str:
    return shortened(f"{entry.agent} ({entry.variant})" if entry.variant else entry.agent, 40) + _caveat(entry)


def _accuracy_bar(entry: RunEntry) -> Bar:
    return Bar(entry.model, _row_name(entry), entry.agent, _span(entry, "accuracy"), pale=not _reasons(entry))


def _point(entry: RunEntry, x: Span) -> Point:
    return Point(entry.agent, entry.model, x, _span(entry, "accuracy"), entry.rank is not None, not _reasons(entry))


def _points(entries: list[RunEntry], metric: str) -> list[Point]:
    return [_point(entry, _span(entry, metric)) for entry in entries if entry.estimate(metric)]


def _first_breakdown(board: Board) -> tuple[str, list[Bar]]:
    """By the task's first trait, if the runs are few enough for one chart."""
    title, _, parts = next(breakdown_estimates(board), ("", "", []))
    groups = sorted({group for part in parts for group in part}, key=natural_key)
    if len(groups) < 2 or len(groups) * len(parts) > _MOST_BARS:
        return title, []
    found = []
    for group, (entry, part) in product(groups, zip(board.entries, parts)):
        if group in part:
            name = shortened(entry.label, 40) + _caveat(entry)
            heading, name = (one_line(group), name) if len(parts) > 1 else ("", one_line(group) + _caveat(entry))
            found.append(Bar(heading, name, entry.agent, _of(part[group]), not _reasons(entry)))
    return title, found


def _reasons(entry: RunEntry) -> bool:
    return entry.options.get("cot", True) is not False


def _nearest(entry: RunEntry, candidates: list[RunEntry]) -> RunEntry | None:
    """The one whose settings differ least, so that a comparison changes one thing."""

    def distance(other: RunEntry) -> int:
        return sum(entry.options.get(name) != other.options.get(name) for name in entry.options | other.options)

    return min(candidates, key=distance, default=None)


def _hallucination_changes(entries: list[RunEntry]) -> list[Bar]:
    """A judge's labels and a task's own stand-in for them are two measures, so a pair must have the same one."""

    def setting(entry: RunEntry) -> tuple[object, ...]:
        return entry.model, _reasons(entry), entry.run.summary["judge"]

    graded, found = [entry for entry in entries if entry.estimate("hallucination")], []
    for entry in graded:
        base = _nearest(
            entry, [other for other in graded if other.agent == BASELINE and setting(other) == setting(entry)]
        )
        if base and entry.agent != BASELINE:
            group = f"{entry.model} (model-labelled)" if entry.run.summary["model_labelled"] else entry.model
            for test in paired_tests([entry.run, base.run], "hallucination", [(0, 1)]):
                span = Span(test.difference, test.low, test.high)
                found.append(Bar(group, _row_name(entry), entry.agent, span, not _reasons(entry)))
    return found


def _ablations(entries: list[RunEntry]) -> list[Bar]:
    found = []
    for without in (entry for entry in entries if not _reasons(entry)):
        namesakes = [entry for entry in entries if (entry.agent, entry.model) == (without.agent, without.model)]
        if full := _nearest(without, [entry for entry in namesakes if _reasons(entry)]):
            found += [_accuracy_bar(full), _accuracy_bar(without)]
    return found
