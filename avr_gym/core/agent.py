"""What an agent is, what it is told, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym

from avr_gym.core.boxes import Frame
from avr_gym.core.episode import Step


@dataclass(frozen=True)
class Briefing:
    """What an agent may know of its episode: nothing of the puzzle."""

    env_id: str
    tool_schemas: list[dict[str, Any]]
    observation_space: gym.Space[Any]
    action_space: gym.Space[Any]
    """Shared between episodes: seed it with `seed` right before sampling."""
    frame: Frame
    max_steps: int
    seed: int
    """Depends on the evaluation's seed, the run and the puzzle's index, so that random agents repeat."""
    run: int
    """Which of the repeated runs this is, from 0."""
    limits: dict[str, int]
    """The tools that are on, each with its most calls."""
    text_without_tools: str
    """The first text as it would be with no tool and one step, for an agent that uses no more."""
    rehearse: Callable[[str], Step]
    """What a reply would be as a last step. No tool runs and the puzzle is not read, so it only checks the form."""
    level: Any = None
    """The dials from which the task wrote the prompt and the budget, if these depend on a level."""


@dataclass
class Usage:
    """What one episode cost, and what happened between the agent and its model."""

    input_tokens: int = 0
    output_tokens: int = 0
    calls: int = 0
    service_errors: int = 0
    """Requests that failed and were sent again."""
    refusals: int = 0
    cut_off: int = 0
    """Replies that hit the token limit."""
    malformed: int = 0
    """Replies with no usable action that the agent caught and asked again for, so the environment never saw them."""
    unreadable_ratings: int = 0
    """Times that the model was asked to rate its own answer, and gave no rating that could be read."""
    notes: list[str] = field(default_factory=list)
    """What a reader of the score must know, such as a fallback or the category of a refusal. Summaries count them."""
    model_version: str = ""
    """The model that the service says it served."""
    exchanges: list[dict[str, str]] = field(default_factory=list)
    """Each model call as `{"purpose", "prompt", "reply"}`, where `prompt` is only what the agent itself added."""
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    """Those of `input_tokens` that the service read from its cache, and those that it wrote there."""
    reasoning_tokens: int = 0
    """Those of `output_tokens` that the service says were thinking."""
    dollars: dict[str, float] = field(default_factory=dict)
    """What the calls cost, by the source of the price. Add what a service says it billed under "provider"."""
    unpriced_calls: int = 0
    """Calls whose cost is not in `dollars`."""

    def add_dollars(self, dollars: float, source: str = "provider") -> None:
        self.dollars[source] = self.dollars.get(source, 0.0) + dollars


class ServiceError(RuntimeError):
    """The model's service failed, also after retries. The episode is played again later, and never counted as wrong."""


class Agent:
    """Plays one episode; each episode gets a new one. `briefing` and `usage` are set before the first `act`."""

    env_ids: tuple[str, ...] | None = None
    """The environments that it can play, if not all."""

    briefing: Briefing
    usage: Usage
    new_image: bool
    """Whether the observation passed to `act` holds an image that the agent has not seen yet."""

    def act(self, obs: Any) -> Any:
        """Return an action: a raw reply, a dict, or a number on a discrete id; None gives up. May be `async`."""
        raise NotImplementedError


AgentFactory = Callable[[], Agent]
