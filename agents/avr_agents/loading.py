"""Turns what a user names as an agent into a factory of agents."""

import importlib
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from avr_agents.runs import fingerprints
from avr_gym.core.agent import Agent, AgentFactory
from avr_gym.core.errors import UserError, unknown
from avr_gym.registry import path_settings

BASELINES = {
    "random": "avr_agents.baselines.blind:RandomAgent",
    "copy": "avr_gym.families.raven.baselines:CopyAgent",
    "solver": "avr_gym.families.raven.solver:SolverAgent",
    "saliency": "avr_gym.families.odd_one_out.solver:SaliencyAgent",
}
POLICY = "policy"


@dataclass
class Entrant:
    """An agent with its settings, which can be sent to a worker. Nothing is loaded until `factory` is called."""

    name: str
    agent_args: dict[str, Any] = field(default_factory=dict)
    model: str | None = None
    code: Any = None
    """The class or function of a baseline or of a user's own agent."""
    llm: Any = None
    """The `LLMSettings` of an LLM architecture."""

    @property
    def waits(self) -> bool:
        """Whether it is known to be async, so that episodes can overlap without threads."""
        return self.llm is not None or is_async(getattr(self.code, "act", self.code))

    def recorded_env_settings(self, env_id: str, given: dict[str, Any]) -> dict[str, Any]:
        """What the checkpoint was trained with, as far as it fits this environment, less its training data."""
        if self.model is None:
            return {}
        module = importlib.import_module("avr_agents.llm" if self.llm else "avr_agents.baselines.policy")
        recorded = module.recorded_env_settings(self.model, env_id, given)
        return {name: value for name, value in recorded.items() if name not in ("split", *path_settings(env_id))}

    def training_split(self) -> str | None:
        """The split that a checkpoint of `avr-gym train` has seen; None for any other model or agent."""
        if self.model is None:
            return None
        if self.llm is None:
            from avr_agents.baselines import policy

            path = Path(self.model.partition("/")[2]).expanduser()
            settings = getattr(policy.load(path), policy.RECORD, {}).get("recipe", {}).get("env_settings", {})
        else:
            from avr_agents.model_folders import read_record

            if (record := read_record(self.model)) is None:
                return None
            settings = record.trained_on
        return settings.get("split") or "train"

    def settings(self) -> dict[str, Any]:
        """All that could alter its answers."""
        settings = self.llm.decisive() if self.llm else {"agent_args": self.agent_args}
        if self.code is not None and self.name not in BASELINES:
            settings["agent_code"] = fingerprints.of_code(self.code)
        provider, _, place = (self.model or "").partition("/")
        path = Path(place).expanduser()
        found = [path for path in (path, Path(f"{path}.zip")) if provider in ("hf", "sb3") and path.exists()]
        if found:
            settings["checkpoint"] = fingerprints.of_files(found, recursive=False)
        return settings

    def factory(self, env_id: str, env_settings: dict[str, Any]) -> AgentFactory:
        if self.llm is not None:
            from avr_agents import llm

            return llm.factory(self.name, self.llm, env_id, env_settings)
        if self.code is None:
            from avr_agents.baselines import policy

            return policy.factory(str(self.model))
        env_ids = getattr(self.code, "env_ids", None)
        if env_ids is not None and env_id not in env_ids:
            raise UserError(f"the agent {self.name} does not play {env_id}; it plays {', '.join(env_ids)}")
        bound = partial(self.code, **self.agent_args)
        if not inspect.isclass(self.code) and _takes(bound, "obs"):
            return partial(_FunctionAgent, bound)
        if not _takes(bound):
            raise UserError(
                f"{self.name}{inspect.signature(self.code)} does not fit agent_args {sorted(self.agent_args)}; "
                "an agent is a class with act(self, obs), or a function of obs"
            )
        return bound


def enter(agent: Any, model_settings: dict[str, Any]) -> Entrant:
    """`agent` is a built-in name, `module:Name`, an `Agent` subclass, a function of `obs`, or a factory of agents."""
    model, agent_args = model_settings.get("model"), model_settings.get("agent_args", {})
    if isinstance(agent, str) and agent not in (*BASELINES, POLICY) and ":" not in agent:
        return _architecture(agent, model_settings)
    name = agent if isinstance(agent, str) else fingerprints.name_of(agent)
    if idle := sorted(model_settings.keys() - {"model" if agent == POLICY else "agent_args"}):
        raise UserError(f"the agent {name} takes no {', '.join(idle)}")
    if agent == POLICY:
        if model is None:
            raise UserError("the agent policy needs a checkpoint, as the model sb3/PATH")
        return Entrant(name, model=model)
    code = _load(BASELINES.get(agent, agent)) if isinstance(agent, str) else agent
    if isinstance(code, Agent):
        raise UserError(f"each episode gets a new agent, so pass the class {type(code).__name__}, not an instance")
    if not callable(code) or (inspect.isclass(code) and not hasattr(code, "act")):
        raise UserError(f"{name} is no agent: one is a class with act(self, obs), or a function of obs")
    return Entrant(name, agent_args, code=code)


def is_async(function: Any) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def _architecture(name: str, model_settings: dict[str, Any]) -> Entrant:
    from pydantic import ValidationError

    from avr_agents import llm
    from avr_gym.core.errors import describe

    if name not in llm.ARCHITECTURES:
        raise unknown("agent", name, [*BASELINES, POLICY, *llm.ARCHITECTURES, "or your own as my_module:MyAgent"])
    if "model" not in model_settings:
        raise UserError(f"the agent {name} needs a model, such as openai/gpt-6-luna or hf/FOLDER")
    try:
        settings = llm.LLMSettings(**model_settings)
    except ValidationError as error:
        raise UserError(describe(error)) from None
    return Entrant(name, model=settings.model, llm=settings)


def _load(reference: str) -> Any:
    module_name, _, name = reference.rpartition(":")
    folder = Path.cwd()
    if module_name.endswith(".py"):
        folder, module_name = Path(module_name).absolute().parent, Path(module_name).stem
    if not all(part.isidentifier() for part in module_name.replace("-", "_").split(".")):
        raise UserError(f"{reference!r} names no agent: write my_module:MyAgent or path/to/file.py:MyAgent")
    if reference not in BASELINES.values() and str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise
        raise UserError(f"there is no module {module_name} in {folder} or among the installed packages") from None
    if not hasattr(module, name):
        raise UserError(f"{getattr(module, '__file__', module_name)} defines no {name}")
    return getattr(module, name)


def _takes(function: Callable[..., Any], *arguments: Any) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except (TypeError, ValueError):
        return False
    return True


class _FunctionAgent(Agent):
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.act = function  # type: ignore[assignment, method-assign]
