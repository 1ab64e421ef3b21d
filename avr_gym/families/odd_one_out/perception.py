"""Finds the items on a plain ground, and measures each."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from avr_gym.core.boxes import Box
from avr_gym.imaging.images import Image

_MOST_ITEMS = 200
_TRACED_AT = 128
_SILHOUETTE = 48


class Look(NamedTuple):
    """What an item is like, wherever it is. Lengths are in pixels."""

    color: np.ndarray
    """Less the ground's."""
    length: float
    angle: float
    """Of the long axis, in degrees; not a number for an item that has none."""
    silhouette: np.ndarray
    """Turned level and scaled to one length."""
    marks: float
    """The share of its colour that a pattern takes away."""
    softness: float
    """How many pixels its sharpest edge would take to rise, less what a sharp edge takes."""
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
