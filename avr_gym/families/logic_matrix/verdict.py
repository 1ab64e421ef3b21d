"""Whether an answer is right, layer by layer."""

from avr_gym.core.task import Judgement
from avr_gym.families.logic_matrix.answers import PanelAnswer
from avr_gym.families.logic_matrix.lattice import LAYERS
from avr_gym.families.logic_matrix.puzzle import LogicMatrixPuzzle
from avr_gym.families.logic_matrix.wording import listed


def judge(puzzle: LogicMatrixPuzzle, answer: PanelAnswer) -> Judgement:
    """Noise is free. Any other layer counts if the matrix or the answer has it, and only if it is wholly right.

    Single members earn nothing, since a copy of either operand has most of them right.
    """
    wanted, given = puzzle.answer(), answer.layers()
    judged = [layer for layer in LAYERS if (layer in wanted or layer in given) and layer not in puzzle.noise]
    found = {layer: faults(wanted.get(layer, []), list(given.get(layer, ()))) for layer in judged}
    mistakes = tuple(f"{layer}: {fault}" for layer, fault in found.items() if fault)
    share = 1 - len(mistakes) / len(judged)
    metrics = {"layers": share} | {layer: float(not found[layer]) for layer in wanted}
    return Judgement(not mistakes, share / 2 if mistakes else 1.0, attributes=share, metrics=metrics, mistakes=mistakes)


def faults(wanted: list[str], given: list[str]) -> str:
    """What is wrong in one layer, in words. Empty if nothing is."""
    missing, extra = [name for name in wanted if name not in given], [name for name in given if name not in wanted]
    parts = (missing, "missing"), (extra, "should not be there")
    return "; ".join(f"{listed(names)} {words}" for names, words in parts if names)
