"""Draws the nine values of one attribute under one rule, with the official generator's frequencies."""

from collections.abc import Callable
from functools import cache

from avr_gym.core.randomness import Draw, pick, pick_distinct
from avr_gym.families.raven.rules import CONSTANT, PLUS, Levels, Rule, SlotSets, distribute

Sampler = Callable[[Draw], tuple[int, ...]]


@cache
def level_sampler(scale: Levels, rule: Rule) -> Sampler | None:
    """None if the range cannot hold the rule."""
    values = scale.values
    if rule.name == "distribute_three":
        triples = [distribute(a, b, c, rule.step) for a in values for b in values for c in values if a != b != c != a]
        return (lambda draw: triples[int(draw() * len(triples))]) if triples else None

    # A row's first value is uniform over those that can begin one, and its second over those that can follow.
    rows = [[(a, b, scale.thirds(a, b)[rule]) for b in values if rule in scale.thirds(a, b)] for a in values]
    rows = [endings for endings in rows if endings]
    if rule.name != "arithmetic":
        only, n = [endings[0] for endings in rows], len(rows)
        return (lambda draw: only[int(draw() * n)] + only[int(draw() * n)] + only[int(draw() * n)]) if rows else None

    # Were the second operand zero in both full rows, plus could not be told from minus.
    telling = [kept for endings in rows if (kept := [row for row in endings if row[2] != row[0]])]

    def arithmetic(draw: Draw) -> tuple[int, ...]:
        first = pick(draw, pick(draw, rows))
        return first + pick(draw, pick(draw, telling if first[2] == first[0] else rows)) + pick(draw, pick(draw, rows))

    return arithmetic if telling else None


@cache
def slot_sampler(scale: SlotSets, rule: Rule) -> Sampler | None:
    """None if the component has too few slots for the rule."""
    fewest, most = 1, scale.size - (2 * abs(rule.step) if rule.name == "progression" else rule != CONSTANT)
    if rule.name == "arithmetic" and rule != PLUS:
        fewest = (scale.size + 1) // 2
    groups = scale.with_count[fewest : max(most + 1, 0)]

    def distribution(draw: Draw) -> tuple[int, ...]:
        a, b, c = pick_distinct(draw, pick(draw, groups), 3)
        return distribute(a, b, c, rule.step)

    def row(draw: Draw) -> tuple[int, int, int]:
        first = pick(draw, pick(draw, groups))
        if rule.name != "arithmetic":
            second = scale.shift(first, rule.step)
            return first, second, scale.shift(second, rule.step)
        while True:
            second = pick(draw, pick(draw, groups))
            third = scale.combine(first, second, rule.step)
            if third != (first if rule == PLUS else 0):
                return first, second, third

    if not groups:
        return None
    return distribution if rule.name == "distribute_three" else lambda draw: row(draw) + row(draw) + row(draw)
