"""Multi-turn GRPO with the environment in the loop, with TRL's `GRPOTrainer`."""

import json
import os
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from accelerate.utils import gather_object
from transformers import TrainerCallback
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import add_response_schema

from avr_gym.core.errors import UserError
from avr_gym.core.randomness import stream
from avr_gym.runtime.files import blame, write_json
from avr_training.levels import Levels
from avr_training.puzzles import training_envs
from avr_training.recipes import Report, unreported
from avr_training.rollouts import Factories, grpo_inputs
from avr_training.vlm import models
from avr_training.vlm.folder import opened
from avr_training.vlm.head import score_only_labels
from avr_training.vlm.recipe import VLMRecipe
from avr_training.vlm.sampling import sample_by_branch, samples_plainly

CURRICULUM_NAME = "curriculum.json"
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
        factories = inputs["environment_factory"]
        if len(factories.envs) > 1 and not any(env.num_puzzles for env in factories.envs):
            # Generated puzzles have no order to break, and unshuffled, every step holds each row in its share.
            arguments.shuffle_dataset = (recipe.grpo or {}).get("shuffle_dataset", False)
        learner = models.prepare(folder.recipe, factories.envs, arguments, folder.checkpoint)
        _add_parser(learner.processing_class)
        curriculum = None
        if recipe.curriculum:
            levels = Levels(folder.mixture.names, factories.envs, recipe.curriculum, grouped=True)
            curriculum = _Curriculum(levels, factories, folder.checkpoint)
        os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")
        arguments.chat_template_kwargs = recipe.template | (arguments.chat_template_kwargs or {})
        folder.claim(arguments)
        trainer = _Trainer(curriculum, **learner._asdict(), args=arguments, **inputs)
        is_small = learner.is_scratch and learner.peft_config is None
        if is_small and arguments.device.type == "cpu":
            if not arguments.cast_lm_head_to_fp32:
                score_only_labels(learner.model, arguments.temperature)
            if samples_plainly(arguments):
                sample_by_branch(learner.model)
        folder.train(trainer, learner, factories.envs)


def _add_parser(processor: Any) -> None:
    if getattr(getattr(processor, "tokenizer", processor), "response_template", None) is None:
        try:
            add_response_schema(processor)
        except ValueError:
            raise UserError(
                "model: TRL cannot read the calls of its chat template, and its tokenizer has no response_template"
            ) from None


class _Curriculum(TrainerCallback):
    """Gives each row of the data set its level and puzzle at the moment when it is played.

    The loader reads ahead, so it cannot know the outcomes so far. Every process is told all outcomes, and a draw
    depends only on those and on the row, so all processes agree, also on a group that several of them share.
    """

    def __init__(self, levels: Levels, factories: Factories, checkpoint: Path | None) -> None:
        self.levels, self._factories = levels, factories
        self._places: list[tuple[int, int | None]] = []
        self._latest: list[Any] = []
        """The row, the level and the outcomes of each group of the latest rollouts, until the next ones are due."""
        if checkpoint is not None:
            with blame(checkpoint / CURRICULUM_NAME):
                saved = json.loads((checkpoint / CURRICULUM_NAME).read_bytes())
                levels.state, self._latest = saved["tallies"], saved["latest"]

    def advance(self) -> None:
        for row, level, outcomes in self._latest:
            self.levels.samplers[row].record(level, outcomes)
        self._latest = []

    def assign(self, items: list[dict[str, Any]], batch: int) -> list[dict[str, Any]]:
        """The rows of the data set that this process plays in one batch of rollouts, with their new puzzles."""
        self._places, assigned = [], []
        for (key, first_id), group in groupby(items, itemgetter("settings_id", "puzzle_id")):
            row, level, puzzle_id = self._factories.keys_of_rows.index(key), None, first_id
            if chosen := self.levels.choose(row, stream(f"curriculum/{batch}/{key.rpartition('/')[0]}/{first_id}")):
                level, catalog, index = chosen
                bare_id = catalog.id_of(index) if catalog.size is None else catalog.get(index)[0]
                puzzle_id = self._factories.envs[row].shown_id(bare_id)
            for item in group:
                assigned.append(item | {"puzzle_id": puzzle_id})
                self._places.append((row, level))
        return assigned

    def note(self, correct: list[bool], group_size: int) -> None:
        """Take the outcome of each rollout that `assign` gave, and those of the other processes."""
        played = gather_object(list(zip(self._places, correct, strict=True)))
        groups = [played[start : start + group_size] for start in range(0, len(played), group_size)]
        self._latest = [[*group[0][0], [right for _, right in group]] for group in groups if group[0][0][1] is not None]

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if args.should_save:
            path = Path(args.output_dir) / f"checkpoint-{state.global_step}" / CURRICULUM_NAME
            write_json(path, {"tallies": self.levels.state, "latest": self._latest})


