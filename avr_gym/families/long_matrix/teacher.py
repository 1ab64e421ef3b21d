"""Writes traces that state each rule, check it on a full row, and apply it."""

from avr_gym.core.randomness import Draw, pick
from avr_gym.core.teacher import Approach, Teacher, answer, call, think, verify
from avr_gym.families.long_matrix.drawing import HEIGHT, WIDTH, layout_of
from avr_gym.families.long_matrix.levels import NAMES, ROWS
from avr_gym.families.long_matrix.puzzle import LongMatrixPuzzle
from avr_gym.families.long_matrix.rules import RowRule
from avr_gym.families.long_matrix.wording import describe_noise, describe_rule, working

_SMALL_NUMERAL = 18


class LongMatrixTeacher(Teacher):
    values = NAMES

    def needs_tools(self, puzzle: LongMatrixPuzzle) -> bool:
        return layout_of(puzzle.level).numeral < _SMALL_NUMERAL

    def follow(self, puzzle: LongMatrixPuzzle, approach: Approach, draw: Draw) -> list[str]:
        replies, solution, reasoning = [], self.task.solution(puzzle), _reasoning(puzzle)
        if approach.look and approach.limits.get("zoom"):
            # The lower right two thirds hold the end of the last two rows.
            region = self.task.frame.from_pixels((WIDTH / 3, HEIGHT / 3, WIDTH, HEIGHT))
            thought = think("I will read the ends of the last two rows closely.")
            replies.append(thought + call("zoom", bbox=[round(side) for side in region]))
        if approach.draft == "none":
            return [*replies, think(*reasoning) + answer(solution)]
        if approach.draft == "right":
            replies.append(think(*reasoning) + call("reflect", draft=solution))
            return [*replies, verify("Each value of the draft follows its rule.") + answer(solution)]
        name = pick(draw, list(puzzle.answer))
        slip = (puzzle.answer[name] + pick(draw, (1, -1))) % puzzle.level.range
        rules = [describe_rule(rule, attribute, puzzle.level) for attribute, rule in puzzle.rules]
        replies.append(think(*rules) + call("reflect", draft={"values": puzzle.answer | {name: slip}}))
        mended = f"I drafted {slip} for {name}, but its rule gives {working(puzzle, NAMES.index(name), ROWS - 1)}."
        return [*replies, verify(mended) + answer(solution)]


def _reasoning(puzzle: LongMatrixPuzzle) -> list[str]:
    """The row rules in the order of the panel, and then the links, each after those that it builds on."""
    row_rules = sorted((attribute, rule) for attribute, rule in puzzle.rules if isinstance(rule, RowRule))
    lines = []
    for attribute, rule in [*row_rules, *(pair for pair in puzzle.rules if pair not in row_rules)]:
        if isinstance(rule, RowRule):
            rows = [", ".join(map(str, row)) for row in puzzle.values[attribute]]
            lines.append(f"{NAMES[attribute]} reads {rows[0]} / {rows[1]} / {rows[2].rpartition(' ')[0]} ?")
        lines.append(
            f"{describe_rule(rule, attribute, puzzle.level)} Row 2 ends in {working(puzzle, attribute, 1)}. "
            f"So row 3 ends in {working(puzzle, attribute, 2)}."
        )
    return lines + describe_noise(puzzle)
