"""What a model's record says of the environment that it is being trained on, and of its earlier stages."""

from typing import Any

import gymnasium as gym

import avr_gym
from avr_agents.model_folders import ModelRecord, TrainedStage
from avr_gym.core.env import PuzzleEnv
from avr_gym.registry import with_absolute_paths

_DATA_AND_SCORING = ("source", "split", "reward")


def describe(env: PuzzleEnv, stages: list[TrainedStage]) -> ModelRecord:
    """The record of a model whose last stage is played in `env`.

    Its `env_settings` leave out whatever chooses puzzles or scores them: a model trained on one layout must not be
    tested on that layout alone unless the user asks for it.
    """
    *earlier, last = stages
    settings = with_absolute_paths(last.env_id, last.env_settings)
    left_out = {*_DATA_AND_SCORING, *env.task.controls_type.model_fields}
    not_kept = {name for stage in earlier for name in _controls_not_kept(stage, env)}
    return ModelRecord(
        format=2,
        env_id=last.env_id,
        env_settings={name: value for name, value in settings.items() if name not in left_out},
        prompt=env.prompt,
        trained_on={name: value for name, value in settings.items() if name not in not_kept},
        stages=[*earlier, TrainedStage(env_id=last.env_id, env_settings=settings)],
    )


def _controls_not_kept(stage: TrainedStage, env: PuzzleEnv) -> list[str]:
    """The controls of `env` that an earlier stage set otherwise, so that what they hold out may have been seen."""
    if stage.env_id in gym.registry and avr_gym.make(stage.env_id).task.name != env.task.name:
        return []
    now = env.catalog.controls
    names = type(now).model_fields
    given: dict[str, Any] = {name: value for name, value in stage.env_settings.items() if name in names}
    then = now.read(given)
    return [name for name in names if getattr(then, name) != getattr(now, name)]
