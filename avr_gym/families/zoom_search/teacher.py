"""Writes traces that zoom on one tile a step, and say only what has been seen by then."""

from itertools import groupby
from string import ascii_uppercase

from avr_gym.core.episode import Episode
from avr_gym.core.errors import UserError
from avr_gym.core.randomness import Draw, pick
from avr_gym.core.teacher import Approach, Teacher, answer, call, think, verify
from avr_gym.families.zoom_search.puzzle import Board, ZoomSearchPuzzle
from avr_gym.families.zoom_search.rules import BASE, DIGITS, SHAPES, written
from avr_gym.families.zoom_search.wording import lead, matrix_lines, tile_box


class ZoomSearchTeacher(Teacher):
    """It zooms whatever its habits are: a trace that names a mark unseen would teach a model to make marks up."""

    values = (*SHAPES, *ascii_uppercase)

    def needs_tools(self, puzzle: ZoomSearchPuzzle) -> bool:
        return True

    def write(self, episode: Episode, needs_tools: bool) -> list[str]:
        need, conditions = episode.puzzle.level.need, episode.conditions
        if conditions.limits.get("zoom", 0) < need or conditions.max_steps <= need:
            raise UserError(f"a trace at this level takes up to {need} zooms, and one more step for the answer")
        return super().write(episode, True)

    def follow(self, puzzle: ZoomSearchPuzzle, approach: Approach, draw: Draw) -> list[str]:
        board, level, name = puzzle.board, puzzle.level, puzzle.level.layout.name
        candidates, replies, searched = board.candidates, [], 0
        lines = [f"The clue is {board.clue}."]
        if board.digit is not None:
            lines.append(f"The mark must start with {board.digit}.")
        for tile in [*candidates[: candidates.index(puzzle.path[0])], *puzzle.path]:
            if tile in candidates:
                lines += _search(board, range(searched, tile + 1))
                searched = tile + 1
            if (mark := puzzle.shown_mark(tile)) is None:
                break
            replies.append(think(*lines) + call("zoom", bbox=tile_box(level, tile, self.task.frame)))
            lines = [f"{name(tile)} has the mark {written(mark)}."]
            if tile not in puzzle.path:
                lines.append("It is not the start.")
            elif tile != puzzle.path[-1]:
                lines.append(lead(puzzle, puzzle.path.index(tile)))
        lines += matrix_lines(puzzle)
        solution = puzzle.answer()
        if approach.draft == "none":
            return [*replies, think(*lines) + answer(solution)]
        drafted, check = list(puzzle.last_mark), "The draft has that tile and that mark."
        if approach.draft == "wrong":
            place = pick(draw, range(DIGITS))
            drafted[place] = (drafted[place] + pick(draw, range(1, BASE))) % BASE
            check = f"The draft has {written(tuple(drafted))}, but the mark is {written(puzzle.last_mark)}."
        draft = call("reflect", draft=solution | {"mark": drafted})
        return [*replies, think(*lines) + draft, verify(check) + answer(solution)]


def _search(board: Board, tiles: range) -> list[str]:
    """Go through tiles in reading order, up to one that looks like the clue.

    A small model that is only told where that tile is does not learn to find it. Each tile on the way is a lesson.
    """
    layout = board.level.layout
    lines = ["I go through the tiles with the clue's number."]
    for row, in_row in groupby(tiles, lambda tile: tile // layout.columns):
        seen = [
            f"column {tile % layout.columns + 1} {SHAPES[board.looks[tile].shape]}"
            for tile in in_row
            if board.looks[tile].number == board.clue.number
        ]
        lines.append(f"Row {ascii_uppercase[row]}: {', '.join(seen) or 'none'}")
    return [*lines, f"That is the clue's shape, at {layout.name(tiles[-1])}."]
