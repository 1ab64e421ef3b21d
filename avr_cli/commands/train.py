"""avr-gym train"""

import importlib
import os
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from avr_cli.options import read_pairs


class Method(StrEnum):
    sft = "sft"
    grpo = "grpo"
    ppo = "ppo"
    supervised = "supervised"


def command(
    method: Annotated[Method, typer.Argument(help="Fine-tuning on traces, GRPO, PPO, or a small supervised network.")],
    recipe: Annotated[str, typer.Argument(help="A YAML file, or the name of a built-in recipe such as cpu-sft.")],
    out: Annotated[Path, typer.Option(help="The folder for the model, checkpoints, logs and curve.")],
    pairs: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="Change the recipe, as in sft.max_steps=100. Repeat for more."
        ),
    ] = None,
) -> None:
    """Train a model or a policy from a recipe. Run the same command again to resume."""
    # TRL reports each trainer that is made to the Hugging Face hub unless this is set before it is imported.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from avr_gym.core.errors import needs_extra
    from avr_training import recipes

    loaded = recipes.load(recipe, read_pairs([_quoted(pair) for pair in pairs or ()]))
    with needs_extra("train"):
        trainer = importlib.import_module(f"avr_training.{method.value}")
    trainer.train(loaded, out, partial(print, flush=True))


def _quoted(pair: str) -> str:
    """Values are YAML, in which `@file` needs quotes."""
    import json  # `avr-gym --help` imports this module, and needs no JSON.

    name, _, value = pair.partition("=")
    return f"{name}={json.dumps(value, ensure_ascii=False)}" if value.startswith("@") else pair
