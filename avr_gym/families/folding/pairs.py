"""Makes a test sheet that shows one hole of each punch, with letters or without, and gives no step away on its own.

No two holes ever lie on each other, so no crease is their bisector. No two keep their distance, so no layer shows how
it lies. At least `crossings` hidden folds move each hole, and at least `depth` part the layers of any two.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from avr_gym.core.randomness import Draw, pick, pick_distinct
from avr_gym.families.folding import proof
from avr_gym.families.folding.levels import Level
from avr_gym.families.folding.puzzle import Evidence, Hidden
from avr_gym.families.folding.rules import (
    LETTERS,
    Cell,
    Fold,
    Hole,
    Step,
    all_cells,
    squared_distance,
)

_TRIES = 10


class Pair(NamedTuple):
    hole: Cell
    punch: Cell
    layer: int
    """A bit for each hidden fold that moves the hole."""

    def goes_with(self, other: "Pair", depth: int) -> bool:
        closer = 0 < squared_distance(self.punch, other.punch) < squared_distance(self.hole, other.hole)
        return closer and (self.layer ^ other.layer).bit_count() >= depth


def evidence_for(
    draw: Draw, level: Level, steps: Sequence[Step], shown: Sequence[Step | Hidden], punchable: set[Cell]
) -> Evidence | None:
    """A test sheet for these steps, or None if they have too few deep layers.

    Args:
        draw: The source of chance.
        level: The dials.
        steps: The true steps.
        shown: The steps as they are shown.
        punchable: The cells of the folded sheet that a punch may go through.
    """
    hidden = [step for step, seen in zip(steps, shown) if isinstance(step, Fold) and isinstance(seen, Hidden)]
    if level.diagonals and not _well_mixed(hidden):
        return None
    spare = [pair for pair in _deep_pairs(level, steps, shown) if pair.punch in punchable]
    if len({pair.layer for pair in spare}) < level.test_punches:
        return None
    chosen = next(filter(None, (_choose(draw, level, spare) for _ in range(_TRIES))), None)
    if chosen is None:
        return None
    # The order in which the pairs were chosen is not to be read from their letters.
    marks = pick_distinct(draw, LETTERS[: len(chosen)], len(chosen))
    if level.test_sheet == "unpaired":
        marks = ["round"] * len(chosen)
    punches = sorted(Hole(*pair.punch, mark) for pair, mark in zip(chosen, marks))
    holes = sorted(Hole(*pair.hole, mark) for pair, mark in zip(chosen, marks))
    return Evidence(tuple(punches), tuple(holes), level.test_sheet)


def _well_mixed(folds: list[Fold]) -> bool:
    """Folds of one kind run in two directions at right angles, and each direction could be solved without the other.

    Three of a kind at the end would be a quick test of any guess at the folds before them.
    """
    diagonal = [fold.diagonal for fold in folds]
    enough = min(diagonal.count(True), diagonal.count(False)) >= min(len(folds) // 2, 2)
    return enough and (len(folds) < 3 or len(set(diagonal[-3:])) == 2)


def _choose(draw: Draw, level: Level, spare: list[Pair]) -> list[Pair] | None:
    """Pairs that all go with each other, or None if they ran out."""
    chosen: list[Pair] = []
    while len(chosen) < level.test_punches:
        layers = sorted({pair.layer for pair in spare})
        if len(chosen) + len(layers) < level.test_punches:
            return None
        # Layers that many folds move are small, and would seldom come up if cells were drawn evenly.
        layer = pick(draw, layers)
        chosen.append(pick(draw, [pair for pair in spare if pair.layer == layer]))
        spare = [pair for pair in spare if pair.goes_with(chosen[-1], level.depth)]
    return chosen


def _deep_pairs(level: Level, steps: Sequence[Step], shown: Sequence[Step | Hidden]) -> list[Pair]:
    """Each cell of the flat sheet that no crease cuts and enough hidden folds move, with where it ends."""
    size, cells = level.size, all_cells(level.size)
    places, layers = np.arange(len(cells)), np.zeros(len(cells), np.intp)
    for step, seen in zip(steps, shown):
        before, places = places, proof.slot_of(size, step).maps[0].take(places)
        if isinstance(step, Fold) and isinstance(seen, Hidden):
            layers = 2 * layers + (places != before)
    deep = np.flatnonzero((np.bitwise_count(layers) >= level.crossings) & (places < len(cells)))
    ends = zip(deep.tolist(), places[deep].tolist(), layers[deep].tolist())
    return [Pair(cells[start], cells[end], layer) for start, end, layer in ends]
