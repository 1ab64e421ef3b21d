"""Judges an answer."""

from collections.abc import Mapping

from avr_gym.core.task import Judgement
from avr_gym.families.long_matrix.puzzle import LongMatrixPuzzle


def judge(puzzle: LongMatrixPuzzle, given: Mapping[str, int]) -> Judgement:
    """Right means that every attribute with a rule has its value. The others are free.

    A wrong answer is paid for the values that it has right beyond those of the best copy of a shown panel.
    """
    wanted = puzzle.answer
    mistakes = tuple(
        f"{name} is {value}, not {given[name]}" if name in given else f"{name} follows a rule, and is {value}"
        for name, value in wanted.items()
        if given.get(name) != value
    )
    right, reward = len(wanted) - len(mistakes), 1.0
    if mistakes:
        copied = puzzle.best_copy()
        reward = 0.5 * (right - copied) / (len(wanted) - copied) if right > copied else 0.0
    return Judgement(not mistakes, reward, metrics={"values": right / len(wanted)}, mistakes=mistakes)
