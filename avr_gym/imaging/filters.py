"""The image operations behind the tools `canny` and `color`. They take grey or RGB images, drawn or photographed."""

from functools import partial, reduce

import cv2
import numpy as np

from avr_gym.imaging import patches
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
    if _is_drawing(image):
        return patches.traced(image, _drawn_edges) if _has_patches(image) else _drawn_edges(image)
    # Halving smooths the noise away, which Canny would take several times as long to trace.
    halved = resize(image, image.shape[1] // 2, len(image) // 2) if _is_large(image) else image
    smooth = cv2.GaussianBlur(halved, (3, 3), 0)
    high = min(max(_EDGE_PER_NOISE * _noise(smooth), 2 * _FAINTEST_EDGE), _STRONGEST_THRESHOLD)
    found = cv2.Canny(smooth, high / 2, high)
    return np.asarray(cv2.resize(found, image.shape[1::-1], interpolation=cv2.INTER_NEAREST))


def amplify_colors(image: Image) -> Image:
    """In a drawing, set the colours of its flat areas evenly apart, however near they were and however rare.

    A photo has no flat areas: its luma and its chroma each get an even histogram.
    """
    if _is_drawing(image):
        return _spread_flat_colors(image)
    if image.ndim == 2:
        return _mapped(image, _table([_equalised(_sample(image), 0, 255)]))
    opponent = cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)
    tables = [_equalised(channel, *span) for channel, span in zip(cv2.split(_sample(opponent)), _LUMA_AND_CHROMA)]
    return np.asarray(cv2.cvtColor(_mapped(opponent, _table(tables)), cv2.COLOR_YCrCb2RGB))


def _is_large(image: Image) -> bool:
    return min(image.shape[:2]) >= 2 * _SAMPLES


def _has_patches(image: Image) -> bool:
    """Whether skipping a drawing's ground saves more than finding it costs."""
    return image.ndim == 3 and _is_large(image) and image.shape[1] % patches.BLOCK == 0


def _drawn_edges(image: Image) -> Image:
    """Where few pixels are edges, a channel at a time is faster than Canny's own pass over three."""
    channels = cv2.split(image) if image.ndim == 3 else [image]
    return np.asarray(reduce(cv2.bitwise_or, (cv2.Canny(one, _FAINTEST_EDGE / 2, _FAINTEST_EDGE) for one in channels)))


def _lines(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some rows and some columns, each as (line, pixel) or (line, pixel, channel)."""
    height, width = image.shape[:2]
    columns = image.take(np.arange(0, width, max(width // _NOISE_LINES, 1)), axis=1)
    turned = cv2.transpose(columns).reshape(-1, height, *image.shape[2:])
    return image[:: max(height // _NOISE_LINES, 1)], turned


def _noise(image: np.ndarray) -> int:
    """The median step between neighbours along some rows, or columns: 0 in a drawing.

    Lines that are flat from end to end are left out, as they may be the margin of a photo that was fitted in.
    """
    medians = [0]
    for lines in _lines(image):
        steps = np.abs(np.diff(lines.astype(np.int16), axis=1)).reshape(len(lines), -1)
        counts = np.bincount(steps[steps.any(axis=1)].ravel(), minlength=1).cumsum()
        medians.append(int(np.searchsorted(counts, counts[-1] / 2)))
    return max(medians)


def _is_drawing(image: Image) -> bool:
    """Whether `_noise` is 0, which takes only a count of the steps that are not."""
    changes = ((lines[:, 1:] != lines[:, :-1]).reshape(len(lines), -1) for lines in _lines(image))
    return all(2 * np.count_nonzero(steps) <= np.count_nonzero(steps.any(axis=1)) * steps.shape[1] for steps in changes)


def _sample(image: np.ndarray) -> Image:
    size = min(image.shape[1], _SAMPLES), min(len(image), _SAMPLES)
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_NEAREST))


def _spread_flat_colors(image: Image) -> Image:
    large = _is_large(image)
    reach = 2 if large else 1
    samples = [_sample(part) for part in (image[:-reach, :-reach], image[:-reach, reach:], image[reach:, :-reach])]
    here, right, below = map(_one_number_a_pixel, samples)
    # In a small picture, two like pixels in a row may be all the flat area that an item has.
    flat = (here == right) & (here == below) if large else (here == right) | (here == below)
    # A sample that repeats the one before it adds nothing.
    kept = np.flatnonzero(np.concatenate([[True], (here[1:] != here[:-1]) | (flat[1:] != flat[:-1])]))
    flat, tables = flat[kept], []
    for values in samples[0].reshape(len(here), -1).take(kept, axis=0).T:
        present = np.zeros(256, bool)
        present[values[flat]] = present[values.min()] = present[values.max()] = True
        (levels,) = present.nonzero()
        tables.append(np.interp(_VALUES, levels, np.linspace(0, 255, len(levels))) if len(levels) > 1 else _VALUES)
    spread = partial(_mapped, table=_table(tables))
    return patches.recolored(image, spread) if _has_patches(image) else spread(image)


def _one_number_a_pixel(image: Image) -> np.ndarray:
    return (cv2.cvtColor(image, cv2.COLOR_RGB2RGBA).view(np.uint32) if image.ndim == 3 else image).ravel()


def _equalised(values: np.ndarray, low: int, high: int) -> np.ndarray:
    """No value counts for more than a sixteenth, or a plain background would take most of the range."""
    counts = np.bincount(values.ravel(), minlength=256).clip(max=max(values.size // 16, 1))
    return low + (counts.cumsum() - counts / 2) * (high - low) / counts.sum()


def _table(channels: list[np.ndarray]) -> Image:
    return np.ascontiguousarray(np.array(channels).round().astype(np.uint8).T)[None]


def _mapped(image: np.ndarray, table: Image) -> Image:
    """OpenCV shares rows out among its threads, which costs more than it saves. One long row stays in this thread."""
    return np.asarray(cv2.LUT(image.reshape(1, -1, *image.shape[2:]), table), np.uint8).reshape(image.shape)
