"""What agents and people are told about an odd-one-out puzzle."""

from collections.abc import Iterable

from avr_gym.families.odd_one_out.features import FEATURES
from avr_gym.families.odd_one_out.puzzle import GRID
from avr_gym.families.odd_one_out.verdict import FOUND_AT_IOU

_SETTING = "The image shows many like items, and exactly one that differs from the others."
_MEANINGS = {"pattern": "its texture", "focus": "how sharp it is", "location": "it is out of line with the rest"}
_HOW_TIGHT = (
    "The true box is the smallest upright one that holds the item. Yours is right if its intersection with that one "
    f"is at least {FOUND_AT_IOU} of their union, and the closer the better."
)

CELL_FORMAT = 'An answer reads {"cell": n}.'
CELL_INSTRUCTIONS = (
    f"{_SETTING} Of a {GRID}x{GRID} grid over the image, give the cell that holds its centre, counted row by row "
    f"from 0.\n{CELL_FORMAT}"
)

_IF_SO = "If one does, give its bbox; if none does, say so."
ASPECTS = {
    "color": f"Does one item differ from the rest in hue or brightness? {_IF_SO}",
    "orientation": f"Is one item turned another way than the rest? {_IF_SO}",
    "size": f"Is one item larger or smaller than the rest? {_IF_SO}",
    "shape": f"Has one item another outline than the rest? {_IF_SO}",
    "pattern": f"Has one item another texture than the rest? {_IF_SO}",
    "focus": f"Is one item sharper or more blurred than the rest? {_IF_SO}",
    "location": f"Does one item stand out of line with the rest? {_IF_SO}",
}


def instructions(boxes: bool) -> str:
    """The task, with or without a box in the answer."""
    box = "a tight box around it, and " if boxes else ""
    return f"{_SETTING} Give {box}every feature in which it differs, and no more.\n{answer_format(boxes)}"


def answer_format(boxes: bool) -> str:
    names = ", ".join(f"{name} ({_MEANINGS[name]})" if name in _MEANINGS else name for name in FEATURES)
    box = '"bbox": [x1, y1, x2, y2], ' if boxes else ""
    form = f'Features: {names}.\nAn answer reads {{{box}"features": ["...", ...]}}.'
    return f"{form} {_HOW_TIGHT}" if boxes else form


PLAIN_WORDS = {
    r"Of a (\S+) grid over the image, give": r"Click it. That picks, of a \1 grid over the image,",
    r"its intersection with that one is at least (\S+) of their union": (
        r"the area that the two share is at least \1 of the area that they cover together"
    ),
    "which is not named": "which you did not tick",
}
_PLAINLY = {
    "color": "Its color differs from theirs.",
    "orientation": "It is turned another way.",
    "size": "It is larger or smaller than they are.",
    "shape": "It has another shape.",
    "pattern": "Its pattern differs from theirs.",
    "focus": "It is blurred where they are sharp, or the reverse.",
    "location": "It is out of line with them.",
}


def plain_reasons(features: Iterable[str]) -> list[str]:
    """Why the odd item is odd, for a person, who sees it marked and needs no numbers."""
    differences = [_PLAINLY.get(name, f"It differs from them in {name}.") for name in features]
    return ["The item in the green box is unlike all the others.", *differences]


def plain_mistakes(mistakes: Iterable[str]) -> list[str]:
    """A verdict's mistakes, with no IoU and no numbers of cells."""
    plain = {
        "The box has an IoU of 0.000": "Your box is not on the odd item.",
        "The box has an IoU": "Your box touches the odd item, but does not fit it closely enough.",
        "The odd item is in cell": "That is not the odd item.",
    }
    return [next((plain[start] for start in plain if mistake.startswith(start)), mistake) for mistake in mistakes]
