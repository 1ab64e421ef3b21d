"""A Raven puzzle, the checks for one that comes from a file, and a puzzle of which only the pixels are known."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from avr_gym.core.errors import DataError, UserError
from avr_gym.core.randomness import Split, short_hash, stream
from avr_gym.families.raven import squares, verdict
from avr_gym.families.raven.choices import CHOICES, fair_choices
from avr_gym.families.raven.drawing import Drawable
from avr_gym.families.raven.layouts import ATTRIBUTES, LAYOUTS
from avr_gym.families.raven.panels import Panel
from avr_gym.families.raven.perception import read_panels
from avr_gym.families.raven.reading import Readings, read
from avr_gym.imaging.images import Image


class Label(NamedTuple):
    """One of the rules that a puzzle was made with. The verdict never reads these."""

    component: int
    attribute: str
    rule: str


def pixel_digest(pixels: Image, target: int) -> str:
    """The same with and without the xml, so that runs on either can be compared."""
    return short_hash(pixels.tobytes() + bytes([target]))


def traits_of(layout: str, rules: Sequence[Label]) -> dict[str, list[str]]:
    varying = [label for label in rules if label.rule != "constant"]
    return {
        "layout": [layout],
        "rule": sorted({label.rule for label in rules}),
        "attribute": sorted({label.attribute for label in varying}),
        "difficulty": [str(len(varying))],
    }


@dataclass(frozen=True)
class RavenPuzzle:
    id: str
    split: Split
    context: tuple[Panel, ...]
    answer: Panel
    rules: tuple[Label, ...]
    stored_choices: tuple[tuple[Panel, ...], int] | None = None
    """A file's choices and target; `((), -1)` if it has none. A generated puzzle makes its own when first asked."""
    packed: bool = False
    """Whether the grids have lost their slots, and are judged by count."""
    pixels: Image | None = field(default=None, compare=False, repr=False)
    """The sixteen panels as a file holds them."""
    known_readings: Readings | None = field(default=None, compare=False, repr=False)

    @property
    def layout(self) -> str:
        return self.answer.layout

    @property
    def readings(self) -> Readings:
        return self.known_readings or self._readings

    @cached_property
    def _readings(self) -> Readings:
        return read(self.context, self.packed)

    @cached_property
    def _choices(self) -> tuple[tuple[Panel, ...], int]:
        return self.stored_choices or fair_choices(stream(f"{self.id} choices"), self.readings, self.answer)

    @property
    def choices(self) -> tuple[Panel, ...]:
        return self._choices[0]

    @property
    def target(self) -> int:
        return self._choices[1]

    @property
    def shown_context(self) -> Sequence[Drawable]:
        return self.context if self.pixels is None else list(self.pixels[:8])

    @property
    def shown_choices(self) -> Sequence[Drawable]:
        if not self.choices:
            raise DataError(self.id, "has no choices, which this environment or reward needs")
        return self.choices if self.pixels is None else list(self.pixels[8:])

    def digest(self) -> str:
        if self.pixels is not None:
            return pixel_digest(self.pixels, self.target)
        panels = (*self.context, self.answer, *self.choices)
        return short_hash(repr([(panel.layout, list(map(tuple, panel.objects))) for panel in panels]))

    def traits(self) -> dict[str, list[str]]:
        return traits_of(self.layout, self.rules)

    def to_dict(self) -> dict[str, Any]:
        described = {
            "id": self.id,
            "split": self.split,
            "layout": self.layout,
            "context": [panel.to_dict() for panel in self.context],
            "answer": self.answer.to_dict(),
            "choices": [panel.to_dict() for panel in self.choices],
            "target": self.target if self.choices else None,
            "rules": [label._asdict() for label in self.rules],
        }
        return described | {"packed": True} if self.packed else described


class NoArrangementError(UserError):
    """No arrangement rule fits a context."""


