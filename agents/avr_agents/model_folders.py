"""avr_gym.json: what training records in a model folder, so that the model is later shown what training showed it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, computed_field, model_validator

from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import UserError
from avr_gym.core.settings import EpisodeSettings, as_list
from avr_gym.mixture import Mixture, Row
from avr_gym.registry import make, path_settings, task_type, with_absolute_paths
from avr_gym.runtime.files import blame, write_json

RECORD_NAME = "avr_gym.json"

_DATA_AND_SCORING = ("source", "split", "reward")


class TrainedRow(BaseModel):
    """One environment that a model was trained on."""

    env_id: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    """All of its `gym.make` settings."""
    env_settings: dict[str, Any] = Field(default_factory=dict)
    """Those that evaluation applies. Nothing here chooses puzzles or scores them."""
    trained_on: dict[str, Any] = Field(default_factory=dict)
    """All of them, less any control that another row or an earlier stage of its family did not keep to."""
    prompt: str | None = None
    """The whole prompt that the model saw, in our words or the user's. None if its levels had different prompts."""

    def kept_prompt(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that show the recorded prompt, or none if it would misdescribe the environment.

        It fits if the installed release writes one and the same prompt for the model's training and for every level
        that is about to be played.

        Args:
            settings: All the `gym.make` settings with which this row's environment is about to be played.
        """
        env_id = self.env_id
        if self.prompt is None or env_id is None:
            return {}
        then, now = with_absolute_paths(env_id, self.settings), with_absolute_paths(env_id, settings)
        # A source can change the instructions too, and that of the training may be gone, so it is not opened.
        if any(then.get(name) != now.get(name) for name in path_settings(env_id)):
            return {}
        # Some rewards load a network, and none changes the prompt.
        trained, played = (_only_prompt(make(env_id, **given | {"reward": "default"})) for given in (then, now))
        return {"prompt": self.prompt, "exact_prompt": True} if played is not None and played == trained else {}


class ModelRecord(BaseModel):
    """The content of avr_gym.json. A record of format 1 is filled in as it is read.

    `env_id`, `env_settings`, `trained_on` and `prompt` are what all of its rows have in common.
    """

    format: Literal[1, 2]
    rows: list[TrainedRow] = Field(min_length=1)
    """Those of the last stage, and then those of earlier stages whose environments it left out."""
    stages: list[list[Row]] = Field(default_factory=list)
    """The mixture of each stage, oldest first."""
    result_role: Literal["user", "tool"] = "user"
    pass_tools: bool = False
    max_tokens: int | None = None
    stage: str | None = None
    steps: int = 0

    @model_validator(mode="before")
    @classmethod
    def _of_one_environment(cls, data: Any) -> Any:
        """A record without `rows`, as all of format 1 are, has the fields of its only row at the top."""
        if not isinstance(data, dict) or "rows" in data:
            return data
        row = TrainedRow.model_validate(data)
        if data.get("format") == 1:
            row.env_settings = settings_of_format_1(row.env_settings)
            row.trained_on = settings_of_format_1(row.trained_on)
        row.settings = row.trained_on = row.trained_on or row.env_settings
        stages = [] if row.env_id is None else [[Row(env=row.env_id, settings=row.settings)]]
        return data | {"rows": [row], "stages": stages}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def env_id(self) -> str | None:
        return _common([{"env_id": row.env_id} for row in self.rows]).get("env_id")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def env_settings(self) -> dict[str, Any]:
        shared = _common([row.env_settings for row in self.rows])
        return {name: value for name, value in shared.items() if name != "exact_prompt" or "prompt" in shared}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def trained_on(self) -> dict[str, Any]:
        return _common([row.trained_on for row in self.rows])

    @computed_field  # type: ignore[prop-decorator]
    @property
    def prompt(self) -> str | None:
        return _common([{"prompt": row.prompt} for row in self.rows]).get("prompt")

    @classmethod
    def of_training(cls, mixture: Mixture, envs: Sequence[PuzzleEnv], before: "ModelRecord | None" = None) -> Self:
        """The record of a model that is being trained.

        The `env_settings` of a row leave out whatever chooses puzzles or scores them: a model that was trained on one
        level must not be tested on that level alone unless the user asks for it.

        Args:
            mixture: What this stage trains on.
            envs: The environment of each of its rows.
            before: The record of the model that this stage starts from.
        """
        stage = [row.changed(settings=with_absolute_paths(row.env, row.settings)) for row in mixture]
        stages = [*(before.stages if before else ()), stage]
        rows = []
        for row, env in zip(stage, envs, strict=True):
            left_out = {*_DATA_AND_SCORING, *env.task.controls_type.model_fields}
            applied = {name: value for name, value in row.settings.items() if name not in left_out}
            rows.append(
                TrainedRow(env_id=row.env, settings=row.settings, env_settings=applied, prompt=_only_prompt(env))
            )
        played = {None, *(row.env for row in stage)}
        rows += [row.model_copy() for row in (before.rows if before else ()) if row.env_id not in played]
        for trained in rows:
            not_kept = {name for other in chain(*stages) for name in _controls_not_kept(other, trained)}
            trained.trained_on = {name: value for name, value in trained.settings.items() if name not in not_kept}
        return cls(format=2, rows=rows, stages=stages)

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

    def row_for(self, env_id: str | None, settings: Mapping[str, Any]) -> TrainedRow | None:
        """The row that is most like what is about to be played; None if the model never met that family.

        Among the rows of that id, or else of its family, it is the first that has the fewest other values than
        `settings`, then the most of their tools, and then the nearest levels. What a row left unset is its default.

        Args:
            env_id: The environment that the model is about to play.
            settings: The `gym.make` settings that are asked for.
        """
        if env_id is None:
            return None
        rows = [row for row in self.rows if row.env_id == env_id]
        if not rows and (family := _puzzles(env_id)):
            # To tell the family of `module:Name` would import it, which evaluation of another task must not do.
            rows = [row for row in self.rows if ":" not in (row.env_id or "") and _puzzles(row.env_id) == family]
        return min(rows, key=lambda row: _distance(env_id, row.settings, settings), default=None)

    def kept_prompt(self, env_id: str, settings: Mapping[str, Any]) -> dict[str, Any]:
        """`TrainedRow.kept_prompt` of the row for this environment."""
        row = self.row_for(env_id, settings)
        return row.kept_prompt(settings) if row and row.env_id == env_id else {}


def _common(settings: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    first, *others = settings
    return {name: value for name, value in first.items() if all(name in s and s[name] == value for s in others)}


def _puzzles(env_id: str | None) -> str | None:
    """The name that all ids of a family share; None if the task cannot be found."""
    with suppress(UserError):
        return None if env_id is None else task_type(env_id).name
    return None


def _controls(env_id: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The controls among some settings, in the form in which equal requests are equal."""
    model = task_type(env_id).controls_type
    return dict(model.read({name: value for name, value in settings.items() if name in model.model_fields}))


def _distance(env_id: str, trained: Mapping[str, Any], asked: Mapping[str, Any]) -> tuple[int, int, int]:
    """Of what is asked for: how many settings training had otherwise, how many tools it lacked, and how many levels."""
    task = task_type(env_id)
    fields = EpisodeSettings.model_fields | task.settings_type.model_fields
    defaults = {name: field.default for name, field in fields.items()}
    then, now = {**defaults, **trained, **_controls(env_id, trained)}, {**asked, **_controls(env_id, asked)}
    others = sum(then.get(name) != now[name] for name in asked if name != "difficulty")
    off = 0 if then["tools"] is None else len({*as_list(now.get("tools") or ())} - {*as_list(then["tools"])})
    if not isinstance(now.get("difficulty"), tuple):
        return others, off, 0
    lowest, highest = then["difficulty"] or (task.ladder.default if task.ladder else now["difficulty"])
    return others, off, max(lowest - now["difficulty"][0], 0) + max(now["difficulty"][1] - highest, 0)


def _only_prompt(env: PuzzleEnv) -> str | None:
    """The prompt that all levels of an environment share; None if they differ."""
    prompts = {conditions.prompt for conditions in env.conditions}
    return prompts.pop() if len(prompts) == 1 else None


def _controls_not_kept(other: Row, row: TrainedRow) -> list[str]:
    """The controls of `row` that another row set otherwise, so that what they hold out may have been seen."""
    family = _puzzles(row.env_id)
    if row.env_id is None or family is None:
        return [name for name in row.settings if name not in row.trained_on]
    # A task that cannot be found may have posed the same puzzles.
    if _puzzles(other.env) not in (None, family):
        return []
    then, now = _controls(row.env_id, other.settings), _controls(row.env_id, row.settings)
    return [name for name in now if then[name] != now[name]]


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

    They are those of its row for this environment. On a family that it never met, they are what all its rows share.

    Args:
        model: The model's name, such as `hf/FOLDER`.
        env_id: The environment that it is about to play.
        given: The settings that the user asked for, which the caller lays over the result.
    """
    record, given = read_record(model), given or {}
    if record is None:
        return {}
    row = record.row_for(env_id, given)
    recorded = dict(row.env_settings if row else record.env_settings)
    if env_id is not None:
        known = {*EpisodeSettings.model_fields, *task_type(env_id).settings_type.model_fields}
        known |= task_type(env_id).controls_type.model_fields.keys()
        recorded = {name: value for name, value in recorded.items() if name in known or name in _DATA_AND_SCORING}
    if "prompt" in given and given["prompt"] != recorded.get("prompt"):
        recorded.pop("exact_prompt", None)
    if row and row.env_id == env_id and given.keys().isdisjoint(("prompt", "exact_prompt")):
        recorded |= row.kept_prompt({**recorded, **given})
    return recorded
