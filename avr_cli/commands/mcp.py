from pathlib import Path
from typing import Annotated

import typer

from avr_cli import options


def command(
    env_id: options.EnvId,
    out: Annotated[Path, typer.Option(help="The run folder. Give a full path, since the host chooses where it runs.")],
    name: Annotated[str, typer.Option(help="The agent's name in reports.")] = "mcp",
    episodes: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Puzzles to play. Default: 20.", show_default=False)
    ] = None,
    source: options.Source = None,
    set_: options.Set = None,
    balance: options.Balance = None,
) -> None:
    """Let the agent of an MCP host play into a run folder. The host starts this command; run it again to go on."""
    from avr_agents.evaluation.interactive import InteractiveRun
    from avr_gym.integrations.mcp import serve

    with InteractiveRun(
        env_id,
        options.env_settings(source, set_),
        name=name,
        player="avr-gym mcp",
        episodes=episodes,
        out=out.expanduser(),
        balance=balance,
        hide_verdicts=True,
    ) as run:
        serve(run, run.env.tool_schemas)
