"""Draws a layout, its rules and their values, within the controls and with the official generator's frequencies."""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate, permutations, product
from typing import NamedTuple, TypeVar

from avr_gym.core.errors import UserError
from avr_gym.core.randomness import Draw, Split, pick, pick_distinct
from avr_gym.families.raven.controls import RavenControls
from avr_gym.families.raven.layouts import ATTRIBUTES, LAYOUTS, Component, Layout
from avr_gym.families.raven.puzzle import Label
from avr_gym.families.raven.rules import CONSTANT, PLUS, RULES, Levels, Rule, SlotSets, distribute

Sampler = Callable[[Draw], tuple[int, ...]]
T = TypeVar("T")


def _pick_twice(draw: Draw, groups: Sequence[Sequence[T]]) -> T:
    """A group, and then one of its members."""
    group = groups[int(draw() * len(groups))]
    return group[int(draw() * len(group))]


@cache
def level_sampler(scale: Levels, rule: Rule) -> Sampler | None:
    """None if the range cannot hold the rule."""
    values = scale.values
    if rule.name == "distribute_three":
        triples, step = list(permutations(values, 3)), rule.step
        return (lambda draw: distribute(*triples[int(draw() * len(triples))], step)) if triples else None

    # The first value is drawn evenly from those that can start a row, and the second from those that can follow it.
    rows = [[(a, b, scale.thirds(a, b)[rule]) for b in values if rule in scale.thirds(a, b)] for a in values]
    rows = [endings for endings in rows if endings]
    if rule.name != "arithmetic":
        only, n = [endings[0] for endings in rows], len(rows)
        return (lambda draw: only[int(draw() * n)] + only[int(draw() * n)] + only[int(draw() * n)]) if rows else None

    # If the second value were zero in both full rows, plus could not be told from minus.
    telling = [kept for endings in rows if (kept := [row for row in endings if row[2] != row[0]])]

    def arithmetic(draw: Draw) -> tuple[int, ...]:
        first = _pick_twice(draw, rows)
        return first + _pick_twice(draw, telling if first[2] == first[0] else rows) + _pick_twice(draw, rows)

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
        first = _pick_twice(draw, groups)
        if rule.name != "arithmetic":
            second = scale.shift(first, rule.step)
            return first, second, scale.shift(second, rule.step)
        while True:
            second = _pick_twice(draw, groups)
            third = scale.combine(first, second, rule.step)
            if third != (first if rule == PLUS else 0):
                return first, second, third

    if not groups:
        return None
    return distribution if rule.name == "distribute_three" else lambda draw: row(draw) + row(draw) + row(draw)


# Each kind of rule is as likely as the others, and shares that weight between its parameters.
_WEIGHTS = {"constant": 4, "progression": 1, "arithmetic": 2, "distribute_three": 2}


class Option(NamedTuple):
    """A rule that one attribute of one component can have."""

    label: Label
    rule: Rule
    sample: Sampler


def _options(index: int, component: Component) -> list[list[Option]]:
    """For the arrangement, shape, size and colour: the rules that the ranges can hold, repeated by weight."""
    arrangement = [("position", rule, slot_sampler(component.slot_sets, rule)) for rule in RULES]
    arrangement += [("number", rule, level_sampler(component.counts, rule)) for rule in RULES if rule != CONSTANT]
    others = [
        [(name, rule, level_sampler(scale, rule)) for rule in RULES]
        for name, scale in zip(ATTRIBUTES, component.scales)
    ]
    return [
        [
            Option(Label(index, attribute, rule.name), rule, sampler)
            for attribute, rule, sampler in candidates
            if sampler
            for _ in range(_WEIGHTS[rule.name])
        ]
        for candidates in (arrangement, *others)
    ]


class LayoutPlan:
    """The rule sets of one layout, grouped by which attributes are constant, so that any difficulty is one draw."""

    def __init__(self, layout: Layout, split: Split, controls: RavenControls) -> None:
        self.layout = layout
        halves = []
        for index, component in enumerate(layout.components):
            for options in _options(index, component):
                allowed = [option for option in options if controls.allows(split, *option.label[1:])]
                constant = [option for option in allowed if option.rule == CONSTANT]
                halves.append([half for half in (constant, allowed[len(constant) :]) if half])
        self.patterns = [
            pattern
            for pattern in product(*halves)
            if controls.allows_difficulty(sum(half[0].rule != CONSTANT for half in pattern))
        ]
        self._ends = list(accumulate(math.prod(map(len, pattern)) for pattern in self.patterns))

    def draw(self, draw: Draw) -> list[Option]:
        """Four options for each component."""
        pattern = self.patterns[bisect(self._ends, int(draw() * self._ends[-1]))]
        return [half[int(draw() * len(half))] for half in pattern]


def plans_for(split: Split, controls: RavenControls) -> list[LayoutPlan]:
    plans = [LayoutPlan(LAYOUTS[name], split, controls) for name in controls.layouts or LAYOUTS]
    if possible := [plan for plan in plans if plan.patterns]:
        return possible
    raise UserError(
        f"no Raven puzzle meets {controls.to_query()}: shape has no arithmetic, only grids have rules of number and "
        "position, an outer object is always white, and difficulty is at most 3 for one object and 4 for a grid"
    )
