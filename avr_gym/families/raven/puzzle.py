"""A Raven puzzle: eight context panels, an answer, choices and the rules it was made with."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from avr_gym.core.errors import DataError
from avr_gym.core.randomness import Split, short_hash, stream
from avr_gym.families.raven.choices import fair_choices
from avr_gym.families.raven.drawing import Drawable
from avr_gym.families.raven.panels import Panel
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

    @cached_property
    def readings(self) -> Readings:
        return self.known_readings or read(self.context, self.packed)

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
