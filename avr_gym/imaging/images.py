"""Images are uint8 arrays: (H, W) when grey, else (H, W, 3) in RGB order."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from avr_gym.core.boxes import Region

Image = NDArray[np.uint8]
MARGIN_GREY = 128

# Once it has freed a block this large, glibc keeps freed memory. Else it hands each episode's images back to the
# system and faults them in again, which can double the time of an episode.
np.empty(31 << 20, np.uint8)


def fresh_rgb(image: Image, out: Image | None = None) -> Image:
    """An RGB copy that shares no memory with `image`, or `out` with its pixels.

    Args:
        image: Grey or RGB.
        out: A contiguous array to write into.
    """
    rgb = np.empty((*image.shape[:2], 3), np.uint8) if out is None else out
    if image.ndim == 2:
        # OpenCV shares rows out among its threads, which costs more than it saves. One long row stays in this thread.
        cv2.cvtColor(image.reshape(1, -1), cv2.COLOR_GRAY2RGB, rgb.reshape(1, image.size, 3))
    else:
        rgb[...] = image
    return rgb


def rgb_view(image: Image) -> Image:
    """The image as RGB without a copy, and so read-only."""
    if image.ndim == 2:
        return np.broadcast_to(image[..., None], (*image.shape, 3))
    view = image.view()
    view.flags.writeable = False
    return view


def fill(image: Image, color: Sequence[int]) -> None:
    """Give an RGB image one colour. Copying a row is many times as fast as assigning the colour."""
    image[:] = np.ndarray(image.shape[1:], np.uint8, bytes(color) * image.shape[1])


def filled(height: int, width: int, color: Sequence[int]) -> Image:
    image = np.empty((height, width, 3), np.uint8)
    fill(image, color)
    return image


def resize(image: Image, width: int, height: int) -> Image:
    shrinks = width < image.shape[1] or height < image.shape[0]
    return np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR))


def enlarge(image: Image, region: Region) -> Image:
    """A region of an image, scaled to the size of the whole."""
    x1, y1, x2, y2 = region
    return resize(image[y1:y2, x1:x2], image.shape[1], image.shape[0])


def is_image(value: object) -> bool:
    if not isinstance(value, np.ndarray) or value.dtype != np.uint8 or not value.size:
        return False
    return value.ndim == 2 or (value.ndim == 3 and value.shape[2] == 3)


def fit(image: Image, width: int, height: int) -> Image:
    """An image scaled into a frame, whole and unstretched, between grey margins."""
    if image.shape[:2] == (height, width):
        return image
    scale = min(width / image.shape[1], height / image.shape[0])
    wide, high = max(round(image.shape[1] * scale), 1), max(round(image.shape[0] * scale), 1)
    canvas = np.full((height, width, *image.shape[2:]), MARGIN_GREY, np.uint8)
    left, top = (width - wide) // 2, (height - high) // 2
    canvas[top : top + high, left : left + wide] = resize(image, wide, high)
    return canvas
