"""What `avr-gym play` tells a person about a matrix, without the names that the rules have in prompts and files."""

from collections.abc import Sequence
from typing import Any

from avr_gym.families.raven.layouts import ATTRIBUTES, LAYOUTS, SHAPES
from avr_gym.families.raven.panels import size_value
from avr_gym.families.raven.reading import Reading, Readings
from avr_gym.families.raven.rules import Rule


def mistakes(wrong: Sequence[str]) -> list[str]:
    """A sentence for each of a verdict's mistakes, such as "inner shape"."""
    whole = {"layout": "Your panel is not laid out like the others.", "choice": "That is not the missing panel."}
    return [whole.get(part, f"The {part} is wrong.") for part in wrong]


def reasons(layout: str, readings: Readings) -> list[str]:
    """A sentence for each attribute, with one rule that fits it."""
    sentences = []
    for component, (reading, *_) in zip(LAYOUTS[layout].components, readings):
        phrases = {"arrangement": _arrangement(reading)} if len(component.positions) > 1 else {}
        phrases |= {name: _attribute(name, fits) for name, fits in zip(ATTRIBUTES, reading.fits)}
        sentences += [f"{f'{component.name} {name}'.strip().capitalize()}: {text}." for name, text in phrases.items()]
    return sentences


def _arrangement(reading: Reading) -> str:
    rule = reading.rule
    if reading.positions is None:
        return f"{_change(rule, 'number of objects', ('up', 'down'))}, so the answer has {reading.count}, anywhere"
    steps = "one place" if abs(rule.step) == 1 else f"{abs(rule.step)} places"
    return {
        "constant": "the same places are filled all along a row",
        "progression": f"each object moves {steps} {'on' if rule.step > 0 else 'back'} in reading order each time",
        "arithmetic": "the third panel fills the places that are filled in "
        + ("the first or the second" if rule.step > 0 else "the first but not in the second"),
        "distribute_three": "each row has the same three arrangements, in another order",
    }[rule.name]


def _attribute(name: str, fits: dict[Rule, Any]) -> str:
    if not fits:
        return "it follows no rule, so any is right"
    rule, level = next(iter(fits.items()))
    if isinstance(level, tuple):
        return f"each object keeps its own {name} along a row"
    directions, answer = {
        "shape": (("towards the circle", "towards the triangle"), f"is a {SHAPES[level % len(SHAPES)]}"),
        "size": (("larger", "smaller"), f"has size {size_value(level)}"),
        "color": (("darker", "lighter"), f"has grey {level}"),
    }[name]
    counting = " (the sizes count as 1 to 6)" if (name, rule.name) == ("size", "arithmetic") else ""
    return f"{_change(rule, name, directions)}{counting}, so the answer {answer}"


def _change(rule: Rule, noun: str, directions: tuple[str, str]) -> str:
    steps = "one step" if abs(rule.step) == 1 else f"{abs(rule.step)} steps"
    return {
        "constant": f"the {noun} stays the same along a row",
        "progression": f"from panel to panel the {noun} goes {steps} {directions[rule.step < 0]}",
        "arithmetic": f"the third {noun} in a row is the first {'plus' if rule.step > 0 else 'minus'} the second",
        "distribute_three": "each row has the same three, in another order",
    }[rule.name]
