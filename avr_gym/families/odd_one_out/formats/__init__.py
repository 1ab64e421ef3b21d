"""Finds the images of a data set (P3, O3, SalBench or a user's own), and joins them with masks."""

import json
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path

from avr_gym.core.errors import DataError, UserError
from avr_gym.core.randomness import stable_hash
from avr_gym.core.sources import files_in, fingerprints, natural_key, read_lines
from avr_gym.core.splits import marked_png
from avr_gym.core.task import Place, Task
from avr_gym.families.odd_one_out.formats.folders import (
    MASK_FOLDERS,
    P3_FOLDERS,
    Listing,
    homes_of,
    read_metadata,
    read_properties,
)
from avr_gym.families.odd_one_out.formats.photos import image_bytes
from avr_gym.families.odd_one_out.formats.records import Record, image_key
from avr_gym.families.odd_one_out.formats.split_lists import with_official_splits
from avr_gym.families.odd_one_out.puzzle import OddPuzzle
from avr_gym.imaging.png import to_png
from avr_gym.runtime.files import blame, walk

_METADATA = ("metadata.jsonl", "metadata.csv", "metadata.tsv")
_PROPERTIES = ("image_properties.csv", "image_properties.txt")
# SalBench's other tasks repeat the same images, in one case with the answer drawn in.
_SALBENCH_REPEATS = ("p3_box", "p3_box_img", "o3_box", "o3_box_img")


def image_files(task: Task, puzzle: OddPuzzle, place: Place) -> dict[str, bytes]:
    """A puzzle in the export format `images`, which is Hugging Face's `imagefolder`."""
    name = f"{place.split}/{place.index}.png"
    row = {"file_name": name, **task.export_columns(puzzle), "split": place.split}
    png = marked_png(to_png(task.picture(puzzle)), place.split)
    return {name: png, "metadata.jsonl": json.dumps(row).encode() + b"\n"}


def holds_descriptions(source: Path) -> bool:
    """Whether a source is an export of generated scenes as JSON Lines, which has no images."""
    if source.is_dir():
        return not any(_tables_in(source)) and any(holds_descriptions(file.path) for file in files_in(source))
    if not source.name.lower().endswith((".jsonl", ".jsonl.gz")):
        return False
    return next((b'"distractor"' in line and b'"centres"' in line for _, line, _ in read_lines(source)), False)


def list_records(source: Path, masks: Sequence[Path] = ()) -> list[Record]:
    """Every image of a source in natural order. Either all have a target or none has."""
    root, files = (source, list(_tables_in(source))) if source.is_dir() else (source.parent, [source])
    if not files:
        raise DataError(source, f"holds no {', '.join(_METADATA + _PROPERTIES)} or parquet file")
    found: dict[str, Record] = {}
    for file in files:
        before = len(found)
        for record in _read(file, root, source):
            if (earlier := found.setdefault(record.name, record)) is not record:
                raise DataError(record.where, f"{record.name} is listed twice, first at {earlier.where}")
        if len(found) == before:
            raise DataError(file, "lists no image")
    listed = [found[name] for name in sorted(found, key=natural_key)]
    lacking = [record for record in listed if record.target is None]
    if masks:
        if not lacking:
            raise UserError(f"masks is for data without boxes, such as SalBench, and {source} has its own")
        index = _index_masks(masks)
        return _with_splits_of_masks([record if record.target else _joined(record, index) for record in listed], masks)
    if 0 < len(lacking) < len(listed):
        raise DataError(lacking[0].where, "has no bbox, though other images of the source have")
    return listed


def fingerprints_of(records: Sequence[Record]) -> list[int | None]:
    """Two records are copies if they have the same image file and the same labels."""

    def exact(index: int) -> int:
        return stable_hash(repr(_labels(records[index])).encode() + image_bytes(records[index]))

    return fingerprints([(_labels(record), _hint(record)) for record in records], exact)


def _labels(record: Record) -> Hashable:
    return record.features, None if isinstance(record.target, Path) else record.target


def _hint(record: Record) -> Hashable:
    """What tells most images with equal labels apart, without reading them. A box does that by itself."""
    if isinstance(record.target, tuple):
        return None
    if isinstance(record.image, str):
        with blame(record.where):
            return Path(record.image).stat().st_size
    return record.keys[:1]


def _with_splits_of_masks(records: list[Record], tops: Sequence[Path]) -> list[Record]:
    """An image has the official split of the data set that its mask is from."""
    by_set: dict[Path, list[Record]] = {}
    for record in records:
        if isinstance(record.target, Path):
            by_set.setdefault(record.target.parents[1], []).append(record)
    changed = {
        record.name: record
        for folder, members in by_set.items()
        for record in with_official_splits(members, (home for top in tops for home in homes_of(folder, top)))
    }
    return [changed.get(record.name, record) for record in records]


def _tables_in(source: Path) -> Iterator[Path]:
    for folder, folders, files in walk(source):
        names = {name.lower(): name for name in files}
        metadata, properties = ([names[name] for name in kind if name in names] for kind in (_METADATA, _PROPERTIES))
        if len(metadata) > 1:
            raise DataError(folder, f"holds {' and '.join(metadata)}; give the one you mean as the source")
        if tables := metadata or properties:
            folders.clear()
            yield folder / tables[0]
        else:
            folders[:] = [name for name in folders if name.lower() not in _SALBENCH_REPEATS]
            yield from (folder / name for name in sorted(files) if name.lower().endswith(".parquet"))


def _read(file: Path, root: Path, source: Path) -> Iterable[Record]:
    if file.suffix.lower() == ".parquet":
        from avr_gym.families.odd_one_out.formats.parquet import read_parquet  # pyarrow is slow to import

        return read_parquet(file, root, source)
    if file.suffix.lower() not in (".jsonl", ".csv", ".tsv", ".txt"):
        raise DataError(file, "is not a data set; give a folder, a parquet file, or a table as CSV or JSON Lines")
    return read_properties(file, root) if file.name.lower() in _PROPERTIES else read_metadata(file, root)


def _index_masks(tops: Sequence[Path]) -> dict[str, dict[Path, Path]]:
    """For each image's key, its mask in each data set's folder."""
    index: dict[str, dict[Path, Path]] = {}
    for top in tops:
        folders = [folder for folder, _, _ in walk(top) if folder.name in MASK_FOLDERS]
        if not folders:
            raise DataError(top, f"holds no folder {' or '.join(MASK_FOLDERS)}")
        for folder in sorted(folders, key=lambda folder: MASK_FOLDERS.index(folder.name)):
            for key, names in Listing(folder).by_key.items():
                index.setdefault(key, {}).setdefault(folder.parent, folder / names[0])
    return index


def _joined(record: Record, index: dict[str, dict[Path, Path]]) -> Record:
    for key in map(image_key, record.keys):
        # P3's three folders may use the same name, and each holds one feature.
        fitting = [
            mask
            for folder, mask in index.get(key, {}).items()
            if P3_FOLDERS.get(folder.name.lower()) in (None, *record.features)
        ]
        if len(fitting) > 1:
            raise DataError(record.where, f"its mask could be {fitting[0]} or {fitting[1]}")
        if fitting:
            return record._replace(target=fitting[0])
    raise DataError(record.where, f"the mask of {' or '.join(record.keys) or 'an image with no image_id'} is missing")
