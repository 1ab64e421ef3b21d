"""avr-gym regimes"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from avr_cli.options import read_pairs


def command(
    recipe: Annotated[str, typer.Argument(help="A YAML file, or a built-in recipe such as cpu-supervised.")],
    out: Annotated[Path, typer.Option(help="The folder for each regime's model and runs, and for the table.")],
    regime: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this regime. Repeat for more. Default: all.")
    ] = None,
    episodes: Annotated[int, typer.Option(min=1, metavar="N", help="Puzzles of val, and as many of test.")] = 2000,
    pairs: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change the recipe, as in steps=500. Repeat for more."),
    ] = None,
) -> None:
    """Train and test a supervised network under each held-out regime. Run the same command again to resume."""
    from avr_agents.reports.text import cells
    from avr_cli.summaries import align
    from avr_gym.core.errors import needs_extra
    from avr_training import recipes

    loaded = recipes.load(recipe, read_pairs(pairs))
    with needs_extra("train"):
        from avr_training.supervised.regimes import TABLE, regime_table
    results = regime_table(loaded, out, regime or (), episodes, partial(print, flush=True))
    rows = [(result.regime, *cells(result.val)[:2], *cells(result.test)[:2]) for result in results]
    lines = align([("regime", "val", "95% interval", "held-out test", "95% interval"), *rows])
    typer.echo("\n".join(["", *lines, "", f"Table: {out / TABLE}"]))
