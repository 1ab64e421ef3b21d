"""The outlines of items.

Every shape is longer than wide, so any turn of up to 90° shows, whichever shape a scene has. Every one is also
star-shaped about the origin, so that two can be blended ray by ray.
"""

import math
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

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
"""For each shape, those that are still told from it when only partly blended in."""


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
