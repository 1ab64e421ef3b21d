"""The items of a scene: their outlines, and how they are drawn.

Every shape is longer than wide, so any turn of up to 90° shows, whichever shape a scene has. Every one is also
star-shaped about the origin, so that two can be blended ray by ray.
"""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from avr_gym.imaging.images import Image

Points = NDArray[np.float64]

# The upper half of each outline, from the tip back to the tail.
_HALVES: dict[str, list[tuple[float, float]]] = {
    "bar": [(1, 0), (1, 0.36), (-1, 0.36), (-1, 0)],
    "ellipse": [(math.cos(math.pi * step / 20), 0.46 * math.sin(math.pi * step / 20)) for step in range(21)],
    "diamond": [(1, 0), (0, 0.58), (-1, 0)],
    "triangle": [(1, 0), (-1, 0.6), (-1, 0)],
    "arrow": [(1, 0), (0.1, 0.6), (0.1, 0.24), (-1, 0.24), (-1, 0)],
    "cross": [(1, 0), (1, 0.22), (0.22, 0.22), (0.22, 0.6), (-0.22, 0.6), (-0.22, 0.22), (-1, 0.22), (-1, 0)],
    "bow": [(1, 0), (1, 0.52), (0, 0.16), (-1, 0.52), (-1, 0)],
}
SHAPES = tuple(_HALVES)

_ALIKE = ({"bar", "ellipse"}, {"ellipse", "diamond"}, {"diamond", "cross"}, {"bar", "bow"}, {"arrow", "cross"})
UNLIKE = {
    shape: tuple(other for other in SHAPES if other != shape and {shape, other} not in _ALIKE) for shape in SHAPES
}
"""For each shape, the others that look different from it even when they are only partly blended in."""


def _reach(shape: str, rays: Points) -> Points:
    """The distance from the origin to the outline along each ray of the upper half."""
    corners = np.array(_HALVES[shape], dtype=float)
    edge = np.searchsorted(np.arctan2(corners[:, 1], corners[:, 0]), rays).clip(1, len(corners) - 1)
    (x, y), (dx, dy) = corners[edge - 1].T, (corners[edge] - corners[edge - 1]).T
    return (x * dy - y * dx) / (np.cos(rays) * dy - np.sin(rays) * dx)


@cache
def _blend(shape: str, toward: str, percent: int) -> NDArray[np.complex128]:
    """The corners, scaled so that the two that are furthest apart are 1 apart."""
    rays = np.array(sorted({math.atan2(y, x) for name in (shape, toward) for x, y in _HALVES[name]}))
    half = (_reach(shape, rays) * (100 - percent) + _reach(toward, rays) * percent) * np.exp(1j * rays)
    corners = np.concatenate([half, half[-2:0:-1].conj()])
    return corners / np.abs(corners[:, None] - corners).max()


@lru_cache(maxsize=8192)
def outline(shape: str, toward: str, percent: int, angle: int) -> tuple[Points, float, float]:
    """The corners of a shape of size 1, turned clockwise and centred on its box; and that box's width and height."""
    turned = _blend(shape, toward, percent) * np.exp(1j * math.radians(angle))
    points = turned.view(np.float64).reshape(-1, 2)
    low, high = points.min(axis=0), points.max(axis=0)
    # Rounding hides the last digits, in which the sines of different machines disagree.
    width, height = (round(side, 6) for side in (high - low).tolist())
    return points - (low + high) / 2, width, height


Color = tuple[int, int, int]

PATTERNS = ("stripes", "checks", "dots")

_SAMPLES_PER_SCENE_PIXEL = 1.7
_FRACTION_BITS = 4
_RIM = 2.5
_RAMP = np.linspace(0, 1, 256, dtype=np.float32)[:, None]


class Form(NamedTuple):
    """All of an item's look but its colour. `levels.Level` gives the units."""

    shape: str
    angle: int
    size: int
    toward: str
    morph: int = 0
    pattern: str = ""
    period: int = 0
    depth: int = 0
    blur: int = 0

    @property
    def extent(self) -> tuple[float, float]:
        _, width, height = outline(self.shape, self.toward, self.morph, self.angle)
        return width * self.size, height * self.size

    def pixels(self, scale: float) -> tuple[int, int]:
        """The width and the height that hold the item with its blur. Both are even."""
        sigma = self.blur / 10 * scale
        width, height = (2 * math.ceil(side * scale / 2 + 2.5 * sigma + 0.01) for side in self.extent)
        return width, height


def paint(cover: Image, color: Color, ground: Color) -> Image:
    change = np.array([front - back for front, back in zip(color, ground)], np.float32)
    palette = (_RAMP * change + np.array([back + 0.5 for back in ground], np.float32)).astype(np.uint8)
    return palette.take(cover, axis=0)


def coverage(form: Form, scale: float) -> Image:
    """How much of each pixel the item covers, centred in an array with even sides."""
    sigma, (width, height) = form.blur / 10 * scale, form.pixels(scale)
    factor = math.ceil(_SAMPLES_PER_SCENE_PIXEL / scale)
    fine = np.zeros((height * factor, width * factor), np.uint8)
    points = outline(form.shape, form.toward, form.morph, form.angle)[0] * (form.size * scale * factor)
    points += ((width * factor - 1) / 2, (height * factor - 1) / 2)
    corners = (points * 2**_FRACTION_BITS).round().astype(np.int32)
    cv2.fillPoly(fine, [corners], 255, shift=_FRACTION_BITS)
    if form.pattern:
        _mark(fine, corners, form, scale * factor)
    cover = cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(cover, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT) if sigma else cover)


shared_coverage = lru_cache(maxsize=1024)(coverage)
"""For the like items, of which there are few forms. Callers must not write into the result."""


@lru_cache(maxsize=32)
def _tile(pattern: str, depth: int) -> Image:
    """One period of a pattern: what it takes away from a full cover."""
    y, x = np.mgrid[-7.5:8, -7.5:8]
    marks = {"stripes": abs(x) < 4, "checks": x * y > 0, "dots": x * x + y * y < 30}[pattern]
    return (marks * (255 * depth // 100)).astype(np.uint8)


def _mark(fine: Image, corners: np.ndarray, form: Form, scale: float) -> None:
    """Cut the pattern out of an item, but for a rim that keeps its shape and size as they were."""
    tile = _tile(form.pattern, form.depth)
    height, width = fine.shape
    to_tile = cv2.getRotationMatrix2D((width / 2, height / 2), form.angle, len(tile) / (form.period * scale))
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    marks = cv2.warpAffine(tile, to_tile, (width, height), flags=flags, borderMode=cv2.BORDER_WRAP)
    cv2.polylines(marks, [corners], True, 0, round(2 * _RIM * scale), shift=_FRACTION_BITS)
    cv2.subtract(fine, marks, dst=fine)
