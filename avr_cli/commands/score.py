from pathlib import Path
from typing import Annotated, Any

import typer

from avr_cli import options


def command(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run folders.")],
    lpips: Annotated[bool, typer.Option("--lpips", help="Add the metrics that need LPIPS.")] = False,
    judge: Annotated[
        str | None, typer.Option(metavar="PROVIDER/NAME", help="Have this model grade the reasoning.")
    ] = None,
    pool: Annotated[
        bool, typer.Option("--pool", help="End with one table of runs that start at different puzzles.")
    ] = False,
    base_url: options.BaseUrl = None,
    model_arg: options.ModelArgs = None,
    price: options.Prices = None,
    concurrency: Annotated[int, typer.Option(min=1, metavar="N", help="Calls to the judge at once.")] = 16,
    workers: options.Workers = 1,
) -> None:
    """Add metrics to runs from their transcripts, and print them. Run again, it goes on where it stopped."""
    from avr_cli import evaluating as console

    given: dict[str, Any] = {"base_url": base_url, "model_args": options.read_pairs(model_arg)}
    given["prices"] = options.read_pairs(price)
    settings = {name: value for name, value in given.items() if value}
    raise typer.Exit(
        console.score(runs, pool, lpips=lpips, judge=judge, concurrency=concurrency, workers=workers, **settings)
    )
