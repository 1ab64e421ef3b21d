"""Compares an answer with the right output."""

from typing import NamedTuple

from avr_gym.families.arc.puzzle import ArcPuzzle, size_of
from avr_gym.families.arc.scenes import Grid
from avr_gym.families.arc.wording import COLOR_NAMES

_MISTAKES_NAMED = 5


class Verdict(NamedTuple):
    correct: bool
    right_size: bool
    changes: float
    """The IoU of the changes made and the changes wanted. A copy has most cells right, so cells are never paid."""
    mistakes: tuple[str, ...]

    @property
    def reward(self) -> float:
        # A black grid makes a fifth of the changes, by emptying every place that an object leaves.
        return 1.0 if self.correct else self.changes / 4


def compare(puzzle: ArcPuzzle, given: Grid) -> Verdict:
    if given == puzzle.output:
        return Verdict(True, True, 1.0, ())
    (rows, columns), size = size_of(puzzle.output), size_of(given)
    if size != (rows, columns):
        return Verdict(False, False, 0.0, (f"the grid is {size[0]} by {size[1]}, and should be {rows} by {columns}",))
    wrong = sorted(_differences(puzzle.output, given))
    mistakes = [
        f"row {row + 1}, column {column + 1} is {COLOR_NAMES[color]}, not {COLOR_NAMES[puzzle.output[row][column]]}"
        for row, column, color in wrong[:_MISTAKES_NAMED]
    ]
    if len(wrong) > _MISTAKES_NAMED:
        mistakes.append(f"{len(wrong)} cells are wrong in all")
    if size != size_of(puzzle.test):
        return Verdict(False, True, 0.0, tuple(mistakes))
    made, wanted = _differences(puzzle.test, given), _differences(puzzle.test, puzzle.output)
    return Verdict(False, True, len(made & wanted) / len(made | wanted), tuple(mistakes))


def _differences(old: Grid, new: Grid) -> set[tuple[int, int, int]]:
    """Each cell that differs, with its new colour."""
    return {
        (row, column, color)
        for row, (before, after) in enumerate(zip(old, new))
        if before != after
        for column, color in enumerate(after)
        if color != before[column]
    }
