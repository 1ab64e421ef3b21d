"""Odd-one-out: many like items, and one that differs."""

from avr_gym.core.family import Family, register
from avr_gym.families.odd_one_out.features import FEATURES

__all__ = ["FAMILY", "FEATURES"]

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
