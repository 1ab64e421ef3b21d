"""Gymnasium environments for abstract visual reasoning. Importing this registers them."""

import importlib
import sys
from types import ModuleType

from avr_gym.core.episode import Episode, Turn
from avr_gym.core.errors import ActionError, DataError, UserError
from avr_gym.core.family import ENV_IDS, FAMILIES, Family, register
from avr_gym.core.messages import to_messages
from avr_gym.curriculum import Curriculum
from avr_gym.datasets import dataset
from avr_gym.mixture import Mixture
from avr_gym.registry import discover, make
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


def __getattr__(name: str) -> ModuleType:
    """`avr_gym.NAME` is the package of the family of that name. `export` and `testing` are imported when first used."""
    if name in FAMILIES:
        return sys.modules[FAMILIES[name].package]
    if name in ("export", "testing"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


# Last, since another package's family may use any name of this module.
discover()
