"""avr-gym envs"""

from pathlib import Path
from typing import Annotated

import typer

from avr_cli import options


def command(
    env_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="An environment id, or my_module:MyTask.", show_default=False)
    ] = None,
    sheet: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw puzzles of every level into one picture.")
    ] = None,
    per_level: Annotated[int, typer.Option(min=1, max=16, metavar="N", help="Puzzles of each level on the sheet.")] = 1,
    set_: options.Set = None,
) -> None:
    """List the environments, or show the settings, levels, tools and metrics of one."""
    from avr_gym import UserError

    if sheet is None:
        from avr_cli.describing import describe, list_ids

        if set_ or per_level > 1:
            raise UserError("--set and --per-level go with --sheet")
        typer.echo(list_ids() if env_id is None else describe(env_id))
        return
    if env_id is None:
        raise UserError("--sheet needs an environment id; `avr-gym envs` lists them")

    from avr_cli.contact_sheet import level_examples, write_sheet

    write_sheet(level_examples(env_id, per_level, options.env_settings(None, set_)), sheet.expanduser())
    typer.echo(f"Wrote {sheet}")
