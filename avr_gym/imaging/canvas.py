"""Draws shapes and text with smooth edges, the same on every machine, and at any zoom."""

import json
import math
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib import resources
from itertools import pairwise
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from avr_gym.imaging.images import Image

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

_SAMPLES = 4
"""Along each side of a pixel."""
_LARGEST_CACHED = 200
_FONT_UNITS = 1000
"""The height of a capital in the outlines of the font."""


class Shape(NamedTuple):
    """Paths around the point (0, 0). They are filled, unless they have a `stroke`. A hole runs the other way round."""

    paths: tuple[Path, ...]
    stroke: float = 0
    """The width of a line along the paths, with round ends."""

    def outlined(self, width: float) -> "Shape":
        """A line around a filled shape."""
        return Shape(tuple((*path, path[0]) for path in self.paths), width)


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

    def __init__(
        self, width: int, height: int, region: tuple[int, int, int, int] | None = None, ground: Color = WHITE
    ) -> None:
        self._left, self._top, right, _ = region or (0, 0, width, height)
        self.scale = width / (right - self._left)
        self.image: Image = np.empty((height, width, 3), np.uint8)
        self.image.reshape(height, -1)[:] = np.frombuffer(bytes(ground) * width, np.uint8)

    def pixel(self, x: float, y: float) -> tuple[int, int]:
        """Where a point of the picture lies in `image`."""
        return math.floor((x - self._left) * self.scale + 0.5), math.floor((y - self._top) * self.scale + 0.5)

    def box(self, x1: float, y1: float, x2: float, y2: float, color: Color) -> None:
        """A filled rectangle with sharp edges."""
        (left, top), (right, bottom) = self.pixel(x1, y1), self.pixel(x2, y2)
        if left < right and top < bottom:
            cv2.rectangle(self.image, (left, top), (right - 1, bottom - 1), color, cv2.FILLED)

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
        (across, down), (height, width) = self.pixel(x, y), self.image.shape[:2]
        x1, y1, x2, y2 = bounds = _bounds(shape, self.scale)
        seen = max(x1, -across), max(y1, -down), min(x2, width - across), min(y2, height - down)
        if seen[0] >= seen[2] or seen[1] >= seen[3]:
            return
        usual = seen == bounds and (x2 - x1) * (y2 - y1) <= _LARGEST_CACHED**2
        keep, ink = (_cached_stamp if usual else _stamp)(shape, self.scale, seen, color)
        target = self.image[down + seen[1] : down + seen[3], across + seen[0] : across + seen[2]]
        cv2.add(cv2.multiply(target, keep, scale=1 / 255), ink, dst=target)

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
def _bounds(shape: Shape, scale: float) -> tuple[int, int, int, int]:
    points = [point for path in shape.paths for point in path] or [(0, 0)]
    xs, ys, reach = [x for x, _ in points], [y for _, y in points], shape.stroke / 2
    x1, y1 = (math.floor((min(values) - reach) * scale) - 1 for values in (xs, ys))
    x2, y2 = (math.ceil((max(values) + reach) * scale) + 1 for values in (xs, ys))
    return x1, y1, x2, y2


def _stamp(shape: Shape, scale: float, window: tuple[int, int, int, int], color: Color) -> tuple[Image, Image]:
    """For each pixel of a window around the shape: how much of what lies below is kept, and the ink that is added."""
    x1, y1, x2, y2 = window
    fine = _inside((_edges(shape) * scale - (x1, y1) * 2) * _SAMPLES, (x2 - x1) * _SAMPLES, (y2 - y1) * _SAMPLES)
    sums = cv2.integral(fine)[::_SAMPLES, ::_SAMPLES]
    cover = (np.diff(np.diff(sums, axis=0), axis=1) * 255 // _SAMPLES**2).astype(np.uint8)
    inks = ((np.arange(256)[:, None] * np.array(color) + 127) // 255).astype(np.uint8)
    return np.asarray(cv2.cvtColor(~cover, cv2.COLOR_GRAY2RGB)), inks.take(cover, axis=0)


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


def _inside(edges: NDArray[np.float64], width: int, height: int) -> Image:
    """1 for each sample that the edges wind around. OpenCV's own filling differs between its versions."""
    x1, y1, x2, y2 = edges.T
    first, last = (np.ceil(y - 0.5).clip(0, height).astype(np.intp) for y in (np.minimum(y1, y2), np.maximum(y1, y2)))
    counts = last - first
    edge = np.repeat(np.arange(len(edges)), counts)
    rows = np.arange(len(edge)) + (first - counts.cumsum() + counts)[edge]
    rise = (y2 - y1)[edge]
    columns = np.ceil(x1[edge] + (rows + 0.5 - y1[edge]) * (x2 - x1)[edge] / rise - 0.5).clip(0, width)
    turns = np.zeros((height, width + 1), np.int8)
    np.add.at(turns, (rows, columns.astype(np.intp)), np.sign(rise).astype(np.int8))
    return (turns[:, :-1].cumsum(axis=1, dtype=np.int8) != 0).view(np.uint8)


_cached_stamp = lru_cache(maxsize=8192)(_stamp)
