"""Puzzles with their answers as a map-style data set, for a PyTorch `DataLoader`. It needs no torch itself."""

import json
import operator
from collections.abc import Sequence
from typing import Any

from avr_gym.core.catalog import Handout, place_in
from avr_gym.core.env import DiscreteEnv, PuzzleEnv
from avr_gym.core.errors import UserError, checked_count, unknown
from avr_gym.core.settings import as_list
from avr_gym.mixture import Envs, Mixture, Row
from avr_gym.registry import make


class PuzzleDataset(Sequence[dict[str, Any]]):
    """Each item is one fixed puzzle of the environment, so workers need no seeds and cannot repeat one another.

    An item holds its `index` there, `puzzle_id`, the first observation as `image` and `text` (whichever the id has),
    a right `answer` as JSON text and, on a discrete id, the right action as `target`. If `targets` were asked
    for, it holds their arrays by name under that key.
    """

    def __init__(
        self, env: PuzzleEnv, size: int | None, targets: bool | Sequence[str] = False, handout: Handout | None = None
    ) -> None:
        self.target_classes = _target_classes(env, targets)
        """For each of the items' `targets`, the names of its classes in order."""
        self._env, self._size, self._is_sample = env, checked_size(env, size), size is not None
        self._first = handout.take(env.catalog, self._size) if handout else 0

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(self._size)[index]]
        index, env = range(self._size)[operator.index(index)], self._env
        if self._is_sample:
            index = env.catalog.sampled(place_in(env.catalog, self._first + index))
        obs, info = env.reset(options={"index": index})
        solution = env.task.solution(env.puzzle)
        item = {"index": index, "puzzle_id": info["puzzle_id"], "answer": json.dumps(solution)}
        if self.target_classes:
            arrays = env.task.targets(env.puzzle)
            item["targets"] = {name: arrays[name] for name in self.target_classes}
        return item | ({"image": obs, "target": env.action_for(solution)} if isinstance(env, DiscreteEnv) else obs)


class MixedDataset(Sequence[dict[str, Any]]):
    """The data sets of a mixture's rows in turns. An item also holds `row`, the name of its row."""

    def __init__(self, mixture: Mixture, parts: Sequence[PuzzleDataset]) -> None:
        self._mixture, self._size = mixture, sum(map(len, parts))
        self.rows = dict(zip(mixture.names, parts, strict=True))
        """Each row's own data set. The items of one row have the same shapes, so a loader can stack them."""
        self.target_classes = parts[0].target_classes
        """For each of the items' `targets`, the names of its classes in order."""
        if any(part.target_classes != self.target_classes for part in parts):
            raise UserError("the rows of this mixture have different targets; name those that they share")

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(self._size)[index]]
        row, number = self._mixture.place(range(self._size)[operator.index(index)])
        name = self._mixture.names[row]
        return self.rows[name][number] | {"row": name}


def dataset(
    env_id: Envs,
    *,
    split: str = "train",
    size: int | None = None,
    targets: bool | Sequence[str] = False,
    **settings: Any,
) -> MixedDataset:
    """Puzzles of one split with their answers.

    Args:
        env_id: The environment whose observations the items hold; or a `Mixture`, its rows, or a YAML file of them.
        split: "train", "val" or "test"; for a `source` also "all".
        size: How many. Generated puzzles are the first so many. Of a `source` it is a sample that is spread evenly
            over it, and that a larger size extends; with None it is all of its puzzles, in their own order. The rows
            of a mixture share it by their weights.
        targets: The names of the task's rule and attribute targets that the items are to hold, or True for all.
        **settings: These go to `gym.make`, for each row that does not set them itself.
    """
    mixture, handout = Mixture.of(env_id, settings), Handout()

    def part(row: Row, size: int | None) -> PuzzleDataset:
        return PuzzleDataset(make(row.env, **row.settings | {"split": row.split(split)}), size, targets, handout)

    return MixedDataset(mixture, mixture.each(part, mixture.sizes(size)))


def _target_classes(env: PuzzleEnv, asked: bool | Sequence[str]) -> dict[str, Sequence[str]]:
    declared = env.task.target_classes
    if asked and not declared:
        raise UserError(f"the puzzles of {env.task.name} have no rule or attribute targets")
    names = list(declared) if asked is True else as_list(asked or ())
    for name in names:
        if name not in declared:
            raise unknown("target", name, declared)
    return {name: declared[name] for name in names}


def checked_size(env: PuzzleEnv, size: int | None) -> int:
    if size is None:
        if env.num_puzzles is None:
            raise UserError("generated puzzles are endless, so give a size")
        return env.num_puzzles
    size = checked_count("size", size)
    if env.num_puzzles is not None and size > env.num_puzzles:
        raise UserError(f"size is {size:,}, but the source has {env.num_puzzles:,} puzzles with these settings")
    return size
