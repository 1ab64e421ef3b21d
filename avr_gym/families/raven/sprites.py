"""One object as pixels, exactly as the official generator draws it."""

import math
import zlib
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from avr_gym.families.raven.layouts import ANGLES, GREYS, SHAPES, SIZES, Slot
from avr_gym.families.raven.panels import DRAWN_SHAPES, size_value
from avr_gym.imaging.images import Image

SIDE = 160
# Fill and outline are packed into one number, each in 1024ths of a pixel. A float32 holds all 22 bits exactly.
_FILL_BITS = 11
_FILL, _OUTLINE = 1024, 1024 << _FILL_BITS
_FILL_INKS = 255 - np.array(GREYS, np.int32)[:, None, None]
_OUTLINE_REACH = 3
_BLOCK_BYTES = 36 << 20


class Sprite(NamedTuple):
    """An object's pixels on white, cropped, in each of the ten colours."""

    top: int
    left: int
    shades: Image

    @property
    def region(self) -> tuple[slice, slice]:
        return _region(self.top, self.left, *self.shades.shape[1:])


@lru_cache(maxsize=4096)
def _region(top: int, left: int, height: int, width: int) -> tuple[slice, slice]:
    """Sprites share these, because drawing mostly waits for memory."""
    return _span(top, top + height), _span(left, left + width)


_span = cache(slice)


FORMS: dict[tuple[int, float, float], int] = {
    form: number for number, form in enumerate(product(range(len(SHAPES)), range(len(SIZES)), ANGLES))
}
"""Numbers each (shape, size, angle) that puzzles hold. Only these are cached for good, which bounds the cache."""


def centre(slot: Slot) -> tuple[int, int]:
    return int(slot.x * SIDE), int(slot.y * SIDE)


def sprite(slot: Slot, shape: int, size: float, angle: float) -> Sprite:
    x, y = centre(slot)
    if (shape, size, angle) not in FORMS:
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


def _trace(x: int, y: int, unit: float, shape: int, size: float) -> np.ndarray:
    """The upright object on a layer of the panel's size, as codes for fill and outline."""
    layer = np.zeros((SIDE, SIDE), np.float32)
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
    return layer


def _square(x: int, y: int, radius: float) -> tuple[int, int, int, int]:
    """The top, bottom, left and right of the part of a panel that an object of this radius can reach."""
    reach = int(radius) + _OUTLINE_REACH
    return max(y - reach, 0), min(y + reach + 1, SIDE), max(x - reach, 0), min(x + reach + 1, SIDE)


@lru_cache(maxsize=128)
def _sources(x: int, y: int, unit: float, angle: float) -> tuple[int, int, np.ndarray]:
    """The top and left of a slot, and for each of its pixels the point of the upright layer that turns to it.

    This is OpenCV 4's fixed-point rotation, computed here because OpenCV 5's differs by up to 7 grey levels. The points
    are whole 32nds of a pixel, between which every version interpolates exactly.
    """
    top, bottom, left, right = _square(x, y, unit)
    rows, columns = np.arange(top, bottom), np.arange(left, right)
    turn = math.radians(math.fmod(angle, 360))
    a, b = math.cos(turn), math.sin(turn)
    source_x = _fixed(a * columns) + (_fixed(x - a * x + b * y - b * rows)[:, None] + 16) >> 5
    source_y = _fixed(b * columns) + (_fixed(y - b * x - a * y + a * rows)[:, None] + 16) >> 5
    return top, left, np.stack([source_x, source_y], axis=2, dtype=np.float32) / 32


def _fixed(values: np.ndarray) -> np.ndarray:
    return np.rint(values * 1024).astype(np.int32)


def _draw(x: int, y: int, width: float, shape: int, level: float, angle: float) -> Sprite:
    unit, size = width * SIDE / 2, size_value(level)
    top, bottom, left, right = _square(x, y, unit * size)
    first_row, first_column, sources = _sources(x, y, unit, angle)
    sources = sources[top - first_row : bottom - first_row, left - first_column : right - first_column]
    # Rotation is linear, so one rotation serves all ten colours. As one long row, it wakes none of OpenCV's threads.
    layer, row = _trace(x, y, unit, shape, size), sources.reshape(1, -1, 2)
    turned = cv2.remap(layer, row, None, cv2.INTER_LINEAR).reshape(sources.shape[:2])
    dx, dy, width_px, height_px = cv2.boundingRect((turned > 0).view(np.uint8))
    packed = turned[dy : dy + height_px, dx : dx + width_px].astype(np.int32)
    if (shape, level, angle) not in FORMS:
        return Sprite(top + dy, left + dx, _shades(packed))
    # Two of three objects have the pixels of one in another slot or at another angle. A test tries them all, so a
    # checksum is enough to tell them apart.
    key = packed.shape, zlib.crc32(packed.data)
    if key not in _shared_shades:
        _shared_shades[key] = _kept(_shades(packed))
    return Sprite(top + dy, left + dx, _shared_shades[key])


def _shades(packed: np.ndarray) -> Image:
    """White, less the ink of the outline and of each colour's fill. A half is rounded to the darker grey."""
    greys = _FILL_INKS * (packed & (1 << _FILL_BITS) - 1)
    np.subtract(255 * 1024 + 511 - 255 * (packed >> _FILL_BITS), greys, out=greys)
    greys >>= 10
    return greys.astype(np.uint8)


def _kept(shades: Image) -> Image:
    """A copy within a large block. NumPy asks for huge pages for those, which are quicker to fill and to read."""
    try:
        free = _free.pop()
    except IndexError:
        free = np.empty(0, np.uint8)
    if len(free) < shades.size:
        free = np.empty(_BLOCK_BYTES, np.uint8)
    kept = free[: shades.size].reshape(shades.shape)
    kept[...] = shades
    _free.append(free[shades.size :])
    return kept


_free: list[Image] = []
"""The unused ends of blocks. One is taken off the list while it is written to, so that no two threads share it."""
_shared_shades: dict[tuple[tuple[int, ...], int], Image] = {}
_standard = cache(_draw)
_odd = lru_cache(maxsize=64)(_draw)
