"""The images of a page, each encoded once however many episodes show it."""

import hashlib
from io import BytesIO

import numpy as np
import PIL.Image

from avr_gym.imaging.images import Image
from avr_gym.imaging.png import data_uri, to_png

_MOST_LOSSLESS_BYTES = 200_000
_REPEAT_SAVING = 5


def image_uri(image: Image, exact: bool = True) -> str:
    """Drawings keep every pixel, since a faint difference may be the puzzle. Unless `exact`, a photo is compressed."""
    encoded = to_png(image)
    if exact or len(encoded) <= _MOST_LOSSLESS_BYTES:
        return data_uri(encoded)
    photo = BytesIO()
    PIL.Image.fromarray(image).save(photo, "JPEG", quality=85)
    return data_uri(photo.getvalue(), "image/jpeg")


class Gallery:
    """The images of one page.

    Args:
        exact: Whether photos too keep every pixel.
    """

    def __init__(self, exact: bool = True) -> None:
        self.uris: list[str] = []
        self.bytes = 0
        self.pixels = 0
        """A measure of the time spent. An image that is here already counts for less: it was drawn, but not encoded."""
        self._exact = exact
        self._places: dict[tuple[bytes, tuple[int, ...]], int] = {}

    def add(self, image: Image) -> int:
        """The image's place in `uris`."""
        area = image.shape[0] * image.shape[1]
        key = hashlib.sha1(np.ascontiguousarray(image).data, usedforsecurity=False).digest(), image.shape
        if key not in self._places:
            self._places[key] = len(self.uris)
            self.uris.append(image_uri(image, self._exact))
            self.bytes += len(self.uris[-1])
            self.pixels += area
        else:
            self.pixels += area // _REPEAT_SAVING
        return self._places[key]
