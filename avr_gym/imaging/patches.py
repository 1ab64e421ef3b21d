"""Runs an operation on the ink of an RGB drawing alone, since most of its pixels are plain ground.

The result is always that of the operation on the whole image, whose width must be a multiple of `BLOCK`.
"""

import math
import re
from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from avr_gym.imaging.images import Image, filled

BLOCK = 8
"""So many pixels are three words of 64 bits, which are much quicker to compare than bytes."""
MARGIN = 2
"""The ground that a patch has around its ink, unless the image ends there."""
_INK = re.compile(rb"\x01+(?:\x00{1,%d}\x01+)*" % (2 * MARGIN))
"""A stretch of ink, with the gaps that are too short for two margins."""


def recolored(image: Image, operation: Callable[[Image], Image]) -> Image:
    """For an operation that gives each pixel a new colour by its own colour alone."""
    ground = _ground(image)
    first, second, third = _inked_words(image, ground).reshape(-1, 3).T
    inked = np.flatnonzero(first | second | third)
    result = filled(len(image), image.shape[1], operation(filled(1, 1, ground)).tobytes())
    if len(inked):
        _blocks(result).put(inked, _blocks(operation(image.reshape(-1, BLOCK, 3).take(inked, axis=0))))
    return result


def traced(image: Image, operation: Callable[[Image], Image]) -> Image:
    """For an operation that looks no further than `MARGIN`, and gives a grey image which is 0 on the ground.

    The image is cut into bands, and each band into patches. These are packed into one smaller image.
    """
    ground, (height, width, _) = _ground(image), image.shape
    inked, result = _inked_words(image, ground), np.zeros((height, width), np.uint8)
    bands = [(rows, _spans(inked[rows].any(axis=0), width)) for rows in _spans(inked.any(axis=1), height)]
    if not bands:
        return result
    packed_width, moves, bottom = max(sum(map(_length, spans)) for _, spans in bands), [], 0
    for rows, spans in bands:
        top, bottom, right = bottom, bottom + _length(rows), 0
        for columns in spans:
            # What lies at an edge stays at that edge, where the operation sees nothing beyond.
            right = packed_width if columns.stop == width else right + _length(columns)
            moves.append((np.s_[rows, columns], np.s_[top:bottom, right - _length(columns) : right]))
    packed = filled(bottom, packed_width, ground)
    for patch, place in moves:
        packed[place] = image[patch]
    done = operation(packed)
    for patch, place in moves:
        result[patch] = done[place]
    return result


def _ground(image: Image) -> bytes:
    """The commonest of some colours on the diagonal. A wrong guess only costs time."""
    height, width, _ = image.shape
    return Counter(image[height * step // 8, width * step // 8].tobytes() for step in range(8)).most_common(1)[0][0]


def _inked_words(image: Image, ground: bytes) -> NDArray[np.bool_]:
    """For each word of each row, whether it holds anything but ground."""
    words = np.ascontiguousarray(image).reshape(len(image), -1).view(np.uint64)
    return np.not_equal(words, np.frombuffer(ground * image.shape[1], np.uint64))


def _blocks(image: Image) -> NDArray[np.void]:
    """A view with one item for each block."""
    return image.reshape(-1).view(f"V{3 * BLOCK}")


def _spans(inked: NDArray[np.bool_] | np.bool_, pixels: int) -> list[slice]:
    """The stretches of ink, with their margins, along a line of rows or of words that is so many pixels long."""
    ends = ([end * pixels / inked.size for end in found.span()] for found in _INK.finditer(inked.tobytes()))
    return [slice(max(int(start) - MARGIN, 0), min(math.ceil(stop) + MARGIN, pixels)) for start, stop in ends]


def _length(span: slice) -> int:
    return span.stop - span.start
