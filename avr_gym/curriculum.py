"""Which level comes next: a wrapper that climbs as the agent succeeds, and the sampler that GRPO and PPO use."""

from bisect import bisect
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, Literal, NamedTuple, SupportsFloat

import gymnasium as gym
from pydantic import NonNegativeInt, PositiveInt, model_validator

from avr_gym.core.catalog import Generated, Stored
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import UserError
from avr_gym.core.settings import Settings

_GROUPS_REMEMBERED, _EPISODES_REMEMBERED = 16, 200
_FRONTIER = 0.1
"""The weight of a level that is always failed while the one below it is always solved."""
_LEAST = 0.003
"""The weight that every level has, so that an estimate which has gone stale is found out."""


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
        levels = [{"difficulty": level} for level in levels_of(base)] if levels is None else levels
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


def levels_of(env: PuzzleEnv) -> dict[int, Generated | Stored]:
    """The puzzles of each difficulty that the environment's settings allow, from the lowest."""
    controls, levels = env.catalog.controls, {}
    asked = controls.model_dump(exclude_defaults=True).get("difficulty")
    for difficulty in env.task.difficulties:
        if asked is None or asked[0] <= difficulty <= asked[1]:
            with suppress(UserError):
                levels[difficulty] = env.catalog.narrowed(controls.changed({"difficulty": difficulty}))
    return levels


class CurriculumSettings(Settings):
    """A recipe's `curriculum`. A plain word stands for its `kind`."""

    kind: Literal["adaptive", "uniform"] = "adaptive"
    lowest: NonNegativeInt = 0
    highest: NonNegativeInt | None = None
    window: PositiveInt | None = None
    """About how many of a level's latest puzzles count. Default: 16 if each has several rollouts, else 200."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_word(cls, given: Any) -> Any:
        return {"kind": given} if isinstance(given, str) else given

    def span(self, env: PuzzleEnv) -> list[int] | None:
        """The lowest and the highest level that both this and the environment allow; None if it has no levels."""
        levels = list(levels_of(env))
        within = [level for level in levels if self.lowest <= level and (self.highest is None or level <= self.highest)]
        if levels and not within:
            raise UserError(f"curriculum: its bounds leave none of the levels {', '.join(map(str, levels))}")
        return [within[0], within[-1]] if within else None


class Tally(NamedTuple):
    """Sums over the puzzles of one level, in which older ones count for less."""

    puzzles: float = 0
    success: float = 0
    disagreement: float = 0


class LevelSampler:
    """Draws levels where the rollouts of a puzzle disagree, since all right or all wrong teaches nothing.

    A level's weight is the square of its disagreement, which is 4p(1 - p) for a puzzle that is solved with chance p.
    A failed level above a solved one gets a little more. It uses no randomness of its own, and `tallies` is its whole
    state, so two samplers that were told the same draw the same.

    Args:
        levels: Those to choose from, from the easiest.
        settings: With the kind `uniform`, all levels keep the same share.
        grouped: Whether each puzzle has several rollouts. If not, p is taken to be the level's success rate.
    """

    def __init__(self, levels: Sequence[int], settings: CurriculumSettings, grouped: bool) -> None:
        self.tallies = dict.fromkeys(levels, Tally())
        self._is_adaptive, self._grouped = settings.kind == "adaptive", grouped
        self._kept = 1 - 1 / (settings.window or (_GROUPS_REMEMBERED if grouped else _EPISODES_REMEMBERED))

    def record(self, level: int, outcomes: Sequence[bool]) -> None:
        """Count one puzzle.

        Args:
            level: The level that it was drawn from.
            outcomes: Whether each of its rollouts was right.
        """
        count, right = len(outcomes), sum(outcomes)
        # Twice the share of the pairs of rollouts that differ, whose mean is 4p(1 - p) for a group of any size.
        disagreement = 4 * right * (count - right) / (count * (count - 1)) if count > 1 else 0
        new = Tally(1, right / count, disagreement)
        self.tallies[level] = Tally(*(self._kept * old + added for old, added in zip(self.tallies[level], new)))

    def shares(self) -> dict[int, float]:
        """The chance of each level."""
        weights, below = [], 1.0
        for puzzles, solved, differed in self.tallies.values():
            # Until a level has been played, it is taken to be solved half as often as the one below it.
            guess = below / 2
            success = (solved + guess) / (puzzles + 1)
            disagreement = (differed + _spread(guess)) / (puzzles + 1) if self._grouped else _spread(success)
            weights.append(disagreement**2 + _FRONTIER * below * (1 - success) + _LEAST if self._is_adaptive else 1)
            below = success
        total = sum(weights)
        return {level: weight / total for level, weight in zip(self.tallies, weights)}

    def draw(self, chance: float) -> int:
        """The level for a number that is uniform in [0, 1)."""
        shares = self.shares()
        return list(shares)[bisect(list(accumulate(shares.values()))[:-1], chance)]


def _spread(success: float) -> float:
    return 4 * success * (1 - success)
