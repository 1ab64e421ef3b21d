"""Shortcuts, which use the zoom but skip a part of the work. Where a shortcut does not apply, they guess the mark."""

from collections.abc import Generator
from typing import Any

from avr_gym.core.randomness import pick
from avr_gym.families.zoom_search.generator import draw_rule
from avr_gym.families.zoom_search.levels import Level
from avr_gym.families.zoom_search.puzzle import Board
from avr_gym.families.zoom_search.rules import Mark, third
from avr_gym.families.zoom_search.solver import Action, SolverAgent


class CopyAgent(SolverAgent):
    """Follows the chain to its end, and answers with one of the marks that it passed."""

    def conclude(self, level: Level, before: list[Mark], last: Mark | None) -> Mark | None:
        return pick(self.draw, before) if before else None


class GuessAgent(SolverAgent):
    """Follows the chain to its end, and applies a rule that it draws as the generator does, whatever the rows show."""

    def conclude(self, level: Level, before: list[Mark], last: Mark | None) -> Mark | None:
        return third(draw_rule(level.depth, self.draw), *before[-2:]) if level.depth else None


class AnyTileAgent(SolverAgent):
    """Ignores the clue: it zooms on a random tile, and answers with that tile and its mark."""

    def search(self, board: Board) -> Generator[Action, Any, tuple[int, Mark | None]]:
        tile = pick(self.draw, range(len(board.looks)))
        return tile, (yield from self.look_at(board.level, tile))
