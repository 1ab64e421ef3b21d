"""`LogicMatrix-v0`: what an agent is shown, what it can do, and how its answer is judged."""

from typing import Any

from avr_gym.answers import AnswerView
from avr_gym.answers.drawn import DrawnTask
from avr_gym.core.boxes import Frame, Region
from avr_gym.core.generation import LadderGenerator
from avr_gym.core.kinds import adds_only_noise
from avr_gym.core.randomness import Split
from avr_gym.core.settings import ViewSettings
from avr_gym.core.task import Budget, Judgement, Shown
from avr_gym.families.logic_matrix import drawing, verdict, wording
from avr_gym.families.logic_matrix.answers import PanelAnswer, form_options
from avr_gym.families.logic_matrix.controls import LogicMatrixControls
from avr_gym.families.logic_matrix.generator import attempt
from avr_gym.families.logic_matrix.lattice import LATTICES, names
from avr_gym.families.logic_matrix.levels import LADDER, Level
from avr_gym.families.logic_matrix.metrics import METRICS
from avr_gym.families.logic_matrix.puzzle import LogicMatrixPuzzle
from avr_gym.imaging.images import Image

_DRAFTS = 2


class LogicMatrixTask(DrawnTask[LogicMatrixPuzzle, PanelAnswer]):
    """Find the set logic of each layer of a matrix, and give the members of its last panel."""

    name = "logic-v0"
    answer_type = PanelAnswer
    settings_type = ViewSettings
    controls_type = LogicMatrixControls
    ladder = LADDER
    frame = Frame(drawing.PIXELS, drawing.PIXELS)
    tools = ("zoom", "reflect")
    metrics = METRICS
    plain_words = wording.PLAIN_WORDS
    aspects = wording.ASPECTS

    def generator(self, split: Split, controls: LogicMatrixControls) -> LadderGenerator[LogicMatrixPuzzle]:
        return LadderGenerator(attempt, LADDER, split, controls)

    def level(self, puzzle: LogicMatrixPuzzle) -> Level:
        return puzzle.level

    def level_instructions(self, level: Level | None) -> str:
        return wording.level_instructions(level) if level else ""

    def budget(self, level: Level | None) -> Budget:
        """A zoom on each panel that is shown, two drafts, and the answer."""
        panels = 3 * (level or LADDER.rows[-1]).rows - 1
        return Budget(steps=panels + _DRAFTS + 1, calls={"zoom": panels, "reflect": _DRAFTS})

    def instructions(self) -> str:
        return wording.instructions(with_looks=self.shows_image)

    def answer_format(self) -> str:
        return f"Points are named by a letter from the left and a number from the top. {wording.ANSWER}"

    def statement(self, puzzle: LogicMatrixPuzzle) -> str:
        return wording.write(puzzle.matrix) if self.shows_text else ""

    def picture(self, puzzle: LogicMatrixPuzzle) -> Image:
        return drawing.draw_matrix(puzzle.matrix)

    def detail(self, puzzle: LogicMatrixPuzzle, picture: Image, region: Region) -> Image:
        return drawing.draw_matrix(puzzle.matrix, region=region)

    def show_draft(self, puzzle: LogicMatrixPuzzle, picture: Image, draft: PanelAnswer) -> Shown:
        lattice, text = puzzle.matrix.lattice, "The matrix with your draft as its last panel."
        if _lattice_for(draft.layers(), lattice) > lattice:
            text += " Some of its members lie off the lattice, and are not drawn."
        return Shown(text, drawing.draw_matrix(puzzle.matrix, draft.masks(lattice)))

    def recite_draft(self, draft: PanelAnswer) -> str:
        return f"Your draft has {'; '.join(_lines(draft))}. Check it against the puzzle."

    def judge(self, puzzle: LogicMatrixPuzzle, answer: PanelAnswer) -> Judgement:
        judged = self.with_picture_metrics(puzzle, answer, verdict.judge(puzzle, answer))
        return judged._replace(overlap=judged.metrics["iou"])

    def draw_answer(self, puzzle: LogicMatrixPuzzle, answer: PanelAnswer) -> Image:
        """Without the noise, which would add to the likeness of two answers."""
        judged = {layer: given for layer, given in answer.layers().items() if layer not in puzzle.noise}
        lattice = _lattice_for(judged, puzzle.matrix.lattice)
        return drawing.draw_panel({layer: answer.masks(lattice)[layer] for layer in judged}, lattice)

    def agreement_at(self, level: Level | None, first: PanelAnswer, second: PanelAnswer) -> float:
        if level and adds_only_noise(first.layers(), second.layers(), level.layers - level.noise, level.noise):
            return 1.0
        return self.agreement(first, second)

    def solution(self, puzzle: LogicMatrixPuzzle, near: PanelAnswer | None = None) -> dict[str, Any]:
        given = near.layers() if near else {}
        return puzzle.answer() | {layer: list(given[layer]) for layer in puzzle.noise if layer in given}

    def explain(self, puzzle: LogicMatrixPuzzle) -> list[str]:
        return [
            "A and B are the first two panels of a row or column.",
            *(wording.rule_sentence(layer, rule) for layer, rule in puzzle.rules.items()),
            *map(wording.noise_sentence, puzzle.noise),
        ]

    def form_options(self, puzzle: LogicMatrixPuzzle) -> dict[str, dict[str, Any]]:
        return {"": form_options(puzzle.matrix.panels, puzzle.matrix.lattice)}

    def view(self, puzzle: LogicMatrixPuzzle, answer: PanelAnswer) -> AnswerView:
        return AnswerView(_lines(answer), self.draw_answer(puzzle, answer))


def _lines(answer: PanelAnswer) -> list[str]:
    return [f"{layer}: {wording.listed(given)}" for layer, given in answer.layers().items()] or ["no members"]


def _lattice_for(layers: dict[str, tuple[str, ...]], smallest: int) -> int:
    """The smallest lattice, from `smallest` on, that holds all these members."""
    return next(
        lattice
        for lattice in range(smallest, LATTICES.stop)
        if all(set(given) <= set(names(layer, lattice)) for layer, given in layers.items())
    )
