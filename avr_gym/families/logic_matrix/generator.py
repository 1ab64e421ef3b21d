"""Draws rules and panels, and keeps a matrix only if the proof holds for it."""

from collections.abc import Mapping, Sequence
from functools import reduce

from avr_gym.core.generation import Order
from avr_gym.core.randomness import Draw, pick, pick_distinct
from avr_gym.families.logic_matrix.controls import suits
from avr_gym.families.logic_matrix.lattice import LAYERS, ON_POINTS, members
from avr_gym.families.logic_matrix.levels import Level
from avr_gym.families.logic_matrix.proof import shortest_rules
from avr_gym.families.logic_matrix.puzzle import LogicMatrixPuzzle
from avr_gym.families.logic_matrix.rules import (
    OPERATIONS,
    Expression,
    Join,
    Matrix,
    Operand,
    Rule,
    operands_in,
    operands_of,
)

_TRIES_WITH_THE_SAME_RULES = 60
"""Panels are drawn again before rules are, so that a rule that is hard to show is no rarer than the others."""
_BITS_A_DRAW = 48


def attempt(order: Order) -> LogicMatrixPuzzle | None:
    """One try at a puzzle, for `LadderGenerator`."""
    level, draw, regime = order.level, order.draw, order.controls.regime
    layers, ruled = _draw_layers(draw, level)
    rules = {layer: draw_rule(draw, level, layer) for layer in ruled}
    if not suits(regime, order.split, {layer: [rule] for layer, rule in rules.items()}):
        return None
    while True:
        first = {layer: _draw_mask(draw, layer, level.lattice) for layer in layers}
        if order.takes(repr((level.lattice, first))):
            break

    panels: dict[str, Sequence[int]] = {}
    readings: dict[str, list[Rule]] = {}
    # Layers that are operands of each other's rules are drawn together.
    for group in dict.fromkeys(map(level.language.sources, layers)):
        for _ in range(_TRIES_WITH_THE_SAME_RULES):
            part = _draw_panels(draw, level, {layer: first[layer] for layer in group}, rules)
            if part and (proved := _prove(part, level, rules)) is not None:
                panels |= part.panels
                readings |= proved
                break
        else:
            return None
    matrix = Matrix(level.lattice, level.rows, panels)
    if not suits(regime, order.split, readings) or any(_is_copy(matrix, *item) for item in rules.items()):
        return None
    return LogicMatrixPuzzle(order.split, order.difficulty, level, matrix, rules)


def draw_rule(draw: Draw, level: Level, layer: str) -> Rule:
    """A random rule of a level, with different operands from both panels."""
    language = level.language
    choices = operands_of(language, layer, level.lattice)
    size = min(language.most_operands(layer), len(choices))
    while True:
        operands = pick_distinct(draw, choices, size)
        if len({operand.panel for operand in operands}) == 2:
            break
    if size == 2 or level.nesting == "any":
        expression = _draw_expression(draw, operands, list(OPERATIONS))
    elif level.nesting == "xor":
        expression = _draw_expression(draw, operands, list(OPERATIONS), root="XOR")
    else:
        expression = _draw_xor_of_pairs(draw, operands)
    return Rule(pick(draw, language.directions), expression)


def _draw_expression(draw: Draw, operands: Sequence[Operand], operations: list[str], root: str = "") -> Expression:
    if len(operands) == 1:
        return operands[0]
    cut = pick(draw, range(1, len(operands)))
    sides = [_draw_expression(draw, side, operations) for side in (operands[:cut], operands[cut:])]
    return Join(root or pick(draw, operations), *sides)


def _draw_xor_of_pairs(draw: Draw, operands: Sequence[Operand]) -> Expression:
    """A rule whose result lies within no operand, and agrees with none on much more than half of the members.

    Among three operands, only XOR throughout hides them all. Among more, one pair has another operation, since XOR
    throughout can be attacked by parities.
    """
    first = ["XOR"] if len(operands) == 3 else ["OR", "AND", "MINUS"]
    terms = [
        _draw_expression(draw, operands[start : start + 2], list(OPERATIONS) if start else first)
        for start in range(0, len(operands), 2)
    ]
    return reduce(lambda left, right: Join("XOR", left, right), terms)


