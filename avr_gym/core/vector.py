"""What `gym.make_vec` makes by default: Gymnasium's `SyncVectorEnv`, without its two copies of every picture."""

import math
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from avr_gym.core import references
from avr_gym.core.env import PuzzleEnv, registration
from avr_gym.core.episode import Episode
from avr_gym.core.family import ENTRY_POINT
from avr_gym.core.task import Task
from avr_gym.imaging.images import Image

PICTURE_MEMORY = 256_000_000
"""The bytes that the episodes of all copies keep as plain pictures."""


class _Batches:
    """Hands out uint8 arrays of one shape, and uses the memory of one again when no view of it is left anywhere.

    A batch is too large for the allocator to keep, and new memory from the system takes twice as long to fill.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._free: deque[Image] = deque(maxlen=2)

    def take(self) -> Image:
        memory = self._free.pop() if self._free else np.empty(math.prod(self._shape), np.uint8)
        # Views of an array that was made from a buffer all hold on to that array.
        flat = np.frombuffer(memory.data, np.uint8)
        weakref.finalize(flat, self._free.append, memory)
        return flat.reshape(self._shape)


class PuzzleVectorEnv(SyncVectorEnv):
    """Each step has a new batch, into which the copies draw once all of them have played.

    Pictures empty the processor's caches, so judging and generating are quicker with none in between. Few callers
    look at `final_obs`, so its picture is a read-only view of the ended episode's own.

    Args:
        env_fns: Each makes a `PuzzleEnv` whose observations no wrapper changes or keeps.
        autoreset_mode: As in `SyncVectorEnv`.
    """

    def __init__(
        self, env_fns: Sequence[Callable[[], gym.Env[Any, Any]]], autoreset_mode: Any = AutoresetMode.NEXT_STEP
    ) -> None:
        super().__init__(env_fns, copy=False, autoreset_mode=autoreset_mode)
        self._copies = [cast(PuzzleEnv, env.unwrapped) for env in self.envs]
        space = self.single_observation_space
        pixels = space.spaces.get("image") if isinstance(space, gym.spaces.Dict) else space
        shape = pixels.shape if isinstance(pixels, gym.spaces.Box) else (0,)
        self._batches = _Batches((self.num_envs, *shape))
        self._ended_pictures: dict[PuzzleEnv, Image | None] = {}
        """Each is freed just before its copy draws the next. Freed all at once, they would go back to the system."""

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        with self._new_batch():
            return super().reset(seed=seed, options=options)

    def step(self, actions: Any) -> Any:
        with self._new_batch(finals_apart=self.autoreset_mode == AutoresetMode.SAME_STEP):
            return super().step(actions)

    @contextmanager
    def _new_batch(self, finals_apart: bool = False) -> Iterator[None]:
        batch = self._batches.take()
        is_dict = isinstance(self.single_observation_space, gym.spaces.Dict)
        self._observations = {"image": batch, "text": None} if is_dict else batch
        undrawn = dict(zip(self._copies, batch))
        earlier_pictures, self._ended_pictures = self._ended_pictures, {}

        def stand_in(env: PuzzleEnv, episode: Episode) -> Image:
            # A tool has drawn its picture already. Copy it now, or all copies would hold theirs unpacked until the end.
            if episode.steps and not episode.done:
                return env.pixels(episode, undrawn.pop(env))
            if episode.done:
                self._ended_pictures[env] = vars(episode).get("picture")
            return env.shared_pixels(episode) if finals_apart and episode.done else undrawn[env]

        for env in self._copies:
            env.stand_in = partial(stand_in, env)
        try:
            yield
        finally:
            for env in self._copies:
                env.stand_in = None
        for env, row in undrawn.items():
            earlier_pictures.pop(env, None)
            if row.size:
                env.pixels(env.episode, row)

    def _add_info(self, vector_infos: dict[str, Any], env_info: dict[str, Any], env_num: int) -> dict[str, Any]:
        """Gymnasium's own makes an array for every key of every copy, so it gets only the keys that are new."""
        for key, value in env_info.items():
            if key not in vector_infos:
                super()._add_info(vector_infos, {key: value}, env_num)
            elif isinstance(value, dict) and key != "final_obs":
                self._add_info(vector_infos[key], value, env_num)
            else:
                vector_infos[key][env_num] = value
            vector_infos["_" + key][env_num] = True
        return vector_infos


def create(
    num_envs: int,
    task: str | type[Task],
    make_vec_wrappers: Sequence[Callable[[gym.Env[Any, Any]], gym.Env[Any, Any]]] = (),
    make_vec_vector_kwargs: dict[str, Any] | None = None,
    **settings: Any,
) -> SyncVectorEnv:
    """What `gym.make_vec` calls. Wrappers, a time limit and all options but `autoreset_mode` get Gymnasium's class."""
    task_type = references.load(task) if isinstance(task, str) else task
    spec, options = registration(task_type) or EnvSpec(task_type.__name__, ENTRY_POINT), make_vec_vector_kwargs or {}
    is_ours = not (make_vec_wrappers or settings.get("max_episode_steps")) and options.keys() <= {"autoreset_mode"}
    if is_ours:
        # The checker keeps an early observation for a while, and with it a whole batch.
        settings.setdefault("disable_env_checker", True)

    def make_copy() -> gym.Env[Any, Any]:
        env = gym.make(spec, task=task, **settings)
        cast(PuzzleEnv, env.unwrapped).picture_memory = PICTURE_MEMORY // num_envs
        for wrapper in make_vec_wrappers:
            env = wrapper(env)
        return env

    return (PuzzleVectorEnv if is_ours else SyncVectorEnv)([make_copy] * num_envs, **options)
