"""A real image as a puzzle: decoded to upright RGB and fitted into the square picture, with its mask as a box."""

import io
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps

from avr_gym.core.boxes import Box, Frame, Region
from avr_gym.core.errors import DataError
from avr_gym.core.limits import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS, check_size
from avr_gym.core.randomness import short_hash
from avr_gym.families.odd_one_out.features import Features
from avr_gym.families.odd_one_out.formats.records import Record
from avr_gym.families.odd_one_out.puzzle import TASK_NAME, OddPuzzle
from avr_gym.imaging import images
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


_MARGIN_GREY = 128
_OVERHANG = 0.01
"""How far a box may pass the image's edge, as a share of its side. Past that, it was made for another image."""


@dataclass(frozen=True)
class Photo(OddPuzzle):
    pixels: Image = field(compare=False, repr=False)
    """Upright, at full resolution."""
    place: Region
    """Where it lies in the picture."""

    def digest(self) -> str:
        return self.id.rpartition("#")[2]

    def draw(self, region: Region) -> Image:
        size, (height, width) = self.frame.width, self.pixels.shape[:2]
        if height == width == size and region == self.place == self.frame.whole:
            return self.pixels.copy()
        zoom = size / (region[2] - region[0])
        left, top, right, bottom = ((side - region[axis % 2]) * zoom for axis, side in enumerate(self.place))
        x1, y1, x2, y2 = (min(max(round(side), 0), size) for side in (left, top, right, bottom))
        canvas = np.full((size, size, 3), _MARGIN_GREY, np.uint8)
        if x1 == x2 or y1 == y2:
            return canvas
        across, down = (right - left) / width, (bottom - top) / height
        x, y = max(int((x1 - left) / across) - 1, 0), max(int((y1 - top) / down) - 1, 0)
        part = self.pixels[y : int((y2 - top) / down) + 2, x : int((x2 - left) / across) + 2]
        left, top = left + x * across - x1, top + y * down - y1
        part, across, down = _halved(part, across, down)
        matrix = np.array([[across, 0, left + (across - 1) / 2], [0, down, top + (down - 1) / 2]])
        canvas[y1:y2, x1:x2] = cv2.warpAffine(part, matrix, (x2 - x1, y2 - y1), borderMode=cv2.BORDER_REPLICATE)
        return canvas


def _halved(pixels: Image, across: float, down: float) -> tuple[Image, float, float]:
    """Halve an image until the scales that are left do not alias. That is many times faster than any other ratio."""
    while True:
        rows, columns = (2 if scale <= 0.55 and side > 1 else 1 for scale, side in zip((down, across), pixels.shape))
        if rows == columns == 1:
            return pixels, across, down
        height, width = pixels.shape[0] // rows, pixels.shape[1] // columns
        pixels = images.resize(pixels[: height * rows, : width * columns], width, height)
        across, down = across * columns, down * rows


def image_bytes(record: Record) -> bytes:
    with blame(record.where):
        return read_image_file(Path(record.image)) if isinstance(record.image, str) else record.image()


def load_photo(record: Record, frame: Frame, vocabulary: Features) -> Photo:
    data = image_bytes(record)
    pixels = decode(data, record.image if isinstance(record.image, str) else record.where)
    height, width = pixels.shape[:2]
    wide, high = (max(round(side * frame.width / max(width, height)), 1) for side in (width, height))
    left, top = (frame.width - wide) // 2, (frame.height - high) // 2
    target, box = _target(record, width, height), None
    if target is not None:
        x1, y1, x2, y2 = target
        box = left + x1 * wide / width, top + y1 * high / height, left + x2 * wide / width, top + y2 * high / height
    digest = short_hash(repr((record.features, target)).encode() + data)
    place = (left, top, left + wide, top + high)
    return Photo(
        f"{TASK_NAME}/file/{record.name}#{digest}", record.split, frame, box, record.features, vocabulary, pixels, place
    )


def _target(record: Record, width: int, height: int) -> Box | None:
    if record.target is None:
        return None
    if isinstance(record.target, Path):
        return mask_box(record.target, width, height)
    sides = (width, height) * 2
    x1, y1, x2, y2 = clipped = [float(min(max(given, 0), side)) for given, side in zip(record.target, sides)]
    overhangs = (
        abs(given - kept) > max(1, _OVERHANG * side) for given, kept, side in zip(record.target, clipped, sides)
    )
    if x1 >= x2 or y1 >= y2 or any(overhangs):
        raise DataError(
            record.where, f"the bbox {list(record.target)} is not inside the upright {width}x{height} image"
        )
    return x1, y1, x2, y2
