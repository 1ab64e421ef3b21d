"""The settings of a supervised run."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, StrictBool, field_validator

from avr_gym.core.settings import Settings, as_list

REFERENCE_NETWORK = "avr_training.supervised.networks:MatrixNetwork"
MAY_CHANGE = ("steps", "checkpoint_every", "val_puzzles", "threads", "workers", "device", "precision")
"""The settings that may differ when a run is resumed."""

_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class SupervisedRecipe(Settings):
    """docs/supervised.md explains each setting."""

    env: str
    env_settings: dict[str, Any] = Field(default_factory=dict)
    puzzles: PositiveInt | None = None
    val_puzzles: NonNegativeInt = 500

    network: str = REFERENCE_NETWORK
    network_args: dict[str, Any] = Field(default_factory=dict)
    auxiliary: Annotated[tuple[str, ...], BeforeValidator(lambda names: as_list(names or ()))] = ()
    auxiliary_weight: _Amount = 1.0
    choices_only: StrictBool = False

    steps: PositiveInt
    batch_size: int = Field(32, ge=2)
    optimizer: Literal["adamw", "muon"] = "adamw"
    learning_rate: _Amount = 1e-3
    weight_decay: _Amount = 0.01
    warmup_steps: NonNegativeInt = 50
    checkpoint_every: PositiveInt = 500
    seed: NonNegativeInt = 0

    threads: PositiveInt = 1
    workers: NonNegativeInt = 0
    device: str = "auto"
    precision: Literal["auto", "bfloat16", "float32"] = "auto"

    @field_validator("env_settings", "network_args", mode="before")
    @classmethod
    def _empty_section(cls, section: Any) -> Any:
        return {} if section is None else section

    @field_validator("network")
    @classmethod
    def _as_reference(cls, network: str) -> str:
        """A file is named by its whole path, so that the model folder plays from any working directory."""
        place, _, name = network.rpartition(":")
        if not place:
            raise ValueError("name a class as my_module:MyNetwork or path/to/file.py:MyNetwork")
        return f"{Path(place).absolute()}:{name}" if place.endswith(".py") else network
