"""How much of each pixel an outline covers. Only the pixels that it crosses are sampled, for many outlines at once.

OpenCV's own filling differs between its versions.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avr_gym.core.boxes import Region

_BITS = 2
SAMPLES = 1 << _BITS
"""Along each side of a pixel."""

Integers = NDArray[np.intp]
Int32s = NDArray[np.int32]
Edges = NDArray[np.float64]
"""Rows of (x1, y1, x2, y2), which make closed paths."""


class Runs(NamedTuple):
    """The pixels of one window after another, in reading order, as stretches of pixels that are covered alike."""

    samples: NDArray[np.uint8]
    lengths: Integers
    firsts: Integers
    """The first run of each window, and last the number of runs."""


def covered(outlines: Sequence[Edges], scale: float, windows: Sequence[Region]) -> Runs:
    """How many samples of each pixel an outline winds around.

    Args:
        outlines: One or more.
        scale: Turns them into pixels.
        windows: For each outline, the pixels that are asked for.
    """
    starts = np.array([0, *accumulate((x2 - x1) * (y2 - y1) for x1, y1, x2, y2 in windows)], np.int32)
    (left, top, right, bottom), sizes = np.array(windows, np.int32).T, [len(edges) for edges in outlines]
    edges = np.multiply(np.concatenate(outlines).T, scale * SAMPLES, order="C")
    edges -= (np.array([left, top, left, top], float) * SAMPLES).repeat(sizes, axis=1)
    frames = np.array([right - left, bottom - top, starts[:-1]]).repeat(sizes, axis=1)
    pixels, rows, columns, turns = _crossings(edges, *frames)

    # The crossed pixels are put in order by marking them, which is several times as fast as sorting.
    marks, numbers = np.zeros(starts[-1] + 1, bool), np.empty(starts[-1] + 1, np.int32)
    marks[pixels] = marks[starts] = True
    (crossed,) = marks.nonzero()
    numbers[crossed] = np.arange(len(crossed), dtype=np.int32)

    # The samples of those pixels alone, side by side. The turns of a row add up to 0, so one sum serves all the rows.
    winding = np.zeros(SAMPLES * len(crossed) * SAMPLES, np.int32)
    np.add.at(winding, (rows * len(crossed) + numbers.take(pixels)) * SAMPLES + columns, turns)
    inside = winding.cumsum(out=winding) != 0
    by_column = inside.view(np.uint8).reshape(SAMPLES, -1, SAMPLES).sum(axis=0, dtype=np.uint8)[:-1].T.copy()

    # A crossed pixel is a run. So are the pixels up to the next one, which are covered like its last column.
    samples, lengths = np.empty(2 * len(crossed) - 2, np.uint8), np.ones(2 * len(crossed) - 2, np.intp)
    samples[::2], samples[1::2] = by_column.sum(axis=0, dtype=np.uint8), by_column[-1] * SAMPLES
    lengths[1::2] = crossed[1:] - crossed[:-1] - 1
    (runs,) = (lengths > 0).nonzero()
    return Runs(samples.take(runs), lengths.take(runs), runs.searchsorted(2 * numbers.take(starts)))


def _crossings(
    edges: NDArray[np.float64], width: Int32s, height: Int32s, start: Int32s
) -> tuple[Integers, Int32s, Int32s, Int32s]:
    """Where edges cross the rows of samples: the pixel, the row and the column in it, and 1 for down or -1 for up.

    A crossing to the right of its window goes to the first pixel of the next line.

    Args:
        edges: As columns, in samples from the top left corner of their windows.
        width: Of each edge's window, in pixels.
        height: Likewise.
        start: The number of that window's first pixel.
    """
    x1, y1, x2, y2 = edges
    first, end = np.minimum(np.maximum(np.ceil(edges[1::2] - 0.5), 0), height * SAMPLES).astype(np.int32)
    counts = abs(end - first).astype(np.intp)
    integers = [np.minimum(first, end) - counts.cumsum() + counts, width, start, np.sign(end - first)]
    rows, width, start, turns = np.array(integers, np.int32).repeat(counts, axis=1)
    rows += np.arange(len(rows), dtype=np.int32)
    x, y, run, rise = np.array([x1, y1, x2 - x1, y2 - y1]).repeat(counts, axis=1)
    columns = np.ceil(x + (rows + 0.5 - y) * run / rise - 0.5).clip(0, 2**30).astype(np.int32)
    columns = np.minimum(columns, width * SAMPLES)
    # Shifts and masks, since dividing takes several times as long.
    pixels = start + (rows >> _BITS) * width + (columns >> _BITS)
    return pixels.astype(np.intp), rows & (SAMPLES - 1), columns & (SAMPLES - 1), turns
