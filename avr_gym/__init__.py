"""Gymnasium environments for abstract visual reasoning. Importing this registers them."""

import importlib
import sys
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING, Any

from avr_gym.core.errors import ActionError, DataError, UserError
from avr_gym.core.family import ENV_IDS, FAMILIES, Family, register
from avr_gym.families import discover

if TYPE_CHECKING:
    from avr_gym.core.episode import Episode, Turn
    from avr_gym.core.messages import to_messages
    from avr_gym.curriculum import Curriculum
    from avr_gym.datasets import dataset
    from avr_gym.mixture import Mixture
    from avr_gym.registry import make
    from avr_gym.session import Session, replay, score

__all__ = [
    "ENV_IDS",
    "FAMILIES",
    "ActionError",
    "Curriculum",
    "DataError",
    "Episode",
    "Family",
    "Mixture",
    "Session",
    "Turn",
    "UserError",
    "dataset",
    "make",
    "register",
    "replay",
    "score",
    "to_messages",
]
__version__ = "0.2.0"

_HOMES = {
    "Curriculum": "curriculum",
    "Episode": "core.episode",
    "Mixture": "mixture",
    "Session": "session",
    "Turn": "core.episode",
    "dataset": "datasets",
    "make": "registry",
    "replay": "session",
    "score": "session",
    "to_messages": "core.messages",
}
"""The names that need pydantic and OpenCV, which registering the ids does not."""


def __getattr__(name: str) -> Any:
    """`avr_gym.NAME` is the package of the family of that name. Other names and modules are imported on first use."""
    if name in FAMILIES:
        return sys.modules[FAMILIES[name].package]
    if name in _HOMES:
        return globals().setdefault(name, getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name))
    if name.isidentifier() and not name.startswith("_") and PathFinder.find_spec(name, __path__):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


# Last, since another package's family may use any name of this module.
discover()
