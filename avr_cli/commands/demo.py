from pathlib import Path
from typing import Annotated

import typer


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the run folders and the report.")] = Path("runs/demo"),
    episodes: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Puzzles in each run. Default: 500 divided by the number of ids."),
    ] = None,
) -> None:
    """Compare the built-in agents on every task, and write a report. Needs no key and no download."""
    from rich.console import Console

    from avr_agents.reports.boards import Standings
    from avr_agents.reports.demo import demo_runs
    from avr_agents.reports.report import write_page
    from avr_cli.standings import format_standings

    out, console = out.expanduser(), Console(stderr=True)
    with console.status("Playing the built-in agents"):
        standings = Standings(list(demo_runs(out, episodes)))
    typer.echo(format_standings(standings))
    with console.status("Writing the report"):
        write_page(standings, out / "report.html")
    typer.echo(f"\nOpen the report:  {(out / 'report.html').absolute().as_uri()}")
    typer.echo(f"Try it yourself:  avr-gym play {standings.boards[0].env_id}")
