"""`Arc-v0`: what an agent is shown, what it can do, and how its answer is judged."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic_core import from_json

from avr_gym.answers.drawn import DrawnTask
from avr_gym.core.boxes import Frame, Region
from avr_gym.core.errors import UserError
from avr_gym.core.generation import LadderGenerator
from avr_gym.core.randomness import Split
from avr_gym.core.settings import ViewSettings
from avr_gym.core.sources import Entry, Header, SourceFile
from avr_gym.core.task import Budget, Judgement, Shown
from avr_gym.families.arc import drawing, formats, verdict, wording
from avr_gym.families.arc.answers import GridAnswer
from avr_gym.families.arc.controls import MOST_EXAMPLES, ArcControls
from avr_gym.families.arc.generator import MOST_ATTEMPTS, attempt
from avr_gym.families.arc.levels import LADDER
from avr_gym.families.arc.metrics import METRICS
from avr_gym.families.arc.puzzle import ArcPuzzle, as_lists
from avr_gym.imaging.images import Image

_DRAFTS = 2


class ArcTask(DrawnTask[ArcPuzzle, GridAnswer]):
    """Find the rule that turns each example's input grid into its output, and apply it to the test input."""

    name = "arc-v0"
    answer_type = GridAnswer
    settings_type = ViewSettings
    controls_type = ArcControls
    ladder = LADDER
    frame = Frame(drawing.PIXELS, drawing.PIXELS)
    tools = ("zoom", "reflect")
    metrics = METRICS
    source_formats = ("the .json files of ARC-AGI",)
    plain_words = wording.PLAIN_WORDS
    aspects = wording.ASPECTS

    def generator(self, split: Split, controls: ArcControls) -> LadderGenerator[ArcPuzzle]:
        return LadderGenerator(attempt, LADDER, split, controls, MOST_ATTEMPTS)

    def list_file(self, file: SourceFile) -> Sequence[Entry]:
        return formats.list_file(file) if file.name.lower().endswith(".json") else super().list_file(file)

    def read_header(self, line: bytes) -> Header:
        header, data = super().read_header(line), from_json(line)
        if "difficulty" in data:
            return header
        return header._replace(fingerprint=formats.fingerprint(_stored(data, None)), group=formats.FROM_FILE)

    def from_dict(self, data: dict[str, Any], split: Split | None) -> ArcPuzzle:
        return super().from_dict(data, split) if "difficulty" in data else _stored(data, split)

    def for_source(self, entries: Sequence[Entry]) -> "ArcTask":
        return FileTask(self.settings) if any(entry.group == formats.FROM_FILE for entry in entries) else self

    def budget(self, level: object) -> Budget:
        """A zoom on each example and on the test, two drafts, the answer, and a step to spare."""
        zooms = MOST_EXAMPLES + 1
        return Budget(zooms + _DRAFTS + 2, {"zoom": zooms, "reflect": _DRAFTS})

    def instructions(self) -> str:
        return wording.INSTRUCTIONS

    def statement(self, puzzle: ArcPuzzle) -> str:
        return wording.write_puzzle(puzzle) if self.shows_text else ""

    def picture(self, puzzle: ArcPuzzle) -> Image:
        return drawing.draw(drawing.panels_of(puzzle), self.frame.width)

    def detail(self, puzzle: ArcPuzzle, picture: Image, region: Region) -> Image:
        return drawing.draw(drawing.panels_of(puzzle), self.frame.width, region)

    def show_draft(self, puzzle: ArcPuzzle, picture: Image, draft: GridAnswer) -> Shown:
        panel = drawing.Panel("Test, with your draft", (puzzle.test, draft.rows()))
        return Shown("The test input beside your draft.", drawing.draw([panel], self.frame.width))

    def recite_draft(self, draft: GridAnswer) -> str:
        return wording.write_grid("Your draft", draft.rows()) + "\nCheck it against the examples."

    def draw_answer(self, puzzle: ArcPuzzle, answer: GridAnswer) -> Image:
        return drawing.draw_alone(answer.rows())

    def judge(self, puzzle: ArcPuzzle, answer: GridAnswer) -> Judgement:
        found = verdict.compare(puzzle, answer.rows())
        metrics = {"changes": found.changes, "right_size": float(found.right_size)}
        judged = Judgement(found.correct, found.reward, metrics=metrics, mistakes=found.mistakes)
        return self.with_picture_metrics(puzzle, answer, judged)

    def solution(self, puzzle: ArcPuzzle, near: GridAnswer | None = None) -> dict[str, Any]:
        return {"grid": as_lists(puzzle.output)}

    def explain(self, puzzle: ArcPuzzle) -> list[str]:
        return wording.describe_rule(puzzle.rule) if puzzle.rule else []

    def form_options(self, puzzle: ArcPuzzle) -> Mapping[str, Mapping[str, Any]]:
        return {"grid": {"starts": {"Copy the input": as_lists(puzzle.test)}}}


class FileTask(ArcTask):
    """Plays tasks from files, whose grids need a larger picture."""

    frame = Frame(drawing.FILE_PIXELS, drawing.FILE_PIXELS)


def _stored(data: dict[str, Any], split: Split | None) -> ArcPuzzle:
    first, *others = formats.read_task(data, str(data.get("task") or data.get("id") or ""), split)
    if others:
        raise UserError("a line holds one test; put a task with several in a .json file of its own")
    if "answer" in data and data["answer"] != {"grid": as_lists(first.output)}:
        raise UserError("its answer is not the output of its test")
    return first
