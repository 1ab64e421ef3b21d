"""The built-in teacher: look at each part, test the rule's atoms on the examples, label the queries, check a draft."""

from avr_gym.core.randomness import Draw, pick
from avr_gym.core.teacher import Approach, Teacher, answer, call, think, verify
from avr_gym.families.bongard import drawing, wording
from avr_gym.families.bongard.levels import QUERIES
from avr_gym.families.bongard.puzzle import BongardPuzzle
from avr_gym.families.bongard.scenes import VALUES, VOCABULARY, Scene
from avr_gym.scene_rules import Rule, holds, in_words


class BongardTeacher(Teacher):
    values = tuple(value for values in VALUES.values() for value in values)

    def needs_tools(self, puzzle: BongardPuzzle) -> bool:
        """Small objects with an angle are easily misread, and a rule of several atoms is easily misapplied."""
        return puzzle.level.attributes == len(VALUES) or puzzle.level.atoms > 1

    def follow(self, puzzle: BongardPuzzle, approach: Approach, draw: Draw) -> list[str]:
        zooms = approach.limits.get("zoom", 0) if approach.look else 0
        replies = self._looks(puzzle)[:zooms]
        finding, solution = _finding(puzzle), self.task.solution(puzzle)
        reasons = [wording.about_query(puzzle, query) for query in range(QUERIES)]
        if approach.draft == "none":
            return [*replies, think(*finding, *reasons) + answer(solution)]
        if approach.draft == "right":
            replies.append(
                think(*finding, *reasons, "I check the order of my labels.") + call("reflect", draft=solution)
            )
            return [*replies, verify("Each label stands at its scene, so I keep the draft.") + answer(solution)]
        slip = pick(draw, range(QUERIES))
        draft = {"labels": [label != (query == slip) for query, label in enumerate(puzzle.labels)]}
        replies.append(think(*finding, "I draft the labels, and then check each.") + call("reflect", draft=draft))
        return [*replies, verify(*reasons, f"The draft has Q{slip + 1} wrong, so I change it.") + answer(solution)]

    def _looks(self, puzzle: BongardPuzzle) -> list[str]:
        count = len(puzzle.board.positives)
        parts = {
            "the scenes that follow the rule": slice(count),
            "the scenes that do not": slice(count, 2 * count),
            "the first half of the queries": slice(2 * count, 2 * count + QUERIES // 2),
            "the other queries": slice(-QUERIES // 2, None),
        }
        boxes = [self.task.frame.from_pixels(drawing.layout_of(count).around(panels)) for panels in parts.values()]
        return [
            think(f"I enlarge {name}.") + call("zoom", bbox=[round(side) for side in box])
            for name, box in zip(parts, boxes)
        ]


def _finding(puzzle: BongardPuzzle) -> list[str]:
    """Where each atom of the rule holds, and how they combine."""
    literals, board = wording.literals_in(puzzle.rule), puzzle.board
    lines = [
        f'I test "{in_words(literal, VOCABULARY)}". It holds in {_where(literal, board.positives, "Y")}, '
        f"and in {_where(literal, board.negatives, 'N')}."
        for literal in literals
    ]
    if len(literals) > 1:
        lines.append("None of these divides the sides alone, but together they do.")
    return [*lines, f"The rule: {in_words(puzzle.rule, VOCABULARY)}."]


def _where(literal: Rule, scenes: tuple[Scene, ...], letter: str) -> str:
    names = [f"{letter}{number}" for number, scene in enumerate(scenes, 1) if holds(literal, scene)]
    return f"every {letter}" if len(names) == len(scenes) else ", ".join(names) or f"no {letter}"
