"""Solves a puzzle from the prompt, the first view and its own zooms. Where it cannot see, it guesses."""

from collections.abc import Generator
from typing import Any

from avr_gym.core.agent import Agent
from avr_gym.core.randomness import pick, stream
from avr_gym.families.zoom_search.levels import LADDER, Level
from avr_gym.families.zoom_search.perception import read_board, read_mark
from avr_gym.families.zoom_search.proof import fitting_rules
from avr_gym.families.zoom_search.puzzle import Board
from avr_gym.families.zoom_search.rules import MARKS, Mark, next_tile, third
from avr_gym.families.zoom_search.wording import read_level, tile_box

Action = dict[str, Any]


class SolverAgent(Agent):
    """Finds the start and follows the chain with zooms, and guesses where it cannot see."""

    _plan: Generator[Action, Any, None] | None = None
    """Yields each action, and is sent the next observation."""

    def act(self, obs: dict[str, Any]) -> Action:
        if self._plan is not None:
            return self._plan.send(obs)
        self.draw = stream(f"zoom-search/{self.briefing.seed}")
        self._zooms_left = min(self.briefing.limits.get("zoom", 0), self.briefing.max_steps - 1)
        self._plan = self._play(obs)
        return next(self._plan)

    def _play(self, obs: dict[str, Any]) -> Generator[Action, Any, None]:
        level = read_level(obs["text"]) or LADDER.rows[0]
        board = read_board(obs["image"], level)
        tile, mark = (yield from self.search(board)) if board and board.candidates else (0, None)
        yield {"tile": level.layout.name(tile), "mark": list(mark or pick(self.draw, MARKS))}

    def look_at(self, level: Level, tile: int) -> Generator[Action, Any, Mark | None]:
        """Zoom on a tile and read its mark, if a zoom is left and shows it."""
        if not self._zooms_left:
            return None
        self._zooms_left -= 1
        frame = self.briefing.frame
        x1, y1, x2, y2 = box = tile_box(level, tile, frame)
        obs = yield {"name": "zoom", "arguments": {"bbox": box}}
        return read_mark(obs["image"], level, tile, frame.around(frame.to_pixels((x1, y1, x2, y2))))

    def search(self, board: Board) -> Generator[Action, Any, tuple[int, Mark | None]]:
        """The last tile that it reaches, and the answer's mark if it gets to know it."""
        level, marks = board.level, list[Mark]()
        for tile in board.candidates:
            mark = yield from self.look_at(level, tile)
            if mark is None or board.digit in (None, mark[0]):
                break
        for place in range(1, level.length):
            if mark is None or (ahead := next_tile(level, board.looks, tile, mark)) is None:
                return tile, None
            marks.append(mark)
            tile, is_missing = ahead, level.depth and place == level.length - 1
            mark = None if is_missing else (yield from self.look_at(level, tile))
        return tile, self.conclude(level, marks, mark)

    def conclude(self, level: Level, before: list[Mark], last: Mark | None) -> Mark | None:
        """The answer's mark, from the chain's marks before its last tile and the one that it read on that."""
        if not level.depth:
            return last
        rules = fitting_rules(before[level.chain :], level.depth)
        return third(rules[0], *before[-2:]) if rules else None
