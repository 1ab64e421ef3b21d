"""The paper itself, followed in quarters of cells, since a diagonal crease cuts cells from corner to corner."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avr_gym.families.folding.rules import DIRECTIONS, SIDES, Step, Turn, all_cells, index_of

Places = NDArray[np.intp]
"""For each quarter of the flat sheet, the quarter of the table where it lies. A cell's quarters follow `SIDES`."""
Outline = int
"""The quarters of the table that paper covers, with a bit for each."""

OFF_THE_TABLE = -1


@cache
def quarter_map(size: int, step: Step) -> Places:
    """Where a step takes each quarter of the table."""
    # The rules are plain arithmetic, so they take the rows and columns of all cells at once.
    cells: Any = np.array(all_cells(size)).T
    sides, targets = list(SIDES), flat(size).reshape(-1, 4)
    for quarter, (side, vector) in enumerate(SIDES.items()):
        if isinstance(step, Turn):
            ends, moves = np.array(step.move(cells, size)), True
        else:
            # The quarters of a cut cell move if they face against the fold.
            facing = np.dot(DIRECTIONS[step.direction], vector)
            ends, moves = np.array(step.mirror(cells)), 2 * step.past(cells) + facing < 0
        landings: Any = 4 * index_of(tuple(ends), size) + sides.index(step.redirect(side))
        landings = np.where(((ends >= 1) & (ends <= size)).all(axis=0), landings, OFF_THE_TABLE)
        targets[:, quarter] = np.where(moves, landings, targets[:, quarter])
    return targets.ravel()


def flat(size: int) -> Places:
    return np.arange(4 * size * size)


def stages(size: int, steps: Sequence[Step]) -> list[Places]:
    """The flat sheet, and the paper after each step."""
    found = [flat(size)]
    for step in steps:
        found.append(quarter_map(size, step)[found[-1]])
    return found


def outline_of(places: Places) -> Outline:
    return _bits(layers(places) > 0)


def _bits(flags: NDArray[np.bool_] | NDArray[np.uint8]) -> Outline:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def moving(size: int, step: Step) -> tuple[Outline, Outline]:
    """The quarters of the table that a step moves, and those that it moves off the table."""
    targets = quarter_map(size, step)
    return _bits(targets != flat(size)), _bits(targets == OFF_THE_TABLE)


def landing(size: int, outline: Outline, step: Step) -> Outline:
    """Where the paper that a step moves comes down."""
    sources = _sources(size, step)
    packed = np.frombuffer(outline.to_bytes(len(sources) // 8 + 1, "little"), np.uint8)
    return _bits(np.unpackbits(packed, bitorder="little").take(sources))


@cache
def _sources(size: int, step: Step) -> Places:
    """For each quarter of the table, the one that a step moves there; if there is none, one past the last."""
    targets, sources = quarter_map(size, step), np.full(4 * size * size, 4 * size * size)
    moved = np.flatnonzero((targets != flat(size)) & (targets != OFF_THE_TABLE))
    sources[targets[moved]] = moved
    return sources


def layers(places: Places) -> NDArray[np.intp]:
    """How many layers lie on each quarter of the table."""
    return np.bincount(places, minlength=len(places))


def punchable(places: Places) -> NDArray[np.intp]:
    """How many layers lie on each cell of the table; 0 where a crease runs through one of them."""
    cells = places[::4] >> 2
    counts = np.bincount(cells, minlength=len(cells))
    counts[cells[is_cut(places)]] = 0
    return counts


def is_cut(places: Places) -> NDArray[np.bool_]:
    """For each cell of the flat sheet, whether a crease has run through it."""
    # The halves of a cut cell lie on each other from then on, so its quarters do not face four ways.
    up, right, down, left = (1 << (places & 3)).reshape(-1, 4).T
    return np.not_equal(up | right | down | left, 0b1111)
