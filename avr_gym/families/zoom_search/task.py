"""`ZoomSearch-v0`: what an agent is shown, what it can do, and how its answer is judged."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from avr_gym.answers.drawn import DrawnTask
from avr_gym.core.boxes import Coordinates, Frame, Region
from avr_gym.core.generation import LadderGenerator
from avr_gym.core.randomness import Split
from avr_gym.core.settings import Settings
from avr_gym.core.task import Budget, Judgement, Shown
from avr_gym.families.zoom_search import drawing, verdict, wording
from avr_gym.families.zoom_search.answers import MarkAnswer
from avr_gym.families.zoom_search.controls import ZoomSearchControls
from avr_gym.families.zoom_search.generator import attempt
from avr_gym.families.zoom_search.layout import PIXELS
from avr_gym.families.zoom_search.levels import LADDER, SPARE_ZOOMS, Level
from avr_gym.families.zoom_search.metrics import METRICS
from avr_gym.families.zoom_search.puzzle import ZoomSearchPuzzle
from avr_gym.imaging.images import Image


class ZoomSearchSettings(Settings):
    coordinates: Coordinates = Field("relative", description="boxes in 0-1000 over the image, or in its pixels")


class ZoomSearchTask(DrawnTask[ZoomSearchPuzzle, MarkAnswer]):
    """Find a tile by a clue or along a chain of marks that only a zoom shows, and give its mark."""

    name = "zoom-v0"
    answer_type = MarkAnswer
    settings_type = ZoomSearchSettings
    controls_type = ZoomSearchControls
    ladder = LADDER
    tools = ("zoom", "reflect")
    metrics = METRICS
    plain_words = wording.PLAIN_WORDS
    aspects = wording.ASPECTS

    def __init__(self, settings: ZoomSearchSettings) -> None:
        super().__init__(settings)
        self.frame = Frame(PIXELS, PIXELS, settings.coordinates)

    def generator(self, split: Split, controls: ZoomSearchControls) -> LadderGenerator[ZoomSearchPuzzle]:
        return LadderGenerator(attempt, LADDER, split, controls)

    def level(self, puzzle: ZoomSearchPuzzle) -> Level:
        return puzzle.level

    def budget(self, level: Level | None) -> Budget:
        zooms = (level or LADDER.rows[-1]).need + SPARE_ZOOMS
        return Budget(steps=zooms + 2, calls={("zoom", "canny", "color"): zooms, "reflect": 1})

    def instructions(self) -> str:
        return wording.INSTRUCTIONS

    def level_instructions(self, level: Level | None) -> str:
        return wording.level_instructions(level, self.frame) if level else ""

    def picture(self, puzzle: ZoomSearchPuzzle) -> Image:
        return drawing.draw_board(puzzle.board)

    def detail(self, puzzle: ZoomSearchPuzzle, picture: Image, region: Region) -> Image:
        return drawing.draw_region(puzzle, region)

    def show_draft(self, puzzle: ZoomSearchPuzzle, picture: Image, draft: MarkAnswer) -> Shown:
        tile = puzzle.level.layout.tile(draft.tile)
        words = "Your tile is framed, if the canvas has it, and your mark is at the top right."
        return Shown(words, drawing.draw_draft(puzzle.board, tile, draft.mark))

    def draw_answer(self, puzzle: ZoomSearchPuzzle, answer: MarkAnswer) -> Image:
        return drawing.draw_answer(answer.mark)

    def judge(self, puzzle: ZoomSearchPuzzle, answer: MarkAnswer) -> Judgement:
        judged = verdict.judge(puzzle, answer)
        likeness = self.picture_metrics(puzzle, answer, answer.mark == puzzle.last_mark)
        return judged._replace(metrics={**judged.metrics, **likeness})

    def solution(self, puzzle: ZoomSearchPuzzle, near: MarkAnswer | None = None) -> dict[str, Any]:
        return puzzle.answer()

    def explain(self, puzzle: ZoomSearchPuzzle) -> list[str]:
        return wording.explain(puzzle)

    def describe(self, puzzle: ZoomSearchPuzzle) -> dict[str, Any]:
        return {"working": self.explain(puzzle), "answer": puzzle.answer()}

    def form_options(self, puzzle: ZoomSearchPuzzle) -> Mapping[str, Mapping[str, Any]]:
        layout = puzzle.level.layout
        left, top = self.frame.shares(layout.box(0))[:2]
        size = {"side": layout.pitch / PIXELS, "rows": layout.rows, "columns": layout.columns}
        return {"tile": {"left": left, "top": top, **size}, "mark": {"captions": list("abcd")}}
