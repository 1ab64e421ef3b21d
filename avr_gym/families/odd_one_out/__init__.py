"""Odd-one-out: many like items, and one that differs."""

from importlib import import_module
from typing import Any

from avr_gym.core.family import Family, register

FAMILY = register(
    Family(
        __name__,
        name="odd_one_out",
        title="Odd one out",
        puzzles="odd-v0",
        tasks={"OddOneOut-v0": ".task:BoxTask", "OddOneOutDiscrete-v0": ".task:CellTask"},
        agents={"solver": ".solver:SaliencyAgent", "saliency": ".solver:SaliencyAgent"},
        teacher=".teacher:OddOneOutTeacher",
    )
)


def __getattr__(name: str) -> Any:
    """`FEATURES`, which is imported when it is first used."""
    if name != "FEATURES":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.features").FEATURES
