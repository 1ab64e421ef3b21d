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
from avr_training.traces.stream import TraceSource
from avr_training.vlm import models
from avr_training.vlm.collation import ScratchCollator, TemplateCollator, processed
from avr_training.vlm.recipe import Recipe
from avr_training.vlm.run import Run, opened


def train(given: dict[str, Any], out: Path) -> None:
    recipe = Recipe.for_stage(given, "sft")
    traces = TraceSource(recipe.env_id, recipe.env_settings, recipe.teacher, recipe.traces)
    arguments = recipe.trainer_arguments(
        "sft",
        SFTConfig,
        out,
        dataset_kwargs={"skip_prepare_dataset": True},
        remove_unused_columns=False,
        train_sampling_strategy="sequential",
    )
    with opened("sft", recipe, out, arguments) as run:
        if not run.finished(arguments):
            _train(run, traces, arguments)


def _train(run: Run, traces: TraceSource, arguments: Any) -> None:
    recipe = run.recipe
    if run.env_settings != traces.settings:
        traces = TraceSource(recipe.env_id, run.env_settings, recipe.teacher, recipe.traces)
    learner = models.prepare(recipe, traces.env, arguments, run.checkpoint)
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
    run.claim(arguments)
    trainer = _Trainer(
        **learner._asdict(),
        args=arguments,
        train_dataset=Dataset.from_dict({"index": _order(traces.size, arguments)}),
        data_collator=_Batches(traces, collate),
    )
    run.train(trainer, learner, traces.env)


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
