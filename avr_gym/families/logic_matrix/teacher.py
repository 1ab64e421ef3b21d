"""Traces that show each layer's rule on the examples, and work it out for the missing panel."""

from itertools import product

from avr_gym.core.randomness import Draw, pick
from avr_gym.core.teacher import Approach, Teacher, answer, call, think, verify
from avr_gym.families.logic_matrix.drawing import Layout
from avr_gym.families.logic_matrix.lattice import LATTICES, LAYERS, names, names_in
from avr_gym.families.logic_matrix.puzzle import LogicMatrixPuzzle
from avr_gym.families.logic_matrix.rules import OPERATIONS, Expression, Matrix, Operand, Rule, operands_in, parts
from avr_gym.families.logic_matrix.verdict import faults
from avr_gym.families.logic_matrix.wording import formula, listed, noise_sentence, rule_sentence

_MEMBERS = tuple(name for layer in ("dots", "edges") for name in names(layer, LATTICES[-1]))
_MARKS = tuple(map("".join, product("xo", repeat=3)))


class LogicMatrixTeacher(Teacher):
    values = (*LAYERS, *OPERATIONS, *_MEMBERS, *_MARKS)

    def needs_tools(self, puzzle: LogicMatrixPuzzle) -> bool:
        return puzzle.level.layers > 2 or puzzle.level.lattice > 4

    def follow(self, puzzle: LogicMatrixPuzzle, approach: Approach, draw: Draw) -> list[str]:
        replies = self._zooms(puzzle)[: approach.limits.get("zoom", 0)] if approach.look else []
        working = [line for layer, rule in puzzle.rules.items() for line in _working(puzzle.matrix, layer, rule)]
        reasoning, solution = think(*working, *map(noise_sentence, puzzle.noise)), puzzle.answer()
        if approach.draft == "none":
            return [*replies, reasoning + answer(solution)]
        draft, finding = solution, "The draft has just the members that the rules give."
        if approach.draft == "wrong":
            layer = pick(draw, list(solution))
            forgotten = pick(draw, solution[layer])
            draft = solution | {layer: [name for name in solution[layer] if name != forgotten]}
            finding = f"The {layer} of the draft differ from the rule's: {faults(solution[layer], draft[layer])}."
        return [*replies, reasoning + call("reflect", draft=draft), verify(finding) + answer(solution)]

    def _zooms(self, puzzle: LogicMatrixPuzzle) -> list[str]:
        """On the last row's two panels, which need reading whatever the rules turn out to be."""
        rows = puzzle.matrix.rows
        layout, replies = Layout(puzzle.matrix.lattice, rows), []
        for column in (1, 2):
            box = [round(side) for side in self.task.frame.from_pixels(layout.box(3 * rows - 4 + column))]
            replies.append(think(f"I will read panel ({rows},{column}) up close.") + call("zoom", bbox=box))
        return replies


def _working(matrix: Matrix, layer: str, rule: Rule) -> list[str]:
    if sorted(operands_in(rule.expression)) == [Operand(layer, 0), Operand(layer, 1)]:
        return _member_by_member(matrix, layer, rule)
    first, *_, last = matrix.triples(rule.along)
    noun = rule.along.removesuffix("s")
    return [
        rule_sentence(layer, rule),
        f"In the first {noun}:",
        *_steps(matrix, layer, rule.expression, first),
        f"That is its third panel. In the last {noun}:",
        *_steps(matrix, layer, rule.expression, last),
    ]


def _member_by_member(matrix: Matrix, layer: str, rule: Rule) -> list[str]:
    """Where nothing moves, each member follows the rule on its own, so the rule can be read off a table."""
    *examples, last = matrix.triples(rule.along)
    masks, noun = (*matrix.panels[layer], matrix.answer(rule)), rule.along.removesuffix("s")

    def table(triples: list[range]) -> list[str]:
        return [
            " ".join([name, *("".join("x" if masks[at] >> bit & 1 else "o" for at in triple) for triple in triples)])
            for bit, name in enumerate(names(layer, matrix.lattice))
        ]

    return [
        f"The {layer} in the three panels of each full {noun}, x where present:",
        *table(examples),
        rule_sentence(layer, rule),
        f"So the last {noun} is:",
        *table([last]),
    ]


def _steps(matrix: Matrix, layer: str, expression: Expression, triple: range) -> list[str]:
    """A numbered line for each operand and each operation."""
    numbers = {part: number for number, part in enumerate(parts(expression), 1)}
    lines = []
    for part, number in numbers.items():
        if isinstance(part, Operand):
            what = formula(part)
        else:
            what = f"({numbers[part.left]}) {part.operation} ({numbers[part.right]})"
        lines.append(f"({number}) {what}: {listed(names_in(matrix.value(part, triple), layer, matrix.lattice))}")
    return lines
