"""Code that is named by text: `my_module:Name`, `path/to/file.py:Name`, or the name of a package's entry point."""

import importlib
import sys
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from avr_gym.core.errors import UserError

Group = Literal["families", "tools", "rewards", "agents"]


@cache
def installed(group: Group) -> dict[str, str]:
    """The references that installed packages offer in the entry-point group `avr_gym.GROUP`, by name."""
    points = list(_entry_points().select(group=f"avr_gym.{group}"))
    return {point.name: point.value for point in reversed(points)}


@cache
def _entry_points() -> metadata.EntryPoints:
    """Listing them reads a file of every installed package, so it is done once for all groups."""
    ours = (one for one in metadata.distributions() if "avr_gym." in (one.read_text("entry_points.txt") or ""))
    return metadata.EntryPoints(point for package in ours for point in package.entry_points)


def load(reference: str) -> Any:
    """What a reference names. A module is looked for in the working directory, and then among the installed ones."""
    place, _, name = reference.rpartition(":")
    module = import_module(place)
    if not hasattr(module, name):
        raise UserError(f"{getattr(module, '__file__', place)} defines no {name}")
    return getattr(module, name)


def if_imported(reference: str) -> Any:
    """What a reference names if its module has been imported, and else None."""
    place, _, name = reference.rpartition(":")
    return getattr(sys.modules.get(place), "__dict__", {}).get(name)


def import_module(place: str) -> Any:
    """A module by its name, or by the path of its file."""
    folder, name = (Path(place).absolute().parent, Path(place).stem) if place.endswith(".py") else (Path.cwd(), place)
    if not all(part.isidentifier() for part in name.replace("-", "_").split(".")):
        raise UserError(f"{place!r} names no module: write my_module:Name or path/to/file.py:Name")
    top = name.partition(".")[0]
    is_in_folder = top not in sys.modules and ((folder / f"{top}.py").is_file() or (folder / top).is_dir())
    if is_in_folder and sys.path[:1] != [str(folder)]:
        sys.path.insert(0, str(folder))
    try:
        module = importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise UserError(f"there is no module {name} in {folder} or among the installed packages") from None
    if place.endswith(".py") and Path(getattr(module, "__file__", None) or "").resolve() != Path(place).resolve():
        raise UserError(f"{place} cannot be loaded, since another module is called {name}: check the path or rename it")
    return module


def reference_to(code: Any) -> str | None:
    """The reference that loads a class or function in another process; None for one of a script or a function."""
    module, name = getattr(code, "__module__", "__main__"), getattr(code, "__name__", "")
    found = module != "__main__" and getattr(sys.modules.get(module), name, None) is code
    return f"{module}:{name}" if found else None
