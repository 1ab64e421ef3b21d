"""The agent `policy`: a Stable-Baselines3 checkpoint or a supervised network, playing its most likely action."""

import os
import pickle
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from avr_agents.runs import fingerprints
from avr_gym.core.agent import Agent, AgentFactory
from avr_gym.core.errors import DataError, UserError, needs_extra
from avr_gym.core.task import DiscreteTask
from avr_gym.registry import task_type

LATEST = "model.zip"
RECORD = "avr_gym_record"
"""The attribute of a checkpoint that holds its format, its recipe and its curve."""
CHECKPOINT_FORMAT = 1
WEIGHTS = "model.safetensors"
"""The latest weights in the folder of a supervised run."""

_PREFIX = "sb3/"
_SETTINGS_OF_PLAY = ("tools", "max_steps")


def load(path: Path, device: str = "cpu") -> Any:
    """The PPO model in a zip file or a training folder. Loading runs pickled code, as it always does in SB3."""
    file = _checkpoint(path)
    with needs_extra("train"):
        from stable_baselines3 import PPO
    try:
        model = PPO.load(file, device=device)
    except (AssertionError, AttributeError, KeyError, RuntimeError, TypeError, ValueError, pickle.PickleError) as error:
        raise DataError(file, "is not a PPO checkpoint of Stable-Baselines3, or is damaged") from error
    if getattr(model, RECORD, {}).get("format", CHECKPOINT_FORMAT) > CHECKPOINT_FORMAT:
        raise DataError(file, "was written by a later release of avr-gym")
    return model


def _checkpoint(path: Path) -> Path:
    for file in (path / LATEST, path, Path(f"{path}.zip")):
        if file.is_file():
            return file
    raise DataError(path, f"is neither a checkpoint nor a folder with a {LATEST}")


def is_policy(model: str) -> bool:
    """Whether a model's name is one that the agent `policy` takes, and not that of a language model."""
    return model.startswith(_PREFIX) or _weights(model) is not None


def _weights(model: str) -> Path | None:
    path = Path(model).expanduser()
    file = path if path.suffix == ".safetensors" else path / WEIGHTS
    return file if os.path.isfile(file) else None  # noqa: PTH113 - Path.is_file raises on a name that is too long.


def _file(model: str) -> Path:
    if model.startswith(_PREFIX):
        return _checkpoint(Path(model.removeprefix(_PREFIX)).expanduser())
    if (file := _weights(model)) is None:
        raise UserError(
            f"the agent policy takes --model {_PREFIX}PATH for PPO, or the folder of a supervised run, with its "
            f"{WEIGHTS}; {model!r} is neither"
        )
    return file


class Policy(NamedTuple):
    """A loaded model of either kind."""

    choose: Callable[[Sequence[np.ndarray]], list[int]]
    """The most likely action for each observation."""
    observation_shape: tuple[int, ...]
    action_space: gym.Space[Any]
    env_settings: dict[str, Any]
    """The settings of `gym.make` in its recipe. It has none unless `avr-gym train` wrote it."""
    module_type: type | None = None
    """The class of a supervised network, whose code its file does not hold."""


@lru_cache(maxsize=4)
def _load_once(file: Path, is_ppo: bool, modified: int) -> Policy:
    if is_ppo:
        model = load(file)
        return Policy(
            lambda observations: model.predict(np.stack(observations), deterministic=True)[0].tolist(),
            model.observation_space.shape,
            model.action_space,
            getattr(model, RECORD, {}).get("recipe", {}).get("env_settings", {}),
        )
    with needs_extra("train"):
        from avr_agents.baselines import networks
    network, record = networks.load(file)
    shape, actions = record.blueprint.observation_shape, gym.spaces.Discrete(record.blueprint.actions)
    return Policy(network.choose, shape, actions, record.recipe["env_settings"], network.module_type)


def _shared(model: str) -> Policy:
    """One copy for each process, loaded again if training has replaced the file."""
    file = _file(model).absolute()
    return _load_once(file, model.startswith(_PREFIX), file.stat().st_mtime_ns)


class PolicyAgent(Agent):
    """Plays any `DiscreteTask` whose spaces are those that the model was trained on."""

    def __init__(self, name: str, policy: Policy) -> None:
        self._name, self._policy = name, policy

    def act(self, obs: Any) -> int:
        return self.act_together([self], [obs])[0]

    @staticmethod
    def act_together(agents: Sequence["PolicyAgent"], observations: Sequence[Any]) -> list[int]:
        """The actions of several episodes of one run, from one pass through the network."""
        first = agents[0]
        name, policy = first._name, first._policy
        # SB3 moves the channels to the front, so only the sizes can be compared.
        shape, wanted = getattr(observations[0], "shape", ()), policy.observation_shape
        if sorted(shape) != sorted(wanted):
            raise UserError(f"{name} was trained on another environment or image_size: it takes {wanted} arrays")
        if first.briefing.action_space != policy.action_space:
            raise UserError(f"{name} was trained on another environment, with {policy.action_space} actions")
        return policy.choose(observations)


def factory(model: str) -> AgentFactory:
    """All of its agents play the same weights, also if training replaces the file meanwhile."""
    return partial(PolicyAgent, model, _shared(model))


def trained_with(model: str) -> dict[str, Any]:
    """The settings of `gym.make` in a model's recipe. It has none unless `avr-gym train` wrote it."""
    return _shared(model).env_settings


def fingerprints_of(model: str) -> dict[str, str]:
    """Hashes of a supervised network's weights and, if it is a user's own, of its code. For PPO there are none."""
    module_type = _shared(model).module_type
    if module_type is None:
        return {}
    own = {} if fingerprints.is_built_in(module_type) else {"agent_code": fingerprints.of_code(module_type)}
    return {"checkpoint": fingerprints.of_files([_file(model)]), **own}


def recorded_env_settings(model: str, env_id: str | None = None) -> dict[str, Any]:
    """The settings that the checkpoint needs. Those that narrowed its puzzles are left to the evaluation.

    Args:
        model: `sb3/PATH`, or the folder of a supervised run.
        env_id: The environment that it is about to play, which may lack some of those settings.
    """
    shown = {"image_size"}
    if env_id is not None:
        task = task_type(env_id)
        if not issubclass(task, DiscreteTask):
            raise UserError(f"the agent policy does not play {env_id}; it needs an environment with numbered actions")
        shown = task.settings_type.model_fields.keys() - task.settings_type.path_fields()
    # A checkpoint that was trained with no recipe tells only the size of its images.
    shape = _shared(model).observation_shape
    settings = ({"image_size": shape[1]} if len(shape) == 3 else {}) | trained_with(model)
    return {name: value for name, value in settings.items() if name in shown or name in _SETTINGS_OF_PLAY}
