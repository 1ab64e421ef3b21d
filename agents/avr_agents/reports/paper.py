"""The files of `--tables` that the page does not offer: LaTeX, and the pivots."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from avr_agents.reports import exports, tables
from avr_agents.reports.boards import Standings
from avr_agents.reports.latex import Section, latex_files
from avr_agents.reports.overview import Overview, ladder_table, section_table
from avr_agents.reports.pages import save
from avr_agents.reports.pivots import Pivot
from avr_agents.reports.report import file_stem


def write_for_paper(standings: Standings, folder: Path, pivots: Sequence[Pivot] = ()) -> list[Path]:
    """Write every table as LaTeX, and each pivot also as Markdown and CSV. Returns the files.

    Args:
        standings: The boards.
        folder: Where the files go.
        pivots: Further tables.
    """
    sections = [Section("pivot", "Pivot", pivot.caption, [pivot.table()]) for pivot in pivots]
    preface = " ".join([*exports.PREFACE, "Tokens and cost are those of a mean episode."])
    files = latex_files([*sections, *_sections(standings)], preface)
    for pivot in pivots:
        name = re.sub(r"[^\w]+", "-", f"pivot-{pivot.metric}-by-{pivot.down}-and-{pivot.across}")
        files[f"{name}.md"] = exports.markdown(pivot.table()) + f"\n{exports.escaped(pivot.caption)}\n"
        files[f"{name}.csv"] = exports.to_csv(list(_pivot_rows(pivot)))
    for name, text in files.items():
        save(folder / name, text)
    return [folder / name for name in files]


def _sections(standings: Standings) -> Iterator[Section]:
    overview = Overview(standings)
    if overview.sections:
        yield Section("summary", "Summary", "", [section_table(part, list(part.means)) for part in overview.sections])
    for column in (column for column in overview.columns if column.is_ladder):
        yield Section(re.sub(r"[^A-Za-z0-9]+", "-", column.title).strip("-"), column.title, "", [ladder_table(column)])
    for board in standings.boards:
        yield Section(file_stem(standings, board), board.title, f"{board.caption}.", tables.of_board(standings, board))
    if standings.across:
        across = tables.paired_tests(standings, standings.across, "Paired tests", with_boards=True)
        yield Section("across-boards", "Across boards", exports.ACROSS, [across])


def _pivot_rows(pivot: Pivot) -> Iterator[exports.Row]:
    for seen in pivot.observations:
        numbers = seen.estimate or dict.fromkeys(("value", "low", "high", "n"))
        about = {"finished": seen.run.summary["finished"], "folder": str(seen.run.path)}
        yield {pivot.down: seen.row, pivot.across: seen.column, "metric": pivot.metric, **numbers, **about}
