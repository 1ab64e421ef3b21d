"""Image files of any mode as upright RGB, and masks as boxes."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps

from avr_gym.core.boxes import Box
from avr_gym.core.errors import DataError
from avr_gym.core.limits import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS, check_size
from avr_gym.imaging.images import Image
from avr_gym.runtime.files import blame

# Pillow's other formats include some that it reads by running other programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF", "PPM", "AVIF")
_ASPECT_TOLERANCE = 0.02


def read_image_file(path: Path) -> bytes:
    with blame(path):
        check_size(path, MAX_IMAGE_BYTES)
        return path.read_bytes()


def decode(data: bytes, where: object, behind: str = "white") -> Image:
    """Upright by its EXIF orientation, in 8 bits, with `behind` showing where it is transparent."""
    too_large = DataError(where, f"the image is over the limit of {MAX_IMAGE_PIXELS:,} pixels")
    PIL.Image.init()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            image = PIL.Image.open(io.BytesIO(data), formats=[name for name in _FORMATS if name in PIL.Image.OPEN])
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise PIL.Image.DecompressionBombError
            PIL.ImageOps.exif_transpose(image, in_place=True)
            return np.asarray(_as_rgb(image, behind))
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except Exception as error:  # Pillow's decoders raise many kinds on damaged files
        raise DataError(where, f"the image is damaged, or is none of {', '.join(_FORMATS)}") from error


def _as_rgb(image: PIL.Image.Image, behind: str) -> PIL.Image.Image:
    if image.mode.startswith(("I", "F")):
        # Pillow would clip these at 255. Only 16-bit files say what white is; for the others the values must tell.
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0).clip(0)
        top = float(values.max())
        white = 65535 if image.mode.startswith("I;16") else next((w for w in (1, 255, 65535) if top <= w), top)
        image = PIL.Image.fromarray(cv2.convertScaleAbs(values, alpha=255 / white))
    if image.has_transparency_data:
        front, image = image.convert("RGBA"), PIL.Image.new("RGB", image.size, behind)
        image.paste(front, mask=front)
    return image if image.mode == "RGB" else image.convert("RGB")


def mask_box(path: Path, width: int, height: int) -> Box:
    """The box of a mask's light pixels, on an image of this size. The cut is at 127, above the noise of JPEG."""
    grey = cv2.cvtColor(decode(read_image_file(path), path, "black"), cv2.COLOR_RGB2GRAY)
    x, y, wide, high = cv2.boundingRect((grey > 127).view(np.uint8))
    if not wide:
        raise DataError(path, "the mask is empty: no pixel is above 127")
    across, down = width / grey.shape[1], height / grey.shape[0]
    if abs(across / down - 1) > _ASPECT_TOLERANCE:
        raise DataError(path, f"the mask is {grey.shape[1]}x{grey.shape[0]}, and its image, upright, {width}x{height}")
    return x * across, y * down, (x + wide) * across, (y + high) * down
