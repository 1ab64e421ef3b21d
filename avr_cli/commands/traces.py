"""avr-gym traces"""

from pathlib import Path
from typing import Annotated, Any

import typer

from avr_cli import options

Pairs = list[str] | None


def command(
    env_id: options.EnvIdOrMixture,
    out: Annotated[Path, typer.Option(help="The folder for train.parquet.")],
    episodes: Annotated[int, typer.Option(min=1, help="Puzzles to write a trace for.")] = 1000,
    source: options.Source = None,
    set_: options.Set = None,
    model: Annotated[
        str | None, typer.Option(help="The teacher, such as openai/gpt-6.2-sol. Default: the built-in one.")
    ] = None,
    base_url: Annotated[str | None, typer.Option(help="The address of another server for the teacher's API.")] = None,
    model_arg: Annotated[Pairs, typer.Option(metavar="NAME=VALUE", help="A parameter of the teacher's API.")] = None,
    concurrency: Annotated[int | None, typer.Option(min=1, help="A model's episodes at once. Default: 16.")] = None,
    weak: Annotated[
        str | None,
        typer.Option(help="An agent or a model. Puzzles that it fails without tools get traces with tools."),
    ] = None,
    teacher_arg: Annotated[
        Pairs, typer.Option(metavar="NAME=VALUE", help="A habit of the built-in teacher, such as reflect=1.")
    ] = None,
    workers: options.Workers = 1,
    ray: options.Ray = None,
) -> None:
    """Write worked examples for SFT, on puzzles of the train split, as a Hugging Face data set."""
    from avr_gym import UserError
    from avr_gym.core.teacher import Habits
    from avr_training.traces.pipeline import describe_flaws, make_traces

    if model is None and (base_url or model_arg):
        raise UserError("--base-url and --model-arg are for a teacher that --model names")
    teacher: dict[str, Any] | None = None
    if model is not None:
        asking = {"base_url": base_url, "model_args": options.read_pairs(model_arg), "concurrency": concurrency}
        teacher = {"agent": "foresight", "model": model, **asking}
    sorter: dict[str, Any] | None = None
    if weak is not None:
        is_model = "/" in weak and ".py:" not in weak
        sorter = {"agent": "single-shot", "model": weak, "concurrency": concurrency} if is_model else {"agent": weak}
    counts = make_traces(
        env_id,
        options.env_settings(source, set_),
        out.expanduser(),
        episodes=episodes,
        habits=Habits.read(options.read_pairs(teacher_arg)),
        teacher=teacher,
        weak=sorter,
        workers=workers,
        ray=ray,
    )
    print(
        f"Wrote {counts['kept']:,} traces to {out}: {counts['uses_tools']:,} use tools, and {counts['corrected']:,} "
        f"of those correct a draft. Dropped: {describe_flaws(counts)}."
    )
