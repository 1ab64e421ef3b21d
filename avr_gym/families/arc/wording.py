"""The prompt, the text view, and rules in plain words."""

from typing import Any

from avr_gym.families.arc.puzzle import ArcPuzzle
from avr_gym.families.arc.rules import EXTREMES, RELATIONS, TO_EDGE, TOWARDS, Action, Condition, Ref, Rule, Step, Test
from avr_gym.families.arc.scenes import KEY_ROWS, Grid, Piece, Scene

COLOR_NAMES = ("black", "blue", "red", "green", "yellow", "grey", "magenta", "orange", "sky blue", "maroon")
INSTRUCTIONS = (
    "Each example shows an input grid and the output that one hidden rule makes of it. Find the simplest rule that "
    "fits all examples, and give the output for the test input. Its size may differ, and every cell must be right. "
    f"A cell holds a colour: {', '.join(f'{digit} {name}' for digit, name in enumerate(COLOR_NAMES))}. "
    'An answer lists the rows from the top, as {"grid": [[0, 1], [2, 3]]} or, shorter, {"grid": ["01", "23"]}.'
)
ASPECTS = {
    "objects": "Which objects does each grid hold, and what becomes of each in the output?",
    "selection": "What do the objects that change have in common, which the others lack?",
    "arguments": "Where do the new colours, shapes, directions and distances come from?",
}
PLAIN_WORDS = {
    r" An answer lists the rows .*": "",
    # A shape such as .#./###/.#. is spelled out in filled and empty squares.
    r"\.(?=[.#]{0,2}/)|(?:(?<=/)|(?<=/.)|(?<=/..))\.": "□",
    r"#(?=[□#]{0,2}/)|(?:(?<=/)|(?<=/.)|(?<=/..))#": "■",
    r"([□■]{3})/([□■]{3})/([□■]{3})": r"with the rows \1, \2 and \3",
}

_DIGITS = bytes.maketrans(bytes(range(10)), b"0123456789")
_DIRECTIONS = ("up", "right", "down", "left")
_SIDES = ("above it", "to its right", "below it", "to its left")
_PHRASES = {
    "hole": "has a hole",
    "edge": "is at the edge of the grid",
    "upper": "is in the upper half",
    "left": "is in the left half",
    "touches": "is in touch with another object",
    "only color": "is the only one of its colour",
    "only shape": "is the only one of its shape",
    "commonest": "has the commonest colour",
    "same color": "has the same colour as",
    "other color": "has another colour than",
    "same shape": "has the same shape as",
    "larger": "has more cells than",
    "smaller": "has fewer cells than",
    "higher": "is higher up than",
    "further left": "is further left than",
    **{name: f"is the {name}" for name in EXTREMES},
}


def digits(grid: Grid) -> list[str]:
    return [row.translate(_DIGITS).decode() for row in grid]


def write_grid(title: str, grid: Grid) -> str:
    """Spaces keep a tokenizer from joining cells."""
    return "\n".join([f"{title} ({len(grid)} rows, {len(grid[0])} columns):", *map(" ".join, digits(grid))])


def write_puzzle(puzzle: ArcPuzzle) -> str:
    parts = [
        write_grid(f"Example {number} {side}", grid)
        for number, pair in enumerate(puzzle.examples, 1)
        for side, grid in zip(("input", "output"), pair)
    ]
    return "\n\n".join([*parts, write_grid("Test input", puzzle.test)])


def _shape(shape: int) -> str:
    return "/".join("".join(".#"[shape >> (3 * row + column) & 1] for column in range(3)) for row in range(3))


def _property(test: Test) -> str:
    name, value, _ = test
    if name == "color":
        return f"is {COLOR_NAMES[value]}"
    if name == "shape":
        return f"has the shape {_shape(value)}"
    if name == "symmetric":
        return f"is symmetric from {'top to bottom' if value else 'left to right'}"
    if name == "cells":
        return f"has at least {value} cells"
    if name == "keyed":
        return f"has a colour that stands on the {'right' if value else 'left'} of a pair in the key"
    return f"has another object straight {_SIDES[value]}" if name == "faces" else _PHRASES[name]


def _kind(test: Test) -> str:
    return f"that {_property(test)} it" if test.name in RELATIONS else f"that {_property(test)}"


