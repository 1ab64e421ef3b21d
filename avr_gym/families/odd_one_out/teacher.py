"""The built-in teacher for odd-one-out: find the item's cell, look closer, draft a box, and check it by masking."""

from typing import Any

from avr_gym.core.boxes import Box, iou
from avr_gym.core.randomness import Draw, pick
from avr_gym.core.teacher import Approach, Teacher, answer, call, think, verify
from avr_gym.families.odd_one_out.features import FEATURES
from avr_gym.families.odd_one_out.puzzle import GRID, SCENE_SIZE, OddPuzzle, Scene

_SUBTLE_FROM_DIFFICULTY = 2
_FAINT = 14
_SMALL_SHARE = 0.1
_ZOOM_CELLS = 2
_IOU_AFTER_ROUNDING = 0.6


class OddOneOutTeacher(Teacher):
    values = FEATURES

    def needs_tools(self, puzzle: OddPuzzle) -> bool:
        """A scene needs tools unless its colour differs clearly. A photo needs them if its odd item is small."""
        if isinstance(puzzle, Scene):
            return puzzle.difficulty >= _SUBTLE_FROM_DIFFICULTY or "color" not in puzzle.features
        if puzzle.box is None:
            return False
        x1, y1, x2, y2 = puzzle.box
        return max(x2 - x1, y2 - y1) < _SMALL_SHARE * puzzle.frame.width

    def follow(self, puzzle: OddPuzzle, approach: Approach, draw: Draw) -> list[str]:
        if puzzle.box is None:
            return super().follow(puzzle, approach, draw)
        replies: list[str] = []
        lines: list[str] = []
        if approach.look and (aid := self._aid(puzzle, approach)):
            tool, why, lines = aid
            replies.append(think(why) + call(tool))
        zooms = approach.limits.get("zoom", 0) if approach.look else 0
        solution = self._answer(puzzle, puzzle.box)
        cell, draft = puzzle.cell, solution
        if approach.draft == "wrong" and isinstance(puzzle, Scene):
            cell = pick(draw, [other for other in range(GRID**2) if other != puzzle.cell])
            draft = self._answer(puzzle, _box_of_like_item(puzzle, cell))
        lines.append(f"The item in {_place(cell)} stands out.")
        if zooms:
            replies.append(think(*lines, "I enlarge it to see its outline.") + self._zoom(puzzle, cell))
            lines = []
        finding = f"It differs in {' and '.join(puzzle.features)}."
        if approach.draft == "none":
            return [*replies, think(*lines, finding) + answer(solution)]
        replies.append(think(*lines, finding, "I black it out to check.") + call("reflect", draft=draft))
        if cell == puzzle.cell:
            return [*replies, verify("Nothing odd is left, so I keep the draft.") + answer(solution)]
        mending = verify(f"An odd item is still there, in {_place(puzzle.cell)}, so the draft is wrong.")
        if zooms < 2:
            return [*replies, mending + think(finding) + answer(solution)]
        return [*replies, mending + self._zoom(puzzle, puzzle.cell), think(finding) + answer(solution)]

    def _aid(self, puzzle: OddPuzzle, approach: Approach) -> tuple[str, str, list[str]] | None:
        """The filter that a scene calls for, if any: its name, why, and what it showed."""
        if not isinstance(puzzle, Scene):
            return None
        content = puzzle.content
        if "color" in puzzle.features and puzzle.difficulty >= _SUBTLE_FROM_DIFFICULTY and "color" in approach.limits:
            return "color", "Nothing stands out, so I amplify the colours.", ["Now one colour is unlike the rest."]
        if (
            max(abs(item - ground) for item, ground in zip(content.color, content.ground)) <= _FAINT
            and "canny" in approach.limits
        ):
            return "canny", "The items are faint, so I look at their edges.", ["Now the outlines are clear."]
        return None

    def _zoom(self, puzzle: OddPuzzle, cell: int) -> str:
        """A zoom on a cell and enough around it to compare with its neighbours."""
        starts = [min(max(place + 0.5 - _ZOOM_CELLS / 2, 0), GRID - _ZOOM_CELLS) for place in divmod(cell, GRID)[::-1]]
        corners = [*starts, *(start + _ZOOM_CELLS for start in starts)]
        return call("zoom", bbox=[round(at / GRID * side) for at, side in zip(corners, puzzle.frame.extent * 2)])

    def _answer(self, puzzle: OddPuzzle, box: Box) -> dict[str, Any]:
        exact = puzzle.frame.from_pixels(box)
        bbox: Any = [round(side, 2) for side in exact]
        for step in (1, self.habits.box_step):
            rounded: Any = [max(round(side / step) * step, 0) for side in exact]
            if iou(rounded, exact) >= _IOU_AFTER_ROUNDING:
                bbox = rounded
        return {"bbox": bbox, "features": list(puzzle.features)}


def _place(cell: int) -> str:
    return f"row {cell // GRID + 1}, column {cell % GRID + 1}"


def _box_of_like_item(scene: Scene, cell: int) -> Box:
    (x, y), (width, height) = scene.centres[cell], scene.content.form.extent
    scale = scene.frame.width / SCENE_SIZE
    return (x - width / 2) * scale, (y - height / 2) * scale, (x + width / 2) * scale, (y + height / 2) * scale
