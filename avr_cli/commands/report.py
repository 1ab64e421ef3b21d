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
    tables: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write CSV, Markdown, LaTeX.")] = None,
    figures: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write each chart as a file.")] = None,
    file_format: Annotated[ChartFormat, typer.Option("--format", help="Of those charts.")] = ChartFormat.svg,
    megabytes: Annotated[
        float, typer.Option(min=0, max=400, help="The size of page that the viewer's episodes may fill.")
    ] = 20,
    baselines: Annotated[
        bool | None,
        typer.Option(
            help="Play the solver and chance on each board's puzzles, for two more rows. Default: with --tables."
        ),
    ] = None,
    pivot: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROWS,COLUMNS[,METRIC]",
            help="A table by two settings or traits, such as model,view. Repeat for more.",
        ),
    ] = None,
    source: options.MovedSource = None,
) -> None:
    """Compare runs: leaderboards, paired tests, charts, breakdowns and an episode viewer."""
    from avr_agents.reports import report
    from avr_agents.reports.baselines import add_baselines
    from avr_agents.reports.boards import Standings
    from avr_agents.reports.finding import find_runs
    from avr_agents.reports.pages import page_path
    from avr_agents.reports.paper import write_for_paper
    from avr_agents.reports.pivots import Pivot
    from avr_agents.reports.text import counted, printable
    from avr_cli.standings import format_pivot, format_standings

    out = page_path(out)
    axes = [[name.strip() for name in given.split(",")] for given in pivot or ()]
    if any(len(names) not in (2, 3) for names in axes):
        raise typer.BadParameter("--pivot takes two settings and, if not accuracy, a metric, as in model,view,reward")
    found, idle = find_runs(runs)
    for path in idle:
        if path.is_dir():
            typer.echo(printable(f"note: {path} holds no run, and is left out"), err=True)
    standings, pivots = Standings(found), [Pivot(found, *names) for names in axes]
    if baselines or (baselines is None and tables is not None):
        for note in add_baselines(standings, source, progress=True):
            typer.echo(printable(f"note: {note}"), err=True)
    held = report.write_page(standings, out, megabytes, source)
    total = counted(sum(run.summary["episodes"] for run in found), "episode")
    lines = [format_standings(standings), "", f"Report: {out} (its viewer holds {held:,} of {total})"]
    lines[1:1] = (f"\n{format_pivot(table)}" for table in pivots)
    if tables is not None:
        written = report.write_tables(standings, tables.expanduser())
        written += write_for_paper(standings, tables.expanduser(), pivots)
        lines.append(f"Tables: {tables} ({counted(len(written), 'file')})")
    if figures is not None:
        written = report.write_charts(standings, figures.expanduser(), file_format.value)
        lines.append(f"Charts: {figures} ({counted(len(written), 'file')})")
    typer.echo(printable("\n".join(lines)))
