"""Images kept without loss in less memory. A drawing packs to about a fiftieth."""

import math
from typing import NamedTuple

import numpy as np

from avr_gym.imaging.images import Image

_CODEC = "lz4_raw"


class PackedImage(NamedTuple):
    data: bytes
    shape: tuple[int, ...]


def pack(image: Image) -> PackedImage:
    import pyarrow

    return PackedImage(pyarrow.compress(np.ascontiguousarray(image), _CODEC, asbytes=True), image.shape)


def unpack(packed: PackedImage) -> Image:
    """The image that was packed, as a read-only array."""
    import pyarrow

    pixels = pyarrow.decompress(packed.data, math.prod(packed.shape), _CODEC, asbytes=True)
    return np.frombuffer(pixels, np.uint8).reshape(packed.shape)
