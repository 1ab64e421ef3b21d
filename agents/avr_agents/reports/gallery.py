"""The images of a page, each encoded once however many episodes show it."""

import base64
import hashlib
from io import BytesIO

import PIL.Image

from avr_gym.imaging.images import Image

_MOST_LOSSLESS_BYTES = 200_000
_REPEAT_SAVING = 5


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def image_uri(image: Image, exact: bool = True) -> str:
    """Drawings keep every pixel, since a faint difference may be the puzzle. Unless `exact`, a photo is compressed."""
    encoded = _encoded(image, "PNG", compress_level=3)
    if exact or len(encoded) <= _MOST_LOSSLESS_BYTES:
        return data_uri(encoded, "image/png")
    return data_uri(_encoded(image, "JPEG", quality=85), "image/jpeg")


def _encoded(image: Image, file_format: str, **options: int) -> bytes:
    buffer = BytesIO()
    PIL.Image.fromarray(image).save(buffer, file_format, **options)
    return buffer.getvalue()


class Gallery:
    def __init__(self, exact: bool = True) -> None:
        self.uris: list[str] = []
        self.bytes = 0
        self.pixels = 0
        """A measure of the time spent. An image that is here already counts for less: it was drawn, but not encoded."""
        self._exact = exact
        self._places: dict[bytes, int] = {}

    def add(self, image: Image) -> int:
        """The image's place in `uris`."""
        area = image.shape[0] * image.shape[1]
        key = hashlib.sha1(image.tobytes(), usedforsecurity=False).digest() + repr(image.shape).encode()
        if key not in self._places:
            self._places[key] = len(self.uris)
            self.uris.append(image_uri(image, self._exact))
            self.bytes += len(self.uris[-1])
            self.pixels += area
        else:
            self.pixels += area // _REPEAT_SAVING
        return self._places[key]
