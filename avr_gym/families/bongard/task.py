"""`Bongard-v0`: what an agent is shown, what it can do, and how its answer is judged."""

import math
from collections.abc import Mapping
from typing import Any

from avr_gym.core.boxes import Frame, Region
from avr_gym.core.generation import LadderGenerator
from avr_gym.core.randomness import Split
from avr_gym.core.settings import ViewSettings
from avr_gym.core.task import Budget, Judgement, Shown, Task
from avr_gym.families.bongard import drawing, verdict, wording
from avr_gym.families.bongard.answers import LabelsAnswer
from avr_gym.families.bongard.controls import BongardControls
from avr_gym.families.bongard.generator import MOST_POOLS, attempt
from avr_gym.families.bongard.levels import LADDER, QUERIES, Level
from avr_gym.families.bongard.metrics import METRICS
from avr_gym.families.bongard.puzzle import BongardPuzzle
from avr_gym.imaging.images import Image

_SCENES_A_ZOOM = 4
_DRAFTS = 2


class BongardTask(Task[BongardPuzzle, LabelsAnswer]):
    """Find the rule that divides two sets of scenes, and label eight more."""

    name = "bongard-v0"
    answer_type = LabelsAnswer
    settings_type = ViewSettings
    controls_type = BongardControls
    ladder = LADDER
    frame = Frame(drawing.PIXELS, drawing.PIXELS)
    tools = ("zoom", "reflect")
    metrics = METRICS
    plain_words = wording.PLAIN_WORDS
    aspects = wording.ASPECTS

    def generator(self, split: Split, controls: BongardControls) -> LadderGenerator[BongardPuzzle]:
        return LadderGenerator(attempt, LADDER, split, controls, MOST_POOLS)

    def level(self, puzzle: BongardPuzzle) -> Level:
        return puzzle.level

    def level_instructions(self, level: Level | None) -> str:
        return wording.language(level) if level else ""

    def budget(self, level: Level | None) -> Budget:
        """Enough zooms to see every scene among four, two drafts, and the answer."""
        examples = (level or LADDER.rows[-1]).examples
        zooms = 2 * math.ceil(examples / _SCENES_A_ZOOM) + QUERIES // _SCENES_A_ZOOM
        return Budget(zooms + _DRAFTS + 1, {"zoom": zooms, "reflect": _DRAFTS})

    def instructions(self) -> str:
        return wording.INSTRUCTIONS

    def answer_format(self) -> str:
        return wording.ANSWER_FORMAT

    def statement(self, puzzle: BongardPuzzle) -> str:
        return wording.write(puzzle.board, puzzle.level) if self.shows_text else ""

    def picture(self, puzzle: BongardPuzzle) -> Image:
        return drawing.draw(puzzle.board)

    def detail(self, puzzle: BongardPuzzle, picture: Image, region: Region) -> Image:
        return drawing.draw(puzzle.board, region)

    def show_draft(self, puzzle: BongardPuzzle, picture: Image, draft: LabelsAnswer) -> Shown:
        labelled = drawing.draw_labels(picture, len(puzzle.board.positives), draft.labels)
        return Shown("Each query shows the label that you drafted. Check each against your rule.", labelled)

    def judge(self, puzzle: BongardPuzzle, answer: LabelsAnswer) -> Judgement:
        return verdict.judge(puzzle, answer.labels)

    def solution(self, puzzle: BongardPuzzle, near: LabelsAnswer | None = None) -> dict[str, Any]:
        return {"labels": list(puzzle.labels)}

    def explain(self, puzzle: BongardPuzzle) -> list[str]:
        return wording.explain(puzzle)

    def form_options(self, puzzle: BongardPuzzle) -> Mapping[str, Mapping[str, Any]]:
        captions = [f"Q{number}" for number in range(1, QUERIES + 1)]
        return {"labels": {"captions": captions, "hint": "Does the scene follow the rule?"}}
