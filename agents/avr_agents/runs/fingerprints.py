"""Short hashes that tell whether a run's prompt, files or code have changed since it began."""

import hashlib
import inspect
import marshal
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from avr_gym.core.randomness import short_hash

MOST_BYTES_READ = 500_000_000
_DEEPEST = 12
_SCALARS = (bool, int, float, str, type(None))
NOT_DATA = (".py", ".pyc", ".ipynb", ".html", ".log", ".yaml", ".yml")
"""What a person who works in a data set's folder leaves there."""
_DECLARED = re.compile(r"\b(?:global|nonlocal) ([\w, ]+)")
_WRITTEN_INTO = re.compile(
    r"\b(\w+)(?:\[.*\] *[-+*/|]?=(?!=)|(?:\[.*\])?\.(?:add|append|clear|extend|insert|pop|remove|setdefault|update)\()"
)


def of_text(text: str) -> str:
    return short_hash(text.encode(errors="surrogatepass"), 16)


def of_files(roots: Iterable[Path], recursive: bool = True, ignored: tuple[str, ...] = ()) -> str:
    """By content, so that a moved copy is the same. Where reading would take long, by names, sizes and times."""
    listed = [(name, path) for root in roots for name, path in _files(root, recursive) if not name.endswith(ignored)]
    files = [(name, path, os.stat(path)) for name, path in listed]  # noqa: PTH116
    small = sum(status.st_size for _, _, status in files) <= MOST_BYTES_READ
    total = hashlib.sha256()
    for name, path, status in files:
        total.update(os.fsencode(f"{name}\0{status.st_size}\0{0 if small else int(status.st_mtime)}\0"))
        if small:
            with open(path, "rb") as file:  # noqa: PTH123
                while block := file.read(1 << 20):
                    total.update(block)
    return total.hexdigest()[:16]


def _files(root: Path, recursive: bool, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Paths are strings here, since a data set can have hundreds of thousands."""
    if not root.is_dir():
        yield "", str(root)
        return
    for entry in sorted(os.scandir(root), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        if entry.is_file():
            yield prefix + entry.name, entry.path
        elif recursive and entry.is_dir():
            folder = Path(entry.path)
            loops = root.resolve().is_relative_to(folder.resolve())
            if not loops and not (folder / "run.json").exists():
                yield from _files(folder, recursive, f"{prefix}{entry.name}/")


def name_of(code: Any) -> str:
    if isinstance(code, partial):
        return name_of(code.func)
    return getattr(code, "__name__", type(code).__name__)


def is_built_in(code: Any) -> bool:
    """Whether a class or function is part of avr-gym. A run knows such code by the release, and not by a hash."""
    return getattr(code, "__module__", "").partition(".")[0] in ("avr_gym", "avr_agents", "avr_training")


def of_code(code: Any) -> str:
    """Of the module that defines a class or function, and of the plain values bound into it.

    In a script or notebook, where the call that asks for more episodes stands beside it, only what it uses counts.
    """
    if isinstance(code, partial):
        return of_text(of_code(code.func) + _scalars({**dict(enumerate(code.args)), **code.keywords}, containers=True))
    owner = getattr(code, "__self__", code)
    if inspect.isclass(owner) or inspect.isroutine(owner):
        defined, bound = owner, ""
    else:
        defined, bound = type(owner), _scalars(getattr(owner, "__dict__", {}))
    module = "" if defined.__module__ == "__main__" else _source(sys.modules.get(defined.__module__))
    return of_text(bound + module + _definition(defined, set()))


def _definition(code: Any, seen: set[int]) -> str:
    """The source of a class or function, with the values and definitions that it uses from around it."""
    if id(code) in seen:
        return ""
    seen.add(id(code))
    source = _source(code)
    if inspect.isclass(code):
        used = {**{base.__name__: base for base in code.__bases__}, **vars(code)}
        # A notebook's class has no source, but its methods do.
        source = source or _scalars({name: value for name, value in vars(code).items() if not name.startswith("__")})
    elif inspect.isfunction(code):
        used = _surroundings(code)
        # What a function changes is its state, not its setting.
        state = {*" ".join(_DECLARED.findall(source)).replace(",", " ").split(), *_WRITTEN_INTO.findall(source)}
        source += _scalars({name: used[name] for name in sorted(used.keys() - state)}, containers=True)
    else:
        return source
    parts = [part for part in used.values() if inspect.isclass(part) or inspect.isfunction(part)]
    return source + "".join(_definition(part, seen) for part in parts if part.__module__ == code.__module__)


def _surroundings(function: FunctionType) -> dict[str, Any]:
    """The variables of the enclosing functions, and of a script, that a function names."""
    script = function.__globals__ if function.__module__ == "__main__" else {}
    found = {name: script[name] for name in sorted(_names(function.__code__)) if name in script}
    with suppress(ValueError):  # A variable of the enclosing function has no value yet.
        found |= inspect.getclosurevars(function).nonlocals
    return found


def _names(code: CodeType) -> set[str]:
    """Also those in its comprehensions and inner functions."""
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if inspect.iscode(inner)))


def _source(code: Any) -> str:
    try:
        return inspect.getsource(code)
    except (OSError, TypeError):
        # Python keeps no text of a function from `python -c`. Later versions of marshal vary with reference counts.
        return marshal.dumps(code.__code__, 2).hex() if inspect.isfunction(code) else ""


def _scalars(values: Any, containers: bool = False) -> str:
    """The plain values among these: scalars and tuples of them, and with `containers` lists and dicts too."""

    def plain(value: Any, depth: int = 0) -> bool:
        if isinstance(value, (tuple, list, dict) if containers else tuple) and depth < _DEEPEST:
            return all(plain(part, depth + 1) for part in (value.items() if isinstance(value, dict) else value))
        return isinstance(value, _SCALARS)

    return repr({name: value for name, value in values.items() if plain(value)})
