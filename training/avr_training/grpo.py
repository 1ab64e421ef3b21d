"""Multi-turn GRPO with the environment in the loop, with TRL's `GRPOTrainer`."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from trl import GRPOConfig, GRPOTrainer

from avr_training.puzzles import training_envs
from avr_training.recipes import Report, unreported
from avr_training.rollouts import grpo_inputs
from avr_training.vlm import models
from avr_training.vlm.folder import opened
from avr_training.vlm.recipe import VLMRecipe

_MOST_REMEMBERED = 4096


def train(given: dict[str, Any], out: Path, report: Report = unreported) -> None:
    """Train to the recipe's `grpo.max_steps`, or go on from the last checkpoint in `out`.

    Args:
        given: A recipe, as `avr_training.recipes.load` gives it.
        out: The folder for the model, its checkpoints and its logs.
        report: Is given each line that tells how the run goes.
    """
    recipe = VLMRecipe.for_stage(given, "grpo")
    most_steps = max(env.max_steps for env in training_envs(recipe.rows))
    # The last step must be an answer. TRL takes one limit for all, so each episode holds to its own level's.
    arguments = recipe.trainer_arguments("grpo", GRPOConfig, out, max_tool_calling_iterations=most_steps - 1)
    with opened("grpo", recipe, out, arguments, report) as folder:
        if folder.finished(arguments):
            return
        inputs = grpo_inputs(folder.mixture, seed=arguments.seed)
        envs = inputs["environment_factory"].envs
        learner = models.prepare(folder.recipe, envs, arguments, folder.checkpoint)
        os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")
        folder.claim(arguments)
        folder.train(_Trainer(**learner._asdict(), args=arguments, **inputs), learner, envs)


class _Trainer(GRPOTrainer):
    """Remembers how messages were tokenized. With a small model, doing it for each rollout is a fifth of a step."""

    _batch_environments: list[str]

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._tokenized: dict[str, list[int]] = {}

    def _tokenize_prompts(self, prompts: list[Any]) -> tuple[list[list[int]], Any]:
        environments = self._batch_environments

        def tokenize(prompt: Any) -> list[int]:
            self._batch_environments = environments[:1]
            return GRPOTrainer._tokenize_prompts(self, [prompt])[0][0]

        ids = [self._remembered(tokenize, prompt) for prompt in prompts]
        self._batch_environments = environments
        images = [[block["image"] for block in _blocks(prompt) if "image" in block] for prompt in prompts]
        return ids, images if any(images) else None

    def _get_tool_suffix_ids(self, tool_messages: list[Any]) -> list[int]:
        return self._remembered(super()._get_tool_suffix_ids, tool_messages)

    def _remembered(self, tokenize: Callable[[Any], list[int]], messages: list[Any]) -> list[int]:
        """An image's tokens depend on its size alone."""
        key = json.dumps(messages, default=lambda image: image.size)
        if key not in self._tokenized:
            if len(self._tokenized) == _MOST_REMEMBERED:
                self._tokenized.clear()
            self._tokenized[key] = tokenize(messages)
        return list(self._tokenized[key])


def _blocks(messages: list[Any]) -> list[dict[str, Any]]:
    return [block for message in messages if isinstance(message["content"], list) for block in message["content"]]
