"""The formats of an export. Workers encode puzzles, and one process writes them, so a cluster needs no shared disk."""

import gzip
import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from avr_gym.core.env import DiscreteEnv, PuzzleEnv
from avr_gym.core.errors import UserError
from avr_gym.core.splits import marked_png
from avr_gym.export.selection import Chosen
from avr_gym.families.raven.formats import official_writer
from avr_gym.families.raven.puzzle import described
from avr_gym.imaging.images import Image

FORMAT_VERSION = 1
_ROW_GROUP = 500

Write = Callable[[list[Any]], None]
Record = dict[str, Any]


class Format(NamedTuple):
    encode: Callable[[PuzzleEnv, Chosen, dict[str, Any]], Any]
    writer: Callable[[Path, Record], AbstractContextManager[Write]]
    ending: str = ""
    """Of its one file a split; empty if it is a tree of files."""
    grouped: bool = False
    default_settings: dict[str, Any] = {}  # noqa: RUF012
    check: Callable[[PuzzleEnv], None] = lambda env: None


def _png(image: Image) -> bytes:
    return cv2.imencode(".png", image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes()


def _line(env: PuzzleEnv, item: Chosen, _: Record) -> bytes:
    puzzle = env.catalog.get(item.index)[1]
    return json.dumps(puzzle.to_dict(), separators=(",", ":")).encode() + b"\n"


def _official_files(env: PuzzleEnv, item: Chosen, _: Record) -> dict[str, bytes]:
    puzzle_id, loaded = env.catalog.get(item.index)
    puzzle = described(loaded)
    if puzzle is None:
        raise UserError(f"{puzzle_id} cannot be described without its .xml")
    stem = official_writer.file_stem(puzzle.layout, item.split, item.rank)
    return {f"{stem}.npz": official_writer.to_npz(puzzle), f"{stem}.xml": official_writer.to_xml(puzzle)}


def _image_files(env: PuzzleEnv, item: Chosen, _: Record) -> dict[str, bytes]:
    puzzle, name = env.catalog.get(item.index)[1], f"{item.split}/{item.index}.png"
    image, columns = env.task.export_row(puzzle)
    row = {"file_name": name, **columns, "split": item.split}
    return {name: marked_png(_png(image), item.split), "metadata.jsonl": json.dumps(row).encode() + b"\n"}


def _row(env: PuzzleEnv, item: Chosen, _: Record) -> Record:
    episode = env.loop.start(*env.catalog.get(item.index))
    image, columns = env.task.export_row(episode.puzzle)
    return {
        "puzzle_id": episode.puzzle_id,
        "split": item.split,
        "image": {"bytes": marked_png(_png(image), item.split), "path": f"{item.split}-{item.index}.png"},
        "prompt": episode.prompt,
        "answer": json.dumps(env.task.solution(episode.puzzle)),
        **columns,
    }


def _verl_row(env: PuzzleEnv, item: Chosen, settings: Record) -> Record:
    episode = env.loop.start(*env.catalog.get(item.index))
    shown = env.task.shows_image
    return {
        "data_source": env.spec and env.spec.id,
        "prompt": [{"role": "user", "content": "<image>" * shown + episode.prompt}],
        **({"images": [{"bytes": _png(episode.picture)}]} if shown else {}),
        "ability": "visual_reasoning",
        "reward_model": {"style": "rule", "ground_truth": episode.puzzle_id},
        "extra_info": {"split": item.split, "index": item.index, "settings": json.dumps(settings)},
    }


def _needs_text_actions(env: PuzzleEnv) -> None:
    if isinstance(env, DiscreteEnv):
        raise UserError("verl trains on text, so it needs an environment with text actions")


@contextmanager
def _tree(folder: Path, _: Record) -> Iterator[Write]:
    """Records are dicts from relative path to content. Content for a path that came before is added to it."""
    made: set[Path] = set()

    def write(records: list[dict[str, bytes]]) -> None:
        for files in records:
            for name, content in files.items():
                path = folder / name
                if path.parent not in made:
                    path.parent.mkdir(exist_ok=True)
                    made.add(path.parent)
                with path.open("ab") as file:
                    file.write(content)

    yield write


@contextmanager
def _lines(path: Path, manifest: Record) -> Iterator[Write]:
    with ExitStack() as stack:
        file: Any = stack.enter_context(path.open("wb"))
        if manifest["format"].endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", 4, file, mtime=0))
        yield lambda lines: file.write(b"".join(lines))


@contextmanager
def _parquet(path: Path, manifest: Record) -> Iterator[Write]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    # The first key is what makes Hugging Face `datasets` decode the column as images.
    images = {"huggingface": json.dumps({"info": {"features": {"image": {"_type": "Image"}}}})}
    metadata = (images if manifest["format"] == "parquet" else {}) | {"avr_gym": json.dumps(manifest)}
    held: list[Record] = []
    writers: list[Any] = []

    def flush() -> None:
        if not writers:
            schema = pa.Table.from_pylist(held).schema.with_metadata(metadata)
            writers.append(stack.enter_context(pq.ParquetWriter(path, schema, compression="zstd")))
        writers[0].write_table(pa.Table.from_pylist(held, writers[0].schema))
        held.clear()

    def write(rows: list[Record]) -> None:
        held.extend(rows)
        if len(held) >= _ROW_GROUP:
            flush()

    with ExitStack() as stack:
        yield write
        if held:
            flush()


FORMATS = {
    "npz": Format(_official_files, _tree, grouped=True),
    "jsonl": Format(_line, _lines, ".jsonl"),
    "jsonl.gz": Format(_line, _lines, ".jsonl.gz"),
    "images": Format(_image_files, _tree),
    "parquet": Format(_row, _parquet, ".parquet"),
    # verl's single-turn rollouts run no tools, so the prompt must not offer any.
    "verl": Format(_verl_row, _parquet, ".parquet", False, {"tools": [], "max_steps": 1}, _needs_text_actions),
}
