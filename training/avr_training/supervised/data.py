"""The puzzles of a supervised run: which ones each step learns from, and those that it is validated on."""

from collections.abc import Generator, Iterator
from functools import cached_property
from itertools import chain, count, islice

import numpy as np
import torch
from loky import cpu_count
from torch import Tensor
from torch.utils.data import DataLoader

import avr_gym
from avr_agents.baselines.networks import ANSWER, Blueprint
from avr_gym.core.env import DiscreteEnv
from avr_gym.core.errors import DataError, UserError
from avr_gym.datasets import PuzzleDataset
from avr_training.puzzles import first_index, training_settings
from avr_training.supervised.recipe import SupervisedRecipe

Batch = tuple[Tensor, dict[str, Tensor]]
"""Observations, and by name what is to be predicted from them."""


class TrainingData:
    """A recipe's puzzles. Those of a step depend on the seed and the step alone, whatever the number of workers."""

    def __init__(self, recipe: SupervisedRecipe) -> None:
        self._recipe = recipe
        self.env = env = avr_gym.make(recipe.env, **training_settings(recipe.env_settings))
        if not isinstance(env, DiscreteEnv):
            raise UserError(f"a supervised network needs discrete actions, and those of {recipe.env} are text")
        self._is_endless = recipe.puzzles is None and env.num_puzzles is None
        self._first = first_index("supervised", recipe.seed)
        size = self._first + recipe.steps * recipe.batch_size if self._is_endless else recipe.puzzles
        self._puzzles = PuzzleDataset(env, size, recipe.auxiliary)
        self.blueprint = self._blueprint(env)

    def batches(self, first_step: int, device: torch.device) -> Generator[Batch, None, None]:
        """The batches from a step, counted from 0, to the recipe's last."""
        recipe = self._recipe
        places = self._order(first_step * recipe.batch_size)
        steps = (list(islice(places, recipe.batch_size)) for _ in range(first_step, recipe.steps))
        loader = DataLoader(
            self._puzzles,
            batch_sampler=steps,
            num_workers=min(recipe.workers, cpu_count()),
            pin_memory=device.type == "cuda",
            generator=torch.Generator(),  # Else it draws from the global one, and a resumed run would differ.
        )
        for batch in loader:
            targets = {name: self._as_shown(array, 1) for name, array in batch.get("targets", {}).items()}
            yield batch["image"], {ANSWER: batch[ANSWER], **targets}

    @cached_property
    def validation(self) -> list[tuple[Tensor, Tensor]]:
        """Batches of the val split, as observations and right actions."""
        recipe = self._recipe
        if not recipe.val_puzzles:
            return []
        try:
            env = avr_gym.make(recipe.env, **recipe.env_settings | {"split": "val"})
        except DataError as error:
            raise UserError(f"{error}. To train with no validation, set val_puzzles=0") from None
        puzzles = PuzzleDataset(env, min(recipe.val_puzzles, env.num_puzzles or recipe.val_puzzles))
        loader = DataLoader(puzzles, recipe.batch_size, generator=torch.Generator())
        return [(batch["image"], batch[ANSWER]) for batch in loader]

    def _order(self, seen: int) -> Iterator[int]:
        """Fresh puzzles; or else all of them in each epoch, shuffled."""
        if self._is_endless:
            return count(self._first + seen)
        size, seed = len(self._puzzles), self._recipe.seed
        epoch, place = divmod(seen, size)
        epochs = (np.random.default_rng([seed, number]).permutation(size).tolist() for number in count(epoch))
        return islice(chain.from_iterable(epochs), place, None)

    def _blueprint(self, env: DiscreteEnv) -> Blueprint:
        recipe, item = self._recipe, self._puzzles[0]
        shape, actions = item["image"].shape, len(env.task.actions())
        if recipe.choices_only and not (env.task.shows_choices and len(shape) == 3 and shape[0] > actions):
            raise UserError(
                f"choices_only needs a stack of panels that ends with the choices, and {recipe.env} has none"
            )
        self._panels, self._actions = shape[0], actions
        targets = {
            name: (*self._as_shown(torch.as_tensor(array), 0).shape, len(env.task.target_classes[name]))
            for name, array in item.get("targets", {}).items()
        }
        return Blueprint(
            network=recipe.network,
            arguments=recipe.network_args,
            observation_shape=shape,
            actions=actions,
            targets=targets,
            choices_only=recipe.choices_only,
        )

    def _as_shown(self, target: Tensor, axis: int) -> Tensor:
        """A target that has an entry for each panel, cut down to the panels that the network gets."""
        if self._recipe.choices_only and target.ndim > axis and target.shape[axis] == self._panels:
            return target.narrow(axis, -self._actions, self._actions)
        return target
