"""Which charts a board has, and what they show."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from avr_agents.analysis.statistics import Estimate
from avr_agents.reports import drawing
from avr_agents.reports.boards import Board, RunEntry
from avr_agents.reports.drawing import Bar, Figure, Matrix, Point, Span, Unit
from avr_agents.reports.overview import Section
from avr_agents.reports.tables import breakdown_estimates
from avr_agents.reports.text import one_line
from avr_agents.runs.comparison import paired_tests
from avr_gym.core.sources import natural_key

BASELINE = "single-shot"
_MOST_BARS = 42
_FREE = Span(0, 0, 0)
_INTERVALS = "Lines are 95% intervals."


class Chart(NamedTuple):
    name: str
    title: str
    draw: Callable[[], Figure] | None
    note: str
    """How to read it or, if it cannot be drawn, what it needs."""
    unpriced: Sequence[str] = ()
    """The runs that it leaves out, since their cost is not measured."""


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
            yield Chart(name, title, partial(draw, marks, palette), f"{how} {_INTERVALS}".strip())
        elif needs and len(entries) > 1:
            yield Chart(name, title, None, needs)

    marks = [_accuracy_bar(entry) for entry in entries]
    yield from chart("accuracy", "Accuracy by model and architecture", bars, marks, "Right answers among all episodes.")
    yield from _cost_chart([(_point(entry, _FREE), entry.dollars) for entry in entries], palette, accuracy)
    yield from _first_breakdown(board, palette, accuracy)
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


def summary_charts(section: Section) -> Iterator[Chart]:
    """The table of a section, and the mean of those who played all of it: alone, and against their cost.

    Args:
        section: One that has a mean.
    """
    players, label = section.players[0], f"Mean accuracy over {len(section.columns)} families"
    results = [
        [section.means[player], *(column.results.get(player) for column in section.columns)] for player in players
    ]
    values = [
        [one.estimate["value"] if one and one.estimate and not one.caveat else None for one in row] for row in results
    ]
    names = [column.title for column in section.columns]
    matrix = Matrix([player.label for player in players], ["Mean", *names], values)
    yield Chart("families", section.title, partial(drawing.heat, matrix, "Accuracy"), "")
    means = {player: mean for player, mean in section.means.items() if mean.estimate}
    palette, bars, priced = drawing.Palette([player[:2] for player in means]), [], []
    for player, mean in means.items():
        span, pale = _of(mean.estimate), not _reasons(mean.entries[0])
        bars.append(Bar(player.model, player._replace(model="").label, player.agent, span, pale))
        priced.append((Point(player.agent, player.model, _FREE, span, True, pale, player.label), mean.dollars))
    if len(bars) > 2:
        yield Chart(
            "mean", label, partial(drawing.bars, bars, palette, label), f"Each family counts alike. {_INTERVALS}"
        )
    yield from _cost_chart(priced, palette, label)


def _cost_chart(priced: list[tuple[Point, float | None]], palette: drawing.Palette, y_label: str) -> Iterator[Chart]:
    """`priced` has each point, still with no x, and the dollars of one of its episodes."""
    title = "Accuracy against cost"
    marks = [point._replace(x=Span(dollars, dollars, dollars)) for point, dollars in priced if dollars is not None]
    unpriced = [point.name for point, dollars in priced if dollars is None]
    if any(point.x.value for point in marks) and len(priced) > 1:
        draw = partial(drawing.cost_scatter, marks, palette, y_label, unpriced)
        yield Chart("cost", title, draw, f"Dollars for all of an episode's calls. {_INTERVALS}", unpriced)
    elif len(priced) > 1 and any(point.model for point, _ in priced):
        yield Chart("cost", title, None, "needs a model whose price is known")


def _span(entry: RunEntry, metric: str) -> Span:
    return _of(entry.estimate(metric))


def _of(estimate: Estimate | None) -> Span:
    assert estimate is not None
    return Span(estimate["value"], estimate["low"], estimate["high"])


def _caveat(entry: RunEntry) -> str:
    return "".join(f" [{flag.partition(':')[0]}]" for flag in entry.flags)


def _row_name(entry: RunEntry) -> str:
    return (f"{entry.agent} ({entry.variant})" if entry.variant else entry.agent) + _caveat(entry)


def _accuracy_bar(entry: RunEntry) -> Bar:
    return Bar(entry.model, _row_name(entry), entry.agent, _span(entry, "accuracy"), pale=not _reasons(entry))


def _point(entry: RunEntry, x: Span) -> Point:
    y, ranked = _span(entry, "accuracy"), entry.rank is not None
    return Point(entry.agent, entry.model, x, y, ranked, not _reasons(entry), entry.label + _caveat(entry))


def _points(entries: list[RunEntry], metric: str) -> list[Point]:
    return [_point(entry, _span(entry, metric)) for entry in entries if entry.estimate(metric)]


def _first_breakdown(board: Board, palette: drawing.Palette, label: str) -> Iterator[Chart]:
    """By the task's first trait: as bars or, if those would be too many, as a shaded table."""
    title, _, parts = next(breakdown_estimates(board), ("", "", []))
    groups = sorted({group for part in parts for group in part}, key=natural_key)
    if len(groups) < 2:
        return
    if len(groups) * len(parts) > _MOST_BARS:
        values = [[_of(part[group]).value if part.get(group) else None for group in groups] for part in parts]
        matrix = Matrix([entry.label + _caveat(entry) for entry in board.entries], list(map(one_line, groups)), values)
        note = "Breakdowns has the intervals, and the other groups."
        yield Chart("breakdown", title, partial(drawing.heat, matrix, label), note)
        return
    found = []
    for group, (entry, part) in product(groups, zip(board.entries, parts)):
        if part.get(group):
            name = entry.label + _caveat(entry)
            heading, name = (one_line(group), name) if len(parts) > 1 else ("", one_line(group) + _caveat(entry))
            found.append(Bar(heading, name, entry.agent, _of(part[group]), not _reasons(entry)))
    note = f"Breakdowns has the other groups as tables. {_INTERVALS}"
    yield Chart("breakdown", title, partial(drawing.bars, found, palette, label), note)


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
