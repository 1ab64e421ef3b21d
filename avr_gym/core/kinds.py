"""What a kind of answer gives a task, and how an answer's fields add up to the whole. avr_gym.answers has the kinds."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

import numpy as np
from pydantic import GetCoreSchemaHandler

from avr_gym.core.errors import UserError

if TYPE_CHECKING:
    from avr_gym.core.boxes import Box
    from avr_gym.core.fields import Arguments
    from avr_gym.core.task import Task
    from avr_gym.imaging.images import Image


class AnswerView(NamedTuple):
    """An answer for people: in words and, where it has them, as a picture of its own and as a box on the puzzle."""

    lines: list[str]
    image: Image | None = None
    box: Box | None = None
    """In pixels of the first image."""


class Widget(NamedTuple):
    """How a person enters one value in `avr-gym play`. docs/answers.md tells how to write one."""

    name: str
    """Its key in the page's `WIDGETS`."""
    options: Mapping[str, Any] = {}
    """JSON for its script."""
    files: tuple[Path, ...] = ()
    """Its own .js and .css files, if the page does not have it."""


class FormField(NamedTuple):
    """One part of a form."""

    name: str
    """The field that it fills. Empty if the widget gives the whole answer."""
    widget: Widget
    required: bool = True
    help: str = ""


class Kind:
    """What a field of an answer or of a tool holds, as in `Annotated[int, Choice(8)]`.

    A subclass overrides what it needs. With nothing overridden, equal values agree, and a person types them.
    A kind that spans several fields is the model's `answer_kind`, and its value is the whole answer.
    """

    takes_boxes = False
    """Whether the prompt must say in which units a box is given."""

    def value_type(self, annotated: Any) -> Any:
        """The type that validates the field and gives its JSON schema. By default, the one that it is annotated on."""
        return annotated

    def tidied(self, given: Any) -> Any:
        """A value from a model's reply without its ornaments. It is validated afterwards."""
        return given

    def from_bare(self, given: Any, announced: bool) -> Any:
        """The value that a reply means which names no field, or None. `Arguments.from_bare` has the arguments."""
        return self.tidied(given)

    def check(self, value: Any, task: Task) -> None:
        """Raise `ActionError` if a valid value cannot be meant in this task."""

    def sample(self, task: Task, rng: np.random.Generator) -> Any:
        """A random well-formed value as JSON, or None if the kind has no way to draw one."""
        return None

    def agreement(self, first: Any, second: Any) -> float:
        """1 if two values say the same, and else the share of their parts that do."""
        return float(first == second)

    def widget(self, task: Task) -> Widget | None:
        """How a person enters it. With None, the input follows from the field's JSON schema."""
        return None

    def preview(self, value: Any) -> Image | None:
        """The value drawn on its own while a person enters it."""
        return None

    def view(self, value: Any, task: Task, puzzle: Any) -> AnswerView | None:
        """The value as reports show it. With None, they show its JSON."""
        return None

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> Any:
        value_type = self.value_type(source)
        return handler(source) if value_type is source else handler.generate_schema(value_type)


class Unscored:
    """Marks a field that no verdict reads. Agreement leaves it out; so do forms and samples, unless it is required."""


class Part(NamedTuple):
    """A field of a model with its kind, or the whole model if that has an `answer_kind`."""

    name: str
    """Empty for the whole model."""
    kind: Kind
    keys: tuple[str, ...] = ()
    """The keys under which a reply may give it."""
    required: bool = True
    scored: bool = True

    def value_in(self, answer: Arguments) -> Any:
        return getattr(answer, self.name) if self.name else answer


NO_KIND = Kind()


