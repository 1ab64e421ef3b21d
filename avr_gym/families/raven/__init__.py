"""Raven matrices, after RAVEN and RAVEN-FAIR."""

from importlib import import_module
from typing import Any

from avr_gym.core.family import Family, register

FAMILY = register(
    Family(
        __name__,
        name="raven",
        title="Raven matrices",
        puzzles="raven-v0",
        tasks={
            "RavenFair-v0": ".task:RavenTask",
            "RavenFairChoice-v0": ".task:RavenChoiceTask",
            "RavenFairDiscrete-v0": ".task:RavenDiscreteTask",
        },
        agents={"solver": ".solver:SolverAgent", "copy": ".baselines:CopyAgent", "random": ".baselines:RandomPanel"},
        teacher=".teacher:RavenTeacher",
        presets={"paper": ".presets:paper"},
    )
)


def __getattr__(name: str) -> Any:
    """`render_panel` and `is_valid`, which are imported when they are first used."""
    if name not in ("render_panel", "is_valid"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.api"), name)
