"""The image operations behind the tools `canny` and `color`. They take grey or RGB images, drawn or photographed."""

from functools import reduce

import cv2
import numpy as np

from avr_gym.imaging.images import Image, resize

_SAMPLES = 168
"""Statistics are taken on this many pixels along a side."""
_NOISE_LINES = 16
_FAINTEST_EDGE = 7
"""In the units of Canny's gradient, of which a step of one level has 4 to 6."""
_EDGE_PER_NOISE = 30
_STRONGEST_THRESHOLD = 140
_VALUES = np.arange(256)
_LUMA_AND_CHROMA = ((40, 216), (68, 188), (68, 188))
"""Ranges of Y, Cr and Cb, few of whose colours lie outside RGB."""


def edges(image: Image) -> Image:
    """White edges on black, from every channel, so that a difference of hue alone is an edge.

    The thresholds follow the image's noise: in a drawing, a step of two levels is found.
    """
    if not _noise(image):
        # Where few pixels are edges, a channel at a time is faster than Canny's own pass over three.
        channels = (cv2.Canny(channel, _FAINTEST_EDGE / 2, _FAINTEST_EDGE) for channel in cv2.split(image))
        return np.asarray(reduce(cv2.bitwise_or, channels))
    # Halving smooths the noise away, which Canny would take several times as long to trace.
    halved = resize(image, image.shape[1] // 2, len(image) // 2) if min(image.shape[:2]) >= 2 * _SAMPLES else image
    smooth = cv2.GaussianBlur(halved, (3, 3), 0)
    high = min(max(_EDGE_PER_NOISE * _noise(smooth), 2 * _FAINTEST_EDGE), _STRONGEST_THRESHOLD)
    found = cv2.Canny(smooth, high / 2, high)
    return np.asarray(cv2.resize(found, image.shape[1::-1], interpolation=cv2.INTER_NEAREST))


def amplify_colors(image: Image) -> Image:
    """In a drawing, set the colours of its flat areas evenly apart, however near they were and however rare.

    A photo has no flat areas: its luma and its chroma each get an even histogram.
    """
    if not _noise(image):
        return _spread_flat_colors(image)
    if image.ndim == 2:
        return _mapped(image, [_equalised(_sample(image), 0, 255)])
    opponent = cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)
    tables = [_equalised(channel, *span) for channel, span in zip(cv2.split(_sample(opponent)), _LUMA_AND_CHROMA)]
    return np.asarray(cv2.cvtColor(_mapped(opponent, tables), cv2.COLOR_YCrCb2RGB))


def _noise(image: np.ndarray) -> int:
    """The median step between neighbours along some rows, or columns: 0 in a drawing.

    Lines that are flat from end to end are left out, as they may be the margin of a photo that was fitted in.
    """
    medians = [0]
    for view in (image, image.swapaxes(0, 1)):
        lines = view[:: max(len(view) // _NOISE_LINES, 1)].astype(np.int16)
        steps = np.abs(lines[:, 1:] - lines[:, :-1]).reshape(len(lines), -1)
        counts = np.bincount(steps[steps.any(axis=1)].ravel(), minlength=1).cumsum()
        medians.append(int(np.searchsorted(counts, counts[-1] / 2)))
    return max(medians)


def _sample(image: np.ndarray) -> Image:
    size = min(image.shape[1], _SAMPLES), min(len(image), _SAMPLES)
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_NEAREST))


def _spread_flat_colors(image: Image) -> Image:
    large = min(image.shape[:2]) >= 2 * _SAMPLES
    reach = 2 if large else 1
    here, right, below = map(_sample, (image[:-reach, :-reach], image[:-reach, reach:], image[reach:, :-reach]))
    across, down = (np.maximum.reduce(cv2.split(cv2.absdiff(here, other))) == 0 for other in (right, below))
    # In a small picture, two like pixels in a row may be all the flat area that an item has.
    flat = across & down if large else across | down
    tables = []
    for values in cv2.split(here):
        present = cv2.calcHist([values], [0], flat.view(np.uint8), [256], [0, 256]).ravel() > 0
        present[[values.min(), values.max()]] = True
        levels = np.flatnonzero(present)
        tables.append(np.interp(_VALUES, levels, np.linspace(0, 255, len(levels))) if len(levels) > 1 else _VALUES)
    return _mapped(image, tables)


def _equalised(values: np.ndarray, low: int, high: int) -> np.ndarray:
    """No value counts for more than a sixteenth, or a plain background would take most of the range."""
    counts = np.bincount(values.ravel(), minlength=256).clip(max=max(values.size // 16, 1))
    return low + (counts.cumsum() - counts / 2) * (high - low) / counts.sum()


def _mapped(image: np.ndarray, tables: list[np.ndarray]) -> Image:
    return np.asarray(cv2.LUT(image, np.stack(tables, axis=-1).round().astype(np.uint8)[None]))
