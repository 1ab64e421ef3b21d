"""avr_gym.json: what training records in a model folder, so that the model is later shown what training showed it."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import UserError
from avr_gym.registry import make, path_settings, task_type, with_absolute_paths
from avr_gym.runtime.files import blame, write_json

RECORD_NAME = "avr_gym.json"

_DATA_AND_SCORING = ("source", "split", "reward")


class TrainedStage(BaseModel):
    """The environment of one stage of training, with all of its `gym.make` settings."""

    env_id: str
    env_settings: dict[str, Any]


class ModelRecord(BaseModel):
    """The content of avr_gym.json. A record of format 1 is filled in as it is read."""

    format: Literal[1, 2]
    env_id: str | None = None
    env_settings: dict[str, Any] = Field(default_factory=dict)
    """What evaluation applies. Nothing here chooses puzzles or scores them."""
    prompt: str | None = None
    """The whole prompt that the model saw, in our words or the user's. None if its levels had different prompts."""
    trained_on: dict[str, Any] = Field(default_factory=dict)
    """The settings of the last stage, less any control that an earlier stage did not keep to."""
    stages: list[TrainedStage] = Field(default_factory=list)
    """Oldest first."""
    result_role: Literal["user", "tool"] = "user"
    pass_tools: bool = False
    max_tokens: int | None = None
    stage: str | None = None
    steps: int = 0

    @model_validator(mode="after")
    def _from_format_1(self) -> Self:
        if self.format == 1:
            self.env_settings = settings_of_format_1(self.env_settings)
            self.trained_on = settings_of_format_1(self.trained_on or self.env_settings)
            if self.env_id is not None:
                self.stages = [TrainedStage(env_id=self.env_id, env_settings=self.trained_on)]
        return self

    @classmethod
    def of_training(cls, env: PuzzleEnv, stages: list[TrainedStage]) -> Self:
        """The record of a model that is being trained.

        Its `env_settings` leave out whatever chooses puzzles or scores them: a model that was trained on one level
        must not be tested on that level alone unless the user asks for it.

        Args:
            env: The environment of the last stage.
            stages: All stages, oldest first.
        """
        *earlier, last = stages
        settings = with_absolute_paths(last.env_id, last.env_settings)
        left_out = {*_DATA_AND_SCORING, *env.task.controls_type.model_fields}
        not_kept = {name for stage in earlier for name in _controls_not_kept(stage, env)}
        return cls(
            format=2,
            env_id=last.env_id,
            env_settings={name: value for name, value in settings.items() if name not in left_out},
            prompt=_only_prompt(env),
            trained_on={name: value for name, value in settings.items() if name not in not_kept},
            stages=[*earlier, TrainedStage(env_id=last.env_id, env_settings=settings)],
        )

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """The record in a folder; None if it has none."""
        path = folder / RECORD_NAME
        if not path.is_file():
            return None
        with blame(path):
            return cls.model_validate_json(path.read_text(encoding="utf-8-sig"))

    def write(self, folder: Path) -> None:
        write_json(folder / RECORD_NAME, self.model_dump(mode="json"))

    def kept_prompt(self, env_id: str | None, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that show the recorded prompt, or none if it would misdescribe the environment.

        It fits if the installed release writes one and the same prompt for the model's training and for every level
        that is about to be played.

        Args:
            env_id: The environment that the model is about to play.
            settings: All of that environment's `gym.make` settings.
        """
        if self.prompt is None or env_id is None or env_id != self.env_id or not self.stages:
            return {}
        then, now = with_absolute_paths(env_id, self.stages[-1].env_settings), with_absolute_paths(env_id, settings)
        # A source can change the instructions too, and that of the training may be gone, so it is not opened.
        if any(then.get(name) != now.get(name) for name in path_settings(env_id)):
            return {}
        # Some rewards load a network, and none changes the prompt.
        trained, played = (_only_prompt(make(env_id, **given | {"reward": "default"})) for given in (then, now))
        return {"prompt": self.prompt, "exact_prompt": True} if played is not None and played == trained else {}


def _only_prompt(env: PuzzleEnv) -> str | None:
    """The prompt that all levels of an environment share; None if they differ."""
    prompts = {conditions.prompt for conditions in env.conditions}
    return prompts.pop() if len(prompts) == 1 else None


def _controls_not_kept(stage: TrainedStage, env: PuzzleEnv) -> list[str]:
    """The controls of `env` that an earlier stage set otherwise, so that what they hold out may have been seen."""
    # A task that cannot be found may have posed the same puzzles.
    with suppress(UserError):
        if task_type(stage.env_id).name != env.task.name:
            return []
    now = env.catalog.controls
    names = type(now).model_fields
    then = now.read({name: value for name, value in stage.env_settings.items() if name in names})
    return [name for name in names if getattr(then, name) != getattr(now, name)]


def settings_of_format_1(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The `gym.make` settings in a file of format 1, in which a prompt is always the whole prompt."""
    return dict(settings) if settings.get("prompt") is None else {**settings, "exact_prompt": True}


def read_record(model: str) -> ModelRecord | None:
    """The record of `hf/FOLDER`; None for any other model."""
    provider, _, name = model.partition("/")
    return ModelRecord.read(Path(name).expanduser()) if provider.lower() == "hf" else None


def recorded_env_settings(
    model: str, env_id: str | None = None, given: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The `gym.make` settings that a model was trained with, if it is a folder that `avr-gym train` wrote.

    Args:
        model: The model's name, such as `hf/FOLDER`.
        env_id: The environment that it is about to play.
        given: The settings that the user asked for, which the caller lays over the result.
    """
    record, given = read_record(model), given or {}
    if record is None:
        return {}
    recorded = dict(record.env_settings)
    if "prompt" in given and given["prompt"] != recorded.get("prompt"):
        recorded.pop("exact_prompt", None)
    if given.keys().isdisjoint(("prompt", "exact_prompt")):
        recorded |= record.kept_prompt(env_id, {**recorded, **given})
    return recorded
