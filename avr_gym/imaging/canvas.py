"""Draws shapes and text with smooth edges, the same on every machine, and at any zoom."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib import resources
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from avr_gym.core.boxes import Box, Region
from avr_gym.imaging.images import Image, filled
from avr_gym.imaging.raster import Edges, Integers
from avr_gym.imaging.stamps import Color, Paint, Stamp, paint, paint_all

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
        self._image, self._width, self._height = filled(height, width, ground), width, height
        # A zoom has a scale of its own, so all its stamps are new. It paints at the end, to make them together.
        self._waiting: list[tuple[Image, Paint]] | None = [] if self._is_zoom else None
        self._whole_stamps: dict[tuple[Shape, Color], Stamp] = {}
        self._cut_stamps: dict[tuple[Stamp, Region], Stamp] = {}

    @property
    def image(self) -> Image:
        """What has been drawn. It may be written into or replaced, and what is drawn afterwards shows in it at once."""
        self._stop_waiting()
        return self._image

    @image.setter
    def image(self, image: Image) -> None:
        self._image, self._width, self._height, self._waiting = image, image.shape[1], len(image), None

    def __getstate__(self) -> dict[str, Any]:
        """Paint what is waiting first. It is aimed at views of this image, so a copy would never get it."""
        self._stop_waiting()
        return vars(self)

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
        if left < 0 or top < 0:
            left, top = max(left, 0), max(top, 0)
        if right > 0 and bottom > 0 and (target := self._image[top:bottom, left:right]).size:
            self._paint(target, color)

    def border(self, x1: float, y1: float, x2: float, y2: float, color: Color, width: float = 1) -> None:
        """A frame just inside a rectangle."""
        for sides in ((x1, y1, x2, y1 + width), (x1, y2 - width, x2, y2), (x1, y1, x1 + width, y2)):
            self.box(*sides, color)
        self.box(x2 - width, y1, x2, y2, color)

    def cells(self, colors: Image, x: float, y: float, side: float, lines: Color | None = None) -> None:
        """A grid of square cells from an array of colours, (rows, columns, 3), with its top left corner at (x, y)."""
        rows, columns = colors.shape[:2]
        xs, ys = [side * step for step in range(columns + 1)], [side * step for step in range(rows + 1)]
        if lines is None:
            xs, ys = [x - self._left + at for at in xs], [y - self._top + at for at in ys]
        else:
            # The lines are rows and columns of narrow cells.
            xs = [x + at + width - self._left for at in xs for width in (0, 1)]
            ys = [y + at + width - self._top for at in ys for width in (0, 1)]
            colors, between = filled(2 * rows + 1, 2 * columns + 1, lines), colors
            colors[1::2, 1::2] = between
        across, down = self._boundaries(xs, self._width), self._boundaries(ys, self._height)
        widths, heights = across[1:] - across[:-1], down[1:] - down[:-1]
        pixels = colors[heights > 0].repeat(widths, axis=1).repeat(heights[heights > 0], axis=0)
        self._paint(self._image[down[0] : down[-1], across[0] : across[-1]], pixels)

    def draw(self, shape: Shape, x: float, y: float, color: Color) -> None:
        """Put a shape's (0, 0) at (x, y)."""
        across, down = self.pixel(x, y)
        stamp = self._whole_stamps.get((shape, color)) or self._whole_stamp(shape, color)
        x1, y1, x2, y2 = stamp.window
        left, top, right, bottom = across + x1, down + y1, across + x2, down + y2
        if left < 0 or top < 0 or right > self._width or bottom > self._height:
            if right <= 0 or bottom <= 0 or left >= self._width or top >= self._height:
                return
            left, top, right, bottom = max(left, 0), max(top, 0), min(right, self._width), min(bottom, self._height)
            window = left - across, top - down, right - across, bottom - down
            whole = stamp if window[:2] == (x1, y1) else None
            stamp = self._cut_stamps.setdefault((stamp, window), Stamp(stamp.edges, window, color, whole))
        self._paint(self._image[top:bottom, left:right], stamp)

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

    def _boundaries(self, places: list[float], last: int) -> Integers:
        """The pixels of `image`, from 0 to `last` and in order, at some distances from the region's edge."""
        pixels = np.floor(np.array(places) * self.scale + 0.5).astype(np.intp)
        return np.maximum.accumulate(np.minimum(np.maximum(pixels, 0), last))

    def _whole_stamp(self, shape: Shape, color: Color) -> Stamp:
        stamp = None if self._is_zoom else _shared_stamp(shape, color)
        stamp = self._whole_stamps[shape, color] = stamp or _stamp(shape, self.scale, color)
        return stamp

    def _stop_waiting(self) -> None:
        if self._waiting:
            paint_all(self._waiting, self.scale)
        self._waiting = None

    def _paint(self, target: Image, what: Paint) -> None:
        if self._waiting is None:
            paint(target, what, self.scale)
        else:
            self._waiting.append((target, what))


def _stamp(shape: Shape, scale: float, color: Color) -> Stamp:
    edges, (x1, y1, x2, y2) = _geometry(shape)
    left, top = math.floor(x1 * scale) - 1, math.floor(y1 * scale) - 1
    return Stamp(edges, (left, top, math.ceil(x2 * scale) + 1, math.ceil(y2 * scale) + 1), color)


@lru_cache(maxsize=8192)
def _shared_stamp(shape: Shape, color: Color) -> Stamp | None:
    """At the picture's own scale, for all canvases. None if it is too large to be kept."""
    stamp = _stamp(shape, 1, color)
    x1, y1, x2, y2 = stamp.window
    return stamp if (x2 - x1) * (y2 - y1) <= _LARGEST_CACHED**2 else None


@lru_cache(maxsize=8192)
def _geometry(shape: Shape) -> tuple[Edges, Box]:
    """A shape's edges, and the box that holds them."""
    points = [point for path in shape.paths for point in path] or [(0, 0)]
    xs, ys, reach = [x for x, _ in points], [y for _, y in points], shape.stroke / 2
    return _edges(shape), (min(xs) - reach, min(ys) - reach, max(xs) + reach, max(ys) + reach)


def _edges(shape: Shape) -> Edges:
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
