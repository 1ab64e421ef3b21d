"""Finds the items on a plain ground, measures each, and tells how far each is from the typical one."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from avr_gym.core.boxes import Box
from avr_gym.families.odd_one_out.puzzle import GRID
from avr_gym.imaging.images import Image

_MOST_ITEMS = 200
_TRACED_AT = 128
_SILHOUETTE = 48


class Look(NamedTuple):
    """What an item is like, wherever it is. Lengths are in pixels."""

    color: np.ndarray
    """The item's colour minus that of the ground."""
    length: float
    angle: float
    """The angle of the long axis in degrees, or NaN for an item that has no long axis."""
    silhouette: np.ndarray
    """The item's shape, turned level and scaled to a fixed length."""
    marks: float
    """The share of its colour that a pattern takes away."""
    softness: float
    """How much wider its sharpest edge is than an edge in focus, in pixels."""
    box: Box


class Item(NamedTuple):
    box: Box
    look: Look

    @property
    def centre(self) -> tuple[float, float]:
        return (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2


def find_items(image: Image, cut_off: bool = True) -> list[Item]:
    """The blobs that differ from the median colour. Without `cut_off`, those that touch the border are left out."""
    size = len(image)
    ground = np.median(image[:: size // 40 + 1, :: size // 40 + 1].reshape(-1, 3), axis=0).round()
    distance = np.maximum.reduce(cv2.split(cv2.absdiff(image, np.array([*ground, 0.0]))))
    outlines, _ = cv2.findContours(
        (distance > distance.max() // 8).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    boxes = sorted(map(cv2.boundingRect, outlines), key=lambda box: -box[2] * box[3])[:_MOST_ITEMS]
    items = []
    for x, y, width, height in boxes:
        inside = min(x, y) > 0 and max(x + width, y + height) < size
        if size / 112 <= max(width, height) <= size * 0.6 and (inside or cut_off):
            left, top = max(x - 1, 0), max(y - 1, 0)
            patch = image[top : y + height + 1, left : x + width + 1]
            look = _measure(patch.tobytes(), patch.shape, tuple(ground))
            x1, y1, x2, y2 = look.box
            items.append(Item((left + x1, top + y1, left + x2, top + y2), look))
    return items


def filled_outlines(edges: Image) -> Image:
    """The picture of `canny` as solid white items."""
    closed = cv2.morphologyEx(edges[..., 0], cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    outlines, _ = cv2.findContours((closed > closed.max() // 4).view(np.uint8), cv2.RETR_EXTERNAL, 2)
    return np.asarray(cv2.drawContours(np.zeros_like(edges), outlines, -1, (255, 255, 255), cv2.FILLED))


@lru_cache(maxsize=64)
def _measure(pixels: bytes, shape: tuple[int, ...], ground: tuple[float, ...]) -> Look:
    """Cached, because the like items of a scene are often the same to the pixel."""
    change = np.frombuffer(pixels, np.uint8).reshape(shape) - np.array(ground, np.float32)
    strength = np.linalg.norm(change, axis=2)
    color = change.reshape(-1, 3)[strength.argmax()]
    cover = strength / strength.max()
    solid = _without_dips(cover)
    gradient = np.hypot(*(cv2.Scharr(solid, cv2.CV_32F, dx, 1 - dx) for dx in (0, 1))).max() / 32
    scale = _TRACED_AT / max(shape[:2])
    fine = cv2.resize(solid, None, fx=scale, fy=scale, interpolation=cv2.INTER_LINEAR)
    body = (fine >= 0.45 * fine.max()).view(np.uint8)
    x, y, width, height = cv2.boundingRect(body)
    hull = cv2.convexHull(cv2.findNonZero(body))[:, 0]
    length = float(np.linalg.norm(hull[:, None] - hull, axis=2).max()) + 1
    moments = cv2.moments(fine)
    stretch = complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
    elongated = abs(stretch) > 0.08 * (moments["mu20"] + moments["mu02"])
    angle = math.degrees(np.angle(stretch)) / 2 if elongated else 0.0
    centre = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    level = cv2.getRotationMatrix2D(centre, angle, 0.7 * _SILHOUETTE / length)
    level[:, 2] += (_SILHOUETTE - 1) / 2 - np.array(centre)
    silhouette = cv2.warpAffine(cv2.blur(body.astype(np.float32), (5, 5)), level, (_SILHOUETTE, _SILHOUETTE))
    return Look(
        color,
        length / scale,
        angle if elongated else math.nan,
        silhouette,
        float(1 - cover.sum() / solid.sum()),
        float(1 / max(gradient, 1e-3) - 2),
        (x / scale, y / scale, (x + width) / scale, (y + height) / scale),
    )


def _without_dips(cover: np.ndarray) -> np.ndarray:
    """Raise each pixel that has a higher one on all four sides."""
    rises = [np.maximum.accumulate(cover, axis) for axis in (0, 1)]
    falls = [np.flip(np.maximum.accumulate(np.flip(cover, axis), axis), axis) for axis in (0, 1)]
    return np.minimum.reduce([*rises, *falls])


_OUTLIER = 4.5
_JITTER = 0.135
"""How far any item may seem to be from the centre of its cell, in cells."""


class Suspect(NamedTuple):
    item: Item
    contrasts: dict[str, float]

    @property
    def strength(self) -> float:
        return max(self.contrasts.values())

    @property
    def features(self) -> list[str]:
        """The features whose difference is large enough to count or, if there are none, the one that differs most."""
        return [name for name, contrast in self.contrasts.items() if contrast >= min(1, self.strength)]


def suspects(items: list[Item], size: int) -> list[Suspect]:
    """The items of a square picture of this size, the oddest first."""
    if not items:
        return []
    looks = {id(item.look): item.look for item in items}
    typical = _typical([item.look for item in items])
    contrasts = {key: _contrasts(look, typical) for key, look in looks.items()}
    names = [*contrasts[id(typical)], "location"]
    table = np.array([list(contrasts[id(item.look)].values()) for item in items])
    # Where the like items vary among themselves, as in a noisy picture, it takes more to stand out.
    table /= np.maximum(_OUTLIER * np.median(np.abs(table), axis=0), 1)
    rows = np.column_stack([table, _shifts(items, size)]).tolist()
    found = [Suspect(item, dict(zip(names, row))) for item, row in zip(items, rows)]
    return sorted(found, key=lambda suspect: -suspect.strength)


def _typical(looks: list[Look]) -> Look:
    """The look that is nearest to the median in all that is measured."""
    turns = np.nan_to_num(np.exp(2j * np.radians([look.angle for look in looks])))
    values = np.array([(*look.color / 4, look.length, 100 * look.marks, 4 * look.softness) for look in looks])
    values = np.column_stack([values, 10 * turns.real, 10 * turns.imag, [look.silhouette.sum() / 10 for look in looks]])
    return looks[np.abs(values - np.median(values, axis=0)).sum(axis=1).argmin()]


def _contrasts(look: Look, typical: Look) -> dict[str, float]:
    """Few pixels, few levels and blur all make an outline less certain, so each widens the tolerances."""
    length, levels = min(look.length, typical.length), float(np.abs(typical.color).max())
    focus = (look.softness - typical.softness) / (0.45 + 3 / length + 2 / levels)
    pattern = (look.marks - typical.marks) / (0.015 + 0.1 / length)
    blur = look.softness - typical.softness if focus >= 1 else 0.0
    doubt = (1 + blur) / length
    change = look.color - typical.color
    if blur or pattern >= 1 or look.length < min(20, 0.9 * typical.length):
        # Such an item may nowhere reach its full colour, so only a change of hue or a gain counts.
        change = change - min(change @ typical.color / (typical.color @ typical.color), 0) * typical.color
    turn = abs((look.angle - typical.angle + 90) % 180 - 90)
    shapes = (
        np.abs(silhouette - typical.silhouette).sum() for silhouette in (look.silhouette, look.silhouette[::-1, ::-1])
    )
    return {
        "color": float(np.abs(change).max()) / 2,
        "orientation": 0.0 if math.isnan(turn) else turn / (3 + 20 * doubt),
        "size": abs(math.log(look.length / typical.length)) / (0.035 + 0.9 * doubt),
        "shape": float(min(shapes) / typical.silhouette.sum()) / (0.03 + 3.2 * doubt),
        "pattern": pattern,
        "focus": focus,
    }


def _shifts(items: list[Item], size: int) -> list[float]:
    """How far each is out of line along both axes, if the items fill the grid of P3."""
    if abs(len(items) - GRID**2) > 2:
        return [0.0] * len(items)
    offsets = np.array([item.centre for item in items]) * GRID / size % 1
    offsets -= offsets.mean(axis=0)
    return ((np.abs(offsets).min(axis=1) - _JITTER).clip(0) / 0.02).tolist()
