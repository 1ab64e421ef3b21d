"""Draws a layout and its rules, within the controls, with no rejection."""

import math
from bisect import bisect
from itertools import accumulate, product
from typing import NamedTuple

from avr_gym.core.errors import UserError
from avr_gym.core.randomness import Draw, Split
from avr_gym.families.raven.controls import RavenControls
from avr_gym.families.raven.layouts import ATTRIBUTES, LAYOUTS, Component, Layout
from avr_gym.families.raven.puzzle import Label
from avr_gym.families.raven.rules import CONSTANT, RULES, Rule
from avr_gym.families.raven.sampling import Sampler, level_sampler, slot_sampler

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
