"""What tells the split of a stored puzzle, short of a hash of its content: a name, an id, or a mark in an image."""

import os
import re
import zlib
from functools import lru_cache
from pathlib import Path

from avr_gym.core.errors import unknown
from avr_gym.core.randomness import SPLITS, Split

_WORDS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
_WORD = rf"(?<![^\W\d_])({'|'.join(_WORDS)})"
_ANYWHERE = re.compile(rf"{_WORD}(?:set|data)?(?![^\W\d_])")
_AT_THE_END = re.compile(rf"{_WORD}(?:[ _.-]?(?:set|data|split|images|\d+))?$")
_GENERATED_ID = re.compile(r"[\w-]+-v\d+/(train|val|test)/\d+(?:[?@]|$)")

_PNG_HEADER_BYTES = 33
_PNG_MARK = b"tEXtavr-gym split\0"
PNG_MARK_BYTES = 64
"""The mark of `marked_png` lies within this many bytes of the start."""


def read_split(value: object) -> Split:
    """The split that a cell of a table names. Any other value is an error."""
    if (word := str(value).strip().lower()) not in _WORDS:
        raise unknown("split", word[:40], SPLITS)
    return _WORDS[word]


@lru_cache(maxsize=1024)
def split_of_name(name: str) -> Split | None:
    """The split that is a word of this name. `contest.jsonl` has none, and nor has `train_test.csv`, with two."""
    named = {_WORDS[word] for word in _ANYWHERE.findall(name.lower())}
    return named.pop() if len(named) == 1 else None


def split_of_path(source: Path, relative: str) -> Split | None:
    """The split that the names on a path give. The nearest name wins, and folders above the source say nothing.

    Args:
        source: The folder that was given as the source, or a file, whose name is then all of `relative`.
        relative: The path below the source, with `/`. For an image give its folder: train.jpg may show a train.
    """
    for name in reversed(relative.split("/")):
        if split := split_of_name(name):
            return split
    return _split_of_source(source)


@lru_cache(maxsize=64)
def _split_of_source(source: Path) -> Split | None:
    """A working folder may well be called test_run_3, so here the split must end the name."""
    name = Path(os.path.normpath(source)).name.lower()
    return split_of_name(name) if _AT_THE_END.search(name) else None


def split_of_id(puzzle_id: object) -> Split | None:
    """The split in the id of a generated puzzle, which an export carries along."""
    found = _GENERATED_ID.match(str(puzzle_id))
    return _WORDS[found[1]] if found else None


def marked_png(png: bytes, split: Split) -> bytes:
    """The image with its split in a text chunk. Pixels do not give back the content that a split is the hash of."""
    chunk = _PNG_MARK + split.encode()
    framed = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    return png[:_PNG_HEADER_BYTES] + framed + png[_PNG_HEADER_BYTES:]


def split_of_png(data: bytes) -> Split | None:
    """The split that `marked_png` put into an image file, of which `data` is at least the start."""
    return next((split for split in SPLITS if data.startswith(_PNG_MARK + split.encode(), _PNG_HEADER_BYTES + 4)), None)
