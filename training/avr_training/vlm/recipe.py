"""The settings of an SFT or GRPO recipe."""

import dataclasses
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Self

import torch
from pydantic import Field, PositiveInt, model_validator

from avr_agents.model_folders import ModelRecord
from avr_gym.core.errors import UserError
from avr_gym.core.settings import Settings
from avr_gym.core.teacher import Habits
from avr_gym.curriculum import CurriculumSettings
from avr_gym.mixture import Mixture, Row, Rows
from avr_training.levels import within_levels
from avr_training.precision import has_bfloat16
from avr_training.recipes import named_envs

Stage = Literal["sft", "grpo"]
HEAD_WIDTH = 32
_WIDEST_UNSEEN_EDGE = 0.04
"""The share of an image's side that may lie beyond the last whole patch. It lets patches line up with a grid."""


class Scratch(Settings):
    """The sizes of a model that starts from random weights."""

    image_size: PositiveInt
    patch_size: PositiveInt
    width: int = Field(gt=0, multiple_of=HEAD_WIDTH)
    vision_layers: PositiveInt
    text_layers: PositiveInt
    tokenizer_traces: PositiveInt = 2000
    tokenizer_settings: dict[str, Any] = Field(default_factory=dict)
    """Settings that outrank the rows' in the traces that the tokenizer is trained on, such as more levels."""

    @model_validator(mode="after")
    def _whole_patches(self) -> Self:
        if self.image_size % self.patch_size > _WIDEST_UNSEEN_EDGE * self.image_size:
            raise ValueError(f"image_size must be a multiple of patch_size, or at most {_WIDEST_UNSEEN_EDGE:.0%} more")
        return self


class VLMRecipe(Settings):
    """docs/training.md explains each setting."""

    env: str | None = None
    mixture: Rows | None = None
    env_settings: dict[str, Any] = Field(default_factory=dict)
    model: str | None = None
    scratch: Scratch | None = None
    processor: dict[str, Any] = Field(default_factory=dict)
    template: dict[str, Any] = Field(default_factory=dict)
    lora: dict[str, Any] | None = None
    freeze: str | None = None
    optimizer: Literal["adamw", "muon"] = "adamw"
    compile: bool = False
    max_tokens: PositiveInt = 512
    traces: str | None = None
    teacher: Habits = Habits()
    curriculum: CurriculumSettings | None = None
    sft: dict[str, Any] | None = None
    grpo: dict[str, Any] | None = None

    @classmethod
    def for_stage(cls, given: dict[str, Any], stage: Stage) -> Self:
        """Check a recipe. One with no `env` or `mixture` goes on with the mixture that its model was trained on."""
        if not isinstance(given.get(stage), dict):
            raise UserError(f"this recipe has no `{stage}` section, so it is not one for `avr-gym train {stage}`")
        recipe = cls.read(given)
        if "max_steps" not in given[stage]:
            raise UserError(f"puzzles are endless, so the recipe must set {stage}.max_steps")
        if recipe.model is None and recipe.scratch is None:
            raise UserError("name the model to start from: --set model=FOLDER, or a name on the Hugging Face hub")
        model = recipe.model and recipe.model.removeprefix("hf/")
        if model and Path(model).expanduser().is_dir():
            model = str(Path(model).expanduser().resolve())
        elif model and (model.count("/") != 1 or model[0] in "./~" or Path(model).parent.is_dir()):
            raise UserError(
                f"{model} is no folder and no hub name; train it first, or name another: --set model=FOLDER"
            )
        changes: dict[str, Any] = {"model": model}
        earlier = ModelRecord.read(Path(model)) if model else None
        if earlier and earlier.max_tokens and "max_tokens" not in given:
            changes["max_tokens"] = earlier.max_tokens
        last = earlier.stages[-1] if earlier and earlier.stages else None
        curriculum = changes["curriculum"] = recipe.curriculum if stage == "grpo" else None
        if curriculum and last:
            # A curriculum is there to leave the levels of the stage before.
            last = [row.changed(settings=_without(row.settings, "difficulty")) for row in last]
        recipe = recipe.model_copy(update=changes).as_mixture(last)
        if curriculum:
            recipe = recipe.model_copy(update={"mixture": list(within_levels(recipe.rows, curriculum))})
        return recipe.after(chain(*earlier.stages)) if earlier else recipe

    def as_mixture(self, inherited: Sequence[Row] | None = None) -> Self:
        """The same recipe with all that says what is played in the rows of `mixture`.

        Args:
            inherited: The rows to go on with if it names none. Its `env_settings` and `teacher` outrank theirs.
        """
        settings, habits = self.env_settings, self.teacher.model_dump(exclude_unset=True)
        if named := named_envs(self.env, self.mixture):
            rows = list(Mixture.of(named, settings, habits))
        elif inherited:
            rows = [row.changed(settings=row.settings | settings, teacher=row.teacher | habits) for row in inherited]
        else:
            raise UserError("name the environment: --set env=ID. Only a model that avr-gym trained brings its own")
        for number, row in enumerate(rows):
            is_cleared = row.settings.get("prompt", "") is None
            rows[number] = row.changed(
                settings=_without(row.settings, "exact_prompt") if is_cleared else row.settings,
                teacher=Habits.read(row.teacher).model_dump(exclude_defaults=True),
            )
        return self.model_copy(update={"env": None, "env_settings": {}, "teacher": Habits(), "mixture": rows})

    def after(self, earlier: Iterable[Row]) -> Self:
        """This recipe for a model that was trained on the `earlier` rows. A prompt that was exact then stays exact."""
        was_exact = {row.settings.get("prompt"): row.settings.get("exact_prompt") for row in earlier}
        rows = [
            row.changed(settings={"exact_prompt": True} | row.settings)
            if was_exact.get(row.settings.get("prompt"))
            else row
            for row in self.rows
        ]
        return self.model_copy(update={"mixture": rows})

    @property
    def rows(self) -> Mixture:
        assert self.mixture is not None
        return Mixture(self.mixture)

    def trainer_arguments(self, stage: Stage, config_type: Any, out: Path, **fixed: Any) -> Any:
        """The recipe's section for `stage`, as TRL's config. `fixed` are the arguments that a recipe cannot change."""
        given = getattr(self, stage)
        fixed |= {"output_dir": str(out / "checkpoints")}
        known = {field.name for field in dataclasses.fields(config_type) if field.init}
        for name in given:
            if name not in known or name in fixed:
                cause = "is set by avr-gym" if name in known else f"is no argument of TRL's {config_type.__name__}"
                raise UserError(f"{stage}.{name} {cause}")
        on_gpu = torch.accelerator.is_available() and not given.get("use_cpu")
        if given.get("bf16") == "auto":
            device = torch.accelerator.current_accelerator() if on_gpu else None
            given = given | {"bf16": has_bfloat16(device or torch.device("cpu"))}
        defaults = {
            "use_cpu": not on_gpu,
            "bf16": on_gpu and not given.get("fp16"),
            "dataloader_pin_memory": on_gpu,
            "activation_checkpointing": False,
            "report_to": ["tensorboard"],
            "save_total_limit": 2,
        }
        try:
            return config_type(**defaults | given | fixed)
        except (TypeError, ValueError) as error:
            raise UserError(f"{stage}: {' '.join(str(error).split())}") from None


def _without(settings: dict[str, Any], left_out: str) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name != left_out}
