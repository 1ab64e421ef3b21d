"""Makes a paired test sheet, which shows one hole of each punch and gives no step away on its own.

No two holes ever lie on each other, so no crease is their bisector. No two keep their distance, so no layer shows how
it lies. At least `crossings` hidden folds move each hole, and at least `depth` part the layers of any two.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from avr_gym.core.randomness import Draw, pick, pick_distinct
from avr_gym.families.folding import proof
from avr_gym.families.folding.levels import Level
from avr_gym.families.folding.puzzle import Evidence, Hidden, Question
from avr_gym.families.folding.rules import (
    LETTERS,
    Cell,
    Fold,
    Hole,
    Holes,
    Step,
    all_cells,
    index_of,
    on_table,
    opened,
    squared_distance,
)

_TRIES = 30


class Pair(NamedTuple):
    hole: Cell
    punch: Cell
    layer: int
    """A bit for each hidden fold that moves the hole."""

    def goes_with(self, other: "Pair", depth: int) -> bool:
        closer = 0 < squared_distance(self.punch, other.punch) < squared_distance(self.hole, other.hole)
        return closer and (self.layer ^ other.layer).bit_count() >= depth


def question(
    draw: Draw,
    level: Level,
    steps: Sequence[Step],
    shown: tuple[Step | Hidden, ...],
    asked: list[Holes],
    punchable: set[Cell],
) -> Question | None:
    """A question whose answer is proved, or None.

    Args:
        draw: The source of chance.
        level: The dials.
        steps: The true steps.
        shown: The steps as they are shown.
        asked: Ways to punch the agent's sheet, of which the first that can be proved is taken.
        punchable: The cells of the folded sheet that a punch may go through.
    """
    size = level.size
    hidden = [step for step, seen in zip(steps, shown) if isinstance(step, Fold) and isinstance(seen, Hidden)]
    diagonal = sum(fold.diagonal for fold in hidden)
    # Folds of one kind run in two directions at right angles, and each direction could be solved without the other.
    if level.diagonals and min(diagonal, len(hidden) - diagonal) < min(len(hidden) // 2, 2):
        return None
    free = punchable - {punch.cell for punch in asked[0]}
    if isinstance(shown[-1], Fold):
        # Undoing a shown last fold must leave two cells that the hole may have come from.
        free = {cell for cell in free if on_table(shown[-1].mirror(cell), size)}
    spare = [pair for pair in _pairs(size, steps, shown) if pair.punch in free]
    spare = [pair for pair in spare if pair.layer.bit_count() >= level.crossings]
    drawn = next(filter(None, (_first_pairs(draw, level, spare) for _ in range(_TRIES))), None)
    if drawn is None:
        return None
    first, spare = drawn
    found = proof.fits(size, shown, _lettered(first), proof.MOST_RIVALS)
    if found is None:
        return None
    for punches in asked:
        cells, truth = {punch.cell for punch in punches}, opened(size, steps, punches)
        if any(pair.punch in cells for pair in first):
            continue
        settled = _settle(level, found, first, [pair for pair in spare if pair.punch not in cells], punches, truth)
        if settled and all(opened(size, rival, punches) == truth for rival in settled[1].sequences()):
            # The order in which the pairs were chosen is not to be read from their letters.
            return Question(size, shown, punches, _lettered(pick_distinct(draw, settled[0], len(settled[0]))))
    return None


def _first_pairs(draw: Draw, level: Level, spare: list[Pair]) -> tuple[list[Pair], list[Pair]] | None:
    """The fewest pairs that a level shows, and those that could still join them. None if they ran out."""
    first: list[Pair] = []
    while len(first) < level.test_punches:
        layers = sorted({pair.layer for pair in spare})
        if len(first) + len(layers) < level.test_punches:
            return None
        # Layers that many folds move are small, and would seldom come up if cells were drawn evenly.
        layer = pick(draw, layers)
        first.append(pick(draw, [pair for pair in spare if pair.layer == layer]))
        spare = [pair for pair in spare if pair.goes_with(first[-1], level.depth)]
    return first, spare


def _pairs(size: int, steps: Sequence[Step], shown: Sequence[Step | Hidden]) -> list[Pair]:
    """Each cell of the flat sheet that no crease cuts, with where it ends."""
    cells = all_cells(size)
    places, layers = np.arange(len(cells)), np.zeros(len(cells), np.intp)
    for step, seen in zip(steps, shown):
        before, places = places, proof.slot_of(size, step).maps[0][places]
        if seen == Hidden("fold"):
            layers = 2 * layers + (places != before)
    ends = zip(cells, places.tolist(), layers.tolist())
    return [Pair(cell, cells[end], layer) for cell, end, layer in ends if end < len(cells)]


def _lettered(pairs: Sequence[Pair]) -> Evidence:
    punches = sorted(Hole(*pair.punch, letter) for pair, letter in zip(pairs, LETTERS))
    holes = sorted(Hole(*pair.hole, letter) for pair, letter in zip(pairs, LETTERS))
    return Evidence(tuple(punches), tuple(holes), "paired")


def _settle(
    level: Level, found: proof.Fits, chosen: list[Pair], spare: list[Pair], punches: Holes, truth: Holes
) -> tuple[list[Pair], proof.Fits] | None:
    """Add pairs, each time the one that refutes the most rivals, until no rival pierces other cells."""
    size = level.size
    while (rivals := found.differ(punches, truth, size)).any():
        holes = [index_of(pair.hole, size) for pair in spare]
        agrees = found.ends[:, holes] == [index_of(pair.punch, size) for pair in spare]
        left = agrees[rivals].sum(axis=0).tolist()
        if len(chosen) == len(LETTERS) or not spare or min(left) == rivals.sum():
            return None
        best = left.index(min(left))
        chosen, found = [*chosen, spare[best]], found.only(agrees[:, best])
        spare = [pair for pair in spare if pair.goes_with(chosen[-1], level.depth)]
    return chosen, found
