"""Writes the traces that a model is trained on."""

from avr_gym.core.randomness import Draw
from avr_gym.core.teacher import Approach, Teacher, answer, call, think
from avr_tiles.puzzle import Wall


class TilesTeacher(Teacher):
    def needs_tools(self, puzzle: Wall) -> bool:
        return len(puzzle.tile) > 3

    def follow(self, puzzle: Wall, approach: Approach, draw: Draw) -> list[str]:
        """Try the sizes from the smallest, as a model must, which does not know the right one."""
        sizes, solution = range(2, len(puzzle.tile) + 1), self.task.solution(puzzle)
        replies = []
        if approach.look and approach.limits.get("overlay", 0) >= len(sizes):
            replies += [think(f"Does it repeat every {size} cells?") + call("overlay", size=size) for size in sizes]
        if approach.draft != "none":
            replies.append(think("I will see my draft in the wall.") + call("reflect", draft=solution))
        return [*replies, think(*self.task.explain(puzzle)) + answer(solution)]
