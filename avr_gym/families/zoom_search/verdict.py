"""Judges an answer."""

from avr_gym.core.task import Judgement
from avr_gym.families.zoom_search.answers import MarkAnswer
from avr_gym.families.zoom_search.puzzle import ZoomSearchPuzzle
from avr_gym.families.zoom_search.rules import written

MARK_ALONE = 0.25
"""The reward for the right mark on a wrong tile. Single digits earn nothing, or else the place alone would, by luck."""


def judge(puzzle: ZoomSearchPuzzle, answer: MarkAnswer) -> Judgement:
    layout = puzzle.level.layout
    tile, wanted = layout.tile(answer.tile), layout.name(puzzle.path[-1])
    tile_right, mark_right = tile == puzzle.path[-1], answer.mark == puzzle.last_mark
    mistakes = []
    if tile in puzzle.path[:-1]:
        mistakes.append(f"{answer.tile} is tile {puzzle.path.index(tile) + 1} of the chain, which ends at {wanted}")
    elif not tile_right:
        mistakes.append(f"the tile is {wanted}, not {answer.tile}")
    if not mark_right:
        mistakes.append(f"the mark is {written(puzzle.last_mark)}, not {written(answer.mark)}")
    reward = 0.0 if not mark_right else 1.0 if tile_right else MARK_ALONE
    return Judgement(not mistakes, reward, metrics={"tile": tile_right, "mark": mark_right}, mistakes=tuple(mistakes))
