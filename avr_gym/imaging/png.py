"""The one PNG encoder."""

import base64

import cv2
import numpy as np

from avr_gym.imaging.images import Image


def to_png(image: Image, *, small: bool = False) -> bytes:
    """An image without loss. One whose three channels are equal is stored as grey.

    Args:
        image: Grey or RGB.
        small: Take about three times as long for a smaller file, as suits a page that holds many.
    """
    planes = cv2.split(image)
    grey = all(np.array_equal(planes[0], plane) for plane in planes[1:])
    # With no options OpenCV takes its fast path.
    options = [cv2.IMWRITE_PNG_COMPRESSION, 3] if small else []
    return cv2.imencode(".png", planes[0] if grey else cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def data_uri(content: bytes, media_type: str = "image/png") -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode('ascii')}"
