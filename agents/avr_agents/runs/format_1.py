"""What it takes to read a run of format 1, and to go on with it."""

import dis
import inspect
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any

from avr_agents.runs import fingerprints
from avr_agents.runs.redaction import public
from avr_gym.core.randomness import SPLITS


def migrated(settings: dict[str, Any]) -> dict[str, Any]:
    """A run.json of format 1 with the keys that later formats have. Its `format` stays, as the mark of its age."""
    env_settings = settings["env_settings"]
    if env_settings.get("prompt") is not None:
        env_settings = env_settings | {"exact_prompt": True}
    agent_settings = public(settings.get("agent_settings", {}))
    return settings | {"order": "natural", "env_settings": env_settings, "agent_settings": agent_settings}


def split_of(puzzle_id: str, setup: dict[str, Any]) -> str:
    """Format 1 stored no split. A generated puzzle's id tells it, and so does a run that played only one."""
    in_id = puzzle_id.partition("/")[2].partition("/")[0]
    return next((split for split in (in_id, setup.get("split")) if split in SPLITS), "unknown")


def code_hash(code: Any) -> str | None:
    """The hash that format 1 stored for a class or function of a module; None for any other code."""
    try:
        return fingerprints.of_text(inspect.getsource(sys.modules[code.__module__]) + _hashed_text(code, set()))
    except (AttributeError, KeyError, OSError, TypeError):
        return None


def _hashed_text(code: Any, seen: set[int]) -> str:
    if id(code) in seen:
        return ""
    seen.add(id(code))
    source = inspect.getsource(code)
    if inspect.isfunction(code):
        names = set(_globals(code.__code__, "LOAD_GLOBAL")) - set(_globals(code.__code__, "STORE_GLOBAL"))
        return source + repr(dict.fromkeys(sorted(names)))
    parts = [
        part for part in (*code.__bases__, *vars(code).values()) if inspect.isclass(part) or inspect.isfunction(part)
    ]
    return source + "".join(_hashed_text(part, seen) for part in parts if part.__module__ == code.__module__)


def _globals(code: CodeType, operation: str) -> Iterator[str]:
    yield from (found.argval for found in dis.get_instructions(code) if found.opname == operation)
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _globals(inner, operation)
