"""Judges a set of holes."""

from avr_gym.core.task import Judgement
from avr_gym.families.folding.puzzle import FoldingPuzzle
from avr_gym.families.folding.rules import Holes


def judge(puzzle: FoldingPuzzle, given: Holes) -> Judgement:
    """Right means the same holes with the same shapes.

    A wrong answer earns half of the squared overlap. Copies of the punches are left out of it, since they take no
    thought, and the square keeps lucky hits on a small sheet from paying.
    """
    wanted, named = ({hole.cell: hole.shape for hole in holes} for holes in (puzzle.holes, given))
    mistakes = []
    for cell in sorted(wanted.keys() | named.keys()):
        if cell not in named:
            mistakes.append(f"the hole at {cell} is missing")
        elif cell not in wanted:
            mistakes.append(f"there is no hole at {cell}")
        elif named[cell] != wanted[cell]:
            mistakes.append(f"the hole at {cell} is {wanted[cell]}, not {named[cell]}")
    truth, answer = set(puzzle.holes), set(given)
    free = truth & set(puzzle.question.punches)
    overlap = len((truth & answer) - free) / len((truth | answer) - free)
    metrics = {
        "holes_found": len(truth & answer) / len(truth),
        "places_right": float(wanted.keys() == named.keys()),
    }
    reward = 0.5 * overlap**2 if mistakes else 1.0
    return Judgement(not mistakes, reward, metrics=metrics, mistakes=tuple(mistakes))
