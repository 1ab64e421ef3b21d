"""The paper itself, followed in quarters of cells, since a diagonal crease cuts cells from corner to corner."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from avr_gym.families.folding.rules import DIRECTIONS, SIDES, Step, Turn, all_cells, index_of, on_table

Places = NDArray[np.intp]
"""For each quarter of the flat sheet, the quarter of the table where it lies. A cell's quarters follow `SIDES`."""

OFF_THE_TABLE = -1


@cache
def quarter_map(size: int, step: Step) -> Places:
    """Where a step takes each quarter of the table."""
    sides, targets = list(SIDES), []
    for cell in all_cells(size):
        for side, vector in SIDES.items():
            if isinstance(step, Turn):
                target, facing = step.move(cell, size), step.redirect(side)
            else:
                down, right = DIRECTIONS[step.direction]
                stays = (step.past(cell) or down * vector[0] + right * vector[1]) > 0
                target, facing = (cell, side) if stays else (step.mirror(cell), step.redirect(side))
            targets.append(
                4 * index_of(target, size) + sides.index(facing) if on_table(target, size) else OFF_THE_TABLE
            )
    return np.array(targets)


def flat(size: int) -> Places:
    return np.arange(4 * size * size)


def stages(size: int, steps: Sequence[Step]) -> list[Places]:
    """The flat sheet, and the paper after each step."""
    found = [flat(size)]
    for step in steps:
        found.append(quarter_map(size, step)[found[-1]])
    return found


def layers(places: Places) -> NDArray[np.intp]:
    """How many layers lie on each quarter of the table."""
    return np.bincount(places, minlength=len(places))


def punchable(places: Places) -> NDArray[np.intp]:
    """How many layers lie on each cell of the table; 0 where a crease runs through one of them."""
    cells = (places // 4).reshape(-1, 4)
    # The halves of a cut cell lie on each other from then on, so its quarters do not face four ways.
    cut = np.bitwise_or.reduce(1 << places.reshape(-1, 4) % 4, axis=1) != 0b1111
    counts = np.bincount(cells[:, 0], minlength=len(cells))
    counts[cells[cut]] = 0
    return counts
