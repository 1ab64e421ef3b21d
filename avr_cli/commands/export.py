"""avr-gym export"""

from pathlib import Path
from typing import Annotated

import typer

from avr_cli import options


def command(
    env_id: options.EnvIdOrMixture,
    out: Annotated[Path, typer.Option(help="A new folder, or a file ending in .jsonl, .jsonl.gz or .parquet.")],
    size: Annotated[
        int | None, typer.Option("--size", "--episodes", "-n", min=1, help="How many puzzles. Default: a whole source.")
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(help="parquet, jsonl, jsonl.gz, verl, or one of the family's own. Default: the family's first."),
    ] = None,
    split: Annotated[str | None, typer.Option(help="train, val or test. Default: all three, 6:2:2.")] = None,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Equally many puzzles of each group that the family has.")
    ] = False,
    source: options.Source = None,
    pairs: options.Set = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Processes. Default: all cores for a large export.")
    ] = None,
    ray: options.Ray = None,
) -> None:
    """Write puzzles to files that other software reads."""
    import inspect
    import os

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from avr_gym import UserError
    from avr_gym.export import export

    settings = options.env_settings(source, pairs)
    split = settings.pop("split", split)
    for name in settings.keys() & inspect.signature(export).parameters:
        raise UserError(f"{name} is no setting of the environment; see --help for the options of export")
    workers = workers or max(1, min(os.cpu_count() or 1, (size or 0) // 1000))
    console = Console(stderr=True)
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as bar:
        task = bar.add_task("Exporting", total=size)
        manifest = export(
            env_id,
            out,
            format=format,
            size=size,
            split=split,
            balanced=balanced,
            workers=workers,
            ray=ray,
            progress=lambda done, total: bar.update(task, completed=done, total=total),
            **settings,
        )
    counts = manifest["puzzles"]
    shares = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    print(f"Wrote {sum(counts.values()):,} puzzles ({shares}) as {manifest['format']} to {out}")
