"""The one PNG encoder."""

import base64
import struct
import weakref
import zlib

import cv2
import numpy as np

from avr_gym.imaging.images import Image

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _RGB = 0, 2
_FILTER_UP = 2

_encoded: dict[int, str] = {}


def to_png(image: Image) -> bytes:
    """A grey or RGB image without loss. One whose three channels are equal is stored as grey.

    Each row is stored as its difference from the row above, which in a drawing is mostly zero. That takes half the
    time of OpenCV's encoder or less, and a third of the bytes. Pillow's is slower, and OpenCV 4.10 cannot be told so.
    """
    # A few pixels tell most coloured images, which saves comparing all of them.
    if image.ndim == 3 and _is_grey(image[::16, ::16]) and _is_grey(image):
        image = image[..., 0]
    height, width = image.shape[:2]
    rows = image.reshape(height, -1)
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _FILTER_UP, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    header = struct.pack(">IIBBxxx", width, height, 8, _GREY if image.ndim == 2 else _RGB)
    packed = zlib.compress(filtered.data, 1)
    return _SIGNATURE + _chunk(b"IHDR", header) + _chunk(b"IDAT", packed) + _chunk(b"IEND", b"")


def _chunk(kind: bytes, content: bytes) -> bytes:
    """A part of a PNG file, between its length and its checksum."""
    return len(content).to_bytes(4) + kind + content + zlib.crc32(content, zlib.crc32(kind)).to_bytes(4)


def _is_grey(image: Image) -> bool:
    first, *others = cv2.split(image)
    return all(np.array_equal(first, plane) for plane in others)


def png_base64(image: Image) -> str:
    """An episode sends each of its images many times, so the result is kept for as long as the array lives."""
    if id(image) not in _encoded:
        _encoded[id(image)] = base64.b64encode(to_png(image)).decode("ascii")
        weakref.finalize(image, _encoded.pop, id(image))
    return _encoded[id(image)]


def data_uri(content: bytes, media_type: str = "image/png") -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode('ascii')}"
