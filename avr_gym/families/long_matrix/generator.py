"""From an id to a puzzle."""

from itertools import pairwise

from avr_gym.core.generation import Order
from avr_gym.core.randomness import Draw, pick, pick_distinct
from avr_gym.families.long_matrix.levels import ROWS, Level
from avr_gym.families.long_matrix.proof import is_sound
from avr_gym.families.long_matrix.puzzle import LongMatrixPuzzle
from avr_gym.families.long_matrix.rules import (
    COPYING,
    Link,
    RowRule,
    Rule,
    Term,
    missing_value,
    possible_rules,
    variants,
)


def attempt(order: Order) -> LongMatrixPuzzle | None:
    """One try at a puzzle, for `LadderGenerator`."""
    level, draw = order.level, order.draw
    rules = draw_rules(level, draw)
    can_compute = level.links or any(kind not in COPYING and possible_rules(kind, level) for kind in level.rules)
    if can_compute and all(rule.kind in COPYING for rule in rules.values()):
        return None
    values = [
        [_free_row(rules.get(attribute), level, draw) for _ in range(ROWS)] for attribute in range(len(level.names))
    ]
    _apply(rules, values, level)
    matrix = tuple(tuple(map(tuple, rows)) for rows in values)
    # The missing panel is left out, since its confounders are neither shown nor asked for.
    if not order.takes(str([(*rows[:-1], rows[-1][:-1]) for rows in matrix])):
        return None
    puzzle = LongMatrixPuzzle(order.split, order.difficulty, level, matrix, tuple(rules.items()))
    # A single value out of a small range is nearly always shown somewhere.
    if can_compute and level.attributes > 1 and _can_be_copied(puzzle):
        return None
    if level.attributes > 1 and len(level.row_rules) > 2 and _one_rule_gives_all(puzzle):
        return None
    return puzzle if is_sound(matrix, rules, level) else None


def _can_be_copied(puzzle: LongMatrixPuzzle) -> bool:
    """Whether one shown panel has the whole answer, or each of its values also ends a full row."""
    ends = [[row[-1] for row in puzzle.values[attribute]] for attribute, _ in puzzle.rules]
    return all(last in others for *others, last in ends) or puzzle.best_copy() == len(ends)


def _one_rule_gives_all(puzzle: LongMatrixPuzzle) -> bool:
    """Whether it pays to guess one row rule for every attribute. An alternating sum can give a constant, too."""
    values, level = puzzle.values, puzzle.level
    return any(
        all(
            missing_value(guess, values, attribute, level) == values[attribute][-1][-1] for attribute, _ in puzzle.rules
        )
        for guess in variants(level.row_rules)
    )


def draw_rules(level: Level, draw: Draw) -> dict[int, Rule]:
    """Which attributes follow a rule, and which rule. The row rules come first, and then the links."""
    count = len(level.names)
    options = [possible for kind in level.row_rules if (possible := possible_rules(kind, level))]
    rules: dict[int, Rule] = {}
    for attribute in pick_distinct(draw, range(count), level.attributes):
        if len(rules) < level.attributes - level.links:
            rules[attribute] = pick(draw, pick(draw, options))
        else:
            operands = pick_distinct(draw, [*rules, *range(count, count * (level.reach + 1))], level.terms)
            rules[attribute] = Link(tuple(Term(n // count, n % count, pick(draw, (1, -1))) for n in sorted(operands)))
    return rules


def _free_row(rule: Rule | None, level: Level, draw: Draw) -> list[int]:
    """A row of random values, such that those which the rule then computes from them lie in the range."""
    size, columns = level.range, level.columns
    if isinstance(rule, RowRule) and not level.wrap:
        if rule.kind == "step":
            climb = rule.amount * (columns - 1)
            return [pick(draw, range(max(-climb, 0), size - max(climb, 0)))] * columns
        if rule.kind in ("sum", "difference"):
            total = pick(draw, range(size // 4, size))
            parts = parts_of(total, columns - 1, draw)
            return [*parts, total] if rule.kind == "sum" else [total, *parts]
        if rule.kind == "alternating":
            while True:
                row = _free_row(None, level, draw)
                if 0 <= rule.value([[row]], 0, 0, columns - 1, level) < size:
                    return row
    return [int(draw() * size) for _ in range(columns)]


def parts_of(total: int, count: int, draw: Draw) -> list[int]:
    """`count` whole numbers from 0 that add up to `total`. Each way of doing so is as likely as the others."""
    places = total + count - 1
    cuts: set[int] = set()
    while len(cuts) < count - 1:
        cuts.add(int(draw() * places))
    return [right - left - 1 for left, right in pairwise([-1, *sorted(cuts), places])]


def _apply(rules: dict[int, Rule], values: list[list[list[int]]], level: Level) -> None:
    """Write the values that the rules give, panel by panel, since links may feed each other."""
    places = [
        (*place, turn, attribute) for turn, attribute in enumerate(rules) for place in rules[attribute].places(level)
    ]
    for row, column, _, attribute in sorted(places):
        values[attribute][row][column] = rules[attribute].value(values, attribute, row, column, level)
