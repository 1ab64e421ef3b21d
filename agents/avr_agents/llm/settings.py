"""The settings of an agent that is built on a language model."""

from typing import Any

from pydantic import Field

from avr_agents.backends.settings import ModelSettings, public_url
from avr_gym.core.settings import Settings

MAX_SHOTS = 32

_MERELY_PRACTICAL = ("timeout", "max_retries", "batch_size", "check_images")


class LLMSettings(ModelSettings):
    system_prompt: str | None = None
    shots: int = Field(0, ge=0, le=MAX_SHOTS)
    agent_args: dict[str, Any] = Field(default_factory=dict)
    """The architecture's `Options`."""

    def decisive(self) -> dict[str, Any]:
        """What could alter a model's answers. A run that ran out of time or memory may go on with the rest changed."""
        model_args = {name: value for name, value in self.model_args.items() if name not in _MERELY_PRACTICAL}
        stored = self.model_dump(exclude={"model"}) | {"model_args": model_args}
        for place, name in ((stored, "base_url"), (stored["agent_args"], "embedding_base_url")):
            if isinstance(url := place.get(name), str):
                place[name] = public_url(url)
        return stored


class Options(Settings):
    """What `--agent-arg` sets on every architecture. Each may add its own."""

    cot: bool = True
    """Whether the model is asked to reason before it answers."""
    retries: int = Field(4, ge=0)
    """How often in a row the model is shown the environment's error and asked again."""
