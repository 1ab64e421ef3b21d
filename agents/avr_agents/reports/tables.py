"""The tables of a report as people read them. The page, the Markdown file and the terminal all show these."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from avr_agents.analysis.costs import in_dollars
from avr_agents.analysis.metrics import COMMON
from avr_agents.analysis.statistics import ALPHA, Estimate
from avr_agents.reports.boards import Board, RunEntry, Standings
from avr_agents.reports.text import NOT_MEASURED, cells, one_line
from avr_agents.runs.comparison import Comparison
from avr_gym.core.sources import natural_key

_HEADINGS = (
    "Rank",
    "Agent",
    "Accuracy",
    "Against the first",
    "Best of N",
    "Reward",
    "Coverage",
    "Tokens",
    "Cost",
    "Episodes",
)
LOWERS_F1 = "lowers"
"""The viewer's filter for the episodes that miss a label or name it wrongly. That for a trait is `by-TRAIT`."""


class Cell(NamedTuple):
    text: str
    note: str = ""
    estimate: Estimate | None = None
    entry: RunEntry | None = None
    """The run that the cell names."""
    strong: bool = False
    link: str = ""
    """An address in the page."""


class Table(NamedTuple):
    title: str
    header: list[Cell]
    rows: list[list[Cell]]
    kind: str = ""
    """The viewer's filter that opens the episodes of a breakdown's cell."""
    foot: Sequence[list[Cell]] = ()
    """Rows that belong to no run: the baselines."""


def leaderboard(standings: Standings, board: Board) -> Table:
    """A column that no run of the board has anything for is left out."""
    columns: dict[str, Callable[[RunEntry], Cell]] = {
        "Accuracy": lambda entry: estimate_cell(entry.estimate("accuracy")),
        "Against the first": lambda entry: _against(standings.against_best(entry)),
        "Best of N": _best,
        **{heading: partial(_first_measured, keys) for heading, keys in own_columns(board).items()},
        "Reward": lambda entry: _value(entry, "reward"),
        "Coverage": lambda entry: _value(entry, "coverage"),
        "Tokens": lambda entry: Cell(f"{entry.tokens:,.0f}" if entry.tokens else NOT_MEASURED),
        "Cost": lambda entry: Cell(NOT_MEASURED if entry.dollars is None else in_dollars(entry.dollars)),
        "Episodes": lambda entry: Cell(f"{entry.run.summary['episodes']:,}"),
    }
    filled = {name: [cell(entry) for entry in board.entries] for name, cell in columns.items()}
    filled = {
        name: column
        for name, column in filled.items()
        if name == "Accuracy" or any(cell.text not in ("", NOT_MEASURED) for cell in column)
    }
    rows = [[Cell(str(entry.rank or "–")), _name(entry), *row] for entry, *row in zip(board.entries, *filled.values())]
    foot = [_baseline_row(board, name, filled) for name in board.baselines]
    return Table("Leaderboard", [Cell(name) for name in ("Rank", "Agent", *filled)], rows, foot=foot)


def _baseline_row(board: Board, name: str, headings: Iterable[str]) -> list[Cell]:
    """Of metrics that share a column, it shows the one that the runs show."""
    figures = board.baselines[name]["figures"]
    keys = {"Reward": ["reward"], "Coverage": ["coverage"]} | own_columns(board)
    row = [Cell(""), Cell(name), estimate_cell(figures["accuracy"])]
    for heading in list(headings)[1:]:
        shown = (key for entry in board.entries for key in keys.get(heading, ()) if entry.estimate(key))
        key = next(filter(figures.get, shown), None)
        row.append(
            Cell(cells(figures[key], board.metrics[key]["share"])[0], board.metrics[key]["note"]) if key else Cell("")
        )
    return row


def of_board(standings: Standings, board: Board) -> list[Table]:
    """All the tables of a board."""
    tests = [test for test in standings.within.values() if standings.board_of[test.first] is board]
    shown = [leaderboard(standings, board), metrics(board), *breakdowns(board)]
    return [*shown, paired_tests(standings, tests, "Paired tests")] if tests else shown


def own_columns(board: Board) -> dict[str, list[str]]:
    """The leaderboard's columns that the task asks for, each with the keys of its metrics."""
    columns: dict[str, list[str]] = {}
    for key, metric in board.metrics.items():
        if heading := one_line(metric["leaderboard"]):
            columns.setdefault(f"{heading} (the task's)" if heading in _HEADINGS else heading, []).append(key)
    return columns


def legend(board: Board) -> dict[str, str]:
    """What the task's own columns mean, for those that some run fills."""
    return {
        heading: about
        for heading, keys in own_columns(board).items()
        if (about := " ".join(board.metrics[key]["about"] for key in keys).strip())
        and any(entry.estimate(key) for entry in board.entries for key in keys)
    }


def metric_keys(board: Board) -> list[str]:
    """All the task's own metrics, so that a table shows what is not measured, and the common ones that some run has."""
    return [
        key
        for key, metric in board.metrics.items()
        if key not in COMMON
        or key == "accuracy"
        or metric["replaces_common"]
        or any(entry.estimate(key) for entry in board.entries)
    ]


