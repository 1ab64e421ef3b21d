"""What a user asks to have evaluated: the same from Python, from the command line and from a grid."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from avr_gym.core.errors import UserError
from avr_gym.core.settings import Settings

MODEL_SETTINGS = (
    "model",
    "base_url",
    "temperature",
    "max_tokens",
    "reasoning_effort",
    "system_prompt",
    "shots",
    "model_args",
    "agent_args",
)
PAPER_LAYOUTS = ["singleton_center", "grid_2x2", "grid_3x3", "left_right", "up_down", "out_in"]
_PAPER_ENV: dict[str, Any] = {"view": "text", "tools": [], "max_steps": 1}
_PAPER_PUZZLES_A_LAYOUT, _PAPER_RUNS, _PAPER_TEMPERATURE = 200, 5, 0.1


class Request(Settings):
    """docs/evaluation.md describes each field. None is the default, but as a temperature it unsets a preset's."""

    agent: Any
    env: str
    env_settings: dict[str, Any] = Field(default_factory=dict)
    episodes: PositiveInt | None = None
    runs: PositiveInt | None = None
    seed: NonNegativeInt = 0
    balance: str | None = None
    preset: Literal["paper"] | None = None
    name: str | None = None
    out: Path | None = None

    model: str | None = None
    base_url: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    system_prompt: str | None = None
    shots: int | None = None
    model_args: dict[str, Any] | None = None
    agent_args: dict[str, Any] | None = None

    concurrency: PositiveInt | None = None
    budget: PositiveInt | None = None
    workers: PositiveInt = 1
    ray: str | None = None

    @property
    def env_id(self) -> str:
        return self.env.removeprefix("avr_gym:")

    def model_settings(self) -> dict[str, Any]:
        return {name: value for name in MODEL_SETTINGS if (value := getattr(self, name)) not in (None, {})}

    def with_preset(self) -> "Request":
        """Urgun and Arı's set-up, under whatever the user has set."""
        if self.preset is None:
            return self
        if self.env_id != "RavenFair-v0":
            raise UserError(f"the preset paper is for RavenFair-v0, not {self.env_id}")
        defaults: dict[str, Any] = {"runs": _PAPER_RUNS}
        env_settings = _PAPER_ENV | self.env_settings
        if env_settings.get("source") is None:
            layouts = env_settings.setdefault("layouts", PAPER_LAYOUTS)
            count = len(layouts.split(",") if isinstance(layouts, str) else layouts)
            defaults |= {"balance": "layouts", "episodes": _PAPER_PUZZLES_A_LAYOUT * count}
        changes: dict[str, Any] = {"env_settings": env_settings}
        if self.model is not None:
            from avr_agents.llm import PAPER_AGENT_ARGS

            if "temperature" not in self.model_fields_set:
                defaults["temperature"] = _PAPER_TEMPERATURE
            changes["agent_args"] = {**PAPER_AGENT_ARGS, **(self.agent_args or {})}
        changes |= {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return self.model_copy(update=changes)