class _Trainer(GRPOTrainer):
    """Follows a curriculum, and remembers how messages were tokenized: with a small model that is a fifth of a step."""

    _batch_environments: list[str]

    def __init__(self, curriculum: _Curriculum | None, **arguments: Any) -> None:
        super().__init__(**arguments, callbacks=[curriculum] if curriculum else None)
        self._curriculum = curriculum
        self._tokenized: dict[str, list[int]] = {}

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        if self._curriculum is None:
            return super()._generate_and_score_completions(inputs)
        batch, used = divmod(self._step, self.args.steps_per_generation * self.num_iterations)
        # A run that resumes within a batch of rollouts plays it again, and must not count its outcomes twice.
        if not used:
            self._curriculum.advance()
        for name, value in self._curriculum.levels.figures().items():
            self._metrics["train"][name].append(value)
        scored = super()._generate_and_score_completions(self._curriculum.assign(inputs, batch))
        self._curriculum.note(self.reward_funcs[0].correct, self.num_generations)
        return scored

    def _prepare_inputs(self, generation_batch: Any) -> dict[str, Any]:
        """TRL sorts a step's rollouts by length, and trims the completions of each part. This trims the prompts."""
        inputs = super()._prepare_inputs(generation_batch)
        start = int(inputs["prompt_mask"].any(0).int().argmax())
        return inputs | {name: inputs[name][:, start:] for name in ("prompt_ids", "prompt_mask")}

    def _tokenize_prompts(self, prompts: list[Any]) -> tuple[list[list[int]], Any]:
        environments, ids = self._batch_environments, []
        for prompt, environment in zip(prompts, environments, strict=True):
            self._batch_environments = [environment]
            ids.append(self._remembered(self._tokenize_prompt, prompt, environment))
        self._batch_environments = environments
        images = [[block["image"] for block in _blocks(prompt) if "image" in block] for prompt in prompts]
        return ids, images if any(images) else None

    def _tokenize_prompt(self, prompt: list[Any]) -> list[int]:
        return super()._tokenize_prompts([prompt])[0][0]

    def _get_tool_suffix_ids(self, tool_messages: list[Any]) -> list[int]:
        return self._remembered(super()._get_tool_suffix_ids, tool_messages)

    def _remembered(
        self, tokenize: Callable[[Any], list[int]], messages: list[Any], environment: str = ""
    ) -> list[int]:
        """An image's tokens depend on its size alone, and a prompt's also on the tools of its environment."""
        key = environment + json.dumps(messages, default=lambda image: image.size)
        if key not in self._tokenized:
            if len(self._tokenized) == _MOST_REMEMBERED:
                self._tokenized.clear()
            self._tokenized[key] = tokenize(messages)
        return list(self._tokenized[key])


def _blocks(messages: list[Any]) -> list[dict[str, Any]]:
    return [block for message in messages if isinstance(message["content"], list) for block in message["content"]]
