"""A report's tables as files: Markdown to paste, and CSV with a row an observation and unrounded numbers."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from avr_agents.analysis.scores import MAJORITY, PASS
from avr_agents.analysis.statistics import Estimate
from avr_agents.reports import tables
from avr_agents.reports.boards import RunEntry, Standings
from avr_agents.reports.overview import Overview, ladder_table, section_table
from avr_agents.reports.tables import Cell, Table
from avr_agents.reports.text import NOT_MEASURED, one_line
from avr_agents.runs.comparison import Comparison

Row = dict[str, Any]

PREFACE = (
    "Intervals are 95%, with the puzzle as the unit. Differences are in points of accuracy on shared puzzles.",
    "Corrected p is Holm's, over a board's pairs. Runs under different headings are not ranked together.",
)
ACROSS = "These runs met the same puzzles under different settings."

# A spreadsheet that takes the semicolon for the separator starts a cell after one too.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@＝＋－＠])""")
_MARKUP = re.compile(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def table_files(standings: Standings) -> dict[str, str]:
    """The text of each file, by its name. A table with no row has no file."""
    overview = Overview(standings)
    sheets = {
        "summary.csv": list(_summary_rows(overview)),
        "leaderboard.csv": [_leader_row(standings, entry) for entry in standings.entries],
        "metrics.csv": list(_metric_rows(standings)),
        "baselines.csv": list(_baseline_rows(standings)),
        "breakdowns.csv": list(_breakdown_rows(standings)),
        "paired-tests.csv": [_test_row(standings, test) for test in [*standings.within.values(), *standings.across]],
    }
    return {"tables.md": "\n".join(_document(standings, overview))} | {
        name: to_csv(rows) for name, rows in sheets.items() if rows
    }


def to_csv(rows: list[Row]) -> str:
    """A row that lacks a column, such as that of another task, is empty there."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    names = list(dict.fromkeys(name for row in rows for name in row))
    writer.writerow(map(_inert, names))
    writer.writerows([_inert(row.get(name, "")) for name in names] for row in rows)
    return text.getvalue()


def _inert(value: Any) -> Any:
    """A leading apostrophe makes a spreadsheet read the cell as text."""
    if value is None:
        return NOT_MEASURED
    return _FORMULA.sub(r"\1'", one_line(value)) if isinstance(value, str) else value


def _who(standings: Standings, entry: RunEntry) -> Row:
    board = standings.board_of[entry.number]
    return {
        "board": board.title,
        "choices_shown": board.shows_choices,
        "rank": entry.rank or "",
        "agent": entry.agent,
        "model": entry.model,
        "variant": entry.variant,
        "flags": "; ".join(entry.flags),
        "folder": str(entry.run.path),
    }


def _spread(estimate: Estimate | None, names: Iterable[str] = ("value", "low", "high", "n")) -> Row:
    numbers: list[Any] = [None] * 4 if estimate is None else list(estimate.values())
    return dict(zip(names, numbers))


def _summary_rows(overview: Overview) -> Iterator[Row]:
    for section in overview.sections:
        parts = [("mean", "", section.means)] if section.averaged else []
        parts += [(column.env_id, ", ".join(column.settings), column.results) for column in section.columns]
        for env_id, settings, results in parts:
            for player, result in results.items():
                where = {"table": section.title, "environment": env_id, "settings": settings}
                rest = {"dollars_per_episode": result.dollars, "flags": result.caveat}
                yield where | player._asdict() | _spread(result.estimate) | rest


def _leader_row(standings: Standings, entry: RunEntry) -> Row:
    summary, test = entry.run.summary, standings.against_best(entry)
    row = {
        **_who(standings, entry),
        "finished": summary["finished"],
        "episodes": summary["episodes"],
        "puzzles": summary["puzzles"],
        **_spread(entry.estimate("accuracy"), ("accuracy", "accuracy_low", "accuracy_high")),
        "against_first": 0.0 - test.difference if test else "",
        "corrected_p": test.adjusted_p if test else "",
        "whole_runs": summary["best_of_n"]["n"],
        "best_of_n": summary["best_of_n"]["accuracy"],
        "reward": summary["reward"],
        "coverage": summary["coverage"],
        "tokens_per_episode": entry.tokens,
        "dollars_per_episode": entry.dollars,
        "priced_by": ", ".join(summary["cost"]["priced_by"]),
    }
    return row | {f"task_{name}" if name in row else name: value for name, value in _own_values(standings, entry)}


def _own_values(standings: Standings, entry: RunEntry) -> Iterator[tuple[str, float | str | None]]:
    """The task's own columns of the leaderboard. Where several metrics share one, another says which it holds."""
    for heading, keys in tables.own_columns(standings.board_of[entry.number]).items():
        name = "_".join(heading.lower().split())
        measured = {key: estimate["value"] for key in keys if (estimate := entry.estimate(key))}
        yield name, next(iter(measured.values()), None)
        if heading.startswith((PASS, MAJORITY)):
            yield from _spread(entry.estimate(keys[0]), (name, f"{name}_low", f"{name}_high")).items()
        if len(keys) > 1:
            yield f"{name}_metric", next(iter(measured), "")


def _metric_rows(standings: Standings) -> Iterator[Row]:
    for board in standings.boards:
        for name in tables.metric_keys(board):
            for entry in board.entries:
                labelled = {"model_labelled": name in entry.run.summary["model_labelled"]}
                best = {"best_of_n": entry.run.summary["best_of_n"].get(name, "")}
                yield _who(standings, entry) | {"metric": name} | _spread(entry.estimate(name)) | best | labelled


def _baseline_rows(standings: Standings) -> Iterator[Row]:
    for board in standings.boards:
        for name, summary in board.baselines.items():
            who = {"board": board.title, "baseline": name, "agent": summary["agent"]}
            yield from (
                who | {"metric": key} | _spread(summary["figures"].get(key)) for key in tables.metric_keys(board)
            )


def _breakdown_rows(standings: Standings) -> Iterator[Row]:
    for board in standings.boards:
        for title, _, parts in tables.breakdown_estimates(board):
            for entry, part in zip(board.entries, parts):
                for group, estimate in part.items():
                    yield _who(standings, entry) | {"breakdown": title, "group": group} | _spread(estimate)


def _test_row(standings: Standings, test: Comparison) -> Row:
    row = tables.turned(test)._asdict()
    for side in ("second", "first"):
        entry = standings.entries[row.pop(side)]
        row = {f"{side}_board": standings.board_of[entry.number].title, side: entry.label} | row
    return row


def _document(standings: Standings, overview: Overview) -> Iterator[str]:
    yield from (*PREFACE, "")
    if overview.sections:
        yield "## Summary\n"
        yield from (markdown(section_table(section, list(section.means))) for section in overview.sections)
    for column in (column for column in overview.columns if column.is_ladder):
        yield f"## {escaped(column.title)}\n"
        yield markdown(ladder_table(column))
    for board in standings.boards:
        yield f"## {escaped(board.title)}\n\n{escaped(board.caption)}.\n"
        yield from map(markdown, tables.of_board(standings, board))
    if standings.across:
        yield f"## Across boards\n\n{ACROSS}\n"
        yield markdown(tables.paired_tests(standings, standings.across, "Paired tests", with_boards=True))


def markdown(table: Table) -> str:
    header, *rows = ([_cell(cell) for cell in row] for row in [table.header, *table.rows, *table.foot])
    names = [not place or cell.entry is not None for place, cell in enumerate(table.rows[0])]
    lines = [header, ["---" if is_name else "---:" for is_name in names], *rows]
    return f"### {escaped(table.title)}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _cell(cell: Cell) -> str:
    return escaped(f"{cell.text} ({cell.note})" if cell.note else cell.text)


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text).translate(_ENTITIES)
