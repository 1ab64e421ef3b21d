"""Supervised fine-tuning on traces, with TRL's `SFTTrainer`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from datasets import Dataset
from transformers.modeling_layers import GradientCheckpointingLayer
from trl import SFTConfig, SFTTrainer

from avr_gym import Episode
from avr_training.puzzles import first_index
from avr_training.recipes import Report, unreported
from avr_training.traces.stream import TraceSource
from avr_training.vlm import models
from avr_training.vlm.collation import ScratchCollator, TemplateCollator, processed
from avr_training.vlm.folder import TrainingFolder, opened
from avr_training.vlm.recipe import VLMRecipe


def train(given: dict[str, Any], out: Path, report: Report = unreported) -> None:
    """Train to the recipe's `sft.max_steps`, or go on from the last checkpoint in `out`.

    Args:
        given: A recipe, as `avr_training.recipes.load` gives it.
        out: The folder for the model, its checkpoints and its logs.
        report: Is given each line that tells how the run goes.
    """
    recipe = VLMRecipe.for_stage(given, "sft")
    traces = TraceSource(recipe.env_id, recipe.env_settings, recipe.teacher, recipe.traces)
    arguments = recipe.trainer_arguments(
        "sft",
        SFTConfig,
        out,
        dataset_kwargs={"skip_prepare_dataset": True},
        remove_unused_columns=False,
        train_sampling_strategy="sequential",
    )
    with opened("sft", recipe, out, arguments, report) as folder:
        if not folder.finished(arguments):
            _train(folder, traces, arguments)


def _train(folder: TrainingFolder, traces: TraceSource, arguments: Any) -> None:
    recipe = folder.recipe
    if folder.env_settings != traces.settings:
        traces = TraceSource(recipe.env_id, folder.env_settings, recipe.teacher, recipe.traces)
    learner = models.prepare(recipe, traces.env, arguments, folder.checkpoint)
    processor = learner.processing_class
    collate: Callable[[Sequence[Episode]], dict[str, Any]]
    if learner.is_scratch:
        collate = ScratchCollator(processor)
    else:
        collate = TemplateCollator(processor, traces.env.tool_schemas if learner.takes_tools else None)
    if recipe.compile and arguments.device.type == "cuda":
        # Layer by layer, one compilation serves all layers of a kind, where the whole model would take minutes.
        for module in learner.model.modules():
            if isinstance(module, GradientCheckpointingLayer):
                module.compile(dynamic=True)
    folder.claim(arguments)
    trainer = _Trainer(
        **learner._asdict(),
        args=arguments,
        train_dataset=Dataset.from_dict({"index": _order(traces.size, arguments)}),
        data_collator=_Batches(traces, collate),
    )
    folder.train(trainer, learner, traces.env)


def _order(size: int | None, arguments: Any) -> Any:
    """The traces of the whole run, by number: each a fresh puzzle, or shuffled passes over those that there are.

    With the order fixed, processes and loader workers share the work without overlap, and resuming skips it for free.
    """
    a_step = arguments.per_device_train_batch_size * arguments.gradient_accumulation_steps * arguments.world_size
    needed = arguments.max_steps * a_step
    if size is None:
        return first_index("sft", arguments.seed) + np.arange(needed)
    rng = np.random.default_rng(arguments.seed)
    return np.concatenate([rng.permutation(size) for _ in range(0, needed, size)])[:needed]


class _Batches(NamedTuple):
    """Plays a batch's traces only when it is wanted, in the loader's worker."""

    traces: TraceSource
    collate: Callable[[Sequence[Episode]], dict[str, Any]]

    def __call__(self, rows: list[dict[str, int]]) -> dict[str, Any]:
        return self.collate([self.traces.near(row["index"]).episode for row in rows])


class _Trainer(SFTTrainer):
    def _prepare_inputs(self, inputs: dict[str, Any]) -> dict[str, Any]:
        inputs = super()._prepare_inputs(inputs)
        if "pixel_values" in inputs and inputs["pixel_values"].dtype == torch.uint8:
            inputs["pixel_values"] = processed(inputs["pixel_values"], self.processing_class.image_processor)
        return inputs
