"""The JSON forms of a panel and of a choice. Files and agents' answers are read by the same model."""

import re
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from avr_gym.answers import Unscored
from avr_gym.core.errors import UserError, describe
from avr_gym.core.fields import Arguments, Number, Whole
from avr_gym.families.raven.drawing import SHEET_CHOICES, SHEET_HEIGHT, SHEET_WIDTH
from avr_gym.families.raven.layouts import ATTRIBUTES, LAYOUT_OF_FOLDER, LAYOUTS, SHAPES
from avr_gym.families.raven.panel_kind import PanelChoice, PanelKind
from avr_gym.families.raven.panels import DRAWN_SHAPES, Item, Panel, size_level
from avr_gym.families.raven.rules import RULE_NAMES

_MOST_SLOTS = max(len(layout.slots) for layout in LAYOUTS.values())
_MOST_RULES = 64
_NUMBER = re.compile(r"\s*+[-+]?\d++(?:\.\d*+)?\s*+")
_SPELLINGS = {"colour": "color", "type": "shape", **LAYOUT_OF_FOLDER}
_NORMAL_NAMES = frozenset({*LAYOUTS, *DRAWN_SHAPES})


def normal_name(name: Any) -> Any:
    if not isinstance(name, str) or name in _NORMAL_NAMES:
        return name
    name = name.strip().lower().replace(" ", "_").replace("-", "_")
    return _SPELLINGS.get(name, name)


Name = BeforeValidator(normal_name)
LayoutName = Annotated[Literal[*LAYOUTS], Name]  # type: ignore[valid-type]
ShapeName = Annotated[Literal[*DRAWN_SHAPES], Name]  # type: ignore[valid-type]


def _any_angle(angle: Any) -> Any:
    """The angle never affects the score, so a word such as "any" must not spoil the answer."""
    return 0 if angle is None or (isinstance(angle, str) and not _NUMBER.fullmatch(angle)) else angle


class PanelObject(Arguments):
    position: Whole = Field(ge=0, description="the slot")
    shape: ShapeName = Field(validation_alias=AliasChoices("shape", "type"), json_schema_extra={"enum": [*SHAPES]})
    size: Number = Field(ge=0.1, le=1.0, description="0.4, 0.5, 0.6, 0.7, 0.8 or 0.9")
    color: Whole = Field(ge=0, le=9, validation_alias=AliasChoices("color", "colour"), description="0 white to 9 black")
    angle: Annotated[Number, BeforeValidator(_any_angle)] = Field(0, description="degrees; never affects the score")


class RuleClaim(Arguments):
    component: Whole = Field(0, description="0, or 1 for the right, lower or inner one")
    attribute: Annotated[str, Name] = Field(json_schema_extra={"enum": ["number", "position", *ATTRIBUTES]})
    rule: Annotated[str, Name] = Field(json_schema_extra={"enum": [*RULE_NAMES]})


def _readable_claims(claims: Any) -> list[RuleClaim] | None:
    """`rules` never changes the reward, so an entry that cannot be read must not spoil the answer."""
    readable = []
    for claim in claims[:_MOST_RULES] if isinstance(claims, list) else ():
        try:
            readable.append(RuleClaim.model_validate(claim))
        except ValidationError:
            continue
    return readable or None


Claims = Annotated[list[RuleClaim] | None, BeforeValidator(_readable_claims), Unscored]


class PanelAnswer(Arguments):
    """Submit the missing panel. This ends the episode."""

    answer_kind = PanelKind()

    config_type: LayoutName = Field(description="the layout")
    objects: list[PanelObject] = Field(description="one entry for each filled slot")
    rules: Claims = Field(None, description="optional: the rules that you found")

    @model_validator(mode="before")
    @classmethod
    def _number_the_objects(cls, data: Any) -> Any:
        objects = data.get("objects") if isinstance(data, dict) else None
        if not isinstance(objects, list):
            return data
        if len(objects) > 4 * _MOST_SLOTS:
            raise ValueError("there are more objects than any layout has slots")
        if not all(isinstance(entry, dict) for entry in objects):
            return data
        filled = [i for i, entry in enumerate(objects) if normal_name(entry.get("shape", entry.get("type"))) != "none"]
        if all(objects[i].get("position") is not None for i in filled):
            return data | {"objects": [objects[i] for i in filled]}
        slots = _implied_slots(data, filled)
        placed = [
            objects[i] | {"position": slot} if objects[i].get("position") is None else objects[i] for i, slot in slots
        ]
        return data | {"objects": placed}

    @model_validator(mode="after")
    def _one_object_a_slot(self) -> "PanelAnswer":
        slots, positions = len(LAYOUTS[self.config_type].slots), {entry.position for entry in self.objects}
        if len(positions) < len(self.objects):
            raise ValueError("two objects have the same position")
        if positions and max(positions) >= slots:
            raise ValueError(f"{self.config_type} has no position above {slots - 1}")
        return self

    @cached_property
    def panel(self) -> Panel:
        items = [
            Item(o.position, DRAWN_SHAPES.index(o.shape), size_level(o.size), o.color, _plain(o.angle))
            for o in self.objects
        ]
        return Panel(self.config_type, tuple(sorted(items)))


def _plain(angle: float) -> float:
    return int(angle) if abs(angle) <= 360 and angle == int(angle) else angle


_SLOT_LIST: TypeAdapter[list[int]] = TypeAdapter(list[Whole], config={"defer_build": True})


def _implied_slots(data: dict[str, Any], filled: list[int]) -> list[tuple[int, int]]:
    """(place in the list, slot) for the form of Urgun and Arı's tool, whose objects carry no position."""
    try:
        positions, empty = (_SLOT_LIST.validate_python(data.get(key) or []) for key in ("positions", "empty_positions"))
    except ValidationError:
        raise ValueError("positions and empty_positions must be lists of slot numbers") from None
    if len(positions) == len(filled):
        if set(positions) & set(empty):
            raise ValueError("a slot is in both positions and empty_positions")
        return list(zip(filled, positions))
    name = normal_name(data.get("config_type"))
    slots = len(LAYOUTS[name].slots) if isinstance(name, str) and name in LAYOUTS else _MOST_SLOTS
    if len(data["objects"]) == slots:
        return [(i, i) for i in filled if i not in empty and (not positions or i in positions)]
    if positions:
        raise ValueError("positions must have one entry for each object")
    if len(filled) < len(data["objects"]):
        return [(i, i) for i in filled if i not in empty]
    return list(zip(filled, (slot for slot in range(len(filled) + len(empty)) if slot not in empty)))


_PLACES = [
    (across.start / SHEET_WIDTH, down.start / SHEET_HEIGHT, across.stop / SHEET_WIDTH, down.stop / SHEET_HEIGHT)
    for down, across in SHEET_CHOICES
]
_CHOICE = PanelChoice(len(_PLACES), places=_PLACES, hint="Click the choice that completes the matrix.")


class ChoiceAnswer(Arguments):
    """Submit the number of the choice that completes the matrix. This ends the episode."""

    choice: Annotated[int, _CHOICE]
    rules: Claims = Field(None, description="optional: the rules that you found")

    @model_validator(mode="before")
    @classmethod
    def _bare_number(cls, data: Any) -> Any:
        return data if isinstance(data, dict) else {"choice": data}


def as_panel(panel: Panel | dict[str, Any]) -> Panel:
    """A panel from any of its JSON forms."""
    if isinstance(panel, Panel):
        return panel
    try:
        return PanelAnswer.model_validate(panel).panel
    except ValidationError as error:
        raise UserError(f"not a panel: {describe(error)}") from None
