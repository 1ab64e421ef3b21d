"""Turns what a user names as an agent into a factory of agents."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from avr_agents import model_folders
from avr_agents.baselines import policy
from avr_agents.baselines.blind import RandomAgent
from avr_agents.runs import fingerprints
from avr_gym.core import references
from avr_gym.core.agent import Agent, AgentFactory
from avr_gym.core.errors import UserError, describe, unknown
from avr_gym.core.family import FAMILIES, family_of
from avr_gym.registry import path_settings, registered_id, task_type

if TYPE_CHECKING:
    from avr_agents.llm import LLMSettings

RANDOM, POLICY, SOLVER = "random", "policy", "solver"


@dataclass
class AgentSpec:
    """An agent with its settings, which can be sent to a worker. No model is loaded until `factory` is called."""

    name: str
    agent_args: dict[str, Any] = field(default_factory=dict)
    model: str | None = None
    code: Any = None
    """The class or function of an agent that has no model."""
    llm: "LLMSettings | None" = None
    """The settings of an LLM architecture."""

    @property
    def is_async(self) -> bool:
        """Whether it is known to be async, so that episodes can overlap without threads."""
        return self.llm is not None or is_async(getattr(self.code, "act", self.code))

    @property
    def is_policy(self) -> bool:
        """Whether it is `policy`, which answers several episodes in one pass through its network."""
        return self.llm is None and self.code is None

    def recorded_env_settings(self, env_id: str, given: dict[str, Any]) -> dict[str, Any]:
        """What the checkpoint was trained with, as far as it fits this environment, less its training data."""
        if self.model is None:
            return {}
        if self.llm:
            recorded = model_folders.recorded_env_settings(self.model, env_id, given)
        else:
            recorded = policy.recorded_env_settings(self.model, env_id)
        return {name: value for name, value in recorded.items() if name not in ("split", *path_settings(env_id))}

    def training_split(self) -> str | None:
        """The split that a checkpoint of `avr-gym train` has seen; None for any other model or agent."""
        if self.model is None:
            return None
        if self.llm is None:
            return policy.trained_with(self.model).get("split") or "train"
        record = model_folders.read_record(self.model)
        return None if record is None else record.trained_on.get("split") or "train"

    def settings(self) -> dict[str, Any]:
        """All that could alter its answers."""
        settings: dict[str, Any] = self.llm.decisive() if self.llm else {"agent_args": self.agent_args}
        if self.code is not None and not fingerprints.is_built_in(self.code):
            settings["agent_code"] = fingerprints.of_code(self.code)
        provider, _, place = (self.model or "").partition("/")
        path = Path(place).expanduser()
        found = [path for path in (path, Path(f"{path}.zip")) if provider in ("hf", "sb3") and path.exists()]
        if found:
            settings["checkpoint"] = fingerprints.of_files(found, recursive=False)
        return settings | (policy.fingerprints_of(str(self.model)) if self.is_policy else {})

    def factory(self, env_id: str, env_settings: dict[str, Any]) -> AgentFactory:
        """What makes an agent for each episode. Raises `UserError` if the agent cannot play with these settings."""
        if self.llm is not None:
            from avr_agents import llm

            return llm.factory(self.name, self.llm, env_id, env_settings)
        if self.code is None:
            return policy.factory(str(self.model))
        if not _plays(self.code, env_id):
            raise UserError(f"the agent {self.name} does not play {env_id}; it plays {', '.join(self.code.env_ids)}")
        bound = partial(self.code, **self.agent_args)
        if not inspect.isclass(self.code) and _takes(bound, "obs"):
            return partial(_FunctionAgent, bound)
        if not _takes(bound):
            raise UserError(
                f"{self.name}{inspect.signature(self.code)} does not fit agent_args {sorted(self.agent_args)}; "
                "an agent is a class with act(self, obs), or a function of obs"
            )
        return bound


def load_agent(agent: Any, env_id: str, model_settings: dict[str, Any]) -> AgentSpec:
    """Find an agent, and check that it takes these settings.

    Args:
        agent: A name, `module:Name`, an `Agent` subclass, a function of the observation, or a factory of agents.
        env_id: The environment, whose family brings agents of its own.
        model_settings: The model with its settings, and `agent_args`.
    """
    name = agent if isinstance(agent, str) else fingerprints.name_of(agent)
    code = _named(agent, env_id) if isinstance(agent, str) else agent
    if code is None and name != POLICY:
        return _architecture(name, model_settings)
    if idle := sorted(model_settings.keys() - {"model" if code is None else "agent_args"}):
        raise UserError(f"the agent {name} takes no {', '.join(idle)}")
    if code is None:
        if "model" not in model_settings:
            raise UserError(
                "the agent policy needs a checkpoint, as the model sb3/PATH or the folder of a supervised run"
            )
        return AgentSpec(name, model=model_settings["model"])
    if isinstance(code, Agent):
        raise UserError(f"each episode gets a new agent, so pass the class {type(code).__name__}, not an instance")
    if not callable(code) or (inspect.isclass(code) and not hasattr(code, "act")):
        raise UserError(f"{name} is no agent: one is a class with act(self, obs), or a function of obs")
    return AgentSpec(name, model_settings.get("agent_args", {}), code=code)


def model_free_agents(env_id: str) -> list[str]:
    """The names of the agents that play an environment with no model: `random`, and those of its family."""
    own = [name for name, reference in _family_agents(env_id).items() if _plays(references.load(reference), env_id)]
    return list(dict.fromkeys([RANDOM, *own]))


def takes_model(name: str) -> bool:
    """Whether the agent of this name is an LLM architecture or `policy`."""
    from avr_agents import llm

    return name == POLICY or name in llm.ARCHITECTURES


def is_async(function: Any) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def _family_agents(env_id: str) -> dict[str, str]:
    family = family_of(task_type(env_id).name)
    return {name: family.reference(given) for name, given in family.agents.items()} if family else {}


def _named(name: str, env_id: str) -> Any:
    """The class or function that a name stands for; None for an agent that takes a model."""
    own = _family_agents(env_id)
    if name == RANDOM:
        replacement = references.load(own[name]) if name in own else RandomAgent
        return replacement if _plays(replacement, env_id) else RandomAgent
    if name in own or ":" in name:
        return references.load(own.get(name, name))
    if takes_model(name):
        return None
    installed = references.installed("agents")
    if name in installed:
        return references.load(installed[name])
    if owners := [family.title for family in FAMILIES.values() if name in family.agents]:
        raise UserError(
            f"the agent {name} does not play {env_id}, since it belongs to {' and '.join(owners)}. "
            f"With no model, that is played by {', '.join(model_free_agents(env_id))}"
        )
    from avr_agents import llm

    valid = [*model_free_agents(env_id), POLICY, *llm.ARCHITECTURES, *installed]
    raise unknown("agent", name, [*valid, "or your own as my_module:MyAgent"])


def _plays(code: Any, env_id: str) -> bool:
    env_ids = getattr(code, "env_ids", None)
    return env_ids is None or env_id in env_ids or registered_id(env_id) in env_ids


def _architecture(name: str, model_settings: dict[str, Any]) -> AgentSpec:
    from avr_agents import llm

    if "model" not in model_settings:
        raise UserError(f"the agent {name} needs a model, such as openai/gpt-6-luna or hf/FOLDER")
    try:
        settings = llm.LLMSettings(**model_settings)
    except ValidationError as error:
        raise UserError(describe(error)) from None
    return AgentSpec(name, model=settings.model, llm=settings)


def _takes(function: Callable[..., Any], *arguments: Any) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except (TypeError, ValueError):
        return False
    return True


class _FunctionAgent(Agent):
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.act = function  # type: ignore[assignment, method-assign]
