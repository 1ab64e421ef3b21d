"""`LongMatrix-v0`: what an agent is shown, what it can do, and how its answer is judged."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from avr_gym.answers.drawn import DrawnTask
from avr_gym.core.boxes import Frame, Region
from avr_gym.core.generation import LadderGenerator
from avr_gym.core.kinds import adds_only_noise
from avr_gym.core.randomness import Split
from avr_gym.core.settings import ViewSettings
from avr_gym.core.sources import Entry, SourceFile
from avr_gym.core.task import Budget, Judgement, Shown
from avr_gym.families.long_matrix import drawing, formats, verdict, wording
from avr_gym.families.long_matrix.answers import PanelAnswer
from avr_gym.families.long_matrix.controls import LongMatrixControls
from avr_gym.families.long_matrix.generator import attempt
from avr_gym.families.long_matrix.levels import LADDER, Level
from avr_gym.families.long_matrix.metrics import METRICS
from avr_gym.families.long_matrix.puzzle import LongMatrixPuzzle
from avr_gym.imaging.images import Image

_HOW_TO_READ = {
    "pictures": "In the picture, a value is the number of marks in a box, or the number that a hand points to.",
    "tokens": "In the picture, each token shows an attribute's letter above its value.",
    "bare": "In the picture, the letters left of each row show where each attribute stands in a panel.",
}


class LongMatrixTask(DrawnTask[LongMatrixPuzzle, PanelAnswer]):
    """Find which attributes of a long matrix follow a rule, and give their values in the missing panel."""

    name = "long-matrix-v0"
    answer_type = PanelAnswer
    settings_type = ViewSettings
    controls_type = LongMatrixControls
    ladder = LADDER
    frame = Frame(drawing.WIDTH, drawing.HEIGHT)
    tools = ("zoom", "reflect")
    metrics = METRICS
    source_formats = ("the .json files of I-RAVEN-X",)
    aspects = wording.ASPECTS

    def generator(self, split: Split, controls: LongMatrixControls) -> LadderGenerator[LongMatrixPuzzle]:
        return LadderGenerator(attempt, LADDER, split, controls)

    def list_file(self, file: SourceFile) -> Sequence[Entry]:
        return formats.list_official(file) if file.name.lower().endswith(".json") else super().list_file(file)

    def from_dict(self, data: dict[str, Any], split: Split | None) -> LongMatrixPuzzle:
        if data.get("difficulty") is None:
            return formats.read_exported(data, split)
        return super().from_dict(data, split)

    def level(self, puzzle: LongMatrixPuzzle) -> Level:
        return puzzle.level

    def level_instructions(self, level: Level | None) -> str:
        if level is None:
            return ""
        reading = [_HOW_TO_READ[drawing.layout_of(level).style]] if self.shows_image else []
        return "\n".join([wording.language(level), *reading])

    def budget(self, level: Level | None) -> Budget:
        """Enough zooms to see every panel enlarged, by more where the numerals are smaller; two drafts; the answer."""
        numeral = drawing.layout_of(level or LADDER.rows[-1]).numeral
        zooms = 9 if numeral < 16 else 4
        return Budget(steps=zooms + 3, calls={"zoom": zooms, "reflect": 2})

    def instructions(self) -> str:
        return wording.INSTRUCTIONS

    def statement(self, puzzle: LongMatrixPuzzle) -> str:
        return wording.write_matrix(puzzle.values) if self.shows_text else ""

    def picture(self, puzzle: LongMatrixPuzzle) -> Image:
        return drawing.draw_matrix(puzzle.values, puzzle.level)

    def detail(self, puzzle: LongMatrixPuzzle, picture: Image, region: Region) -> Image:
        return drawing.draw_matrix(puzzle.values, puzzle.level, region)

    def show_draft(self, puzzle: LongMatrixPuzzle, picture: Image, draft: PanelAnswer) -> Shown:
        image = drawing.draw_draft(picture, puzzle.level, draft.values)
        return Shown("The matrix with your draft in the last panel. A cross marks a value out of range.", image)

    def recite_draft(self, draft: PanelAnswer) -> str:
        return f"Your draft of the last panel: {wording.write_panel(draft.values)}. Check it against your rules."

    def draw_answer(self, puzzle: LongMatrixPuzzle, answer: PanelAnswer) -> Image:
        scored = {name: answer.values[name] for name in puzzle.answer if name in answer.values}
        return drawing.draw_values(puzzle.level, scored)

    def judge(self, puzzle: LongMatrixPuzzle, answer: PanelAnswer) -> Judgement:
        return self.with_picture_metrics(puzzle, answer, verdict.judge(puzzle, answer.values))

    def agreement_at(self, level: Level | None, first: PanelAnswer, second: PanelAnswer) -> float:
        """Noise is free, and so are letters that the level does not use."""
        if level:
            one, other = ({k: v for k, v in each.values.items() if k in level.names} for each in (first, second))
            if one == other or adds_only_noise(one, other, level.attributes, level.confounders):
                return 1.0
        return self.agreement(first, second)

    def solution(self, puzzle: LongMatrixPuzzle, near: PanelAnswer | None = None) -> dict[str, Any]:
        return {"values": (near.values if near else {}) | puzzle.answer}

    def explain(self, puzzle: LongMatrixPuzzle) -> list[str]:
        return wording.explain(puzzle)

    def sample_answer(self, rng: np.random.Generator) -> dict[str, Any]:
        """The values of a panel of some level, since most well-formed values are out of every level's range."""
        level = LADDER.rows[int(rng.integers(len(LADDER.rows)))]
        return {"values": {name: int(rng.integers(level.range)) for name in level.names}}

    def form_options(self, puzzle: LongMatrixPuzzle) -> Mapping[str, Mapping[str, Any]]:
        return {"values": {"names": puzzle.level.names, "high": puzzle.level.range - 1}}
