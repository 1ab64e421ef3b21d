from pathlib import Path
from typing import Annotated

import typer

from avr_cli import options


def command(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")],
    index: Annotated[int, typer.Argument(min=0, help="The puzzle's index in it, from 0.")],
    run: Annotated[int, typer.Option(min=0, help="Which of several --runs, from 0.")] = 0,
    out: Annotated[Path | None, typer.Option(help="Also write a page with the pictures, such as episode.html.")] = None,
    source: options.MovedSource = None,
) -> None:
    """Show one episode of a run: its transcript, its answer and the truth."""
    from avr_agents.reports.pages import page_path
    from avr_agents.reports.single import SingleEpisode
    from avr_agents.runs.people import open_run

    page = out and page_path(out)
    episode = SingleEpisode(open_run(folder.expanduser()), index, run, source)
    typer.echo(episode.text())
    if page:
        episode.write_page(page)
    typer.echo(f"\nPage: {page}" if page else "\nFor a page with the pictures, add --out episode.html")
