"""The agent `policy`: a Stable-Baselines3 checkpoint, playing its most likely action."""

import pickle
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from avr_gym.core.agent import Agent, AgentFactory
from avr_gym.core.errors import DataError, UserError, needs_extra
from avr_gym.core.task import DiscreteTask
from avr_gym.registry import task_type

LATEST = "model.zip"
RECORD = "avr_gym_record"
"""The attribute of a checkpoint that holds its format, its recipe and its curve."""
CHECKPOINT_FORMAT = 1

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


@lru_cache(maxsize=4)
def _load_once(file: Path, modified: int) -> Any:
    return load(file)


def _shared(model: str) -> Any:
    """One copy for each process, loaded again if training has replaced the file."""
    if not model.startswith(_PREFIX):
        raise UserError(f"the agent policy takes --model {_PREFIX}PATH, not {model!r}")
    file = _checkpoint(Path(model.removeprefix(_PREFIX)).expanduser().absolute())
    return _load_once(file, file.stat().st_mtime_ns)


class PolicyAgent(Agent):
    """Plays any `DiscreteTask` whose spaces are those that the checkpoint was trained on."""

    def __init__(self, model: str) -> None:
        self._name, self._model = model, _shared(model)

    def act(self, obs: Any) -> int:
        # SB3 moves the channels to the front, so only the sizes can be compared.
        shape, wanted = getattr(obs, "shape", ()), self._model.observation_space.shape
        if sorted(shape) != sorted(wanted):
            raise UserError(f"{self._name} was trained on another environment or image_size: it takes {wanted} arrays")
        if self.briefing.action_space != self._model.action_space:
            raise UserError(f"{self._name} was trained on another environment, with {self._model.action_space} actions")
        return int(self._model.predict(obs, deterministic=True)[0])


def factory(model: str) -> AgentFactory:
    _shared(model)
    return partial(PolicyAgent, model)


def trained_with(model: str) -> dict[str, Any]:
    """The settings of `gym.make` in a checkpoint's recipe. It has none unless `avr-gym train` wrote it."""
    return getattr(_shared(model), RECORD, {}).get("recipe", {}).get("env_settings", {})


def recorded_env_settings(model: str, env_id: str | None = None) -> dict[str, Any]:
    """The settings that the checkpoint needs. Those that narrowed its puzzles are left to the evaluation.

    Args:
        model: `sb3/PATH`.
        env_id: The environment that it is about to play, which may lack some of those settings.
    """
    shown = {"image_size"}
    if env_id is not None:
        task = task_type(env_id)
        if not issubclass(task, DiscreteTask):
            raise UserError(f"the agent policy does not play {env_id}; it needs an environment with numbered actions")
        shown = task.settings_type.model_fields.keys() - task.settings_type.path_fields()
    # A checkpoint that was trained with no recipe tells only the size of its images.
    shape = _shared(model).observation_space.shape
    settings = ({"image_size": shape[1]} if len(shape) == 3 else {}) | trained_with(model)
    return {name: value for name, value in settings.items() if name in shown or name in _SETTINGS_OF_PLAY}