def _ref(ref: Ref) -> str:
    if ref.name in EXTREMES:
        return f"the {ref.name} object"
    return f"the {ref.name} other object {_kind(ref.among)}" if ref.among else f"the {ref.name} other object"


def _statement(test: Test, holds: bool) -> str:
    verb, _, rest = _property(test).partition(" ")
    said = f"{verb if holds else 'is not' if verb == 'is' else 'does not have'} {rest}"
    if test.ref is None:
        return f"it {said}"
    return f"it {said} {_ref(test.ref)}" if test.name in RELATIONS else f"{_ref(test.ref)} {said}"


def _condition(condition: Condition) -> str:
    first, *rest = (_statement(*term) for term in condition.terms)
    if not rest:
        return first
    if condition.joins == ("xor",):
        return f"exactly one of these holds ({first}; {rest[0]})"
    later = _condition(Condition(condition.terms[1:], condition.joins[1:]))
    return f"{first}, {condition.joins[0]} {later if len(rest) == 1 else f'({later})'}"


def _way(action: Action) -> str:
    if action.ref:
        return f"{'towards' if action.way == TOWARDS else 'away from'} {_ref(action.ref)} (along the longer axis)"
    return "towards the nearest edge" if action.way == TO_EDGE else _DIRECTIONS[action.way]


def _action(action: Action) -> str:
    name, value, ref = action.name, action.value, action.ref
    if_any = ", if there is one" if ref and ref.among else ""
    if name == "recolor":
        return f"takes the colour of {_ref(ref)}{if_any}" if ref else f"turns {COLOR_NAMES[value]}"
    if name == "translate":
        looked_up = f"the colour of {_ref(ref)}" if ref else "its own"
        return f"takes the colour that the key shows to the {'left' if value else 'right'} of {looked_up}, if any"
    if name == "reshape":
        return f"takes the shape of {_ref(ref)}{if_any}" if ref else f"takes the shape {_shape(value)}"
    if name == "turn":
        return f"makes {('a quarter turn clockwise', 'a half turn', 'a quarter turn anticlockwise')[value - 1]}"
    if name == "move" and action.counted:
        return f"moves {_way(action)} by one cell for each object in the grid {_kind(action.counted)}"
    if name == "move":
        return f"moves {value} {'cell' if value == 1 else 'cells'} {_way(action)}"
    return {
        "delete": "is deleted",
        "mirror": "is flipped upside down" if value else "is mirrored from left to right",
        "fill": "fills its box",
        "hollow": "is hollowed, if it is a full square",
        "slide": f"slides {_way(action)} until it is blocked",
        "outline": "gets a grey outline",
        "ray": f"casts a grey ray {_way(action)}, up to the edge or the next object",
        "copy": f"gets a grey copy one empty cell further {_way(action)}",
    }[name]


def describe_step(step: Step) -> str:
    if not step.condition.terms:
        return f"Every object {_action(step.action)}."
    otherwise = f" Otherwise it {_action(step.otherwise)}." if step.otherwise else ""
    return f"For each object: if {_condition(step.condition)}, it {_action(step.action)}.{otherwise}"


def describe_rule(rule: Rule) -> list[str]:
    """A sentence or two for each step."""
    sentences = [describe_step(step) for step in rule.steps]
    if rule.crops:
        sentences.append("The grid is cut to the smallest box that holds what is left.")
    if len(sentences) == 1:
        return sentences
    return [
        f"Step {number}{', on the result' if number > 1 else ''}. {sentence}"
        for number, sentence in enumerate(sentences, 1)
    ]


def describe_change(scene: Scene, piece: Piece, aspect: str, result: Any) -> str:
    """What a step does to one object. Rows and columns count from 1, in the whole grid."""
    first_row = 1 + (KEY_ROWS if scene.key else 0)
    who = f"the {COLOR_NAMES[piece.color]} object around row {piece.row + first_row}, column {piece.column + 1}"
    if aspect == "place":
        return f"{who} goes to row {result[0] + first_row}, column {result[1] + 1}"
    if aspect == "mark":
        name, direction = result
        return f"{who} gets a grey {name}" if name == "outline" else f"{who} gets a grey {name} {_SIDES[direction]}"
    if aspect == "presence":
        return f"{who} is deleted"
    return f"{who} turns {COLOR_NAMES[result]}" if aspect == "color" else f"{who} becomes {_shape(result)}"
