"""`Zendo-v0`: what an agent is shown, what it can do, and how its answer is judged."""

from collections.abc import Mapping
from typing import Any

from avr_gym.core.boxes import Frame, Region
from avr_gym.core.generation import LadderGenerator
from avr_gym.core.randomness import Split
from avr_gym.core.settings import ViewSettings
from avr_gym.core.task import Budget, Judgement, Shown, Task
from avr_gym.families.zendo import drawing, verdict, wording
from avr_gym.families.zendo.answers import Experiment, RuleAnswer, builder_options
from avr_gym.families.zendo.controls import ZendoControls
from avr_gym.families.zendo.generator import attempt
from avr_gym.families.zendo.levels import LADDER, Level
from avr_gym.families.zendo.metrics import METRICS
from avr_gym.families.zendo.proof import tests_allowed
from avr_gym.families.zendo.puzzle import ZendoPuzzle
from avr_gym.families.zendo.rules import RICHEST
from avr_gym.imaging.images import Image
from avr_gym.scene_rules import rule_to_json

_OTHER_CALLS: dict[str | tuple[str, ...], int] = {"zoom": 1, "reflect": 2}


class ZendoTask(Task[ZendoPuzzle, RuleAnswer]):
    """Find a hidden rule by building scenes and having them labelled."""

    name = "zendo-v0"
    answer_type = RuleAnswer
    settings_type = ViewSettings
    controls_type = ZendoControls
    ladder = LADDER
    frame = Frame(drawing.WIDTH, drawing.HEIGHT)
    tools = (Experiment, "zoom", "reflect")
    metrics = METRICS
    plain_words = wording.PLAIN_WORDS
    aspects = wording.ASPECTS

    def generator(self, split: Split, controls: ZendoControls) -> LadderGenerator[ZendoPuzzle]:
        return LadderGenerator(attempt, LADDER, split, controls)

    def level(self, puzzle: ZendoPuzzle) -> Level:
        return puzzle.level

    def budget(self, level: Level | None) -> Budget:
        tests = tests_allowed(level or LADDER.rows[-1])
        return Budget(tests + sum(_OTHER_CALLS.values()) + 1, {Experiment.name: tests, **_OTHER_CALLS})

    def instructions(self) -> str:
        return wording.INSTRUCTIONS

    def level_instructions(self, level: Level | None) -> str:
        return wording.describe_language(level.language) if level else wording.conditions(RICHEST)

    def answer_format(self) -> str:
        return f"{wording.NOTATION}\n{wording.conditions(RICHEST)}"

    def statement(self, puzzle: ZendoPuzzle) -> str:
        lines = [wording.write_examples(puzzle.positive, puzzle.negative)] if self.shows_text else []
        if puzzle.level.given:
            lines.append(wording.write_deal(puzzle.dealt(0), wording.FIRST_DEAL))
        return "\n".join(lines)

    def picture(self, puzzle: ZendoPuzzle) -> Image:
        return drawing.draw_examples(puzzle.positive, puzzle.negative)

    def detail(self, puzzle: ZendoPuzzle, picture: Image, region: Region) -> Image:
        return drawing.draw_examples(puzzle.positive, puzzle.negative, region)

    def show_draft(self, puzzle: ZendoPuzzle, picture: Image, draft: RuleAnswer) -> Shown:
        return Shown(self.recite_draft(draft))

    def recite_draft(self, draft: RuleAnswer) -> str:
        return f"Your draft says: {wording.say(draft.meaning)}."

    def judge(self, puzzle: ZendoPuzzle, answer: RuleAnswer) -> Judgement:
        return verdict.judge(puzzle, answer.meaning)

    def agreement_at(self, level: Level | None, first: RuleAnswer, second: RuleAnswer) -> float:
        """Rules are the same if no legal scene of the level tells them apart."""
        if level and verdict.refutation(first.meaning, second.meaning, level.board) is None:
            return 1.0
        return self.agreement(first, second)

    def solution(self, puzzle: ZendoPuzzle, near: RuleAnswer | None = None) -> dict[str, Any]:
        return {"rule": rule_to_json(puzzle.rule)}

    def explain(self, puzzle: ZendoPuzzle) -> list[str]:
        return [f"A scene follows the rule if {wording.say(puzzle.rule)}.", wording.legal(puzzle.level.board)]

    def form_options(self, puzzle: ZendoPuzzle) -> Mapping[str, Mapping[str, Any]]:
        scene = {**puzzle.level.board._asdict(), "dealt": puzzle.dealt(0).to_json()}
        return {"rule": builder_options(puzzle.level.vocabulary), "test.scene": scene}
