from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from avr_cli import options


class ChartFormat(StrEnum):
    svg = "svg"
    pdf = "pdf"
    png = "png"


def command(
    runs: Annotated[list[Path], typer.Argument(help="Run folders, or folders that hold them.", show_default=False)],
    out: Annotated[Path, typer.Option(help="The page: one file that opens offline.")] = Path("report.html"),
    tables: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write CSV and Markdown tables.")] = None,
    figures: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write each chart as a file.")] = None,
    file_format: Annotated[ChartFormat, typer.Option("--format", help="Of those charts.")] = ChartFormat.svg,
    megabytes: Annotated[
        float, typer.Option(min=0, max=400, help="The size of page that the viewer's episodes may fill.")
    ] = 20,
    source: options.MovedSource = None,
) -> None:
    """Compare runs: leaderboards, paired tests, charts, breakdowns and an episode viewer."""
    from avr_agents.reports import report
    from avr_agents.reports.boards import Standings
    from avr_agents.reports.finding import find_runs
    from avr_agents.reports.pages import page_path
    from avr_agents.reports.text import counted, printable
    from avr_cli.standings import format_standings

    out = page_path(out)
    found, idle = find_runs(runs)
    for path in idle:
        if path.is_dir():
            typer.echo(printable(f"note: {path} holds no run, and is left out"), err=True)
    standings = Standings(found)
    held = report.write_page(standings, out, megabytes, source)
    total = counted(sum(run.summary["episodes"] for run in found), "episode")
    lines = [format_standings(standings), "", f"Report: {out} (its viewer holds {held:,} of {total})"]
    if tables is not None:
        lines.append(f"Tables: {tables} ({counted(len(report.write_tables(standings, tables.expanduser())), 'file')})")
    if figures is not None:
        written = report.write_charts(standings, figures.expanduser(), file_format.value)
        lines.append(f"Charts: {figures} ({counted(len(written), 'file')})")
    typer.echo(printable("\n".join(lines)))
