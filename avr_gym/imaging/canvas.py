"""Draws shapes and text with smooth edges, the same on every machine, and at any zoom."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib import resources
from itertools import pairwise
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from avr_gym.core.boxes import Region
from avr_gym.imaging import raster
from avr_gym.imaging.images import Image, fill, filled

Color = tuple[int, int, int]
Point = tuple[float, float]
Path = tuple[Point, ...]

WHITE: Color = (255, 255, 255)
INK: Color = (28, 32, 36)
GREY: Color = (120, 126, 134)
FAINT: Color = (214, 217, 222)
PAPER: Color = (245, 246, 248)
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE: Color = (0, 114, 178)
ORANGE: Color = (230, 159, 0)
GREEN: Color = (0, 158, 115)
RED: Color = (213, 94, 0)
PINK: Color = (204, 121, 167)
SKY: Color = (86, 180, 233)
YELLOW: Color = (240, 228, 66)

_SPILL = 2
"""How far rounding can move ink out of its place, in pixels of the picture."""
_LARGEST_CACHED = 200
_FONT_UNITS = 1000
"""The height of a capital in the outlines of the font."""


@dataclass(frozen=True)
class Shape:
    """Paths around the point (0, 0). They are filled, unless they have a `stroke`. A hole runs the other way round."""

    paths: tuple[Path, ...]
    stroke: float = 0
    """The width of a line along the paths, with round ends."""

    def outlined(self, width: float) -> "Shape":
        """A line around a filled shape."""
        return Shape(tuple((*path, path[0]) for path in self.paths), width)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """Kept, because hashing all the points can take longer than drawing them."""
        return hash((self.paths, self.stroke))


def polygon(points: Sequence[Point]) -> Shape:
    return Shape((tuple(points),))


def line(points: Sequence[Point], width: float) -> Shape:
    return Shape((tuple(points),), width)


@lru_cache(maxsize=4096)
def regular(corners: int, radius: float, degrees: float = 0) -> Shape:
    """A regular polygon with a corner at the top, turned clockwise."""
    turns = [math.radians(degrees + 360 * corner / corners) for corner in range(corners)]
    # Rounding hides the last digits, in which the sines of different machines disagree.
    return polygon([(round(radius * math.sin(turn), 4), round(-radius * math.cos(turn), 4)) for turn in turns])


def circle(radius: float) -> Shape:
    return regular(48, radius)


@cache
def _font() -> dict[str, tuple[int, list[list[int]]]]:
    """For each character its width and its outlines, from DejaVu Sans. A library's own text differs by version."""
    return json.loads(resources.files(__package__).joinpath("font.json").read_bytes())


def text_width(words: str, height: float) -> float:
    return sum(_font()[character][0] for character in words) * height / _FONT_UNITS


@lru_cache(maxsize=4096)
def lettering(words: str, height: float, align: Literal["left", "center", "right"] = "center") -> Shape:
    """ASCII text, and the signs × and →, whose capitals are `height` high and centred on y = 0."""
    unit, paths = height / _FONT_UNITS, []
    x = -text_width(words, height) * {"left": 0, "center": 0.5, "right": 1}[align]
    for character in words:
        width, outlines = _font()[character]
        paths += [tuple((x + a * unit, height / 2 - b * unit) for a, b in zip(o[::2], o[1::2])) for o in outlines]
        x += width * unit
    return Shape(tuple(paths))


class Stamp(NamedTuple):
    """For each pixel of a window around a shape: how much of what lies below is kept, and the ink that is added."""

    keep: Image
    ink: Image