def _draw_layers(draw: Draw, level: Level) -> tuple[list[str], list[str]]:
    """The layers, and those of them that have a rule. With mixing, dots and shapes occur, and one at least has one."""
    if level.mixing:
        sure, other = pick_distinct(draw, ON_POINTS, 2)
        rest = [other, *pick_distinct(draw, [layer for layer in LAYERS if layer not in ON_POINTS], level.layers - 2)]
    else:
        sure, *rest = pick_distinct(draw, LAYERS, level.layers)
    noise = pick_distinct(draw, rest, level.noise)
    layers = [layer for layer in LAYERS if layer == sure or layer in rest]
    return layers, [layer for layer in layers if layer not in noise]


def _draw_mask(draw: Draw, layer: str, lattice: int) -> int:
    """Each member by a fair coin, until between a quarter and three quarters of them are there."""
    width = len(members(layer, lattice))
    while True:
        mask = 0
        for _ in range(0, width, _BITS_A_DRAW):
            mask = mask << _BITS_A_DRAW | int(draw() * 2**_BITS_A_DRAW)
        mask %= 1 << width
        if width <= 4 * mask.bit_count() <= 3 * width:
            return mask


def _draw_panels(draw: Draw, level: Level, first: Mapping[str, int], rules: Mapping[str, Rule]) -> Matrix | None:
    """Some layers of a matrix from their first panel on, or None if a rule shows badly in a row or column."""
    panels = {layer: [mask] for layer, mask in first.items()}
    matrix = Matrix(level.lattice, level.rows, panels)
    ends = {
        (layer, triple[2]): triple for layer in first if layer in rules for triple in matrix.triples(rules[layer].along)
    }
    for place in range(1, 3 * level.rows):
        for layer, masks in panels.items():
            if triple := ends.get((layer, place)):
                mask = _clear_value(matrix, rules[layer].expression, triple)
                if not 0 < mask.bit_count() < len(members(layer, level.lattice)):
                    return None
            else:
                mask = _draw_mask(draw, layer, level.lattice)
            masks.append(mask)
    return matrix._replace(panels={layer: tuple(masks[:-1]) for layer, masks in panels.items()})


def _clear_value(matrix: Matrix, expression: Expression, triple: range) -> int:
    """An expression's value, or 0 unless the two sides of each operation overlap and neither holds the other."""
    if isinstance(expression, Operand):
        return matrix.value(expression, triple)
    left, right = _clear_value(matrix, expression.left, triple), _clear_value(matrix, expression.right, triple)
    return 0 if left & right in (0, left, right) else OPERATIONS[expression.operation](left, right)


def _is_copy(matrix: Matrix, layer: str, rule: Rule) -> bool:
    """Whether a layer's answer is shown in some panel, or is one of its own operands."""
    answer, last = matrix.answer(rule), matrix.triples(rule.along)[-1]
    alike = ON_POINTS if layer in ON_POINTS else (layer,)
    shown = any(answer in matrix.panels.get(other, ()) for other in alike)
    return shown or any(answer == matrix.value(operand, last) for operand in operands_in(rule.expression))


def _prove(matrix: Matrix, level: Level, rules: Mapping[str, Rule]) -> dict[str, list[Rule]] | None:
    """The shortest rules of each ruled layer, if they are as long as its own and agree, and none fits the noise."""
    readings = {}
    for layer in matrix.panels:
        found = shortest_rules(matrix, layer, level.language)
        if layer in rules:
            answer, size = matrix.answer(rules[layer]), len(operands_in(rules[layer].expression))
            if len(operands_in(found[0].expression)) < size or any(matrix.answer(rule) != answer for rule in found):
                return None
            readings[layer] = found
        elif found:
            return None
    return readings
