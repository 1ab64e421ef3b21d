import sys
from pathlib import Path
from typing import Annotated

import typer

from avr_cli import options


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The run folder.")],
    env: Annotated[str | None, typer.Option("--env", metavar="ENV", help="Begin a run on this environment.")] = None,
    episodes: Annotated[int | None, typer.Option(min=1, metavar="N", help="Puzzles to play. Default: 20.")] = None,
    source: options.Source = None,
    set_: options.Set = None,
    balance: options.Balance = None,
    name: Annotated[str | None, typer.Option(help="The player's name in reports. Default: player.")] = None,
    start: Annotated[
        int | None, typer.Option(min=0, max=10**9, metavar="K", help="Begin at puzzle K, counted from 0.")
    ] = None,
    reply: Annotated[str | None, typer.Option(metavar="TEXT", help="Take one step. - reads standard input.")] = None,
    give_up: Annotated[bool, typer.Option("--give-up", help="Leave this puzzle unanswered.")] = False,
    move: Annotated[
        int | None, typer.Option(metavar="N", help="Act only if this is move N, so that no reply counts twice.")
    ] = None,
    stop: Annotated[bool, typer.Option("--stop", help="End the run early, with the puzzles that have ended.")] = False,
) -> None:
    """Play a run one step a call, with a shell and a picture viewer. With RUN alone, repeat where it stands."""
    from avr_cli import turns
    from avr_gym import UserError

    if [env is not None, reply is not None, give_up, stop].count(True) > 1:
        raise UserError("give only one of --env, --reply, --give-up and --stop in a call")
    if env is None and any(value is not None for value in (episodes, source, balance, name, start, set_ or None)):
        raise UserError("--episodes, --source, --set, --balance, --name and --start go with --env, which begins a run")
    if reply == "-":
        reply = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    if reply is not None and not reply.strip():
        raise UserError("the reply is empty, so no step was taken; --give-up leaves a puzzle unanswered")
    folder = run.expanduser()
    if env is None:
        opened = turns.reopen(folder)
    else:
        settings = options.env_settings(source, set_)
        opened = turns.begin(folder, env, settings, name or "player", episodes, balance, start or 0)
    with opened:
        if stop:
            turns.stop(opened)
        acting = reply is not None or give_up
        typer.echo(turns.take_step(opened, reply, move) if acting else turns.where_it_stands(opened))
