"""A wrapper that raises the difficulty as the agent succeeds."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, SupportsFloat

import gymnasium as gym

from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import UserError


class Curriculum(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Moves to the next level when the success rate of the last `window` episodes reaches `threshold`.

    A level is a dict of `reset` options that narrow the distribution. The default levels are the difficulties that
    the environment's settings allow, from the lowest. `info["level"]` is the level of the episode, from 0.

    Args:
        env: An environment of avr-gym.
        levels: The levels in order, each as options of `reset`.
        threshold: The success rate at which the next level starts.
        window: How many episodes that rate is taken over.
    """

    def __init__(
        self,
        env: gym.Env,
        levels: Sequence[Mapping[str, Any]] | None = None,
        threshold: float = 0.8,
        window: int = 100,
    ) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, levels=levels, threshold=threshold, window=window)
        gym.Wrapper.__init__(self, env)
        base = env.unwrapped
        if not isinstance(base, PuzzleEnv):
            raise UserError("Curriculum wraps an environment of avr-gym")
        if not 0 < threshold <= 1 or window < 1:
            raise UserError("threshold must be above 0 and at most 1, and window at least 1")
        levels = _difficulties(base) if levels is None else levels
        if not levels:
            raise UserError("a curriculum needs at least one level")
        # Controls stay in force until changed, so each level undoes what only the others set.
        start = base.catalog.controls.model_dump()
        undone = {name: start.get(name) for level in levels for name in level}
        self.levels = [undone | dict(level) for level in levels]
        for level in self.levels:
            base.catalog.narrowed(base.catalog.controls.changed(level))
        self.level, self.threshold = 0, threshold
        self._recent: deque[bool] = deque(maxlen=window)
        self._applied: int | None = None
        self._counted = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        changes = {} if self._applied == self.level else self.levels[self.level]
        obs, info = self.env.reset(seed=seed, options=changes | (options or {}))
        self._applied, self._counted = self.level, False
        return obs, info | {"level": float(self.level)}

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        obs, reward, terminated, truncated, info = self.env.step(action)
        info = info | {"level": float(self._applied or 0)}
        if (terminated or truncated) and not self._counted:
            self._counted = True
            self._recent.append(info.get("correct", False))
            mastered = (
                len(self._recent) == self._recent.maxlen and sum(self._recent) / len(self._recent) >= self.threshold
            )
            if mastered and self.level + 1 < len(self.levels):
                self.level += 1
                self._recent.clear()
        return obs, reward, terminated, truncated, info


def _difficulties(env: PuzzleEnv) -> list[dict[str, Any]]:
    controls, levels = env.catalog.controls, []
    asked = controls.model_dump(exclude_defaults=True).get("difficulty")
    for difficulty in env.task.difficulties:
        if asked is None or asked[0] <= difficulty <= asked[1]:
            try:
                env.catalog.narrowed(controls.changed({"difficulty": difficulty}))
            except UserError:
                continue
            levels.append({"difficulty": difficulty})
    return levels
