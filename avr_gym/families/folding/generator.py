"""Makes a puzzle: the steps, the punches and, where steps are hidden, a test sheet that shows just enough."""

from bisect import bisect
from collections.abc import Sequence
from functools import cache
from itertools import accumulate

import numpy as np

from avr_gym.core.generation import Order
from avr_gym.core.randomness import Draw, pick, pick_distinct
from avr_gym.families.folding import pairs, paper, proof
from avr_gym.families.folding.levels import MOST_HOLES, ONE_OF_EACH, Level
from avr_gym.families.folding.paper import Outline
from avr_gym.families.folding.puzzle import Evidence, FoldingPuzzle, Hidden, Question
from avr_gym.families.folding.rules import (
    SHAPE_SETS,
    TURNS,
    Cell,
    Fold,
    Hole,
    Holes,
    Step,
    all_cells,
    all_folds,
    index_of,
    moved,
    opened,
)

_DIAGONAL_SHARE = 0.4
_TRIES = 24


def attempt(order: Order) -> FoldingPuzzle | None:
    """One try at a puzzle, for `LadderGenerator`."""
    level, draw = order.level, order.draw
    steps = random_steps(draw, level)
    if steps is None:
        return None
    needs_diagonal = order.controls.regime == "diagonal" and order.split == "test"
    if needs_diagonal and not any(isinstance(step, Fold) and step.diagonal for step in steps):
        return None
    # Hidden steps are a rule to be found, so they decide the split. Shown ones do so together with the punches.
    if level.hidden and not order.takes(repr((level.size, steps))):
        return None
    counts, cells = paper.punchable(paper.stages(level.size, steps)[-1]), all_cells(level.size)
    thickness = {cells[at]: int(counts[at]) for at in counts.nonzero()[0].tolist()}
    if len(thickness) < level.punches + (level.test_punches if level.hidden else 0):
        return None
    if not level.hidden:
        question = _all_shown(order, level, steps, thickness)
    elif level.test_sheet in ONE_OF_EACH:
        question = _with_pairs(draw, level, steps, thickness)
    else:
        question = _with_hidden_steps(draw, level, steps, thickness)
    if question is None:
        return None
    holes = opened(level.size, steps, question.punches)
    return FoldingPuzzle(order.split, order.difficulty, level, question, steps, holes)


def random_steps(draw: Draw, level: Level) -> tuple[Step, ...] | None:
    """A level's folds and turns. None if the paper got too small to go on."""
    steps: list[Step] = []
    size, outline = level.size, (1 << 4 * level.size**2) - 1
    turned = pick_distinct(draw, range(level.folds), level.turns)
    for number in range(level.folds):
        folded = random_fold(draw, size, outline, level.diagonals)
        if folded is None:
            return None
        fold, outline = folded
        steps.append(fold)
        if number in turned:
            steps.append(pick(draw, TURNS))
            outline = paper.landing(size, outline, steps[-1])
    return tuple(steps)


def random_fold(draw: Draw, size: int, outline: Outline, diagonals: bool) -> tuple[Fold, Outline] | None:
    """A fold that stays on the table and lays an eighth or more of the outline on other paper, and the new outline."""
    choices, area = _folds_of_kind(size, diagonals and draw() < _DIAGONAL_SHARE), outline.bit_count()
    for _ in range(_TRIES):
        fold, moves, falls = pick(draw, choices)
        if outline & falls:
            continue
        flap = outline & moves
        if area <= 8 * flap.bit_count() <= 7 * area:
            rest, landed = outline ^ flap, paper.landing(size, flap, fold)
            if 8 * (rest & landed).bit_count() >= area:
                return fold, rest | landed
    return None


@cache
def _folds_of_kind(size: int, diagonal: bool) -> list[tuple[Fold, Outline, Outline]]:
    return [(fold, *paper.moving(size, fold)) for fold in all_folds(size) if fold.diagonal == diagonal]


def _thick_cells(draw: Draw, thickness: dict[Cell, int], count: int) -> list[Cell]:
    """Different cells, of which those with many layers are likelier."""
    left, chosen = dict(thickness), []
    for _ in range(count):
        totals = list(accumulate(layers * layers for layers in left.values()))
        chosen.append(list(left)[bisect(totals, int(draw() * totals[-1]))])
        del left[chosen[-1]]
    return sorted(chosen)


def _punches(draw: Draw, level: Level, thickness: dict[Cell, int]) -> Holes:
    cells = _thick_cells(draw, thickness, level.punches)
    return tuple(Hole(*cell, pick(draw, SHAPE_SETS[level.shapes])) for cell in cells)


def _worth_asking(size: int, steps: tuple[Step, ...], punches: Holes) -> bool:
    """Whether the answer is short, has more holes than there are punches, and changes if any step is left out."""
    holes = opened(size, steps, punches)
    without = (steps[:at] + steps[at + 1 :] for at in range(len(steps)))
    return len(punches) < len(holes) <= MOST_HOLES and all(opened(size, rest, punches) != holes for rest in without)


