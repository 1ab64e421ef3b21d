"""Writes a report: the page, and its tables and charts as files."""

import json
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

from avr_agents.analysis.costs import RunCost, in_dollars
from avr_agents.analysis.statistics import ALPHA
from avr_agents.reports import drawing, tables
from avr_agents.reports.boards import MOST_RUNS_PAIRED, Board, RunEntry, Standings
from avr_agents.reports.charts import Chart, charts, summary_charts
from avr_agents.reports.episodes import checked_source
from avr_agents.reports.exports import table_files
from avr_agents.reports.overview import Overview, Section, ladder_table, section_table
from avr_agents.reports.pages import fill, save
from avr_agents.reports.text import NOT_MEASURED, printable
from avr_agents.reports.viewer import viewer_data
from avr_agents.runs.comparison import Comparison
from avr_gym.imaging.png import data_uri

MEGABYTES = 20.0
MOST_BOARDS_DRAWN = 12
"""A board's charts take half a second and half a megabyte, so the page has those of the fullest boards only."""


def write_page(standings: Standings, out: Path, megabytes: float = MEGABYTES, source: Path | None = None) -> int:
    """The viewer gets the room that the tables and charts leave of `megabytes`. Returns the episodes that it holds."""
    source, overview = checked_source(source, [entry.run for entry in standings.entries]), Overview(standings)
    drawn = sorted(standings.boards, key=lambda board: -len(board.entries))[:MOST_BOARDS_DRAWN]
    boards = [_board(standings, board, board in drawn) for board in standings.boards]
    data = {
        "boards": [
            {"key": board.key, "env": board.env_id, "title": board.title, "caption": board.caption}
            for board in standings.boards
        ],
        "entries": [_entry(standings, entry) for entry in standings.entries],
        "tests": [_test(test) for test in [*standings.within.values(), *standings.across]],
        "files": table_files(standings),
    }
    episodes = sum(entry.run.summary["episodes"] for entry in standings.entries)
    values = {"boards": boards, "runs": len(standings.entries), "episodes": episodes, "today": date.today()}
    values["legend"] = {name: about for board in standings.boards for name, about in tables.legend(board).items()}
    values["sections"] = [_section(section, stem) for stem, section in _stems(overview)]
    values["ladders"] = [(column, ladder_table(column)) for column in overview.columns if column.is_ladder]
    values["most_paired"] = MOST_RUNS_PAIRED
    taken = len(fill("reports/report.html", data=data, held=0, **values))
    viewer = viewer_data(standings, megabytes, taken, source)
    held = sum(len(run["held"]) for run in viewer["runs"])
    save(out, fill("reports/report.html", data=data | viewer, held=held, **values))
    return held


def write_tables(standings: Standings, folder: Path) -> list[Path]:
    files = {folder / name: text for name, text in table_files(standings).items()}
    for path, text in files.items():
        save(path, text)
    return list(files)


def write_charts(standings: Standings, folder: Path, file_format: drawing.Format = "svg") -> list[Path]:
    groups = [(stem, summary_charts(section)) for stem, section in _stems(Overview(standings)) if section.averaged]
    groups += [(file_stem(standings, board), charts(board)) for board in standings.boards]
    written = []
    for stem, group in groups:
        for chart in group:
            if chart.draw:
                written.append(folder / f"{stem}-{chart.name}.{file_format}")
                save(written[-1], drawing.render(chart.draw, file_format))
    return written


def _stems(overview: Overview) -> list[tuple[str, Section]]:
    return [("summary" if one.columns[0].view == "image" else "summary-text", one) for one in overview.sections]


def _section(section: Section, stem: str) -> dict[str, Any]:
    players, aside = section.players
    drawn = {chart.name: (chart, _images(chart)) for chart in summary_charts(section)} if section.averaged else {}
    return {
        "stem": stem,
        "table": section_table(section, players),
        "aside": section_table(section, aside, with_mean=False) if aside else None,
        "table_chart": drawn.pop("families")[1]["light"] if drawn else None,
        "charts": list(drawn.values()),
    }


