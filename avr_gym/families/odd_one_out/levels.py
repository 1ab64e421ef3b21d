"""How far the odd item is from the others at each difficulty. Lengths are in pixels of the 1024 px scene."""

from typing import NamedTuple

from avr_gym.core.ladder import Ladder

Between = tuple[int, int]


class Level(NamedTuple):
    hue: Between | None
    """Degrees round the colour wheel. Where it is None, `step` applies."""
    step: Between
    """Levels of 255, in one to three channels."""
    turn: Between
    small: Between
    large: Between
    morph: int
    """How much of the other shape, in percent."""
    period: int
    depth: int
    """How much of the ground shows through a pattern's marks, in percent."""
    blur: int
    """The Gaussian's sigma, in tenths."""
    shift: Between
    """From the centre of the cell, along both axes."""
    faint_share: float = 0.0
    """The share of scenes in which all items are only `faint` levels from the ground."""
    faint: Between = (0, 0)


LEVELS = (
    Level((100, 180), (0, 0), (60, 90), (18, 38), (120, 140), 100, 16, 100, 70, (51, 55)),
    Level((55, 90), (0, 0), (30, 50), (42, 52), (100, 115), 80, 12, 100, 50, (45, 50)),
    Level(None, (22, 30), (16, 24), (57, 62), (89, 95), 55, 8, 80, 30, (39, 44)),
    Level(None, (7, 10), (10, 13), (64, 67), (83, 87), 40, 5, 60, 20, (34, 38), 1 / 3, (10, 14)),
    Level(None, (3, 4), (6, 8), (68, 70), (80, 82), 28, 3, 50, 13, (29, 33), 1 / 2, (5, 7)),
)
LADDER = Ladder(LEVELS, default=(0, 1))
