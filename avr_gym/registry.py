"""Makes the environments of the registered families, and of tasks that are named by their code."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from avr_gym.core import references, rewards
from avr_gym.core.env import PuzzleEnv, registration
from avr_gym.core.errors import UserError, unknown
from avr_gym.core.family import ENTRY_POINT, ENV_IDS, Family, default_env_id, register
from avr_gym.core.ids import shown_by
from avr_gym.core.prompts import read_prompt
from avr_gym.core.settings import paths_of, split_paths, value_of
from avr_gym.core.task import Task
from avr_gym.core.toolbox import Toolbox

_MOST_SHARED = 64

_shared: OrderedDict[Hashable, PuzzleEnv] = OrderedDict()
_sharing = threading.RLock()


def registered_id(env_id: str) -> str:
    """The id under which Gymnasium knows an environment.

    Args:
        env_id: An id; `module:Id-v0`, whose module registers it; or `module:Name` for a task, an environment class or a
            family, which is then registered here.
    """
    place, _, name = env_id.rpartition(":")
    if place and name.isidentifier():
        code = references.load(env_id)
        if isinstance(code, Family):
            return next(iter(register(code).tasks))
        if not (isinstance(code, type) and issubclass(code, Task | PuzzleEnv)):
            raise UserError(f"{env_id} is no task, environment class or family")
        with _sharing:
            spec = registration(code)
            if spec and spec.kwargs.keys() <= {"task"}:
                return spec.id
            name = f"{code.__module__}.{name}"
            if name not in gym.registry:
                entry_point, kwargs = (code, {}) if issubclass(code, PuzzleEnv) else (ENTRY_POINT, {"task": code})
                gym.register(name, entry_point, kwargs=kwargs)
    elif place:
        references.import_module(place)
    if name not in gym.registry:
        raise unknown("environment", env_id, [*ENV_IDS, "or a task of your own as my_module:MyTask"])
    return name


def task_type(env_id: str) -> type[Task]:
    """The class of an environment's task, which declares its settings, controls, ladder and metrics."""
    spec = gym.registry[registered_id(env_id)]
    if spec.entry_point == ENTRY_POINT:
        task = spec.kwargs["task"]
        return references.load(task) if isinstance(task, str) else task
    env_type = load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
    if not (isinstance(env_type, type) and issubclass(env_type, PuzzleEnv)):
        raise unknown("environment", env_id, ENV_IDS)
    return env_type.task_type


def path_settings(env_id: str) -> tuple[str, ...]:
    """The settings of an environment that name files."""
    return "source", *task_type(env_id).settings_type.path_fields()


def with_absolute_paths(env_id: str, settings: Mapping[str, Any], base: Path = Path()) -> dict[str, Any]:
    """Settings of `gym.make` as they hold in any working directory. `base` is where relative paths start."""
    settled = dict(settings)
    for name in filter(settled.get, path_settings(env_id)):
        value = settled[name]
        paths = list(map(str, paths_of(value if name == "source" else split_paths(value, base), base)))
        settled[name] = paths[0] if len(paths) == 1 else paths
    return settled


def env_settings_from_yaml(settings: Mapping[str, Any], folder: Path = Path()) -> dict[str, Any]:
    """The settings of `gym.make` as a person meant them in YAML or in `--set`. Call it once on what was typed.

    `tools:` with nothing after it means no tools. YAML reads it as None, which in Python stands for all of them.
    The prompt `@file` stands for the text of that file, and `@@text` for `@text`.

    Args:
        settings: As YAML gave them.
        folder: Where a prompt's file is looked for.
    """
    meant = dict(settings)
    if meant.get("tools", []) is None:
        meant["tools"] = []
    if isinstance(prompt := meant.get("prompt"), str) and prompt.startswith("@"):
        meant["prompt"] = prompt[1:] if prompt.startswith("@@") else read_prompt(folder / Path(prompt[1:]).expanduser())
    return meant


def make(env_id: str, /, **settings: Any) -> PuzzleEnv:
    """`gym.make(...).unwrapped`, with one clear line for an id that does not exist.

    Args:
        env_id: An environment's id, or `my_module:MyTask`.
        **settings: Those of `gym.make`.
    """
    task_type(env_id)
    env = gym.make(registered_id(env_id), disable_env_checker=True, **settings).unwrapped
    assert isinstance(env, PuzzleEnv)
    return env


def shared_env(env_id: str, settings: Mapping[str, Any], scope: str = "") -> PuzzleEnv:
    """The environment with these settings, made once for each `scope` and shared by all threads: never `reset` it."""
    key = env_id, _hashable(settings), scope
    with _sharing:
        if key not in _shared:
            _shared[key] = make(env_id, **settings)
            if len(_shared) > _MOST_SHARED:
                _shared.popitem(last=False)
        _shared.move_to_end(key)
        return _shared[key]


def _hashable(value: Any) -> Hashable:
    if isinstance(value, Mapping):
        return "mapping", *((key, _hashable(inner)) for key, inner in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(_hashable, value))
    return (type(value), value) if isinstance(value, Hashable) else repr(value)


def env_for(puzzle_id: str, env_id: str | None = None, **settings: Any) -> PuzzleEnv:
    """The shared environment that shows a puzzle as its id says. `env_id` and `settings` outrank the id."""
    shown = shown_by(puzzle_id)
    named = shown.pop("env", None) or default_env_id(puzzle_id.partition("/")[0])
    if env_id is not None and registered_id(env_id) != named:
        return shared_env(env_id, settings)
    # Only what is registered already is looked up, so an id that names a module imports nothing.
    if named is None or named not in gym.registry:
        raise UserError(f"{puzzle_id!r} is not the puzzle id of a registered task; import its package, or pass env_id")
    from_id = {name: _setting(named, name, text) for name, text in shown.items() if name not in settings}
    return shared_env(named, from_id | settings)


def _setting(env_id: str, name: str, text: str) -> Any:
    """A setting that a puzzle id holds. Anyone may have written the id, so none names a file or a module."""
    task = task_type(env_id)
    own = task.settings_type.model_fields.keys() - task.settings_type.path_fields()
    try:
        if name == "tools":
            return Toolbox.from_query(task, text)
        if name == "reward":
            return rewards.from_id(task, text)
    except UserError:
        raise
    except ValueError:
        raise UserError(f"the value of {name} in the puzzle id is damaged") from None
    if name not in (*own, "max_steps", "placebo"):
        raise unknown("setting in a puzzle id:", name, sorted([*own, "tools", "reward", "max_steps", "placebo"]))
    return value_of(text)
