"""The declaration of a family of puzzles, and the table of those that are registered."""

import importlib
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import gymnasium as gym

from avr_gym.core.errors import UserError


@dataclass(frozen=True)
class Family:
    """All that the suite knows of a family before it is played.

    Code is named by reference, so nothing is imported until it is needed. A reference is `module:Name`, where a module
    that starts with a dot lies in the family's own package. The tasks declare the rest: controls, ladder, kind of
    answer, tools, budgets, metrics, aspects and file formats.

    Attributes:
        package: The name of the family's package. Pass `__name__`.
        name: Makes that package `avr_gym.NAME`.
        title: What it is called in the gallery and in `avr-gym envs`.
        puzzles: The `name` of its tasks, which starts each puzzle id.
        tasks: The task of each environment id. A puzzle id that names no environment is played in the first.
        agents: Agents by the name that `--agent` takes. The first must solve the puzzles.
        teacher: The `Teacher` that writes its traces. By default they are made of `explain` and `solution`.
        presets: For each name that `--preset` takes, a function from the options that were given to a `Preset`.
    """

    package: str
    name: str
    title: str
    puzzles: str
    tasks: Mapping[str, str]
    agents: Mapping[str, str] = field(default_factory=dict)
    teacher: str | None = None
    presets: Mapping[str, str] = field(default_factory=dict)

    def reference(self, given: str) -> str:
        """One of its references, with the package written out."""
        return self.package + given if given.startswith(".") else given


@dataclass(frozen=True)
class Preset:
    """A named set-up of an evaluation. Whatever the user has set outranks it.

    Attributes:
        env_settings: Settings of `gym.make`.
        options: Options of `avr_agents.evaluate`, such as `episodes` and `runs`.
        model_options: Those that apply only to an agent with a model, such as `temperature` and `agent_args`.
    """

    env_settings: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    model_options: Mapping[str, Any] = field(default_factory=dict)


FAMILIES: dict[str, Family] = {}
"""The registered families, by name."""

ENV_IDS: dict[str, Family] = {}
"""The environment ids of the registered families, each with its family."""

ENTRY_POINT = "avr_gym.core.env:create"
_VECTOR_ENTRY_POINT = "avr_gym.core.vector:create"


class _SpecKwargs(dict[str, Any]):
    """Lets `gym.make_vec` take `wrappers` and `vector_kwargs`, which it refuses for an id with a vector entry point.

    It first offers each of its arguments to the spec's `kwargs`, as the default of a `pop`, the mode before these two.
    Here they are kept under other names, so they reach the entry point among the settings.
    """

    _for_entry_point = False

    def pop(self, key: str, /, *default: Any) -> Any:
        value = super().pop(key, *default)
        if key == "vectorization_mode":
            self._for_entry_point = value in (None, "vector_entry_point", gym.VectorizeMode.VECTOR_ENTRY_POINT)
        elif key in ("wrappers", "vector_kwargs") and value and self._for_entry_point:
            self[f"make_vec_{key}"] = value
            return ()
        return value


def register(family: Family) -> Family:
    """Make the ids of `family` known to Gymnasium and to every command, and return it."""
    if FAMILIES.get(family.name) == family:
        return family
    if not family.name.isidentifier() or _is_taken(family.name):
        raise UserError(f"a family cannot be called {family.name!r}: avr_gym.NAME must be a new and valid name")
    for other in FAMILIES.values():
        shared = {family.name, family.puzzles, *family.tasks} & {other.name, other.puzzles, *other.tasks}
        if shared and (other.package, other.name) != (family.package, family.name):
            raise UserError(f"{family.package} and {other.package} both use the name {min(shared)}")
    FAMILIES[family.name] = family
    sys.modules.setdefault(f"avr_gym.{family.name}", sys.modules[family.package])
    for env_id, task in family.tasks.items():
        ENV_IDS[env_id] = family
        kwargs = _SpecKwargs(task=family.reference(task))
        gym.register(env_id, ENTRY_POINT, kwargs=kwargs, vector_entry_point=_VECTOR_ENTRY_POINT)
    return family


class _FamilyModules:
    """Makes `import avr_gym.NAME.task` give the family's own module. Python would else load a second copy of it."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        parts = name.split(".", 2)
        if len(parts) < 3 or parts[0] != "avr_gym" or parts[1] not in FAMILIES:
            return None
        return ModuleSpec(name, self, loader_state=f"{FAMILIES[parts[1]].package}.{parts[2]}")  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """An empty module will do, since it is replaced."""

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        sys.modules[module.__name__] = importlib.import_module(module.__spec__.loader_state)


sys.meta_path.insert(0, _FamilyModules())


def _is_taken(name: str) -> bool:
    suite = sys.modules["avr_gym"]
    return name in suite.__all__ or PathFinder.find_spec(name, suite.__path__) is not None


def family_of(task_name: str) -> Family | None:
    """The family whose puzzle ids start with this name. A task that stands alone has none."""
    return next((family for family in FAMILIES.values() if family.puzzles == task_name), None)


def default_env_id(task_name: str) -> str | None:
    family = family_of(task_name)
    return next(iter(family.tasks)) if family else None