def metrics(board: Board) -> Table:
    """A row for each metric and a column for each run."""
    rows = []
    for name in metric_keys(board):
        metric = board.metrics[name]
        label, over, share = one_line(metric["label"]), one_line(metric["over"]), metric["share"]
        row = [estimate_cell(entry.estimate(name), share, _is_labelled(entry, name)) for entry in board.entries]
        row += [estimate_cell(baseline["figures"].get(name), share) for baseline in board.baselines.values()]
        label = label[:1].upper() + label[1:]
        rows.append([Cell(label, f"over {over}"), *row])
        best = [_best(entry, name) for entry in board.entries]
        if any(cell.text for cell in best):
            rows.append([Cell(label, "best of the repeated runs"), *best, *(Cell("") for _ in board.baselines)])
    return Table("Metrics", [Cell("Metric"), *map(_name, board.entries), *map(Cell, board.baselines)], rows)


def breakdowns(board: Board) -> Iterator[Table]:
    for title, kind, parts in breakdown_estimates(board):
        groups = sorted({group for part in parts for group in part}, key=natural_key)
        rows = [
            [_name(entry), *(estimate_cell(part.get(group), title.startswith("Accuracy")) for group in groups)]
            for entry, part in zip(board.entries, parts)
        ]
        yield Table(title, [Cell("Agent"), *(Cell(one_line(group)) for group in groups)], rows, kind)


def breakdown_estimates(board: Board) -> Iterator[tuple[str, str, list[dict[str, Estimate | None]]]]:
    """The title of each breakdown, its filter in the viewer, and every entry's groups."""
    summaries = [entry.run.summary for entry in board.entries]
    for kind in dict.fromkeys(kind for summary in summaries for kind in summary["breakdowns"]):
        trait = one_line(kind)
        yield f"Accuracy by {trait}", f"by-{trait}", [summary["breakdowns"].get(kind, {}) for summary in summaries]
    if any(parts := [summary["f1_by_feature"] for summary in summaries]):
        yield f"F1 by {one_line(summaries[0]['label_noun'] or 'label')}", LOWERS_F1, parts


def turned(test: Comparison) -> Comparison:
    """The same test as its second run sees it. Every table gives a run less the one that stands above it."""
    return test._replace(
        first=test.second,
        second=test.first,
        difference=0.0 - test.difference,
        low=-test.high,
        high=-test.low,
        adjusted_low=-test.adjusted_high,
        adjusted_high=-test.adjusted_low,
    )


def paired_tests(standings: Standings, tests: list[Comparison], title: str, with_boards: bool = False) -> Table:
    def name(number: int) -> Cell:
        cell, board = _name(standings.entries[number]), standings.board_of[number]
        return (
            cell._replace(note="; ".join(filter(None, [board.title, board.caption, cell.note])))
            if with_boards
            else cell
        )

    rows = [
        [name(test.first), name(test.second), Cell(f"{test.puzzles:,}"), *map(Cell, test_texts(test))]
        for test in map(turned, tests)
    ]
    header = ("Run", "Against", "Shared puzzles", "Difference, points", "95% interval", "p", "Corrected p")
    return Table(title, [Cell(text) for text in header], rows)


def test_texts(test: Comparison) -> tuple[str, str, str, str]:
    interval = f"{_points(test.low)} to {_points(test.high)}"
    return _points(test.difference), interval, _p_value(test.p), _p_value(test.adjusted_p)


def _name(entry: RunEntry) -> Cell:
    return Cell(entry.label, "; ".join(entry.flags), entry=entry)


def _is_labelled(entry: RunEntry, name: str) -> bool:
    return name in entry.run.summary["model_labelled"]


def estimate_cell(estimate: Estimate | None, share: bool = True, model_labelled: bool = False) -> Cell:
    value, interval, _ = cells(estimate, share)
    return Cell(value, f"{interval}, model-labelled" if model_labelled and estimate else interval, estimate)


def _value(entry: RunEntry, name: str) -> Cell:
    return Cell(cells(entry.estimate(name), entry.run.summary["metrics"][name]["share"])[0])


def _best(entry: RunEntry, name: str = "accuracy") -> Cell:
    best = entry.run.summary["best_of_n"]
    if (best["n"] or 0) < 2 or best.get(name) is None:
        return Cell("")
    style = ".1%" if entry.run.summary["metrics"][name]["share"] else ".3f"
    return Cell(f"{best[name]:{style}}", f"of {best['n']}")


def _first_measured(keys: list[str], entry: RunEntry) -> Cell:
    for key in filter(entry.estimate, keys):
        return _value(entry, key)._replace(note=one_line(entry.run.summary["metrics"][key]["note"]))
    return Cell(NOT_MEASURED)


def _against(test: Comparison | None) -> Cell:
    if test is None:
        return Cell("")
    p = _p_value(test.adjusted_p)
    return Cell(_points(-test.difference), f"p {p if '<' in p else f'= {p}'}", strong=test.adjusted_p < ALPHA)


def _points(difference: float) -> str:
    return f"{100 * difference:+z.1f}".replace("-", "−").replace("+0.0", "0.0")


def _p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