def file_stem(standings: Standings, board: Board) -> str:
    def slug(board: Board) -> str:
        return re.sub(r"[^A-Za-z0-9]+", "-", board.title).strip("-")[:100]

    twins = [other for other in standings.boards if slug(other).lower() == slug(board).lower()]
    return slug(board) if len(twins) == 1 else f"{slug(board)}-{twins.index(board) + 1}"


def _board(standings: Standings, board: Board, drawn: bool) -> dict[str, Any]:
    return {
        "board": board,
        "stem": file_stem(standings, board),
        "leaderboard": tables.leaderboard(standings, board),
        "metrics": tables.metrics(board),
        "breakdowns": list(tables.breakdowns(board)),
        "drawn": drawn,
        "charts": [(chart, _images(chart)) for chart in charts(board)] if drawn else [],
        "facts": [(entry, list(_facts(entry))) for entry in board.entries],
    }


def _images(chart: Chart) -> dict[str, str]:
    if chart.draw is None:
        return {}
    svg = drawing.render(chart.draw, "svg")
    return {"light": data_uri(svg, "image/svg+xml"), "dark": data_uri(drawing.darkened(svg), "image/svg+xml")}


def _entry(standings: Standings, entry: RunEntry) -> dict[str, Any]:
    board = standings.boards.index(standings.board_of[entry.number])
    return {
        "board": board,
        **{name: getattr(entry, name) for name in ("key", "label", "agent", "model", "variant", "flags")},
    }


def _test(test: Comparison) -> dict[str, Any]:
    """`sides` has the difference as each of the two runs sees it."""
    sides = []
    for side in (test, tables.turned(test)):
        difference, interval, p, corrected = tables.test_texts(side)
        span = [round(number, 4) for number in (side.low, side.difference, side.high)]
        sides.append({"difference": difference, "interval": interval, "span": span})
    finding = {"p": p, "corrected": corrected, "significant": test.adjusted_p < ALPHA}
    return {"runs": test[:2], "puzzles": test.puzzles, "sides": sides, **finding}


def _cost_words(cost: RunCost) -> str:
    whole = NOT_MEASURED
    if cost["dollars"] is not None:
        sources = ", ".join(f"{source} {in_dollars(part)}" for source, part in cost["priced_by"].items())
        whole = f"{in_dollars(cost['dollars'])} (priced by: {sources})"
    beside = {"attempts that were broken off": cost["broken_off"], "the judge": cost["judge"]}
    return "; ".join([whole, *(f"{in_dollars(part)} more for {what}" for what, part in beside.items() if part)])


def _facts(entry: RunEntry) -> Iterator[tuple[str, str]]:
    """What someone needs to repeat the run."""
    settings, summary = entry.run.settings, entry.run.summary
    facts = {
        "Folder": entry.run.path,
        "Started": settings.get("created"),
        "Environment": settings["setup"],
        "Agent": entry.options,
        "Served by": summary["model_versions"],
        "Usage": summary["usage"],
        "Cost": _cost_words(summary["cost"]),
        "Episodes by split": summary["splits"],
        "Episodes with a note": summary["usage_notes"],
        "Tool calls": summary["tool_calls"],
        "Unanswered": {cause: count for cause, count in summary["unanswered"].items() if count},
        "Service failures": {kind: count for kind, count in summary["service_failures"].items() if count},
        "Judge": summary["judge"],
        "Notes": " ".join(summary["notes"]),
        "Versions": {"avr-gym": settings.get("avr_gym_version")} | settings.get("versions", {}),
    }
    for name, fact in facts.items():
        if isinstance(fact, dict):
            fact = ", ".join(
                f"{key}={value if isinstance(value, str) else json.dumps(value)}"
                for key, value in fact.items()
                if value is not None
            )
        if fact:
            yield name, printable(fact)
