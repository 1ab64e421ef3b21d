from pathlib import Path
from typing import Annotated

import typer

from avr_cli import options

STUDY_PORT = 8400
"""A study's links must outlast a restart, so it does not take any free port."""


def command(
    env_id: Annotated[
        str,
        typer.Argument(metavar="ENV", help="An environment id, such as RavenFair-v0, or the YAML file of a study."),
    ],
    name: Annotated[
        str | None, typer.Option(help="Your name on the leaderboard. Default: person.", show_default=False)
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Puzzles to play. Default: 20.", show_default=False)
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The run folder. Default: one under runs/.", show_default=False)
    ] = None,
    source: options.Source = None,
    set_: options.Set = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help=f"Default: any free one, or {STUDY_PORT} for a study.", show_default=False),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page, if this is a terminal on a desktop.")] = True,
    links: Annotated[bool, typer.Option("--links", help="Print each participant's link as CSV, and stop.")] = False,
    progress: Annotated[bool, typer.Option("--progress", help="Print how far each participant is, and stop.")] = False,
) -> None:
    """Play in the browser, on the puzzles and with the tools that agents get, or serve a study with people."""
    from avr_cli import people
    from avr_gym import UserError

    if not env_id.lower().endswith((".yaml", ".yml")):
        if links or progress:
            raise UserError("--links and --progress go with the YAML file of a study")
        settings = options.env_settings(source, set_)
        people.play_alone(env_id, settings, name or "person", episodes, out, host, port or 0, browser)
        return
    if name or episodes or out or source or set_:
        raise UserError(f"a study takes its name, episodes, out and env_settings from {env_id}, and not from options")
    path, port = Path(env_id).expanduser(), STUDY_PORT if port is None else port
    if links:
        people.print_links(path, host, port)
    if progress:
        people.print_progress(path)
    if not (links or progress):
        people.serve_study(path, host, port)
