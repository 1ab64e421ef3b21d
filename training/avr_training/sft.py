"""Supervised fine-tuning on traces, with TRL's `SFTTrainer`."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from accelerate.utils import gather_object
from datasets import Dataset
from transformers.modeling_layers import GradientCheckpointingLayer
from trl import SFTConfig, SFTTrainer

from avr_gym.mixture import Mixture
from avr_training.puzzles import difficulty_of, figure_names, first_index
from avr_training.recipes import Report, unreported
from avr_training.traces.stream import TraceSource, trace_sources
from avr_training.vlm import models
from avr_training.vlm.collation import Collator, ScratchCollator, TemplateCollator, by_length, processed
from avr_training.vlm.folder import TrainingFolder, opened
from avr_training.vlm.head import score_only_labels
from avr_training.vlm.recipe import VLMRecipe

_PRICE_OF_A_PASS = {"cpu": 2e8, "gpu": 1e11}
"""What a pass through the model costs however small its batch is, in tokens times parameters."""


def train(given: dict[str, Any], out: Path, report: Report = unreported) -> None:
    """Train to the recipe's `sft.max_steps`, or go on from the last checkpoint in `out`.

    Args:
        given: A recipe, as `avr_training.recipes.load` gives it.
        out: The folder for the model, its checkpoints and its logs.
        report: Is given each line that tells how the run goes.
    """
    recipe = VLMRecipe.for_stage(given, "sft")
    sources = trace_sources(recipe.rows, recipe.traces)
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
            _train(folder, sources, arguments)


def _train(folder: TrainingFolder, sources: list[TraceSource], arguments: Any) -> None:
    recipe, mixture = folder.recipe, folder.mixture
    if [source.settings for source in sources] != [row.settings for row in mixture]:
        sources = trace_sources(mixture, recipe.traces)
    envs = [source.env for source in sources]
    learner = models.prepare(recipe, envs, arguments, folder.checkpoint)
    collator = (
        ScratchCollator(learner.processing_class)
        if learner.is_scratch
        else TemplateCollator(learner.processing_class, learner.stops, **recipe.template)
    )
    price = _PRICE_OF_A_PASS["cpu" if arguments.device.type == "cpu" else "gpu"] / learner.model.num_parameters()
    # Processes wait for one another in each pass, so they must all make the same number.
    parts = None if arguments.world_size == 1 else min(len(mixture), arguments.per_device_train_batch_size)
    if recipe.compile and arguments.device.type == "cuda":
        # Layer by layer, one compilation serves all layers of a kind, where the whole model would take minutes.
        for module in learner.model.modules():
            if isinstance(module, GradientCheckpointingLayer):
                module.compile(dynamic=True)
    folder.claim(arguments)
    trainer = _Trainer(
        **learner._asdict(),
        args=arguments,
        train_dataset=Dataset.from_dict(_order(mixture, sources, arguments)),
        data_collator=_Batches(mixture.names, sources, collator, learner.takes_tools, price, parts),
    )
    if learner.is_scratch and learner.peft_config is None and arguments.device.type == "cpu":
        score_only_labels(learner.model)
    folder.train(trainer, learner, envs)


def _order(mixture: Mixture, sources: Sequence[TraceSource], arguments: Any) -> dict[str, Any]:
    """The row and the number of each trace of the run: a fresh puzzle, or shuffled passes over those that there are.

    With the order fixed, processes and loader workers share the work without overlap, and resuming skips it for free.
    """
    a_step = arguments.per_device_train_batch_size * arguments.gradient_accumulation_steps * arguments.world_size
    needed = arguments.max_steps * a_step
    rows = np.fromiter((mixture.place(number)[0] for number in range(needed)), np.int64, needed)
    indices = np.empty(needed, np.int64)
    for row, (source, count) in enumerate(zip(sources, mixture.counts(needed))):
        if source.size is None:
            indices[rows == row] = first_index("sft", arguments.seed, row) + np.arange(count)
        elif count:
            rng = np.random.default_rng([arguments.seed, row])
            passes = [rng.permutation(source.size) for _ in range(0, count, source.size)]
            indices[rows == row] = np.concatenate(passes)[:count]
    return {"row": rows, "index": indices}


class _Batches(NamedTuple):
    """Plays a batch's traces only when it is wanted, in the loader's worker, and cuts it into parts of like length."""

    names: list[str]
    sources: list[TraceSource]
    collator: Collator
    takes_tools: bool
    price: float
    parts: int | None

    def __call__(self, items: list[dict[str, int]]) -> dict[str, Any]:
        examples, groups = [], []
        for item in items:
            source = self.sources[item["row"]]
            episode = source.near(item["index"]).episode
            examples.append(self.collator.example(episode, source.env.tool_schemas if self.takes_tools else None))
            groups.append([self.names[item["row"]], difficulty_of(episode.puzzle)])
        parts = [
            self.collator.batch([examples[number] for number in part]) | {"groups": [groups[number] for number in part]}
            for part in by_length([example.length for example in examples], self.price, self.parts)
        ]
        return {"parts": parts}


class _Trainer(SFTTrainer):
    """Adds up the gradients of a batch's parts, which gives that of the whole batch, and logs figures by row."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        # The parts' losses add up only if each is divided by the whole batch's tokens, which this has counted.
        self.model_accepts_loss_kwargs = True
        self._seen: list[tuple[list[Any], Any]] = []

    def _get_num_items_in_batch(self, batch_samples: list[Any], device: Any) -> Any:
        return super()._get_num_items_in_batch([part for batch in batch_samples for part in batch["parts"]], device)

    def training_step(self, model: Any, inputs: dict[str, Any], num_items_in_batch: Any = None) -> Any:
        losses = []
        for part in inputs["parts"]:
            with nullcontext() if part is inputs["parts"][-1] else self.accelerator.no_sync(model):
                losses.append(super().training_step(model, part, num_items_in_batch))
        return sum(losses)

    def _prepare_inputs(self, inputs: dict[str, Any]) -> dict[str, Any]:
        inputs = super()._prepare_inputs(inputs)
        if "pixel_values" in inputs and inputs["pixel_values"].dtype == torch.uint8:
            inputs["pixel_values"] = processed(inputs["pixel_values"], self.processing_class.image_processor)
        return inputs

    def compute_loss(self, model: Any, inputs: dict[str, Any], *others: Any, **named: Any) -> Any:
        groups = inputs.pop("groups")

        def note(_: Any, __: Any, output: Any) -> None:
            if hasattr(output, "label_mask"):
                by_token = (output.label_mask, -output.log_probs.detach(), output.is_top1, output.entropy.detach())
                self._seen.append((groups, torch.stack([values.float().sum(1) for values in by_token], 1)))

        with model.register_forward_hook(note):
            return super().compute_loss(model, inputs, *others, **named)

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        seen = [pair for groups, sums in self._seen for pair in zip(groups, sums.tolist())]
        self._seen = []
        sums: dict[str, Any] = defaultdict(lambda: np.zeros(2))
        for (row, level), (tokens, loss, right, entropy) in gather_object(seen):
            figures = {"loss": (loss, tokens), "mean_token_accuracy": (right, tokens), "exact": (right == tokens, 1)}
            for figure, fraction in figures.items():
                for name in figure_names(row, level, figure):
                    sums[name] += fraction
            # TRL's own are means over the parts, in which a small part would count as much as a large one.
            sums["mean_token_accuracy"] += (right, tokens)
            sums["entropy"] += (entropy, tokens)
        self._metrics["train"].update({name: [float(total / count)] for name, (total, count) in sorted(sums.items())})
        super().log(logs, start_time)