def checked_readings(context: Sequence[Panel], packed: bool = False) -> Readings:
    if len(context) != 8:
        raise UserError(f"a context has 8 panels, not {len(context)}")
    layout = LAYOUTS[context[0].layout]
    for number, panel in enumerate(context, 1):
        if panel.layout != layout.name:
            raise UserError(f"panel {number} has the layout {panel.layout}, and panel 1 {layout.name}")
        for component in layout.components:
            part = panel.part(component)
            if not part:
                raise UserError(f"panel {number} has an empty component")
            for name, values, scale in zip(ATTRIBUTES, list(zip(*part))[1:], component.scales):
                if not all([value in scale.values for value in values]):
                    raise UserError(f"panel {number} has a {name} that its layout does not allow")
    readings = read(context, packed)
    for index, (component, ways) in enumerate(zip(layout.components, readings)):
        if not ways:
            raise NoArrangementError(f"no rule fits the arrangement of component {index}")
        for name, fits in zip(ATTRIBUTES, ways[0].fits):
            if not fits and not component.is_grid:
                raise UserError(f"no rule fits the {name} of component {index}")
    return readings


def labels_of(readings: Readings) -> tuple[Label, ...]:
    """Labels for a puzzle that came without. Noise is labelled constant, as in the official files."""
    labels = []
    for index, (reading, *_) in enumerate(readings):
        constant = reading.rule.name == "constant"
        labels.append(Label(index, "position" if constant else reading.attribute, reading.rule.name))
        for name, fits in zip(ATTRIBUTES, reading.fits):
            labels.append(Label(index, name, next(iter(fits)).name if fits else "constant"))
    return tuple(labels)


def check_answer(puzzle: RavenPuzzle) -> None:
    layout = puzzle.context[0].layout
    if any(panel.layout != layout for panel in (puzzle.answer, *puzzle.choices)):
        raise UserError(f"the answer and the choices must have the layout of the context, {layout}")
    if puzzle.choices and (len(puzzle.choices) != CHOICES or puzzle.target not in range(CHOICES)):
        raise UserError(f"a puzzle has {CHOICES} choices, and a target from 0 to {CHOICES - 1}")
    if puzzle.choices and puzzle.choices[puzzle.target] != puzzle.answer:
        raise UserError("the choice that target names is not the answer")
    if mistakes := verdict.judge(puzzle.readings, puzzle.answer).mistakes:
        raise UserError(f"the stored answer breaks the rule for the {mistakes[0][1]} of component {mistakes[0][0]}")


@dataclass(frozen=True, eq=False)
class PixelPuzzle:
    id: str
    split: Split
    pixels: Image
    target: int

    @property
    def shown_context(self) -> Sequence[Drawable]:
        return list(self.pixels[:8])

    @property
    def shown_choices(self) -> Sequence[Drawable]:
        return list(self.pixels[8:])

    @cached_property
    def described(self) -> RavenPuzzle | None:
        """The puzzle as read from its pixels, so that a choice scores the same with and without the xml.

        None if they are not pixels of RAVEN's objects and rules; then only the target is right.
        """
        panels = read_panels(list(self.pixels))
        if panels is None:
            return None
        context, choices = tuple(squares.resolve(panels[:8])), tuple(panels[8:])
        try:
            readings = checked_readings(context)
            labels, stored = labels_of(readings), (choices, self.target)
            puzzle = RavenPuzzle(self.id, self.split, context, choices[self.target], labels, stored, pixels=self.pixels)
            check_answer(puzzle)
        except UserError:
            return None
        return puzzle

    def digest(self) -> str:
        return pixel_digest(self.pixels, self.target)

    def traits(self) -> dict[str, list[str]]:
        return self.described.traits() if self.described else {}

    def to_dict(self) -> dict[str, Any]:
        return (
            self.described.to_dict() if self.described else {"id": self.id, "split": self.split, "target": self.target}
        )


def described(puzzle: RavenPuzzle | PixelPuzzle) -> RavenPuzzle | None:
    return puzzle.described if isinstance(puzzle, PixelPuzzle) else puzzle
