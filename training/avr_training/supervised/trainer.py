"""Runs a supervised recipe in rounds, each ending with a validation and a checkpoint from which the run can go on."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from avr_agents.baselines.networks import ANSWER, Network, Record, best_device
from avr_gym.core.errors import UserError
from avr_gym.core.randomness import stable_hash
from avr_gym.core.task import NO_TARGET
from avr_gym.runtime.locks import locked
from avr_training.precision import has_bfloat16
from avr_training.recipes import Report, eval_command, unreported
from avr_training.supervised import checkpoints
from avr_training.supervised.data import Batch, TrainingData
from avr_training.supervised.recipe import SupervisedRecipe
from avr_training.vlm.muon import Muon

_STEPS_A_POINT = 25
"""Each point of the curve is a mean over so many steps."""
_DECAY_SHARE = 0.5
"""The learning rate falls to 0 over this last share of the steps."""
_LARGEST_GRADIENT = 5.0


def train(recipe: dict[str, Any], out: Path, report: Report = unreported) -> None:
    """Train to the recipe's `steps`, or go on from the last checkpoint in `out`.

    Args:
        recipe: A recipe, as `avr_training.recipes.load` gives it.
        out: The folder for the model, its checkpoints and its logs.
        report: Is given each line that tells how the run goes.
    """
    settings = SupervisedRecipe.read(recipe)
    Training(settings).run(Path(out), report)
    command = eval_command(settings.env, "policy", str(out), settings.env_settings | {"split": None, "reward": None})
    report(f"Saved {out}. To test it on puzzles like those of its training:\n  {command}")


class Training:
    """A recipe with its data, network and optimizer. Making one checks the recipe, and writes nothing."""

    def __init__(self, recipe: SupervisedRecipe) -> None:
        torch.set_num_threads(recipe.threads)
        self._recipe, self._data, self._device = recipe, TrainingData(recipe), _device(recipe.device)
        self._in_bfloat16 = recipe.precision == "bfloat16" or (
            recipe.precision == "auto" and has_bfloat16(self._device)
        )
        torch.manual_seed(recipe.seed)
        self._network = Network(self._data.blueprint, self._device)
        # This checks what the network returns, and gives lazy layers their weights.
        self._network.choose(torch.zeros(2, *self._data.blueprint.observation_shape, dtype=torch.uint8))
        self._validation = self._data.validation
        module, rate, decay = self._network.module, recipe.learning_rate, recipe.weight_decay
        if recipe.optimizer == "muon":
            self._optimizer = Muon(module, rate, decay)
        else:
            self._optimizer = torch.optim.AdamW(module.parameters(), rate, weight_decay=decay)

    def run(self, out: Path, report: Report) -> int:
        """Train in `out`, and return the number of steps that the model there has had."""
        checkpoints.latest(out)
        with locked(out):
            record = checkpoints.restore(out, self._recipe, self._network, self._optimizer)
            if record.steps >= self._recipe.steps:
                report(f"{out} has already been trained for {record.steps:,} steps.")
            else:
                try:
                    self._learn(record, out, report)
                except KeyboardInterrupt:
                    raise UserError(
                        "interrupted; run the same command again to go on from the last checkpoint"
                    ) from None
            checkpoints.finish(out, record, self._network)
        return record.steps

    def _learn(self, record: Record, out: Path, report: Report) -> None:
        recipe, began = self._recipe, time.monotonic()
        with closing(self._data.batches(record.steps, self._device)) as batches:
            while (saved := record.steps) < recipe.steps:
                # Each round is seeded afresh, so that dropout is the same in a resumed run as in an unbroken one.
                torch.manual_seed(stable_hash(f"{recipe.seed}/{saved}") % 2**31)
                end = min(saved + recipe.checkpoint_every, recipe.steps)
                while record.steps < end:
                    self._learn_point(record, islice(batches, min(_STEPS_A_POINT, end - record.steps)))
                if self._validation:
                    record.curve.setdefault("val_accuracy", []).append((end, self._validate()))
                checkpoints.save(out, record, self._network, self._optimizer, saved)
                shown = [
                    name for name in ("accuracy", "val_accuracy") if record.curve.get(name, [(0, 0)])[-1][0] == end
                ]
                figures = ", ".join(f"{name} {record.curve[name][-1][1]:.1%}" for name in shown)
                report(f"{end:,} of {recipe.steps:,} steps, {time.monotonic() - began:.0f} s: {figures}")

    def _learn_point(self, record: Record, batches: Iterator[Batch]) -> None:
        """Take some steps, and add their means to the curve. Only here does the loop wait for a GPU."""
        self._network.module.train()
        figures = defaultdict(list)
        for batch in batches:
            for name, value in self._step(batch, record.steps).items():
                figures[name].append(value.detach())
            record.steps += 1
        for name, values in figures.items():
            mean = torch.stack(values).mean()
            if not mean.isfinite():
                raise UserError(f"the {name} is not finite by step {record.steps:,}; try a lower learning_rate")
            record.curve.setdefault(name, []).append((record.steps, mean.item()))

    def _step(self, batch: Batch, step: int) -> dict[str, Tensor]:
        recipe, optimizer = self._recipe, self._optimizer
        observations, wanted = batch
        wanted = {name: classes.to(self._device, non_blocking=True) for name, classes in wanted.items()}
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._in_bfloat16):
            logits = self._network.logits(observations)
        loss = _cross_entropy(logits[ANSWER], wanted[ANSWER])
        auxiliary = {f"loss/{name}": _cross_entropy(logits[name], wanted[name]) for name in recipe.auxiliary}
        optimizer.zero_grad()
        (loss + recipe.auxiliary_weight * sum(auxiliary.values())).backward()
        torch.nn.utils.clip_grad_norm_(self._network.module.parameters(), _LARGEST_GRADIENT)
        share = min((step + 1) / (recipe.warmup_steps + 1), 1, (recipe.steps - step) / (_DECAY_SHARE * recipe.steps))
        for group in optimizer.param_groups:
            group["lr"] = recipe.learning_rate * share
        optimizer.step()
        return {"accuracy": (logits[ANSWER].argmax(1) == wanted[ANSWER]).float().mean(), "loss": loss, **auxiliary}

    def _validate(self) -> float:
        right = [
            torch.tensor(self._network.choose(observations)) == wanted for observations, wanted in self._validation
        ]
        return torch.cat(right).double().mean().item()


def _cross_entropy(logits: Tensor, classes: Tensor) -> Tensor:
    """The mean over the entries that have a target, and 0 if none has."""
    total = functional.cross_entropy(
        logits.float().flatten(0, -2), classes.flatten(), ignore_index=NO_TARGET, reduction="sum"
    )
    return total / (classes != NO_TARGET).sum().clamp(min=1)


def _device(name: str) -> torch.device:
    if name == "auto":
        return best_device()
    try:
        return torch.empty(0, device=name).device
    except (AssertionError, RuntimeError) as error:
        raise UserError(f"the device {name} cannot be used: {str(error).splitlines()[0]}") from None
