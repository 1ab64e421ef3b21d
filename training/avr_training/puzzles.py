"""The puzzles that training may see."""

from typing import Any

import avr_gym
from avr_gym.core.env import DiscreteEnv, PuzzleEnv
from avr_gym.core.errors import UserError
from avr_gym.core.randomness import stable_hash
from avr_gym.mixture import Mixture

BY_ROW = "family/"
_STRETCH, STRETCH_OF_A_ROW = 10**10, 10**8


def training_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """The same `gym.make` settings, held to the train split: left alone, a `source` would give all of its puzzles."""
    if settings.get("split") not in (None, "train"):
        raise UserError(f"training and traces use the train split only, not {settings['split']!r}")
    return settings | {"split": "train"}


def training_env(env_id: str, settings: dict[str, Any]) -> PuzzleEnv:
    env = avr_gym.make(env_id, **training_settings(settings))
    if isinstance(env, DiscreteEnv):
        raise UserError(f"{env_id} has numbered actions, not text: train on it with `avr-gym train ppo`")
    return env


def training_envs(mixture: Mixture) -> list[PuzzleEnv]:
    return mixture.each(lambda row: training_env(row.env, row.settings))


def first_index(stage: str, seed: int, row: int = 0) -> int:
    """Where a row's stretch of generated puzzles starts, so that another stage, seed or row meets other puzzles."""
    return stable_hash(repr((stage, seed))) % 100_000 * _STRETCH + row * STRETCH_OF_A_ROW


def difficulty_of(puzzle: Any) -> int | None:
    """The level of its ladder that a puzzle is on; None if it does not say."""
    said = puzzle.traits().get("difficulty")
    return int(said[0]) if said and said[0].isdecimal() else None


def figure_names(row: str, level: int | None, figure: str) -> list[str]:
    """The names under which a figure is logged for a row of the mixture, and for one level of it."""
    return [f"{BY_ROW}{row}/{figure}", *([] if level is None else [f"{BY_ROW}{row}/level_{level}/{figure}"])]
