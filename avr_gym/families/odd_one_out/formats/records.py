"""What a data set says of one image, and how the values of its rows are read."""

import math
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from avr_gym.core.boxes import BBOX_KEYS, Box
from avr_gym.core.randomness import Split, split_of
from avr_gym.families.odd_one_out.features import Features

BOX_COLUMNS = tuple(map(str, BBOX_KEYS.choices))
FEATURE_COLUMNS = ("features", "feature", "character")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".ppm", ".pgm", ".avif")

_DECIMAL_COMMA = re.compile(r"\s*\d+,(\d{1,2}|\d{4,})\s*")
_THOUSANDS_POINT = re.compile(r"\s*[1-9]\.\d{3}\s*")
_SAMPLE_BYTES = 16_384


class Record(NamedTuple):
    name: str
    """Unique in the source."""
    where: str
    """The file and line that describe it, for messages."""
    image: str | Callable[[], bytes]
    """The path of its file, or a function that reads it."""
    features: Features
    split: Split
    target: Box | Path | None
    """A box in pixels of the upright image, or a mask."""
    vocabulary: Features = ()
    """The features that its format has, whether or not they occur."""
    keys: tuple[str, ...] = ()
    """The names under which its mask and its official split may be found."""
    has_own_split: bool = False
    """Whether the split is stated with it, so that no list overrules it."""


@lru_cache(maxsize=256)
def column_name(heading: str) -> str:
    name = re.sub(r"[\s-]+", "_", heading.strip().lower())
    return {"filename": "file_name", "colour": "color"}.get(name, name)


def first_of(row: dict[str, Any], columns: tuple[str, ...]) -> Any:
    for column in columns:
        if column in row:
            return row[column]
    raise ValueError(f"there is no {columns[0]}")


def read_box(value: Any) -> Box | None:
    """Four numbers, as a list or as text. None if there is no value."""
    if isinstance(value, str):
        text = value.strip().strip("[]()").strip()
        value = (text.split(";") if ";" in text else text.replace(",", " ").split()) or None
    if value is None:
        return None
    try:
        x1, y1, x2, y2 = map(_number, value if isinstance(value, list) else ())
    except (OverflowError, TypeError, ValueError):
        raise ValueError(f"the bbox must be four plain numbers, x1, y1, x2, y2, not {str(value)[:60]}") from None
    if min(x2, y2) < 10 and any(isinstance(side, str) and _THOUSANDS_POINT.fullmatch(side) for side in value[2:]):
        raise ValueError(f"the bbox {value} seems to have a thousands separator; write its numbers without")
    if x1 >= x2 or y1 >= y2:
        raise ValueError(f"the bbox {[x1, y1, x2, y2]} is empty or inverted; it is x1, y1, x2, y2, not x, y, w, h")
    if x2 <= 1 and y2 <= 1:
        raise ValueError(f"the bbox {[x1, y1, x2, y2]} must be in pixels, not in shares of the image")
    return x1, y1, x2, y2


def _number(value: Any) -> float:
    """A comma before three digits may mark decimals or thousands, so it is not read."""
    number = float(value.replace(",", ".") if isinstance(value, str) and _DECIMAL_COMMA.fullmatch(value) else value)
    if isinstance(value, bool) or not math.isfinite(number):
        raise ValueError
    return number


def sample_span(size: int) -> slice:
    """The middle of a file. With its size it stands for the content, so that opening a folder need not read it all."""
    return slice(start := max(size - _SAMPLE_BYTES, 0) // 2, start + _SAMPLE_BYTES)


def split_by_content(size: int, sample: bytes) -> Split:
    return split_of(b"%d:%b" % (size, sample))


def folded(name: str) -> str:
    """A file name without its letter case and Unicode form, both of which systems change."""
    return unicodedata.normalize("NFKC", name).lower()


def image_key(name: str) -> str:
    """What an image of P3 or O3 is known by, also as a mask and in SalBench. Its split is the hash of this."""
    base = PurePosixPath(folded(name).strip().replace("\\", "/"))
    return base.stem if base.suffix in IMAGE_SUFFIXES else base.name
