"""A Raven puzzle as one line of an export, or of a file that a user wrote in that form."""

import re
from collections.abc import Callable
from operator import itemgetter
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, WrapValidator, with_config
from pydantic_core import to_json
from typing_extensions import TypedDict

from avr_gym.core.errors import UserError
from avr_gym.core.fields import Arguments, Whole
from avr_gym.core.randomness import Split, stable_hash
from avr_gym.core.sources import Header
from avr_gym.core.splits import read_split
from avr_gym.families.raven import verdict
from avr_gym.families.raven.answers import LayoutName, PanelAnswer
from avr_gym.families.raven.controls import Attribute, RuleName
from avr_gym.families.raven.generator import split_of_context
from avr_gym.families.raven.layouts import ANGLES, GREYS, LAYOUTS, SHAPES, SIZES
from avr_gym.families.raven.panels import Panel, new_item
from avr_gym.families.raven.puzzle import Label, RavenPuzzle, check_answer, checked_readings, labels_of

_SPLIT_IN_ID = re.compile(r"_(train|val|test)$")
_FIELDS = itemgetter("position", "shape", "size", "color", "angle")
_SHAPE_LEVELS = {shape: level for level, shape in enumerate(SHAPES)}
_SIZE_LEVELS = {size: level for level, size in enumerate(SIZES)}


class _Label(Arguments):
    component: Whole = Field(ge=0, le=1)
    attribute: Attribute
    rule: RuleName


@with_config(ConfigDict(extra="allow"))
class _UncheckedObject(TypedDict, total=False):
    position: float | None
    shape: Any
    size: float | None
    color: float | None
    angle: float | None


@with_config(ConfigDict(extra="allow"))
class _UncheckedPanel(TypedDict, total=False):
    """Keys come out in one order and numbers in one form, so a copy is known however its JSON was written."""

    config_type: Any
    objects: list[_UncheckedObject]


class _Header(Arguments):
    """What listing needs of a line."""

    id: str | int = ""
    split: Annotated[Split, BeforeValidator(read_split)] | None = None
    layout: LayoutName | None = None
    context: list[_UncheckedPanel]


def exported_panel(given: Any) -> Panel | None:
    """A panel in exactly the form that an export has, which is quick to read. None for any other form."""
    try:
        layout, objects = LAYOUTS[given["config_type"]], given["objects"]
        items, last = [], -1
        for position, shape, size, color, angle in map(_FIELDS, objects):
            whole = type(position) is type(color) is type(angle) is int
            if not (whole and last < position < len(layout.slots) and 0 <= color < len(GREYS) and angle in ANGLES):
                return None
            items.append(new_item((last := position, _SHAPE_LEVELS[shape], _SIZE_LEVELS[size], color, angle)))
    except (KeyError, TypeError):
        return None
    return Panel(layout.name, tuple(items)) if items else None


def _read_panel(given: Any, leniently: Callable[[Any], PanelAnswer]) -> Panel:
    return exported_panel(given) or leniently(given).panel


if TYPE_CHECKING:
    _Panel = Panel
else:
    _Panel = Annotated[PanelAnswer, WrapValidator(_read_panel)]


class _Line(_Header):
    context: list[_Panel]  # type: ignore[assignment]
    answer: _Panel | None = None
    choices: list[_Panel] = Field([])
    target: Whole | None = None
    rules: list[_Label] = Field([])
    packed: bool = False


def read_header(line: bytes) -> Header:
    """Two lines are copies if they have the same context. An official id, such as RAVEN_8_test, states the split."""
    header = _Header.model_validate_json(line)
    official = _SPLIT_IN_ID.search(str(header.id))
    split = header.split or (read_split(official[1]) if official else None)
    return Header(str(header.id), split, stable_hash(to_json(header.context)), header.layout)


def from_dict(data: dict[str, Any], split: Split | None) -> RavenPuzzle:
    """Only `context` is required. The answer, the rules and the split follow from it where they are missing."""
    line = _Line.model_validate(data)
    context = tuple(line.context)
    readings = checked_readings(context, line.packed)
    if line.layout not in (None, context[0].layout):
        raise UserError(f"its layout is {line.layout}, but its panels' is {context[0].layout}")
    choices = tuple(line.choices)
    if choices and line.target not in range(len(choices)):
        raise UserError(f"with {len(choices)} choices, target must be from 0 to {len(choices) - 1}")
    target = line.target if choices and line.target is not None else -1
    stated = line.answer or (choices[target] if choices else None)
    answer = stated or verdict.complete(readings, context[0].layout, context[-1])
    rules = tuple(Label(label.component, label.attribute, label.rule) for label in line.rules) or labels_of(readings)
    split = split or split_of_context(context, readings)
    puzzle = RavenPuzzle(str(line.id), split, context, answer, rules, (choices, target), line.packed, None, readings)
    check_answer(puzzle)
    return puzzle
