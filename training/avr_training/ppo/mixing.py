"""One Gymnasium environment that plays the rows of a mixture, at the levels that a curriculum chooses."""

import random
from collections.abc import Sequence
from typing import Any

import gymnasium as gym

from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import UserError
from avr_gym.mixture import Mixture
from avr_gym.registry import make, path_settings, task_type
from avr_training.levels import Levels
from avr_training.puzzles import difficulty_of, training_settings

_SEEDS_OF_A_ROW = 2**32


def discrete_envs(mixture: Mixture) -> list[PuzzleEnv]:
    """The environment of each row. One policy plays them all, so they must look the same to it."""
    envs = mixture.each(lambda row: make(row.env, **training_settings(row.settings)))
    first, shown = envs[0], settings_of_play(mixture)
    for name, row, env, own in zip(mixture.names, mixture, envs, shown):
        if not isinstance(env.action_space, gym.spaces.Discrete):
            raise UserError(f"PPO needs discrete actions, and those of {row.env} are text")
        if (env.observation_space, env.action_space, own) != (first.observation_space, first.action_space, shown[0]):
            raise UserError(
                f"one policy cannot play both {mixture.names[0]} and {name}: rows must have the same spaces, "
                "and may differ only in what chooses or scores their puzzles"
            )
    return envs


def settings_of_play(mixture: Mixture) -> list[dict[str, Any]]:
    """Each row's settings, less those that choose or score its puzzles."""
    shown = []
    for row in mixture:
        left_out = {"split", "reward", *path_settings(row.env), *task_type(row.env).controls_type.model_fields}
        shown.append({name: value for name, value in row.settings.items() if name not in left_out})
    return shown


class MixedEnv(gym.Env[Any, Any]):
    """The last `info` of an episode adds its `row` and `level`.

    Args:
        envs: The environment of each row, which no other may use.
        shares: The chance of each row.
        levels: The curriculum, which all environments of a run share and tell their outcomes.
    """

    def __init__(self, envs: Sequence[PuzzleEnv], shares: Sequence[float], levels: Levels | None) -> None:
        self._envs, self._shares, self._levels = envs, shares, levels
        self.observation_space, self.action_space = envs[0].observation_space, envs[0].action_space
        self._random = random.Random(0)
        self._seeds: dict[int, int] = {}
        self._row = 0
        self._level: int | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._random.seed(seed)
            self._seeds = {row: seed + row * _SEEDS_OF_A_ROW for row in range(len(self._envs))}
        self._row = row = self._random.choices(range(len(self._envs)), self._shares)[0]
        env, self._level = self._envs[row], None
        if self._levels and (chosen := self._levels.choose(row, self._random.random)):
            self._level, env.catalog, index = chosen
            options = {"index": index}
        return env.reset(seed=self._seeds.pop(row, None), options=options)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        env, level = self._envs[self._row], self._level
        obs, reward, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            if self._levels and level is not None:
                self._levels.samplers[self._row].record(level, [info["correct"]])
            info |= {"row": self._row, "level": difficulty_of(env.puzzle) if level is None else level}
        return obs, reward, terminated, truncated, info
