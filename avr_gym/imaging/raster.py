"""How much of each pixel an outline covers, with work that grows with the outline's length and not with its area.

OpenCV's own filling differs between its versions.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SAMPLES = 4
"""Along each side of a pixel."""

Integers = NDArray[np.intp]


class Runs(NamedTuple):
    """The pixels of a window in reading order, as stretches of pixels that are covered alike."""

    samples: Integers
    lengths: Integers


def covered(edges: NDArray[np.float64], width: int, height: int) -> Runs:
    """How many samples of each pixel the edges wind around.

    Args:
        edges: Rows of (x1, y1, x2, y2) in pixels, which make closed paths.
        width: Of the window, whose top left corner is (0, 0).
        height: Likewise.
    """
    row_length = width * SAMPLES + 1
    places, turns = _sorted(*_crossings(edges * SAMPLES, width * SAMPLES, height * SAMPLES))
    # The turns of a row add up to 0, so one sum serves all the rows.
    winding = turns.cumsum()
    # A row enters the shape where the winding was 0 before a turn, and leaves it where it is 0 after one.
    changes = (winding == turns).astype(np.intp) - (winding == 0)
    (at,) = changes.nonzero()
    rows, changes = places[at] // row_length, changes[at]
    columns = places[at] - rows * row_length
    # The pixel in which that happens gets a part of the change, and the next pixel the rest.
    pixels, rest = rows // SAMPLES * width + columns // SAMPLES, columns % SAMPLES * changes
    starts, steps = _sorted(
        np.minimum(np.concatenate([pixels, pixels + 1, (0, width * height)]), width * height),
        np.concatenate([SAMPLES * changes - rest, rest, (0, 0)]),
    )
    lengths = starts[1:] - starts[:-1]
    (runs,) = (lengths > 0).nonzero()
    return Runs(steps.cumsum()[runs], lengths[runs])


def _crossings(edges: NDArray[np.float64], width: int, height: int) -> tuple[Integers, Integers]:
    """Where the edges cross the rows of samples, in reading order with a spare column; and 1 for down or -1 for up."""
    x1, y1, x2, y2 = edges.T
    start, end = np.minimum(np.maximum(np.ceil(edges.T[1::2] - 0.5), 0), height).astype(np.intp)
    counts = abs(end - start)
    rows = (np.minimum(start, end) - counts.cumsum() + counts).repeat(counts)
    rows += np.arange(len(rows))
    x, y, run, rise = np.array([x1, y1, x2 - x1, y2 - y1]).repeat(counts, axis=1)
    columns = np.minimum(np.maximum(np.ceil(x + (rows + 0.5 - y) * run / rise - 0.5), 0), width).astype(np.intp)
    return rows * (width + 1) + columns, np.sign(end - start).repeat(counts)


def _sorted(places: Integers, steps: Integers) -> tuple[Integers, Integers]:
    """Both in the order of the places. A step is from -8 to 7, so it is sorted along in four spare bits."""
    keys = places * 16 + (steps + 8)
    if keys.max(initial=0) < 2**31:
        keys = keys.astype(np.int32)  # They are sorted in half the time.
    keys = np.sort(keys).astype(np.intp)
    return keys >> 4, (keys & 15) - 8