def _all_shown(order: Order, level: Level, steps: tuple[Step, ...], thickness: dict[Cell, int]) -> Question | None:
    for _ in range(_TRIES // 2):
        punches = _punches(order.draw, level, thickness)
        if order.takes(repr((level.size, steps, punches))) and _worth_asking(level.size, steps, punches):
            return Question(level.size, steps, punches)
    return None


def _with_pairs(draw: Draw, level: Level, steps: tuple[Step, ...], thickness: dict[Cell, int]) -> Question | None:
    size, shown = level.size, _hide(draw, level, steps)
    evidence = pairs.evidence_for(draw, level, steps, shown, set(thickness))
    if evidence is None:
        return None
    tested = {punch.cell for punch in evidence.punches}
    elsewhere = {cell: count for cell, count in thickness.items() if cell not in tested and count <= MOST_HOLES}
    if len(elsewhere) < level.punches:
        return None
    drawn = dict.fromkeys(_punches(draw, level, elsewhere) for _ in range(_TRIES))
    asked = [punches for punches in drawn if _worth_asking(size, steps, punches)]
    found = proof.fits(size, shown, evidence, proof.MOST_RIVALS) if asked else None
    if found is None:
        return None
    for punches in asked:
        if found.agree(punches, opened(size, steps, punches), size):
            return Question(size, shown, punches, evidence)
    return None


def _with_hidden_steps(
    draw: Draw, level: Level, steps: tuple[Step, ...], thickness: dict[Cell, int]
) -> Question | None:
    size, shown = level.size, _hide(draw, level, steps)
    drawn = dict.fromkeys(_punches(draw, level, thickness) for _ in range(_TRIES // 4))
    asked = [punches for punches in drawn if _worth_asking(size, steps, punches)]
    if not asked:
        return None
    elsewhere = {cell: count for cell, count in thickness.items() if cell not in [hole.cell for hole in asked[0]]}
    tested = tuple(Hole(*cell) for cell in _thick_cells(draw, elsewhere, level.test_punches))
    asked = [punches for punches in asked if not {hole.cell for hole in punches} & {hole.cell for hole in tested}]
    holes = opened(size, steps, tested)
    twins = _twins(size, steps[: shown.index(Hidden("fold")) + 1], holes)
    first = _first_holes(draw, twins, level.hidden * 2) if level.test_sheet == "patched" else holes
    found = proof.fits(size, shown, Evidence(tested, first, level.test_sheet), proof.MOST_RIVALS)
    if found is None:
        return None
    for punches in asked:
        truth = opened(size, steps, punches)
        settled = _settle(size, found, Evidence(tested, first, level.test_sheet), twins, punches, truth)
        if settled and settled[1].agree(punches, truth, size):
            return Question(size, shown, punches, settled[0])
    return None


def _hide(draw: Draw, level: Level, steps: Sequence[Step]) -> tuple[Step | Hidden, ...]:
    shown: list[Step | Hidden] = list(steps)
    folds = [at for at, step in enumerate(steps) if isinstance(step, Fold)]
    for at in pick_distinct(draw, folds, level.hidden):
        shown[at] = Hidden("fold")
    if level.hidden_turn:
        shown[pick(draw, [at for at in range(len(steps)) if at not in folds])] = Hidden("turn")
    return tuple(shown)


def _twins(size: int, steps: Sequence[Step], holes: Holes) -> list[list[Hole]]:
    """The holes, grouped by where they lie after the first hidden fold.

    Two of one group would mirror each other and give its crease away, so a patched sheet shows at most one of each.
    """
    groups: dict[Hole, list[Hole]] = {}
    for hole in holes:
        place = hole
        for step in steps:
            place = moved(place, step, size)
        groups.setdefault(place, []).append(hole)
    return list(groups.values())


def _first_holes(draw: Draw, twins: list[list[Hole]], count: int) -> Holes:
    return tuple(sorted(pick(draw, group) for group in pick_distinct(draw, twins, min(count, len(twins)))))


def _settle(
    size: int, found: proof.Fits, evidence: Evidence, twins: list[list[Hole]], punches: Holes, truth: Holes
) -> tuple[Evidence, proof.Fits] | None:
    """Show more holes, each time the one that refutes the most rivals, until no rival pierces other cells."""
    rivals = found.differ(punches, truth, size)
    pierced, shown = found.pierced(evidence.punches, size), list(evidence.holes)
    alive = np.ones(len(rivals), np.bool_)
    while count := np.count_nonzero(rivals & alive):
        spare = [hole for group in twins if not any(twin in shown for twin in group) for hole in group]
        left = pierced[rivals & alive][:, [index_of(hole.cell, size) for hole in spare]].sum(axis=0).tolist()
        if min(left, default=count) == count:
            return None
        shown.append(spare[left.index(min(left))])
        alive &= pierced[:, index_of(shown[-1].cell, size)]
    return evidence._replace(holes=tuple(sorted(shown))), found.only(alive)
