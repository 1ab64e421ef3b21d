"""Boxes, and the coordinates in which an agent gives them."""

import math
import re
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import AliasChoices, BeforeValidator, Field, WithJsonSchema

from avr_gym.core.errors import ActionError
from avr_gym.core.fields import Number
from avr_gym.core.kinds import AnswerView, Kind, Widget

Box = tuple[float, float, float, float]
Region = tuple[int, int, int, int]
Coordinates = Literal["relative", "pixels"]

RELATIVE_SCALE = 1000
SMALLEST_REGION = 8
SAME_BOX = 0.5
"""The IoU from which two boxes mark the same thing."""

_BOX_ORNAMENTS = re.compile(r"<\|?/?\w*?box\w*+\|?>|[()\[\]]")


def _corners(box: Any) -> Any:
    """The four numbers of a box that is written as text, inside another list, or as two points."""
    if isinstance(box, str):
        return _BOX_ORNAMENTS.sub(" ", box).replace(",", " ").split() if len(box) <= 200 else box
    if isinstance(box, list) and len(box) == 1 and isinstance(box[0], list):
        box = box[0]
    if isinstance(box, list) and len(box) == 2 and all(isinstance(point, list) and len(point) == 2 for point in box):
        return [*box[0], *box[1]]
    return box


def with_x_first(arguments: dict[str, Any]) -> dict[str, Any]:
    """Arguments with a `bbox` for Gemini's `box_2d`, which is [y1, x1, y2, x2]."""
    if "box_2d" not in arguments or any(key in arguments for key in BBOX_KEYS.choices):
        return arguments
    box = _corners(arguments["box_2d"])
    return arguments | {"bbox": [box[1], box[0], box[3], box[2]] if isinstance(box, list) and len(box) == 4 else box}


class BoxKind(Kind):
    """A box on the first image, in the agent's units. A field gets it through the type `BBox`."""

    takes_boxes = True

    def check(self, value: Box, task: Any) -> None:
        task.frame.check(value)

    def sample(self, task: Any, rng: np.random.Generator) -> list[int]:
        (x1, x2), (y1, y2) = (sorted(rng.choice(side + 1, 2, replace=False).tolist()) for side in task.frame.extent)
        return [x1, y1, x2, y2]

    def agreement(self, first: Box, second: Box) -> float:
        return float(iou(first, second) >= SAME_BOX)

    def widget(self, task: Any) -> Widget:
        return Widget("box")

    def view(self, value: Box, task: Any, puzzle: Any) -> AnswerView:
        return AnswerView([str([round(side) for side in value])], box=task.frame.to_pixels(value))


BBOX_KEYS = AliasChoices("bbox", "bbox_2d", "box")
BBox = Annotated[
    tuple[Number, Number, Number, Number],
    BeforeValidator(_corners),
    WithJsonSchema({"type": "array", "items": {"type": "number"}, "minItems": 4, "maxItems": 4}),
    Field(description="[x1, y1, x2, y2] on the first image"),
    BoxKind(),
]


def iou(a: Box, b: Box) -> float:
    shared = max(0.0, min(a[2], b[2]) - max(a[0], b[0])) * max(0.0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared) if shared else 0.0


class Frame(NamedTuple):
    """The size of an episode's first image, and the units in which the agent refers to it."""

    width: int
    height: int
    coordinates: Coordinates = "relative"

    @property
    def extent(self) -> tuple[int, int]:
        """The bottom right corner, in the agent's units."""
        return (RELATIVE_SCALE, RELATIVE_SCALE) if self.coordinates == "relative" else (self.width, self.height)

    @property
    def whole(self) -> Region:
        return 0, 0, self.width, self.height

    def describe(self) -> str:
        units = "in thousandths of its width and height" if self.coordinates == "relative" else "in pixels"
        return (
            f"A bbox is [x1, y1, x2, y2] on the first image, {units}: "
            f"[0, 0] is its top left corner and {list(self.extent)} its bottom right."
        )

    def check(self, box: Box) -> None:
        """Raise `ActionError` for a box from an agent that cannot be meant in these units."""
        self.to_pixels(box)
        if max(box) < 2:
            raise ActionError(f"The bbox seems to be in shares of the image. {self.describe()}")

    def to_pixels(self, box: Box) -> Box:
        """An agent's box in pixels, clipped to the image."""
        right, bottom = self.extent
        if box[0] >= box[2] or box[1] >= box[3]:
            raise ActionError("The bbox is empty or inverted: x1 must be below x2, and y1 below y2.")
        x1, y1, x2, y2 = max(box[0], 0), max(box[1], 0), min(box[2], right), min(box[3], bottom)
        if x1 >= x2 or y1 >= y2:
            raise ActionError(f"The bbox lies outside the image, which spans [0, 0, {right}, {bottom}].")
        return x1 * self.width / right, y1 * self.height / bottom, x2 * self.width / right, y2 * self.height / bottom

    def from_pixels(self, box: Box) -> Box:
        right, bottom = self.extent
        x, y = right / self.width, bottom / self.height
        return box[0] * x, box[1] * y, box[2] * x, box[3] * y

    def shares(self, box: Box) -> list[float]:
        """A box in pixels as shares of the image's sides, which is how a page places it at any size."""
        return [round(side / whole, 5) for side, whole in zip(box, (self.width, self.height) * 2)]

    def around(self, box: Box) -> Region:
        """The smallest region of the image's own aspect that holds a box in pixels, so that it fills a whole image."""
        x1, y1, x2, y2 = box
        share = max((x2 - x1) / self.width, (y2 - y1) / self.height, SMALLEST_REGION / min(self.width, self.height))
        width, height = (min(side, math.ceil(round(share * side, 6))) for side in (self.width, self.height))
        left = min(max(round((x1 + x2 - width) / 2), 0), self.width - width)
        top = min(max(round((y1 + y2 - height) / 2), 0), self.height - height)
        return left, top, left + width, top + height
