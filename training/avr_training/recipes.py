"""Finds a recipe by name or path, and applies the overrides of the command line."""

import json
import os
import shlex
from collections.abc import Callable, Mapping
from copy import copy
from pathlib import Path
from typing import Any

from avr_gym.core.errors import DataError, UserError
from avr_gym.mixture import Envs, Mixture, Row, rows_from_yaml
from avr_gym.registry import env_settings_from_yaml
from avr_gym.runtime.yaml_files import read_yaml

_SHIPPED = Path(__file__).parent / "configs"
FOLDER = _SHIPPED if _SHIPPED.is_dir() else Path(__file__).parents[1] / "configs"
"""The built-in recipes: inside the package in a wheel, beside it in a checkout."""
RECIPE_NAME = "training.json"
"""The recipe of an SFT or GRPO run, in its folder."""

Report = Callable[[str], object]
"""Takes the lines in which a trainer tells how its run goes."""


def unreported(line: str) -> None:
    """The `Report` that shows nothing."""


def named_envs(env: str | None, mixture: list[Row] | None) -> Envs | None:
    """What a recipe trains on, from its keys `env` and `mixture`; None if it has neither."""
    if env is not None and mixture is not None:
        raise UserError("a recipe has either `env` or `mixture`, not both")
    return mixture or env


def eval_command(
    env_id: str, agent: str, model: str, settings: Mapping[str, Any], model_args: Mapping[str, Any] | None = None
) -> str:
    """The command that tests a trained model. Of the settings of `gym.make`, it leaves out those that are None."""
    command = ["avr-gym", "eval", env_id, "--agent", agent, "--model", model]
    for name, value in settings.items():
        if value is not None:
            command += ["--set", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]
    for name, value in (model_args or {}).items():
        command += ["--model-arg", f"{name}={json.dumps(value)}"]
    return shlex.join(command)


def names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.yaml"))


def load(name_or_path: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Read a recipe.

    Args:
        name_or_path: A YAML file, or the name of a built-in recipe.
        overrides: Settings to change. A name may be dotted, as in `sft.max_steps`, to reach into a section.
            A number picks a row of the mixture, from 0, as in `mixture.1.weight`.
    """
    path = _find(Path(name_or_path))
    recipe = read_yaml(path)
    if not isinstance(recipe, dict):
        raise DataError(path, "is not a recipe, which is a YAML mapping from setting to value")
    # A file of rows is read first, so that overrides can reach into its rows.
    overrides = dict(sorted((overrides or {}).items(), key=lambda pair: pair[0] != "mixture"))
    if isinstance(recipe.get("curriculum"), str):
        recipe["curriculum"] = {"kind": recipe["curriculum"]}
    # Either one, given here, takes the place of the other in the file.
    for given, replaced in (("env", "mixture"), ("mixture", "env")):
        if given in overrides:
            recipe.pop(replaced, None)
    if "mixture" in recipe:
        recipe["mixture"] = _rows(recipe["mixture"], path.parent)
        if recipe["mixture"] and isinstance(recipe.get("env_settings"), dict):
            recipe["env_settings"] = Mixture(recipe["mixture"]).shared_from(path.parent, recipe["env_settings"])
    for name, value in overrides.items():
        _put(recipe, *_as_meant(name, value))
    if isinstance(recipe.get("env_settings"), dict):
        typed_here = "env_settings.prompt" in overrides or "env_settings" in overrides
        recipe["env_settings"] = env_settings_from_yaml(recipe["env_settings"], Path() if typed_here else path.parent)
    return recipe


def _rows(given: Any, folder: Path) -> Any:
    """The rows of a recipe's `mixture`, which is a list of them or names a file of them."""
    if isinstance(given, str):
        return [row.model_dump(exclude_defaults=True) for row in Mixture.read(folder / Path(given).expanduser())]
    return rows_from_yaml(given, folder)


def _as_meant(name: str, value: Any) -> tuple[str, Any]:
    """An override with the short forms of YAML written out. Its files are found from the working directory."""
    match name.split("."):
        case ["curriculum"] if isinstance(value, str):
            # The kind alone changes, so that the two kinds are compared on the same levels.
            return "curriculum.kind", value
        case ["mixture"]:
            return name, _rows(value, Path())
        case ["mixture", _]:
            return name, rows_from_yaml([value], Path())[0]
        case ["mixture", _, "settings"] if isinstance(value, dict):
            return name, env_settings_from_yaml(value)
        case ["mixture", _, "settings", setting]:
            return name, env_settings_from_yaml({setting: value})[setting]
    return name, value


def _find(given: Path) -> Path:
    if given.is_file():
        return given
    name = str(given).lower().removesuffix(".yaml")
    if name not in names():
        raise UserError(f"{given} is neither a file nor a built-in recipe; those are {', '.join(names())}")
    return FOLDER / f"{name}.yaml"


def _put(recipe: dict[str, Any], name: str, value: Any) -> None:
    place: Any = recipe
    *sections, last = name.split(".")
    for section in sections:
        key = _key(place, section, name)
        if isinstance(place, dict) and place.get(key) is None:
            place[key] = {}
        # A copy, since YAML's anchors let two rows share one section.
        place[key] = copy(place[key])
        place = place[key]
        if not isinstance(place, dict | list):
            raise UserError(f"cannot set {name}: {section} is a value, not a section")
    place[_key(place, last, name)] = value


def _key(place: Any, part: str, name: str) -> Any:
    if not isinstance(place, list):
        return part
    if not part.isdecimal() or int(part) >= len(place):
        raise UserError(f"cannot set {name}: in a list, {part} must be a number from 0 to {len(place) - 1}")
    return int(part)
