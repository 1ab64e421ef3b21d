"""Whether a job may go on in a folder that it began under other settings."""

import json
from collections.abc import Collection, Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from avr_gym.core.errors import UserError

_MOST_VALUE_CHARS = 80


def check_same(folder: Path, before: Mapping[str, Any], now: Mapping[str, Any], free: Collection[str] = ()) -> None:
    """Refuse to go on if a setting differs, and name each that does.

    Args:
        folder: Where the job is, for the message.
        before: The settings that it began with.
        now: The settings that were asked for now.
        free: Patterns of the dotted names that may change, such as `*.max_steps`.
    """
    before, now = flatten(before), flatten(now)
    changes = [
        f"{name} was {_short(before.get(name))} and is now {_short(now.get(name))}"
        for name in before | now
        if before.get(name) != now.get(name) and not any(fnmatch(name, pattern) for pattern in free)
    ]
    if changes:
        raise UserError(f"{folder} holds a run with other settings: {'; '.join(changes)}. Name another folder")


def flatten(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Nested settings under their dotted names."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        if isinstance(value, Mapping):
            flat |= {f"{name}.{inner}": leaf for inner, leaf in flatten(value).items()}
        else:
            flat[name] = value
    return flat


def _short(value: Any) -> str:
    text = "not set" if value is None else json.dumps(value, default=str)
    return text if len(text) <= _MOST_VALUE_CHARS else text[: _MOST_VALUE_CHARS - 1] + "…"
