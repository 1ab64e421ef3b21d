import io

import cv2
import numpy as np
import PIL.Image
import pytest

from avr_gym.imaging.png import to_png

NOISE = np.random.default_rng(0).integers(0, 256, (37, 53, 3), np.uint8)


@pytest.mark.parametrize("image", [NOISE, NOISE[..., 1], NOISE[:1, :1], NOISE[:, :1, 0], NOISE[::-2, 5:, ::-1]])
def test_two_decoders_give_back_every_pixel(image):
    png = to_png(image)
    PIL.Image.open(io.BytesIO(png)).verify()
    assert np.array_equal(PIL.Image.open(io.BytesIO(png)), image)
    decoded = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(decoded if image.ndim == 2 else decoded[..., ::-1], image)


def test_an_image_is_stored_as_grey_only_if_every_pixel_is():
    image = np.repeat(NOISE[..., :1], 3, axis=2)
    assert np.array_equal(PIL.Image.open(io.BytesIO(to_png(image))), image[..., 0])
    image[5, 7, 2] ^= 1
    assert np.array_equal(PIL.Image.open(io.BytesIO(to_png(image))), image)
