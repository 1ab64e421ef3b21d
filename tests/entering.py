"""Enters a value into each widget of the play page, with any of the hands of `hands.py`."""

import re

import pytest
from hands import Keyboard, arrows, labelled


def tick(hand, selector, on=True):
    if hand.page.evaluate(f"find(`{selector}`).checked") != on:
        hand.press(selector)


def enter_choice(hand, choice, field, puzzle):
    options = field["options"]
    if isinstance(hand, Keyboard):
        return hand.press(labelled(f"{field['name']} {choice}"))
    x1, y1, x2, y2 = options["places"][choice - options["first"]]
    return hand.point((x1 + x2) / 2, (y1 + y2) / 2)


def enter_box(hand, box, field, puzzle):
    hand.mark([side / 1000 for side in box])


def enter_labels(hand, names, field, puzzle):
    for name in names:
        hand.press(labelled(f"{field['options']['noun']} {name}"))


def enter_flags(hand, flags, field, puzzle):
    for caption, flag in zip(field["options"]["captions"], flags, strict=True):
        hand.press(labelled(f"{caption} {'yes' if flag else 'no'}"))


def enter_integers(hand, numbers, field, puzzle):
    for caption, number in numbers.items() if isinstance(numbers, dict) else zip(field["options"]["captions"], numbers):
        hand.type(labelled(f"{field['name']} {caption}"), str(number))


def enter_grid(hand, rows, field, puzzle):
    """From a copy of the input, which is cut to size where the rule crops."""
    hand.press("#fields .sides + .row button")
    start = field["options"]["starts"]["Copy the input"]
    for name, now, wanted in (("rows", len(start), len(rows)), ("columns", len(start[0]), len(rows[0]))):
        if now != wanted:
            hand.type(labelled(name), ["End", "Backspace", "Backspace", *str(wanted)])
    changes = [(digit, y, x) for y, row in enumerate(rows) for x, digit in enumerate(row) if digit != start[y][x]]
    for digit, y, x in sorted(changes):
        if isinstance(hand, Keyboard):
            place = hand.page.evaluate("findAll('.board i').indexOf(find('.cursor'))")
            hand.type(".board", [*arrows(x - place % len(rows[0]), y - place // len(rows[0])), str(digit)])
        else:
            tick(hand, labelled(f"colour {digit}"))
            hand.press(f".board i:nth-child({y * len(rows[0]) + x + 1})")


def enter_holes(hand, holes, field, puzzle):
    for hole in holes:
        tick(hand, labelled(f"shape {hole['shape']}"))
        hand.press(labelled(f"row {hole['row']}, column {hole['column']}: no hole"))


def enter_lattice(hand, layers, field, puzzle):
    for layer, names in layers.items():
        if isinstance(hand, Keyboard):
            hand.type(labelled(layer), ", ".join(names).upper())
            continue
        for name in names:
            # Bands cross at the points, so each is taken between two of them.
            between = 1 / field["options"]["lattice"]
            at = (0.5, 0.5) if layer != "lines" else (between, 0.5) if name.isdigit() else (0.5, between)
            hand.press(labelled(f"{layer} {name}"), at)


def enter_panel(hand, panel, field, puzzle):
    hand.press(labelled(f"layout {panel['config_type']}"))
    for place, component in enumerate(field["options"]["layouts"][panel["config_type"]], 1):
        editor, slots = f".component:nth-of-type({place})", [slot["position"] for slot in component["slots"]]
        objects = [item for item in panel["objects"] if item["position"] in slots]
        for slot in slots if len(slots) > 1 else ():
            tick(hand, labelled(f"slots {slot}", editor), slot in [item["position"] for item in objects])
        for item in objects:
            if len(objects) > 1:
                hand.press(labelled(f"edit {item['position']}", editor))
            for name in (name for name in ("shape", "size", "color") if len(component[name]) > 1):
                tick(hand, labelled(f"{name} {item[name]}", editor))


def enter_tile(hand, tile, field, puzzle):
    """The tile is then marked for a zoom."""
    box = [side / 672 for side in puzzle.level.layout.box(puzzle.path[-1])]
    if isinstance(hand, Keyboard):
        hand.type(labelled("tile"), tile)
    else:
        hand.point((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)
    call(hand, "zoom")
    assert hand.page.evaluate("stage.region") == pytest.approx(box, abs=0.003)


def enter_rule(hand, rule, field, puzzle, number=1):
    word = next((word for word in ("and", "or", "odd") if word in rule), None)
    first, *rest = rule[word] if word else [rule]
    hand.choose(labelled(f"{number} sign"), f"it is {'false' if 'not' in first else 'true'} that")
    for name, value in first.get("not", first).items():
        for attribute, chosen in value.items() if isinstance(value, dict) else [("", str(value))]:
            hand.choose(labelled(f"{number} {name} {attribute}".strip()), chosen.replace("_", " "))
    if rest:
        hand.choose(labelled(f"{number} join"), "odd (an odd number of them hold)" if word == "odd" else word)
        enter_rule(hand, {word: rest} if len(rest) > 1 else rest[0], field, puzzle, number + 1)


ENTER = {
    "choice": enter_choice,
    "box": enter_box,
    "labels": enter_labels,
    "flags": enter_flags,
    "integers": enter_integers,
    "grid": enter_grid,
    "holes": enter_holes,
    "lattice": enter_lattice,
    "panel": enter_panel,
    "tile": enter_tile,
    "zendoRule": enter_rule,
}


def call(hand, tool):
    before = hand.page.evaluate("state.steps.length")
    hand.press(f"#tool-{tool}")
    hand.wait_for(f"state.steps.length > {before} && stage.image.complete")
    status, output = hand.page.evaluate("[state.steps.at(-1).status, find('#output').innerText]")
    assert (status, re.findall(r'[{["]', output)) == ("tool", [])
