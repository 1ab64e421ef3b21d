"""The spaces of pictures, of text observations and of text actions."""

from __future__ import annotations

import json
import string
from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import (
    batch_differing_spaces,
    batch_space,
    concatenate,
    read_from_shared_memory,
    write_to_shared_memory,
)

from avr_gym.core.limits import MAX_TEXT_CHARS
from avr_gym.core.task import Task
from avr_gym.core.toolbox import Toolbox
from avr_gym.replies import SUBMIT


class Pixels(gym.spaces.Box):
    """`Box(0, 255, shape, np.uint8)` whose bounds take no memory. In a plain one they take that of four pictures."""

    def __init__(self, shape: tuple[int, ...], seed: np.random.Generator | None = None) -> None:
        super().__init__(0, 255, (1,), np.uint8, seed)
        self._shape = shape
        for name in ("low", "high", "bounded_below", "bounded_above"):
            setattr(self, name, np.broadcast_to(getattr(self, name), shape))

    def __eq__(self, other: object) -> bool:
        return self.shape == other.shape if isinstance(other, Pixels) else super().__eq__(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return Pixels, (self.shape, self._np_random)


batch_differing_spaces.register(Pixels, batch_differing_spaces.dispatch(gym.spaces.Box))


@batch_space.register(Pixels)
def _batch_pixels(space: Pixels, n: int = 1) -> Pixels:
    return Pixels((n, *space.shape), deepcopy(space.np_random))


@concatenate.register(Pixels)
def _stack_pixels(space: Pixels, items: Iterable[np.ndarray], out: np.ndarray | None) -> np.ndarray:
    """Unlike `np.stack`, an assignment copies nothing when a picture already lies in its row."""
    if out is None:
        return np.stack(list(items))
    for row, item in zip(out, items, strict=True):
        row[...] = item
    return out


class AnyText(gym.spaces.Text):
    """Any string up to a length. Gymnasium's `Text` refuses braces, newlines and unicode."""

    def __init__(self, max_length: int = MAX_TEXT_CHARS) -> None:
        super().__init__(max_length, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"AnyText({self.max_length})"


batch_differing_spaces.register(AnyText, batch_differing_spaces.dispatch(gym.spaces.Text))


class _SharedTexts(Sequence[str]):
    """A live view of the workers' texts.

    An async vector env reads its shared memory once, before anything is written, and relies on getting a view. Strings
    cannot be views, which is why Gymnasium's `Text` never changes there.
    """

    def __init__(self, rows: np.ndarray) -> None:
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        row = self._rows[index]
        return row[1 : 1 + row[0]].tobytes().decode("utf-32-le", "surrogatepass")

    def __deepcopy__(self, memo: Any) -> tuple[str, ...]:
        return tuple(self)


def _rows(space: AnyText, shared_memory: Any) -> np.ndarray:
    """A row an env: the length, then the code points. The loop keeps texts below `max_length`, so both fit."""
    return np.frombuffer(shared_memory.get_obj(), dtype="<i4").reshape(-1, space.max_length)


@read_from_shared_memory.register(AnyText)
def _read_texts(space: AnyText, shared_memory: Any, n: int = 1) -> _SharedTexts:
    return _SharedTexts(_rows(space, shared_memory))


@write_to_shared_memory.register(AnyText)
def _write_text(space: AnyText, index: int, value: str, shared_memory: Any) -> None:
    row = _rows(space, shared_memory)[index]
    row[0] = len(value)
    row[1 : 1 + len(value)] = np.frombuffer(value.encode("utf-32-le", "surrogatepass"), dtype="<i4")


class ActionSpace(gym.Space[Any]):
    """A model's raw reply, or a dict `{"name": ..., "arguments": ...}`. Samples are well-formed actions, as JSON."""

    def __init__(self, task: Task, toolbox: Toolbox) -> None:
        super().__init__()
        self._task = task
        self._toolbox = toolbox

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        names = [*self._toolbox.tools, SUBMIT]
        name = names[self.np_random.integers(len(names))]
        arguments = None if name == SUBMIT else self._toolbox.model(name).sample(self._task, self.np_random)
        if arguments is None:
            name, arguments = SUBMIT, self.sample_answer()
        return json.dumps({"name": name, "arguments": arguments})

    def sample_answer(self) -> dict[str, Any]:
        return self._task.sample_answer(self.np_random)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str | dict)

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ActionSpace) and repr(self) == repr(other)

    def __repr__(self) -> str:
        return f"ActionSpace({', '.join(self._toolbox.tools)}; {self._task.answer_type.__name__})"
