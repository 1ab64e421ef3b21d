"""The figures of Urgun and Arı's paper for one board, with the intervals that it lacked."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

from avr_agents.analysis.comparison import paired_tests
from avr_agents.analysis.statistics import Estimate
from avr_agents.reports import charts
from avr_agents.reports.boards import Board, Entry
from avr_agents.reports.charts import Bar, Chart, Point, Span
from avr_agents.reports.tables import breakdown_estimates
from avr_agents.reports.text import one_line, shortened
from avr_gym.core.catalog import natural_key

BASELINE = "single-shot"
_MOST_BARS = 42


class Plot(NamedTuple):
    name: str
    title: str
    draw: Callable[[], Chart] | None
    note: str
    """How to read it or, if it cannot be drawn, what it needs."""


def plots(board: Board) -> Iterator[Plot]:
    entries = [entry for entry in board.entries if entry.estimate("accuracy")]
    open_raven = board.env_id.endswith("RavenFair-v0")
    palette = charts.Palette([(entry.agent, entry.model) for entry in entries])
    accuracy = "Accuracy" + " (choices shown)" * board.shows_choices
    against = partial(charts.scatter, y_label=accuracy)
    breakdown, by_group = _first_breakdown(board)
    for name, title, draw, marks, how, needs in (
        (
            "accuracy",
            "Accuracy by model and architecture",
            partial(charts.bars, label=accuracy),
            [_accuracy_bar(entry) for entry in entries],
            "Right answers among all episodes.",
            "",
        ),
        (
            "breakdown",
            breakdown,
            partial(charts.bars, label=accuracy),
            by_group,
            "Breakdowns has the other groups as tables.",
            "",
        ),
        (
            "coverage",
            "Coverage against accuracy",
            partial(against, label="Coverage", unit="share"),
            _points(entries, "coverage"),
            "An episode with no well-formed answer counts as wrong.",
            "",
        ),
        (
            "cot-score",
            "CoT score against accuracy",
            partial(against, label="CoT score (model-labelled)", unit="score"),
            _points(entries, "cot_score"),
            "A judge model graded the reasoning from 0 to 10.",
            "needs a judge's grades: avr-gym score RUN --judge MODEL" * open_raven,
        ),
        (
            "rule-accuracy",
            "Rule accuracy against accuracy",
            partial(against, label="Rule accuracy", unit="share"),
            _points(entries, "rule_accuracy"),
            "The share of a puzzle's rules named rightly, over the answers that name any.",
            "",
        ),
        (
            "hallucination",
            "Hallucination against single-shot",
            partial(charts.bars, label="Change in hallucination, points", signed=True),
            _hallucination_changes(entries),
            "Paired with single-shot on the same model and puzzles. Left of zero is fewer invented rules.",
            "needs single-shot and another architecture on one model, with rules named or judged" * open_raven,
        ),
        (
            "cot-ablation",
            "With and without chain of thought",
            partial(charts.bars, label=accuracy),
            _ablations(entries),
            "Each run without it is pale, below the same run with it.",
            "needs a run with --agent-arg cot=false beside the same run without" * open_raven,
        ),
        (
            "tokens",
            "Accuracy against tokens",
            partial(against, label="Tokens an episode", unit="count"),
            [_point(entry, Span(*[entry.tokens] * 3)) for entry in entries if entry.tokens],
            "Input and output tokens of all of an episode's calls.",
            "needs agents that call a model",
        ),
    ):
        if len(marks) >= (1 if needs and len(entries) > 1 else 2):
            yield Plot(name, title, partial(draw, marks, palette), f"{how} Lines are 95% intervals.")
        elif needs and len(entries) > 1:
            yield Plot(name, title, None, needs)


def _span(entry: Entry, figure: str) -> Span:
    return _of(entry.estimate(figure))


def _of(estimate: Estimate | None) -> Span:
    assert estimate is not None
    return Span(estimate["value"], estimate["low"], estimate["high"])


def _caveat(entry: Entry) -> str:
    return "".join(f" [{flag.partition(':')[0]}]" for flag in entry.flags)


def _row_name(entry: Entry) -> str:
    return shortened(f"{entry.agent} ({entry.variant})" if entry.variant else entry.agent, 40) + _caveat(entry)


def _accuracy_bar(entry: Entry) -> Bar:
    return Bar(entry.model, _row_name(entry), entry.agent, _span(entry, "accuracy"), pale=not _reasons(entry))


def _point(entry: Entry, x: Span) -> Point:
    return Point(entry.agent, entry.model, x, _span(entry, "accuracy"), entry.rank is not None, not _reasons(entry))


def _points(entries: list[Entry], figure: str) -> list[Point]:
    return [_point(entry, _span(entry, figure)) for entry in entries if entry.estimate(figure)]


def _first_breakdown(board: Board) -> tuple[str, list[Bar]]:
    """By layout or by feature, for as few runs as one figure can show."""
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


def _reasons(entry: Entry) -> bool:
    return entry.options.get("cot", True) is not False


def _nearest(entry: Entry, candidates: list[Entry]) -> Entry | None:
    """The one whose settings differ least, so that a comparison changes one thing."""

    def distance(other: Entry) -> int:
        return sum(entry.options.get(name) != other.options.get(name) for name in entry.options | other.options)

    return min(candidates, key=distance, default=None)


def _hallucination_changes(entries: list[Entry]) -> list[Bar]:
    """A judge's labels and the rules in answers are two measures, so a pair must have the same one."""

    def setting(entry: Entry) -> tuple[object, ...]:
        return entry.model, _reasons(entry), entry.run.summary["judge"]

    graded, found = [entry for entry in entries if entry.estimate("hallucination")], []
    for entry in graded:
        base = _nearest(
            entry, [other for other in graded if other.agent == BASELINE and setting(other) == setting(entry)]
        )
        if base and entry.agent != BASELINE:
            group = entry.model + " (model-labelled)" * bool(entry.run.summary["model_labelled"])
            for test in paired_tests([entry.run, base.run], "hallucination", [(0, 1)]):
                found.append(
                    Bar(
                        group,
                        _row_name(entry),
                        entry.agent,
                        Span(test.difference, test.low, test.high),
                        not _reasons(entry),
                    )
                )
    return found


def _ablations(entries: list[Entry]) -> list[Bar]:
    found = []
    for without in (entry for entry in entries if not _reasons(entry)):
        namesakes = [entry for entry in entries if (entry.agent, entry.model) == (without.agent, without.model)]
        if full := _nearest(without, [entry for entry in namesakes if _reasons(entry)]):
            found += [_accuracy_bar(full), _accuracy_bar(without)]
    return found
