"""The official splits of P3 and O3, which are downloaded apart from the images and unpacked beside them."""

import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from avr_gym.core.limits import MAX_TABLE_BYTES, check_size
from avr_gym.core.randomness import SPLITS, Split
from avr_gym.core.splits import split_of_name
from avr_gym.families.odd_one_out.features import P3_FEATURES
from avr_gym.families.odd_one_out.formats.records import IMAGE_SUFFIXES, Record, image_key
from avr_gym.runtime.files import blame, walk

_LIST_SUFFIXES = (".txt", ".csv", ".tsv")
_P3_WORD = re.compile(rf"(?<![a-z])({'|'.join(P3_FEATURES)})s?(?![a-z])")

_Lists = dict[tuple[str, str], Split]
"""The split by an image's key and its P3 folder's feature, which is empty if the list does not tell it."""


def with_official_splits(records: list[Record], homes: Iterable[Path]) -> list[Record]:
    """The records in the splits that lists give them; unchanged if no list names any of them.

    Args:
        records: The images of one data set. One that has a split of its own keeps it.
        homes: The folders in which the lists may have been unpacked.
    """
    homes = list(dict.fromkeys(homes))
    lists: _Lists = {}
    for home in homes:
        for key, split in _read_lists(home):
            lists[key] = max(split, lists.get(key, split), key=SPLITS.index)
    listed = [_look_up(record, lists) for record in records]
    if not any(listed):
        for unread in (path for home in homes for path in home.glob("*_train_test_split*")):
            warnings.warn(f"{unread} gave no image a split; unpack it there to use the official splits", stacklevel=1)
        return records
    # An image that no list names must not join an official test set, but is the test set if that has no list.
    rest: Split = "train" if "test" in listed else "test"
    return [
        record if record.has_own_split else record._replace(split=split or rest)
        for record, split in zip(records, listed)
    ]


def _look_up(record: Record, lists: _Lists) -> Split | None:
    keys = ((image_key(name), feature) for name in record.keys for feature in (*record.features, ""))
    return next((lists[key] for key in keys if key in lists), None)


def _read_lists(home: Path) -> Iterator[tuple[tuple[str, str], Split]]:
    """A split's images are named in a text file that is called after it, or lie in a folder that is."""
    for folder, folders, files in walk(home):
        parts = folder.relative_to(home).parts
        if not parts:
            folders[:] = [name for name in folders if "split" in name.lower() or split_of_name(name)]
        of_folder = next(filter(None, map(split_of_name, reversed(parts))), None)
        for name in files:
            if name.lower().endswith(IMAGE_SUFFIXES) and of_folder:
                yield (image_key(name), _feature_in("/".join(parts))), of_folder
            elif name.lower().endswith(_LIST_SUFFIXES) and (split := split_of_name(name) or of_folder):
                feature = _feature_in("/".join([*parts, name]))
                yield from (((key, own or feature), split) for key, own in _names_in(folder / name))


def _names_in(path: Path) -> Iterator[tuple[str, str]]:
    """Each line's image, and the P3 folder that stands before it. The name may lack its suffix if it comes first."""
    with blame(path, "a list of images"):
        check_size(path, MAX_TABLE_BYTES)
        lines = path.read_text(encoding="utf-8-sig").lower().replace("\\", "/").splitlines()
    for line in lines:
        cells = [cell.strip(" \"'") for cell in re.split(r"[,;|\t]|(?<=\.png) |(?<=\.jpg) ", line)]
        place = next((place for place, cell in enumerate(cells) if cell.endswith(IMAGE_SUFFIXES)), 0)
        folders, _, name = "/".join(cells[: place + 1]).rpartition("/")
        if name:
            yield image_key(name), _feature_in(folders)


def _feature_in(path: str) -> str:
    found = _P3_WORD.search(path.lower())
    return found[1] if found else ""
