"""What agents and people are told about a Raven puzzle."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from avr_gym.families.raven.layouts import ATTRIBUTES, LAYOUTS, SHAPES
from avr_gym.families.raven.panels import Item, Panel, item_to_dict, size_value
from avr_gym.families.raven.reading import Reading, Readings
from avr_gym.families.raven.rules import Rule

_PANELS = """\
All panels have one layout (config_type), whose slots (position) are numbered row by row:
- singleton_center: 0
- grid_2x2: 0-3
- grid_3x3: 0-8
- left_right: 0 left, 1 right, with a line between
- up_down: 0 upper, 1 lower, with a line between
- out_in: 0 a large white outer object, 1 inside it
- out_in_grid: 0 the outer object, 1-4 a 2x2 grid inside it
An object has a shape (in order: triangle, square, pentagon, hexagon, circle), a size (0.4, 0.5, 0.6, 0.7, 0.8 or \
0.9: the diameter of the circle through its corners, as a share of its slot's width), a color (0 white to 9 black: \
greys 255, 224, 196, 168, 140, 112, 84, 56, 28, 0) and an angle, which never matters. A slot is as wide as the panel \
for a single or outer object, 1/2 of it in grid_2x2, left_right and up_down, 1/3 in grid_3x3 and inside out_in, and \
0.15 in the inner grid. An outer object has size 0.7 or more, and one in the inner grid 0.6 or more."""

_RULES = """\
Each component (the grid, each half, the outer and the inner part) has one rule for its arrangement (number or \
position) and one each for shape, size and color. A rule holds along every row, with the same step or sign in all three:
- constant: no change along a row. Objects of a grid may differ from one another, and then keep their own values; \
if no rule fits an attribute, any value is right.
- progression: the value moves by 1 or 2 steps up or down; on position, every object moves that many slots, cyclically.
- arithmetic: third = first + second, or first - second. Sizes count as 1-6 and colors as 0-9; on position it is \
the union or the difference of the filled slots. Shape has no arithmetic.
- distribute_three: every row holds the same three values, each time in another order.
Where the number of objects changes by a rule on number, only the count matters: any slots will do. Where a grid is \
rearranged and its objects differ from one another, each keeps its own shape, size and color along the row if the rows \
show that: under a progression it takes them to its next slot, and under distribute_three the same objects fill the \
new slots in any order."""

_LEGEND = (
    "The scales at the bottom of the image are no part of the puzzle. They show the ten colors and, for each kind of "
    "slot, a circle of each size."
)

_RULES_FIELD = (
    'You may add the rules that you found: "rules": [{"component": 0, "attribute": "size", "rule": "progression"}, '
    "...], where component 1 is the right, lower or inner one."
)
_PANEL_FORM = (
    'The answer lists one object for each filled slot: {"config_type": "<layout>", "objects": [{"position": <slot>, '
    '"shape": "<shape>", "size": <size>, "color": <0-9>}, ...]}.'
)
_CHOICE_FORM = 'The answer is {"choice": <1-8>}.'
PACKED_NOTE = (
    "In this puzzle the positions in the grid are unknown: only the number of objects counts, not their slots."
)

PLAIN_WORDS = {
    "|".join(map(re.escape, (_PANEL_FORM, _CHOICE_FORM, _RULES_FIELD))): "",
    r" \(config_type\)": "",
    r'\{"position": (\d), "shape": "(\w+)", "size": ([\d.]+), "color": (\d), "angle": (-?\d+)\}': (
        r"slot \1 (\2, size \3, color \4, angle \5)"
    ),
    r'\{"config_type": "(\w+)", "objects": \[(.*)\]\}': r"\1 with \2",
    # In the midst of a sentence, the name of a layout would be hard to tell from the words around it.
    r"(?<!- )\b([a-z]+_\w+)": r'"\1"',
    "_": " ",
}

REASONING_REQUEST = 'Put the rules that you found into its "rules" field.'

_FIND = "Find the rule that holds along the first two rows, in each part of the panels, and say what it demands of"
ASPECTS = {
    "shape": f"Note the shapes in each panel. {_FIND} the missing panel's shapes.",
    "color": f"Note the grey level of the objects in each panel. {_FIND} the missing panel's colors.",
    "position": f"Note the layout, the filled slots and their number in each panel. {_FIND} the missing panel's slots.",
    "angle": "Note how the objects are turned, and say which angles would suit the missing panel.",
    "size": f"Note the size of the objects in each panel. {_FIND} the missing panel's sizes.",
}
CHOICE_ASPECTS = {name: f"{question} Then name every choice that meets this." for name, question in ASPECTS.items()}


def instructions(image: bool, text: bool, choices: bool, legend: bool = False) -> str:
    """The task, for a view that shows the panels as an image, as text or both, with or without choices and scales."""
    where = "The image shows"
    if text:
        where = "The image and the panels below show" if image else "The panels below are"
    goal = "Pick the one of the eight numbered choices that completes it." if choices else "Describe that panel."
    opening = f"{where} a 3x3 Raven matrix whose last panel, at the bottom right, is missing. {goal}"
    if legend:
        opening = f"{opening} {_LEGEND}"
    return f"{opening}\n\n{_PANELS}\n\n{_RULES}\n\n{_CHOICE_FORM if choices else _PANEL_FORM} {_RULES_FIELD}"


def answer_format(choices: bool) -> str:
    return _CHOICE_FORM if choices else f"{_PANELS}\n\n{_PANEL_FORM}"


@lru_cache(maxsize=65_536)
def _item_text(item: Item) -> str:
    return json.dumps(item_to_dict(item))


def panel_text(panel: Panel) -> str:
    return f'{{"config_type": "{panel.layout}", "objects": [{", ".join(map(_item_text, panel.objects))}]}}'


def context_text(context: Sequence[Panel]) -> str:
    lines = [f"Row {i // 3 + 1}, column {i % 3 + 1}: {panel_text(panel)}" for i, panel in enumerate(context)]
    return "\n".join([*lines, "Row 3, column 3: ?"])


def choices_text(choices: Sequence[Panel]) -> str:
    return "\n".join([f"Choice {number}: {panel_text(panel)}" for number, panel in enumerate(choices, 1)])


def explain(layout: str, readings: Readings) -> list[str]:
    """A sentence for each rule that fits."""
    sentences = []
    for component, ways in zip(LAYOUTS[layout].components, readings):
        phrases = {"arrangement": [_arrangement(reading) for reading in ways]}
        for index, name in enumerate(ATTRIBUTES):
            phrases[name] = [phrase for reading in ways for phrase in _attribute(name, reading.fits[index])]
        for name, options in phrases.items():
            subject = f"{component.name} {name}".strip().capitalize()
            sentences.append(f"{subject}: {'; or '.join(dict.fromkeys(options))}.")
    return sentences


def _rule(rule: Rule, on_slots: bool = False) -> str:
    if rule.name == "progression":
        return f"progression by {rule.step:+d}"
    if rule.name == "arithmetic":
        operations = ("union", "difference") if on_slots else ("first + second", "first - second")
        return f"arithmetic ({operations[rule.step < 0]})"
    return rule.name.replace("_", " ")


def _arrangement(reading: Reading) -> str:
    if reading.positions is None:
        return f"{_rule(reading.rule)} on number, so {reading.count} in any slots"
    slots = f"{'slots' if reading.count > 1 else 'slot'} {', '.join(map(str, reading.positions))}"
    return f"{_rule(reading.rule, on_slots=True)} on position, so {slots}"


def _attribute(name: str, fits: dict[Rule, Any]) -> list[str]:
    def spell(level: int) -> str:
        return str({"shape": SHAPES[level % len(SHAPES)], "size": size_value(level), "color": level}[name])

    return [
        f"each object keeps its own ({', '.join(map(spell, asked))})"
        if isinstance(asked, tuple)
        else f"{_rule(rule)}, so {spell(asked)}"
        for rule, asked in fits.items()
    ] or ["no rule, so any value"]
