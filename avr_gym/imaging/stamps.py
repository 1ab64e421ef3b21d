"""Puts outlines on a picture in a colour. Many at once cost much less than each alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from avr_gym.core.boxes import Region
from avr_gym.imaging import raster
from avr_gym.imaging.images import Image, fill

Color = tuple[int, int, int]

_SHADES = raster.SAMPLES**2 + 1
_MOST_GROUNDS = 8
"""On which a stamp's result is remembered."""


class Planes(NamedTuple):
    """For each byte of a window: how much of what lies below is kept, and the ink that is added."""

    keep: Image
    ink: Image


@dataclass(eq=False, slots=True)
class Stamp:
    """A window on an outline at a canvas's scale, in a colour."""

    edges: raster.Edges
    window: Region
    color: Color
    whole: "Stamp | None" = None
    """A stamp of which this is the top left part. Measured from another corner, edges could round differently."""
    planes: Planes | None = None
    """Worked out when they are first needed."""


Paint = Stamp | Color | Image


def paint(target: Image, what: Paint, scale: float) -> None:
    """Put a stamp, a colour or pixels on a part of a picture, which has their size."""
    if isinstance(what, Stamp):
        target[:] = _stamped(target, what, scale)
    elif isinstance(what, np.ndarray):
        target[:] = what
    else:
        fill(target, what)


def paint_all(coats: Sequence[tuple[Image, Paint]], scale: float) -> None:
    """The same as `paint` for each in turn. A stamp that meets the same ground again copies what it gave before."""
    uses = Counter([what for _, what in coats if isinstance(what, Stamp)])
    if uses:
        _make_planes([stamp for stamp in uses if stamp.whole not in uses], scale)
    results: dict[Stamp, list[tuple[bytes, Image]]] = {stamp: [] for stamp, count in uses.items() if count > 1}
    for target, what in coats:
        if not isinstance(what, Stamp) or (known := results.get(what)) is None:
            paint(target, what, scale)
            continue
        below = target.tobytes()
        for ground, result in known:
            if ground == below:
                target[:] = result
                break
        else:
            target[:] = result = _stamped(target, what, scale)
            if len(known) < _MOST_GROUNDS:
                known.append((below, result))


def _stamped(ground: Image, stamp: Stamp, scale: float) -> Image:
    keep, ink = stamp.planes or _planes(stamp, scale)
    result = ground.copy()  # OpenCV is quicker on rows that follow each other.
    cv2.multiply(result, keep, result, 1 / 255)
    result += ink
    return result


def _planes(stamp: Stamp, scale: float) -> Planes:
    if stamp.whole and stamp.whole.planes:
        x1, y1, x2, y2 = stamp.window
        return Planes(*(plane[: y2 - y1, : x2 - x1] for plane in stamp.whole.planes))
    _make_planes([stamp], scale)
    assert stamp.planes
    return stamp.planes


def _make_planes(stamps: Sequence[Stamp], scale: float) -> None:
    """In one pass over all their windows, of which each gets its stretch."""
    # Stamps that differ in colour alone share their runs.
    views = {(id(stamp.edges), stamp.window): stamp for stamp in stamps}
    numbers = {view: number for number, view in enumerate(views)}
    which = np.array([numbers[id(stamp.edges), stamp.window] for stamp in stamps])
    runs = raster.covered([stamp.edges for stamp in views.values()], scale, [window for _, window in views])
    counts = (runs.firsts[1:] - runs.firsts[:-1]).take(which)
    chosen = (runs.firsts.take(which) - counts.cumsum() + counts).repeat(counts) + np.arange(counts.sum())
    # A shade is four bytes, which are moved as one number.
    shades = np.frombuffer(b"".join([_shades(stamp.color) for stamp in stamps]), np.uint32)
    shades = shades.take(np.arange(0, len(shades), _SHADES).repeat(counts) + runs.samples.take(chosen))
    lengths = runs.lengths.take(chosen)
    keep = shades.view(np.uint8)[3::4].repeat(3 * lengths)
    # OpenCV shares rows out among its threads, which costs more than it saves. One long row stays in this thread.
    ink = cv2.cvtColor(shades.repeat(lengths).view(np.uint8).reshape(1, -1, 4), cv2.COLOR_RGBA2RGB).ravel()
    end = 0
    for stamp in stamps:
        x1, y1, x2, y2 = stamp.window
        start, end, size = end, end + 3 * (x2 - x1) * (y2 - y1), (y2 - y1, x2 - x1, 3)
        stamp.planes = Planes(keep[start:end].reshape(size), ink[start:end].reshape(size))


@lru_cache(maxsize=256)
def _shades(color: Color) -> bytes:
    """For each number of covered samples: the red, the green and the blue that are added, and what is kept."""
    cover = np.arange(_SHADES) * 255 // (_SHADES - 1)
    return np.array([*((cover * channel + 127) // 255 for channel in color), 255 - cover], np.uint8).T.tobytes()
