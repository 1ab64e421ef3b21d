"""Writes traces in which each test is chosen to tell two rules apart."""

from itertools import islice

from avr_gym.core.randomness import Draw, pick
from avr_gym.core.teacher import Approach, Teacher, answer, call, think, verify
from avr_gym.families.zendo.answers import Experiment
from avr_gym.families.zendo.board import ATTRIBUTES, CELL_NAMES, Scene
from avr_gym.families.zendo.proof import Survivors, inquiry
from avr_gym.families.zendo.puzzle import ZendoPuzzle
from avr_gym.families.zendo.wording import say, say_scene
from avr_gym.replies import REFLECT
from avr_gym.scene_rules import Not, Rule, holds, rule_to_json


class ZendoTeacher(Teacher):
    values = (*CELL_NAMES, *(value for values in ATTRIBUTES.values() for value in values))

    def needs_tools(self, puzzle: ZendoPuzzle) -> bool:
        return True

    def follow(self, puzzle: ZendoPuzzle, approach: Approach, draw: Draw) -> list[str]:
        """Make the solver's tests, which are chosen without the truth."""
        replies = []
        lines = [f"Follows the rule: {say_scene(puzzle.positive)}.", f"Breaks it: {say_scene(puzzle.negative)}."]
        conclusion = f"The scenes leave the rule open. One that fits them: {say(puzzle.rule)}."
        if most := approach.limits.get(Experiment.name, 0) if approach.look else 0:
            steps = inquiry(puzzle.level.language, puzzle.examples, puzzle.rule)
            for number, (known, scene) in enumerate(islice(steps, most + 1)):
                if number:
                    lines = [f"That scene {'follows' if known.examples[-1].follows else 'breaks'} the rule."]
                if scene is None:
                    conclusion = f"All the rules that still fit say the same: {say(puzzle.rule)}."
                elif number < most:
                    if len(dealt := puzzle.dealt(number)):
                        lines.append(f"Dealt: {say_scene(dealt)}.")
                    own = scene.without(dealt).to_json()
                    replies.append(think(*lines, *_reasons(known, scene, draw)) + call(Experiment.name, scene=own))
        thought, solution = think(*lines, conclusion), self.task.solution(puzzle)
        if approach.draft == "none":
            return [*replies, thought + answer(solution)]
        draft, check = solution, "It reads as I meant it."
        if approach.draft == "wrong":
            draft = {"rule": rule_to_json(Not(puzzle.rule))}
            check = "That is the opposite of my rule: it refuses the first scene. I will drop the outer not."
        return [*replies, thought + call(REFLECT, draft=draft), verify(check) + answer(solution)]


def _reasons(known: Survivors, scene: Scene, draw: Draw) -> list[str]:
    """Two rules that still fit, and that the scene tells apart."""
    start, sides = pick(draw, range(len(known.chains))), dict[bool, Rule]()
    for offset in range(len(known.chains)):
        rule = known.rule((start + offset) % len(known.chains))
        sides.setdefault(holds(rule, scene), rule)
        if len(sides) == 2:
            return [
                f"It could be: {say(sides[True])}.",
                f"Or: {say(sides[False])}.",
                "I will test a scene that follows the first and breaks the second.",
            ]
    return ["Some rules that fit differ only on rare scenes. I will test one of those if I can build it, or else any."]
