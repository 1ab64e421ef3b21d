"""A puzzle of which only the npz file is at hand."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from avr_gym.core.errors import UserError
from avr_gym.core.randomness import Split
from avr_gym.families.raven import squares
from avr_gym.families.raven.drawing import Drawable
from avr_gym.families.raven.integrity import check_answer, checked_readings, labels_of
from avr_gym.families.raven.perception import read_panels
from avr_gym.families.raven.puzzle import RavenPuzzle, pixel_digest
from avr_gym.imaging.images import Image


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
