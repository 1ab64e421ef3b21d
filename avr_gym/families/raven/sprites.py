"""One object as pixels, exactly as the official generator draws it."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from avr_gym.families.raven.layouts import ANGLES, GREYS, SHAPES, SIZES, Slot
from avr_gym.families.raven.panels import DRAWN_SHAPES, size_value
from avr_gym.imaging.images import Image

SIDE = 160
_MARGIN = 40
"""Blank around the layer, wide enough for the corners of any rotated crop."""
_PADDED = SIDE + 2 * _MARGIN
_NEIGHBOURS = np.array([0, 1, _PADDED, _PADDED + 1])[:, None, None]
_FILL, _OUTLINE = 1, 2
_OUTLINE_SHIFT = 16
_PACKED = np.array([0, 1, 1 << _OUTLINE_SHIFT], np.int32)
_FILL_INKS = 255 - np.array(GREYS, np.int32)[:, None, None]


class Sprite(NamedTuple):
    """An object's pixels on white, cropped, in each of the ten colours."""

    top: int
    left: int
    shades: Image

    @property
    def region(self) -> tuple[slice, slice]:
        _, height, width = self.shades.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)


def is_standard(shape: int, size: float, angle: float) -> bool:
    """Whether puzzles hold such objects. Only these are cached for good, which bounds the cache."""
    return shape < len(SHAPES) and size in range(len(SIZES)) and angle in ANGLES


def centre(slot: Slot) -> tuple[int, int]:
    return int(slot.x * SIDE), int(slot.y * SIDE)


def sprite(slot: Slot, shape: int, size: float, angle: float) -> Sprite:
    x, y = centre(slot)
    if not is_standard(shape, size, angle):
        return _odd(x, y, slot.width, shape, size, angle)
    if angle % 90:
        return _standard(x, y, slot.width, shape, size, angle)
    # Only oblique turns round differently from place to place, so slots of one width share the others.
    middle = SIDE // 2
    top, left, shades = _standard(middle, middle, slot.width, shape, size, angle)
    return Sprite(top + y - middle, left + x - middle, shades)


def outline(shape: int, unit: float, size: float) -> list[tuple[int, int]]:
    """A polygon's corners as offsets from its centre, y down."""
    name, radius = DRAWN_SHAPES[shape], int(unit * size)
    across, down = radius / 2 * math.sqrt(3), radius / 2
    corners: list[tuple[float, float]]
    if name == "triangle":
        corners = [(0, -radius), (across, down), (-across, down)]
    elif name == "hexagon":
        corners = [(0, -radius), (-across, -down), (-across, down), (0, radius), (across, down), (across, -down)]
    elif name == "line":
        corners = [(-radius, 0), (radius, 0)]
    else:
        sides = 5 if name == "pentagon" else 7
        turns = [2 * math.pi * corner / sides for corner in range(sides)]
        corners = [(-radius * math.sin(turn), -radius * math.cos(turn)) for turn in turns]
    return [(int(dx), int(dy)) for dx, dy in corners]


def _trace(x: int, y: int, unit: float, shape: int, size: float) -> Image:
    """The upright object on a layer with a margin, as codes for fill and outline."""
    padded = np.zeros((_PADDED, _PADDED), np.uint8)
    layer = padded[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    if DRAWN_SHAPES[shape] == "circle":
        cv2.circle(layer, (x, y), int(unit * size), _FILL, -1)
        cv2.circle(layer, (x, y), int(unit * size), _OUTLINE, 2)
    elif DRAWN_SHAPES[shape] == "square":
        half = int(unit / 2 * math.sqrt(2) * size)
        cv2.rectangle(layer, (x - half, y - half), (x + half, y + half), _FILL, -1)
        cv2.rectangle(layer, (x - half, y - half), (x + half, y + half), _OUTLINE, 2)
    else:
        corners = np.array([(x + dx, y + dy) for dx, dy in outline(shape, unit, size)], np.int32)
        cv2.fillConvexPoly(layer, corners, _FILL)
        cv2.polylines(layer, [corners], True, _OUTLINE, 2)
    return padded


def _draw(x: int, y: int, width: float, shape: int, level: float, angle: float) -> Sprite:
    unit, size = width * SIDE / 2, size_value(level)
    layer = _trace(x, y, unit, shape, size)
    reach = int(unit * size) + 3
    top, left = max(y - reach, 0), max(x - reach, 0)
    rows, columns = np.arange(top, min(y + reach + 1, SIDE)), np.arange(left, min(x + reach + 1, SIDE))

    # OpenCV 4's fixed-point bilinear rotation, computed here because OpenCV 5's differs by up to 7 grey levels.
    turn = math.radians(math.fmod(angle, 360))
    a, b = math.cos(turn), math.sin(turn)
    source_x = _fixed(a * columns) + (_fixed(x - a * x + b * y - b * rows)[:, None] + 16) >> 5
    source_y = _fixed(b * columns) + (_fixed(y - b * x - a * y + a * rows)[:, None] + 16) >> 5
    corner = ((source_y >> 5) + _MARGIN) * _PADDED + (source_x >> 5) + _MARGIN
    # Fill and outline are packed into one integer. Rotation is linear, so one rotation serves all ten colours.
    neighbours = _PACKED.take(layer.take(corner + _NEIGHBOURS))
    right, below = source_x & 31, source_y & 31
    upper, lower = neighbours[0::2] * (32 - right) + neighbours[1::2] * right
    packed = upper * (32 - below) + lower * below

    dx, dy, width_px, height_px = cv2.boundingRect((packed > 0).view(np.uint8))
    packed = packed[dy : dy + height_px, dx : dx + width_px]
    ink = _FILL_INKS * (packed & (1 << _OUTLINE_SHIFT) - 1)
    ink += (packed >> _OUTLINE_SHIFT) * 255 + 512
    ink >>= 10
    return Sprite(top + dy, left + dx, ~ink.astype(np.uint8))


def _fixed(values: np.ndarray) -> np.ndarray:
    return np.rint(values * 1024).astype(np.int32)


_standard = cache(_draw)
_odd = lru_cache(maxsize=64)(_draw)
