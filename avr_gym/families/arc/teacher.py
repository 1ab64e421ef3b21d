"""Writes traces that say what changes, state the rule, and follow it through the test input."""

from avr_gym.core.randomness import Draw, pick
from avr_gym.core.teacher import Approach, Teacher, answer, call, think, verify
from avr_gym.families.arc import drawing, rules, tracing, wording
from avr_gym.families.arc.puzzle import ArcPuzzle
from avr_gym.families.arc.rules import Rule
from avr_gym.families.arc.scenes import Grid

_SMALL_CELL = 20


class ArcTeacher(Teacher):
    def needs_tools(self, puzzle: ArcPuzzle) -> bool:
        layout = drawing.layout_of(drawing.panels_of(puzzle), self.task.frame.width)
        return layout is not None and layout.cell < _SMALL_CELL

    def follow(self, puzzle: ArcPuzzle, approach: Approach, draw: Draw) -> list[str]:
        rule, replies = puzzle.rule, []
        seen = _changes(rule, puzzle.examples[0][0], "In example 1") if rule else []
        if approach.look and approach.limits.get("zoom", 0) >= 2:
            replies.append(think("I will read the first example closely.") + self._zoom(puzzle, 0))
            replies.append(think(*seen, "Next I will read the test input.") + self._zoom(puzzle, -1))
            seen = []
        if rule:
            stated = ["This rule fits every example.", *wording.describe_rule(rule)]
            seen += [*stated, *_changes(rule, puzzle.test, "In the test")]
        solution = {"grid": wording.digits(puzzle.output)}
        if approach.draft == "none":
            return [*replies, (think(*seen) if seen else "") + answer(solution)]
        draft, check = puzzle.output, "The draft shows each of these changes and no other."
        if approach.draft == "wrong":
            row = pick(draw, range(len(draft)))
            column = pick(draw, range(len(draft[0])))
            right, slip = draft[row][column], bytearray(draft[row])
            slip[column] = (right + 1) % 10
            draft = (*draft[:row], bytes(slip), *draft[row + 1 :])
            check = f"Row {row + 1}, column {column + 1} of the draft should be {wording.COLOR_NAMES[right]}."
        drafted = think(*seen, "I will check my draft.") + call("reflect", draft={"grid": wording.digits(draft)})
        return [*replies, drafted, verify(check) + answer(solution)]

    def _zoom(self, puzzle: ArcPuzzle, index: int) -> str:
        frame = self.task.frame
        box = drawing.panel_box(drawing.panels_of(puzzle), index, frame.width)
        return call("zoom", bbox=[round(side) for side in frame.from_pixels(box)])


def _changes(rule: Rule, grid: Grid, where: str) -> list[str]:
    """For each step, what happens to each object of an input. An object is named by its middle cell."""
    read = tracing.read_scene(grid, tracing.has_key(grid))
    assert read
    scene, lines = read[0], []
    for number, step in enumerate(rule.steps):
        results = rules.View(scene).results(step)
        told = [
            wording.describe_change(scene, piece, step.aspect, result)
            for piece, result in zip(scene.pieces, results)
            if result != rules.VALUE_OF[step.aspect](piece)
        ]
        lines.append(f"{'Then' if number else where + ','} {'; '.join(told)}.")
        scene = rules.after(scene, step.aspect, results)
    return lines
