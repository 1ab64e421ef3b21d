"""`Folding-v0`: what an agent is shown, what it can do, and how its answer is judged."""

from collections.abc import Mapping
from typing import Any

from avr_gym.answers.drawn import DrawnTask
from avr_gym.core.boxes import Frame, Region
from avr_gym.core.generation import LadderGenerator
from avr_gym.core.randomness import Split
from avr_gym.core.settings import ViewSettings
from avr_gym.core.task import Budget, Judgement, Shown
from avr_gym.families.folding import drawing, generator, verdict, wording
from avr_gym.families.folding.answers import HolesAnswer, as_holes
from avr_gym.families.folding.controls import FoldingControls
from avr_gym.families.folding.levels import LADDER, Level
from avr_gym.families.folding.metrics import METRICS
from avr_gym.families.folding.puzzle import FoldingPuzzle, Hidden, as_json
from avr_gym.families.folding.rules import SHAPE_SETS
from avr_gym.imaging.images import Image

_DRAFTS = 2
_MOST_ATTEMPTS = 40_000
"""Few foldings have enough deep layers for the top level, and the others are quickly dropped."""


class FoldingTask(DrawnTask[FoldingPuzzle, HolesAnswer]):
    """Say where the holes of a folded and punched sheet are when it is opened."""

    name = "folding-v0"
    answer_type = HolesAnswer
    settings_type = ViewSettings
    controls_type = FoldingControls
    ladder = LADDER
    frame = Frame(drawing.PIXELS, drawing.PIXELS)
    tools = ("zoom", "reflect")
    metrics = METRICS
    plain_words = wording.PLAIN_WORDS
    aspects = wording.ASPECTS

    def generator(self, split: Split, controls: FoldingControls) -> LadderGenerator[FoldingPuzzle]:
        return LadderGenerator(generator.attempt, LADDER, split, controls, _MOST_ATTEMPTS)

    def level(self, puzzle: FoldingPuzzle) -> Level:
        return puzzle.level

    def instructions(self) -> str:
        return "\n".join([wording.TASK, *([wording.PICTURE] if self.shows_image else []), wording.ANSWER])

    def level_instructions(self, level: Level | None) -> str:
        return wording.level_instructions(level, self.shows_image) if level else ""

    def budget(self, level: Level | None) -> Budget:
        """A zoom on each frame that has something to read, two drafts, and the answer."""
        level = level or LADDER.rows[-1]
        zooms = level.folds - level.hidden + (3 if level.hidden else 1)
        return Budget(zooms + _DRAFTS + 1, {"zoom": zooms, "reflect": _DRAFTS})

    def statement(self, puzzle: FoldingPuzzle) -> str:
        return wording.write(puzzle.question) if self.shows_text else ""

    def picture(self, puzzle: FoldingPuzzle) -> Image:
        return drawing.draw(puzzle.question)

    def detail(self, puzzle: FoldingPuzzle, picture: Image, region: Region) -> Image:
        return drawing.draw(puzzle.question, region=region)

    def show_draft(self, puzzle: FoldingPuzzle, picture: Image, draft: HolesAnswer) -> Shown:
        return Shown("Your draft is in the last frame.", drawing.draw(puzzle.question, as_holes(draft.holes)))

    def recite_draft(self, draft: HolesAnswer) -> str:
        return f"Your draft's holes: {wording.hole_words(as_holes(draft.holes))}."

    def draw_answer(self, puzzle: FoldingPuzzle, answer: HolesAnswer) -> Image:
        return drawing.draw_holes(puzzle.question.size, as_holes(answer.holes))

    def judge(self, puzzle: FoldingPuzzle, answer: HolesAnswer) -> Judgement:
        return self.with_picture_metrics(puzzle, answer, verdict.judge(puzzle, as_holes(answer.holes)))

    def solution(self, puzzle: FoldingPuzzle, near: HolesAnswer | None = None) -> dict[str, Any]:
        return {"holes": as_json(puzzle.holes)}

    def explain(self, puzzle: FoldingPuzzle) -> list[str]:
        lines = [
            f"Step {number}{' (hidden)' if isinstance(shown, Hidden) else ''}: {wording.step_words(step)}."
            for number, (step, shown) in enumerate(zip(puzzle.steps, puzzle.question.steps), 1)
        ]
        return [*lines, f"Undoing the steps, last first, leaves the holes {wording.hole_words(puzzle.holes)}."]

    def form_options(self, puzzle: FoldingPuzzle) -> Mapping[str, Mapping[str, Any]]:
        return {"holes": {"size": puzzle.question.size, "shapes": SHAPE_SETS[puzzle.level.shapes]}}