@cache
def parts_of(model: type[Arguments]) -> tuple[Part, ...]:
    """The parts of an answer or of a tool's arguments. Their kinds come from annotations, never from names."""
    if model.answer_kind is not None:
        return (Part("", model.answer_kind),)
    parts = []
    for name, field in model.model_fields.items():
        # In `BBox | None`, the marks are on a member of the union.
        members = get_args(field.annotation) if type(None) in get_args(field.annotation) else ()
        marks = [*(mark for member in members for mark in getattr(member, "__metadata__", ())), *field.metadata]
        kind = next((mark for mark in reversed(marks) if isinstance(mark, Kind)), NO_KIND)
        aliases = getattr(field.validation_alias, "choices", [field.validation_alias])
        keys = tuple(dict.fromkeys(key for key in (*aliases, name) if isinstance(key, str)))
        scored = not any(mark is Unscored or isinstance(mark, Unscored) for mark in marks)
        parts.append(Part(name, kind, keys, field.is_required(), scored))
    return tuple(parts)


def _asked_for(model: type[Arguments]) -> list[Part]:
    return [part for part in parts_of(model) if part.scored or part.required]


def check(task: Task, answer: Arguments) -> None:
    for part in parts_of(type(answer)):
        if (value := part.value_in(answer)) is not None:
            part.kind.check(value, task)


def sample(task: Task, rng: np.random.Generator) -> dict[str, Any]:
    answer: dict[str, Any] = {}
    for part in _asked_for(task.answer_type):
        value = part.kind.sample(task, rng)
        if value is not None:
            answer |= {part.name: value} if part.name else value
        elif part.required:
            raise UserError(
                f"{task.name} cannot draw a random {part.name or 'answer'}: "
                "give it a kind from avr_gym.answers, or give the task a sample_answer"
            )
    return answer


def agreement(first: Arguments, second: Arguments) -> float:
    """The mean over the parts that a verdict reads and that either answer gives."""
    shares = []
    for part in parts_of(type(first)):
        one, other = part.value_in(first), part.value_in(second)
        if part.scored and not (one is None and other is None):
            shares.append(0.0 if one is None or other is None else part.kind.agreement(one, other))
    return sum(shares) / len(shares) if shares else 1.0


def adds_only_noise(first: Mapping[str, Any], second: Mapping[str, Any], judged: int, noise: int) -> bool:
    """Whether one answer has just as many parts as are judged, and the other repeats them and also fills in noise.

    Which parts are noise is for the agent to find out, so only an answer that leaves them out can tell a vote.
    """
    short, long = sorted((first, second), key=len)
    return len(short) == judged and len(long) <= judged + noise and short.items() <= long.items()


def form(task: Task, model: type[Arguments]) -> list[FormField]:
    """The form for a task's answer, or for the arguments of one of its tools."""
    schema, fields = model.parameters(), []
    properties = schema.get("properties", {})
    for part in _asked_for(model):
        own = next((properties[key] for key in part.keys if key in properties), {}) if part.name else schema
        widget = part.kind.widget(task) or Widget("typed", {"schema": own})
        fields.append(FormField(part.name, widget, part.required, own.get("description", "")))
    return fields


def preview(answer: Arguments) -> Image | None:
    values = ((part, part.value_in(answer)) for part in parts_of(type(answer)))
    images = (part.kind.preview(value) for part, value in values if value is not None)
    return next((image for image in images if image is not None), None)


def view(task: Task, puzzle: Any, answer: Arguments) -> AnswerView:
    """The lines of every part, with the first picture and the first box. Several parts are told apart by name."""
    parts = [part for part in _asked_for(type(answer)) if part.value_in(answer) is not None]
    given, views = answer.to_json(), []
    for part in parts:
        shown = part.kind.view(part.value_in(answer), task, puzzle)
        if shown is None:
            text = json.dumps(given[part.name] if part.name else given, ensure_ascii=False)
            shown = AnswerView([f"{part.name}: {text}" if part.name else text])
        elif len(parts) > 1 and shown.lines:
            shown = shown._replace(lines=[f"{part.name}: {shown.lines[0]}", *shown.lines[1:]])
        views.append(shown)
    return AnswerView(
        [line for shown in views for line in shown.lines],
        next((shown.image for shown in views if shown.image is not None), None),
        next((shown.box for shown in views if shown.box is not None), None),
    )
