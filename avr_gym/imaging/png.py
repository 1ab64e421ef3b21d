"""The one PNG encoder."""

import base64
import weakref

import cv2
import numpy as np

from avr_gym.imaging.images import Image

_encoded: dict[int, str] = {}


def to_png(image: Image, *, small: bool = False) -> bytes:
    """An image without loss. One whose three channels are equal is stored as grey.

    Args:
        image: Grey or RGB.
        small: Take about three times as long for a smaller file, as suits a page that holds many.
    """
    # A few pixels tell most coloured images, which saves comparing all of them.
    if image.ndim == 3 and _is_grey(image[::16, ::16]) and _is_grey(image):
        image = image[..., 0]
    # With no options OpenCV takes its fast path.
    options = [cv2.IMWRITE_PNG_COMPRESSION, 3] if small else []
    return cv2.imencode(".png", image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[
        1
    ].tobytes()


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
