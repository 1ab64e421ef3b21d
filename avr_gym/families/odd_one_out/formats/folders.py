"""Data sets that are a table beside image files: a user's own, P3 and O3."""

import io
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from avr_gym.core.randomness import Split, split_of
from avr_gym.core.splits import PNG_MARK_BYTES, read_split, split_of_id, split_of_name, split_of_path, split_of_png
from avr_gym.families.odd_one_out.features import FEATURES, P3_FEATURES, Features, known_features
from avr_gym.families.odd_one_out.formats import records
from avr_gym.families.odd_one_out.formats.records import Record, folded, image_key
from avr_gym.families.odd_one_out.formats.split_lists import with_official_splits
from avr_gym.families.odd_one_out.formats.tables import Row, read_rows
from avr_gym.runtime.files import blame

MASK_FOLDERS = ("targ_labels", "targ_images")
P3_FOLDERS = {f"{feature}s": feature for feature in P3_FEATURES}

_CORNERS = ("x1", "y1", "x2", "y2")
_P3_PROPERTIES = {"color": "color", "orientation": "ori", "size": "height"}
_FLAGS = {"0": False, "0.0": False, "0,0": False, "false": False, "1": True, "1.0": True, "1,0": True, "true": True}


class Listing:
    """The files of one folder. A name is found in any letter case, as on the systems that tables are typed on."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._names = {entry.name for entry in os.scandir(folder) if entry.is_file()} if folder.is_dir() else set()

    @cached_property
    def by_key(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in sorted(self._names):
            if name.lower().endswith(records.IMAGE_SUFFIXES):
                found.setdefault(image_key(name), []).append(name)
        return found

    def find(self, name: str, any_suffix: bool = False) -> str | None:
        if name in self._names:
            return name
        alike = self.by_key.get(image_key(name), [])
        fitting = [other for other in alike if folded(other) == folded(name)] or (alike if any_suffix else [])
        if len(fitting) > 1:
            raise ValueError(f"{name} could be {' or '.join(fitting)}")
        return fitting[0] if fitting else None


class Listings(dict[tuple[Path, str], Listing]):
    """Each folder, listed once."""

    def __missing__(self, key: tuple[Path, str]) -> Listing:
        return self.setdefault(key, Listing(Path(*key)))


def read_metadata(table: Path, root: Path) -> Iterator[Record]:
    """A user's own images: file_name, bbox in pixels, features, and maybe split."""
    listings, folder = Listings(), table.parent
    prefix = "".join(f"{part}/" for part in folder.relative_to(root).parts)
    of_table = split_of_name(table.name)
    # A table called metadata stands for its folder, also when it is the source itself.
    top = root if table.stem.lower() == "metadata" else table
    for where, row in read_rows(table, ("file_name",)):
        with blame(where):
            *folders, base = _relative_parts(records.first_of(row, ("file_name",)))
            listing = listings[folder, "/".join(folders)]
            if (found := listing.find(base)) is None:
                raise ValueError(f"the image {listing.folder / base} is missing")
            name, image = prefix + "/".join([*folders, found]), f"{listing.folder}/{found}"
            features = known_features(records.first_of(row, records.FEATURE_COLUMNS))
            in_columns = row.keys().isdisjoint(records.BOX_COLUMNS) and all(corner in row for corner in _CORNERS)
            box = [row[corner] for corner in _CORNERS] if in_columns else records.first_of(row, records.BOX_COLUMNS)
            if "split" in row:
                split = read_split(row["split"])
            else:
                named = of_table or split_of_path(top, name.rpartition("/")[0])
                split = named or split_of_id(row.get("puzzle_id")) or _split_of_file(image)
            yield Record(name, where, image, features, split, records.read_box(box), (), (name,), "split" in row)


def _relative_parts(file_name: object) -> list[str]:
    if not isinstance(file_name, str) or not file_name.strip(" ./\\"):
        raise ValueError("file_name must name an image")
    parts = file_name.strip().replace("\\", "/").split("/")
    if ".." in parts or not parts[0] or parts[0].endswith(":"):
        raise ValueError(f"file_name must be a path inside the table's folder, not {file_name[:200]}")
    return [part for part in parts if part not in ("", ".")]


def _split_of_file(path: str) -> Split:
    with io.FileIO(path) as file:
        if marked := split_of_png(file.read(PNG_MARK_BYTES)):
            return marked
        span = records.sample_span(size := os.fstat(file.fileno()).st_size)
        file.seek(span.start)
        return records.split_by_content(size, file.read(span.stop - span.start))


def read_properties(table: Path, root: Path) -> list[Record]:
    """P3 or O3, told apart by their columns. The table lies beside the folder `images`, or in it."""
    base = table.parent.parent if table.parent.name == "images" else table.parent
    return with_official_splits(list(_properties(table, root, base)), homes_of(base, root))


def homes_of(folder: Path, top: Path) -> list[Path]:
    """Where the official splits of a data set's folder may lie: in it, above it within `top`, or in P3's own folder."""
    above = [parent for parent in folder.parents if parent.is_relative_to(top)]
    return [folder, *above, *([folder.parent] if folder.name.lower() in P3_FOLDERS else [])]


def _properties(table: Path, root: Path, base: Path) -> Iterator[Record]:
    listings = Listings()
    for where, row in read_rows(table, ("image_name", "name")):
        with blame(where):
            if "image_name" in row:
                folder, name, features, vocabulary = base, row["image_name"], _flagged(row), FEATURES
            else:
                folder, name, vocabulary = _p3_folder(base, row), row["name"], P3_FEATURES
                features = (P3_FOLDERS[folder.name.lower()],) if folder.name.lower() in P3_FOLDERS else _differing(row)
            name = name.replace("\\", "/").rpartition("/")[2]
            image = _locate(listings, folder, ("images",), name, "image")
            mask = _locate(listings, folder, MASK_FOLDERS, image.name, "mask")
            path = image.relative_to(root).as_posix()
            named = read_split(row["split"]) if "split" in row else split_of_path(root, path.rpartition("/")[0])
            split = named or split_of(image_key(image.name))
            yield Record(path, where, str(image), features, split, mask, vocabulary, (image.name,), bool(named))


def _locate(listings: Listings, folder: Path, places: tuple[str, ...], name: str, kind: str) -> Path:
    for place in places:
        if found := listings[folder, place].find(name, any_suffix=True):
            return folder / place / found
    raise ValueError(f"the {kind} of {name!r} is missing from {' or '.join(str(folder / place) for place in places)}")


def _flagged(row: Row) -> Features:
    for feature in FEATURES:
        if records.first_of(row, (feature,)).lower() not in _FLAGS:
            raise ValueError(f"{feature} must be 0 or 1, not {row[feature][:40]!r}")
    return known_features([feature for feature in FEATURES if _FLAGS[row[feature].lower()]])


def _p3_folder(base: Path, row: Row) -> Path:
    """One table may serve all three folders; then its column `path` says which."""
    named = (part for part in row.get("path", "").replace("\\", "/").split("/") if part in P3_FOLDERS)
    return next((base / part for part in named if (base / part).is_dir()), base)


def _differing(row: Row) -> Features:
    """For a P3 folder that was renamed: the features in which the table's target and distractors differ."""
    return known_features(
        [
            feature
            for feature, column in _P3_PROPERTIES.items()
            if records.first_of(row, (f"t_{column}",)) != records.first_of(row, (f"d_{column}",))
        ]
    )