class Canvas:
    """A picture that is drawn in its own pixels, of which `image` shows the whole or an enlarged region.

    A shape is put on whole pixels, so it has the same pixels wherever it stands, and a solver can find it by them.

    Args:
        width: Of the picture and of `image`.
        height: Likewise.
        region: (x1, y1, x2, y2) of the part to show, which has the picture's aspect. By default, all.
        ground: The colour that it starts with.
    """

    def __init__(self, width: int, height: int, region: Region | None = None, ground: Color = WHITE) -> None:
        self._is_zoom = region is not None
        self._left, self._top, self._right, _ = region or (0, 0, width, height)
        self.scale = width / (self._right - self._left)
        self._bottom = self._top + height / self.scale
        self.image = filled(height, width, ground)
        # Each zoom has a scale of its own, so its stamps serve no other picture.
        self._own_stamps: dict[tuple[Shape, Region, Color], Stamp] = {}

    def shows(self, x1: float, y1: float, x2: float, y2: float) -> bool:
        """Whether anything drawn within a rectangle could be seen. It saves a zoom from drawing the rest."""
        return not self._is_zoom or (
            self._left - _SPILL < x2
            and x1 < self._right + _SPILL
            and self._top - _SPILL < y2
            and y1 < self._bottom + _SPILL
        )

    def pixel(self, x: float, y: float) -> tuple[int, int]:
        """Where a point of the picture lies in `image`."""
        return math.floor((x - self._left) * self.scale + 0.5), math.floor((y - self._top) * self.scale + 0.5)

    def box(self, x1: float, y1: float, x2: float, y2: float, color: Color) -> None:
        """A filled rectangle with sharp edges."""
        (left, top), (right, bottom) = self.pixel(x1, y1), self.pixel(x2, y2)
        if right > 0 and bottom > 0 and (target := self.image[max(top, 0) : bottom, max(left, 0) : right]).size:
            fill(target, color)

    def border(self, x1: float, y1: float, x2: float, y2: float, color: Color, width: float = 1) -> None:
        """A frame just inside a rectangle."""
        for sides in ((x1, y1, x2, y1 + width), (x1, y2 - width, x2, y2), (x1, y1, x1 + width, y2)):
            self.box(*sides, color)
        self.box(x2 - width, y1, x2, y2, color)

    def cells(self, colors: Image, x: float, y: float, side: float, lines: Color | None = None) -> None:
        """A grid of square cells from an array of colours, (rows, columns, 3), with its top left corner at (x, y)."""
        rows, columns = colors.shape[:2]
        xs = np.floor((x - self._left + side * np.arange(columns + 1)) * self.scale + 0.5).astype(int)
        ys = np.floor((y - self._top + side * np.arange(rows + 1)) * self.scale + 0.5).astype(int)
        xs, ys = xs.clip(0, self.image.shape[1]), ys.clip(0, len(self.image))
        self.image[ys[0] : ys[-1], xs[0] : xs[-1]] = colors.repeat(np.diff(xs), axis=1).repeat(np.diff(ys), axis=0)
        if lines is not None:
            for column in range(columns + 1):
                self.box(x + column * side, y, x + column * side + 1, y + rows * side + 1, lines)
            for row in range(rows + 1):
                self.box(x, y + row * side, x + columns * side + 1, y + row * side + 1, lines)

    def draw(self, shape: Shape, x: float, y: float, color: Color) -> None:
        """Put a shape's (0, 0) at (x, y)."""
        (across, down), (height, width, _) = self.pixel(x, y), self.image.shape
        x1, y1, x2, y2 = seen = bounds = _bounds(shape, self.scale)
        if x1 < -across or y1 < -down or x2 > width - across or y2 > height - down:
            x1, y1, x2, y2 = seen = max(x1, -across), max(y1, -down), min(x2, width - across), min(y2, height - down)
            if x1 >= x2 or y1 >= y2:
                return
        if self.scale == 1 and seen == bounds and (x2 - x1) * (y2 - y1) <= _LARGEST_CACHED**2:
            stamp = _shared_stamp(shape, 1, seen, color)
        elif (shape, seen, color) in self._own_stamps:
            stamp = self._own_stamps[shape, seen, color]
        else:
            stamp = self._own_stamps[shape, seen, color] = _stamp(shape, self.scale, seen, color)
        target = self.image[down + y1 : down + y2, across + x1 : across + x2]
        cv2.multiply(target, stamp.keep, target, 1 / 255)
        cv2.add(target, stamp.ink, target)

    def text(
        self,
        words: str,
        x: float,
        y: float,
        height: float,
        color: Color = INK,
        align: Literal["left", "center", "right"] = "center",
    ) -> None:
        """Write one line whose capitals are `height` high and centred on `y`."""
        self.draw(lettering(words, height, align), x, y, color)


@lru_cache(maxsize=8192)
def _bounds(shape: Shape, scale: float) -> Region:
    x1, y1, x2, y2 = _extent(shape)
    return math.floor(x1 * scale) - 1, math.floor(y1 * scale) - 1, math.ceil(x2 * scale) + 1, math.ceil(y2 * scale) + 1


@lru_cache(maxsize=8192)
def _extent(shape: Shape) -> tuple[float, float, float, float]:
    points = [point for path in shape.paths for point in path] or [(0, 0)]
    xs, ys, reach = [x for x, _ in points], [y for _, y in points], shape.stroke / 2
    return min(xs) - reach, min(ys) - reach, max(xs) + reach, max(ys) + reach


def _stamp(shape: Shape, scale: float, window: Region, color: Color) -> Stamp:
    x1, y1, x2, y2 = window
    samples, lengths = _runs(shape, scale, window)
    keep, *ink = _shades(color).take(samples, axis=1).repeat(lengths, axis=1).reshape(4, y2 - y1, x2 - x1)
    return Stamp(np.asarray(cv2.merge([keep] * 3)), np.asarray(cv2.merge(ink)))


_shared_stamp = lru_cache(maxsize=8192)(_stamp)


@lru_cache(maxsize=64)
def _runs(shape: Shape, scale: float, window: Region) -> raster.Runs:
    """Kept for the same shape in other colours."""
    x1, y1, x2, y2 = window
    return raster.covered(_edges(shape) * scale - (x1, y1) * 2, x2 - x1, y2 - y1)


@lru_cache(maxsize=256)
def _shades(color: Color) -> Image:
    """For each number of covered samples: what is kept, and the red, the green and the blue that are added."""
    cover = np.arange(raster.SAMPLES**2 + 1) * 255 // raster.SAMPLES**2
    return np.array([255 - cover, *((cover * channel + 127) // 255 for channel in color)], np.uint8)


@lru_cache(maxsize=8192)
def _edges(shape: Shape) -> NDArray[np.float64]:
    """Rows of (x1, y1, x2, y2) that bound the shape. A stroke is a band along each piece, and a disc at each point."""
    if not shape.stroke:
        return np.array([(*a, *b) for path in shape.paths for a, b in zip(path, (*path[1:], path[0]))]).reshape(-1, 4)
    pieces = np.array([(*a, *b) for path in shape.paths for a, b in pairwise(path) if a != b]).reshape(-1, 4)
    starts, ends = pieces[:, :2], pieces[:, 2:]
    along = ends - starts
    aside = along[:, ::-1] * (1, -1) * shape.stroke / 2 / np.sqrt((along * along).sum(axis=1, keepdims=True))
    corners = [starts + aside, ends + aside, ends - aside, starts - aside]
    bands = [np.hstack([corner, corners[(place + 1) % 4]]) for place, corner in enumerate(corners)]
    points = np.array([point * 2 for path in shape.paths for point in path])
    return np.concatenate([*bands, (points[:, None] + _edges(regular(12, shape.stroke / 2))).reshape(-1, 4)])
