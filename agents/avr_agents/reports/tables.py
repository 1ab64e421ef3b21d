"""The tables of a report as people read them. The page, the Markdown file and the terminal all show these."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from avr_agents.analysis.comparison import Comparison
from avr_agents.analysis.formatting import cells
from avr_agents.analysis.metrics import FIGURES, Figure
from avr_agents.analysis.statistics import ALPHA, Estimate
from avr_agents.reports.boards import Board, Entry, Standings
from avr_agents.reports.text import one_line
from avr_gym.core.catalog import natural_key

NOT_MEASURED = cells(None)[0]

_OF_THE_PAPER = (
    *("coverage", "success_rate", "accuracy", "paper", "ssim", "lpips", "cot_score"),
    *("perfect_wrong", "poor_wrong", "hallucination", "numeric_error", "minor_deviation", "invalid_format"),
)


class Cell(NamedTuple):
    text: str
    note: str = ""
    estimate: Estimate | None = None
    entry: Entry | None = None
    """The run that the cell names."""
    strong: bool = False


class Table(NamedTuple):
    title: str
    header: list[Cell]
    rows: list[list[Cell]]
    kind: str = ""
    """The trait that a breakdown is by."""


def leaderboard(standings: Standings, board: Board) -> Table:
    """A column that no run of the board has anything for is left out."""
    columns: dict[str, Callable[[Entry], Cell]] = {
        "Accuracy": lambda entry: _estimate(entry.estimate("accuracy")),
        "Against the first": lambda entry: _against(standings.against_best(entry)),
        "Best of N": _best,
        "Paper's protocol": _by_the_paper,
        "Reward": lambda entry: _value(entry, "reward"),
        "IoU": lambda entry: _value(entry, "iou") if entry.estimate("f1") else Cell(NOT_MEASURED),
        "Macro F1": lambda entry: _value(entry, "macro_f1"),
        "Coverage": lambda entry: _value(entry, "coverage"),
        "Tokens": lambda entry: Cell(f"{entry.tokens:,.0f}" if entry.tokens else NOT_MEASURED),
        "Episodes": lambda entry: Cell(f"{entry.run.summary['episodes']:,}"),
    }
    filled = {name: [cell(entry) for entry in board.entries] for name, cell in columns.items()}
    filled = {
        name: column
        for name, column in filled.items()
        if name == "Accuracy" or any(cell.text not in ("", NOT_MEASURED) for cell in column)
    }
    rows = [[Cell(str(entry.rank or "–")), _name(entry), *row] for entry, *row in zip(board.entries, *filled.values())]
    return Table("Leaderboard", [Cell(name) for name in ("Rank", "Agent", *filled)], rows)


def figure_names(board: Board) -> list[str]:
    """Those that some run has. A board of drawn panels keeps all the paper's, so that it shows what is not measured."""
    names = dict.fromkeys(name for entry in board.entries for name in entry.run.summary["figures"])
    kept = _OF_THE_PAPER if board.env_id.endswith("RavenFair-v0") else ("accuracy",)
    return [name for name in names if name in kept or any(entry.estimate(name) for entry in board.entries)]


def figure(name: str) -> Figure:
    return FIGURES.get(name) or Figure(one_line(name), "all episodes", share=False)


def metrics(board: Board) -> Table:
    """The paper's table: a row a figure and a column a run."""
    rows = []
    for name in figure_names(board):
        label, over, share, _ = figure(name)
        row = [_estimate(entry.estimate(name), share, _is_labelled(entry, name)) for entry in board.entries]
        label = label[0].upper() + label[1:]
        rows.append([Cell(label, f"over {over}"), *row])
        best = [_best(entry, name) for entry in board.entries]
        if any(cell.text for cell in best):
            rows.append([Cell(label, "best of the repeated runs"), *best])
    return Table("Metrics", [Cell("Metric"), *map(_name, board.entries)], rows)


def breakdowns(board: Board) -> Iterator[Table]:
    for title, kind, parts in breakdown_estimates(board):
        groups = sorted({group for part in parts for group in part}, key=natural_key)
        rows = [
            [_name(entry), *(_estimate(part.get(group), title.startswith("Accuracy")) for group in groups)]
            for entry, part in zip(board.entries, parts)
        ]
        yield Table(title, [Cell("Agent"), *(Cell(one_line(group)) for group in groups)], rows, kind)


def breakdown_estimates(board: Board) -> Iterator[tuple[str, str, list[dict[str, Estimate | None]]]]:
    """The title of each breakdown, its trait, and every entry's groups."""
    summaries = [entry.run.summary for entry in board.entries]
    for kind in sorted({kind for summary in summaries for kind in summary["breakdowns"]}, key=group_order):
        yield f"Accuracy by {one_line(kind)}", one_line(kind), [s["breakdowns"].get(kind, {}) for s in summaries]
    if any(parts := [summary["f1_by_feature"] for summary in summaries]):
        yield "F1 by feature", "feature", parts


def paired_tests(standings: Standings, tests: list[Comparison], title: str, with_boards: bool = False) -> Table:
    def name(number: int) -> Cell:
        cell, board = _name(standings.entries[number]), standings.board_of[number]
        return (
            cell._replace(note="; ".join(filter(None, [board.title, board.caption, cell.note])))
            if with_boards
            else cell
        )

    rows = [
        [name(test.first), name(test.second), Cell(f"{test.puzzles:,}"), *map(Cell, test_texts(test))] for test in tests
    ]
    header = ("First", "Second", "Shared puzzles", "Difference, points", "95% interval", "p", "Corrected p")
    return Table(title, [Cell(text) for text in header], rows)


def test_texts(test: Comparison) -> tuple[str, str, str, str]:
    interval = f"{_points(test.low)} to {_points(test.high)}"
    return _points(test.difference), interval, _p_value(test.p), _p_value(test.adjusted_p)


def group_order(kind: str, group: str = "") -> tuple[Any, ...]:
    return kind not in ("layout", "feature"), kind != "rule", kind, natural_key(str(group))


def _name(entry: Entry) -> Cell:
    return Cell(entry.label, "; ".join(entry.flags), entry=entry)


def _is_labelled(entry: Entry, name: str) -> bool:
    return name in entry.run.summary["model_labelled"]


def _estimate(estimate: Estimate | None, share: bool = True, model_labelled: bool = False) -> Cell:
    value, interval, _ = cells(estimate, share)
    return Cell(value, interval + ", model-labelled" * bool(model_labelled and estimate), estimate)


def _value(entry: Entry, name: str) -> Cell:
    return Cell(cells(entry.estimate(name), FIGURES[name].share)[0])


def _best(entry: Entry, name: str = "accuracy") -> Cell:
    best = entry.run.summary["best_of_n"]
    return Cell(f"{best[name]:.1%}", f"of {best['n']}") if best["n"] > 1 and best.get(name) is not None else Cell("")


def _by_the_paper(entry: Entry) -> Cell:
    if entry.estimate("paper") or not entry.estimate("paper_ssim"):
        return _value(entry, "paper")
    return _value(entry, "paper_ssim")._replace(note="SSIM alone")


def _against(test: Comparison | None) -> Cell:
    if test is None:
        return Cell("")
    p = _p_value(test.adjusted_p)
    return Cell(_points(-test.difference), f"p {p if '<' in p else f'= {p}'}", strong=test.adjusted_p < ALPHA)


def _points(difference: float) -> str:
    return f"{100 * difference:+z.1f}".replace("-", "−").replace("+0.0", "0.0")


def _p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
