from pathlib import Path
from typing import Annotated

import typer

from avr_cli import options


def command(
    env_id: options.EnvId,
    name: Annotated[str, typer.Option(help="Your name on the leaderboard.")] = "person",
    episodes: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Puzzles to play. Default: 20.", show_default=False)
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The run folder. Default: one under runs/.", show_default=False)
    ] = None,
    source: options.Source = None,
    set_: options.Set = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, if this is a terminal on a desktop.")] = True,
) -> None:
    """Play in the browser, on the puzzles and with the tools that agents get. Run it again to go on."""
    import contextlib

    from avr_agents.evaluation.interactive import InteractiveRun
    from avr_agents.play.game import Game
    from avr_agents.play.server import PlayServer
    from avr_agents.reports.text import printable

    settings = options.env_settings(source, set_)
    with PlayServer(host, port) as server:
        run = InteractiveRun(env_id, settings, name=name, episodes=episodes, out=out and out.expanduser())
        server.game = Game(run)
        with contextlib.suppress(KeyboardInterrupt):
            typer.echo(printable(f"Play at {server.url}\nEach step is saved in {run.folder}. Ctrl-C stops."))
            if browser:
                server.open_in_browser()
            server.serve_forever()
        with server.lock:
            summary = run.close()
    going_on = "" if summary["finished"] else " The same command goes on from here."
    typer.echo(f"\nPlayed {summary['episodes']:,} of {summary['planned']:,} puzzles.{going_on}")
