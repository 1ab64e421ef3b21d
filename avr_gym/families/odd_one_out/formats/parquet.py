"""Data sets in parquet: SalBench (image, answer, image_id), and exports (image, bbox, features, split)."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import accumulate, islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from avr_gym.core.errors import DataError
from avr_gym.core.limits import MAX_IMAGE_BYTES, MAX_ROWS, MAX_TABLE_BYTES
from avr_gym.core.randomness import Split, split_of
from avr_gym.core.splits import read_split, split_of_id, split_of_path, split_of_png
from avr_gym.families.odd_one_out.features import known_features
from avr_gym.families.odd_one_out.formats import records
from avr_gym.families.odd_one_out.formats.records import Record, column_name, image_key
from avr_gym.runtime.files import blame

_LABELS = (*records.FEATURE_COLUMNS, "answer")
_OTHER_COLUMNS = (*records.BOX_COLUMNS, "split", "image_id", "puzzle_id")
_EXPORTED_NAME = re.compile(r"(train|val|test)-\d+\.png")
_CHUNK_BYTES = 64_000_000
_CHUNK_ROWS = 1024
_KEPT_BYTES, _KEPT_CHUNKS = 2 * _CHUNK_BYTES, 32


class _Chunk(NamedTuple):
    """Rows that are read together: batch `number` of a row group, in the file as it was at `modified`."""

    path: Path
    modified: int
    column: str
    group: int
    rows: int
    number: int


_kept: dict[_Chunk, Any] = {}
"""The images of the chunks that were read last, from the newest."""


@contextmanager
def _opened(path: Path, footer: pq.FileMetaData | None = None) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, metadata=footer, buffer_size=2**20, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError, OverflowError, UnicodeError) as error:
        raise DataError(path, f"is not a parquet file, or is damaged ({' '.join(str(error).split())[:120]})") from None


def read_parquet(path: Path, root: Path, source: Path) -> Iterator[Record]:
    """Reads the labels now. The images stay in the file until they are played."""
    with _opened(path) as file:
        columns = {column_name(name): name for name in file.schema_arrow.names}
        if "image" not in columns or columns.keys().isdisjoint(_LABELS):
            raise DataError(path, "needs the columns image and features, or image and answer as in SalBench")
        wanted = [columns[name] for name in (*_LABELS, *_OTHER_COLUMNS) if name in columns]
        wanted.append(f"{columns['image']}.path")
        if file.metadata.num_rows > MAX_ROWS:
            raise DataError(path, f"{file.metadata.num_rows:,} rows is over the limit of {MAX_ROWS:,}")
        name, stamp, label_bytes, number = path.relative_to(root).as_posix(), path.stat().st_mtime_ns, 0, 0
        of_file = split_of_path(source, name)
        for group in range(file.num_row_groups):
            # pyarrow aborts the process on a damaged column's metadata, so only that of the whole group is asked for.
            metadata = file.metadata.row_group(group)
            row_bytes = max(metadata.total_byte_size, 0) // max(metadata.num_rows, 1)
            if row_bytes > MAX_IMAGE_BYTES:
                raise DataError(path, f"holds an image over the limit of {MAX_IMAGE_BYTES:,} bytes")
            rows = min(_CHUNK_BYTES // (row_bytes + 1) + 1, _CHUNK_ROWS)
            for index, batch in enumerate(file.iter_batches(rows, [group], wanted, use_threads=False)):
                if (label_bytes := label_bytes + batch.nbytes) > MAX_TABLE_BYTES:
                    raise DataError(path, f"its labels are over the limit of {MAX_TABLE_BYTES:,} bytes")
                chunk = _Chunk(path, stamp, columns["image"], group, rows, index)
                for place, row in enumerate(batch.to_pylist()):
                    number += 1
                    with blame(where := f"{path}, row {number}"):
                        labels = {column_name(key): value for key, value in row.items()}
                        yield _record(f"{name}:{number}", where, partial(_image, chunk, place), labels, of_file)


def _record(name: str, where: str, image: partial[bytes], row: dict[str, Any], of_file: Split | None) -> Record:
    features = known_features(records.first_of(row, _LABELS))
    box = records.read_box(next((row[column] for column in records.BOX_COLUMNS if column in row), None))
    keys = tuple(str(key) for key in (row.get("image_id"), (row.get("image") or {}).get("path")) if key is not None)
    split = read_split(row["split"]) if "split" in row else of_file or _unnamed_split(row, keys, image)
    return Record(name, where, image, features, split, box, (), keys, "split" in row)


def _unnamed_split(row: dict[str, Any], keys: tuple[str, ...], image: partial[bytes]) -> Split:
    if generated := split_of_id(row.get("puzzle_id")):
        return generated
    if row.get("image_id") is not None:
        return split_of(image_key(keys[0]))
    if keys and (exported := _EXPORTED_NAME.fullmatch(keys[0])):
        return read_split(exported[1])
    data = image()
    return split_of_png(data) or records.split_by_content(len(data), data[records.sample_span(len(data))])


@lru_cache(maxsize=64)
def _footer(path: Path, modified: int) -> pq.FileMetaData:
    """It grows with the file, so it is not parsed again for each image."""
    with _opened(path) as file:
        return file.metadata


def _read_images(chunk: _Chunk) -> Any:
    with _opened(chunk.path, _footer(chunk.path, chunk.path.stat().st_mtime_ns)) as file:
        batches = file.iter_batches(chunk.rows, [chunk.group], [chunk.column], use_threads=False)
        return next((batch.column(0) for batch in islice(batches, chunk.number, None)), pa.nulls(0))


def _images_of(chunk: _Chunk) -> Any:
    """Parquet is not read by the row, so the neighbours of an image are kept for the episodes that follow."""
    global _kept
    # The dict is replaced and never changed, so threads need no lock.
    if (images := _kept.get(chunk)) is None:
        images = _read_images(chunk)
        newest = [(chunk, images), *islice(_kept.items(), _KEPT_CHUNKS - 1)]
        totals = accumulate(held.nbytes for _, held in newest)
        _kept = {key: held for (key, held), total in zip(newest, totals) if total <= _KEPT_BYTES or key is chunk}
    return images


def _image(chunk: _Chunk, place: int) -> bytes:
    images = _images_of(chunk)
    cell = images[place].as_py() if place < len(images) else None
    data = cell.get("bytes") if isinstance(cell, dict) else cell
    if not isinstance(data, bytes):
        raise ValueError("the column image holds no image data")
    return data
