"""The formats of an export. Workers encode puzzles, and one process writes them, so a cluster needs no shared disk."""

import gzip
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from avr_gym.core.catalog import Stored
from avr_gym.core.env import DiscreteEnv, PuzzleEnv
from avr_gym.core.errors import UserError
from avr_gym.core.splits import marked_png
from avr_gym.core.task import FolderFormat, Place, Task
from avr_gym.imaging.png import to_png
from avr_gym.session import Session

FORMAT_VERSION = 1
_ROWS_HELD = 500
"""The types of the columns are inferred from the first so many."""
_ROW_GROUP = 25
"""To read one image, a reader must unpack all of its row group."""

Write = Callable[[list[Any]], None]
Record = dict[str, Any]


class Format(NamedTuple):
    """How one puzzle becomes a record, and how records are written. Both functions are given the manifest."""

    encode: Callable[[PuzzleEnv, Place, Record], Any]
    writer: Callable[[Path, Record], AbstractContextManager[Write]]
    ending: str = ""
    """Of its one file a split; empty if it is a folder of files."""
    numbered_by: str = ""
    default_settings: dict[str, Any] = {}  # noqa: RUF012
    check: Callable[[PuzzleEnv], None] = lambda env: None


def formats_of(task: type[Task]) -> dict[str, Format]:
    """The formats that a task declares, by name, with its default first."""
    formats = {}
    for declared in task.export_formats:
        if isinstance(declared, str):
            formats[declared] = _COMMON[declared]
        else:
            formats[declared.name] = Format(partial(_own_files, declared), _tree, numbered_by=declared.numbered_by)
    return formats | ({"verl-agent": _COMMON["verl-agent"]} if "verl" in formats else {})


def _described(env: PuzzleEnv, place: Place, puzzle: Any) -> Record:
    """A puzzle with all that reading it back needs: its split and, if it was generated, its id."""
    described: Record = puzzle.to_dict() | {"split": place.split}
    catalog = env.catalog
    generated_id = (
        catalog.entries[place.index].generated_id if isinstance(catalog, Stored) else catalog.id_of(place.index)
    )
    if generated_id and described.get("id") != generated_id:
        described["puzzle_id"] = generated_id
    return described


def _line(env: PuzzleEnv, place: Place, _: Record) -> bytes:
    described = _described(env, place, env.catalog.get(place.index)[1])
    return json.dumps(described, separators=(",", ":")).encode() + b"\n"


def _own_files(declared: FolderFormat, env: PuzzleEnv, place: Place, _: Record) -> Mapping[str, bytes]:
    return declared.files(env.task, env.catalog.get(place.index)[1], place)


def _row(env: PuzzleEnv, place: Place, _: Record) -> Record:
    episode = Session(env, place.index).episode
    png = marked_png(to_png(episode.picture), place.split)
    return {
        "puzzle_id": episode.puzzle_id,
        "split": place.split,
        "image": {"bytes": png, "path": f"{place.split}-{place.index}.png"},
        "prompt": episode.prompt,
        "answer": json.dumps(env.task.solution(episode.puzzle)),
        "puzzle": json.dumps(_described(env, place, episode.puzzle)),
        **env.task.export_columns(episode.puzzle),
    }


def _verl_row(env: PuzzleEnv, place: Place, manifest: Record) -> Record:
    episode = Session(env, place.index).episode
    shown = env.task.shows_image
    return {
        "data_source": manifest["env_id"],
        "prompt": [{"role": "user", "content": f"<image>{episode.prompt}" if shown else episode.prompt}],
        **({"images": [{"bytes": to_png(episode.picture)}]} if shown else {}),
        "ability": "visual_reasoning",
        "reward_model": {"style": "rule", "ground_truth": episode.puzzle_id},
        "extra_info": {"split": place.split, "index": place.index, "settings": json.dumps(manifest["settings"])},
    }


def _verl_agent_row(env: PuzzleEnv, place: Place, manifest: Record) -> Record:
    return _verl_row(env, place, manifest) | {"agent_name": "avr_gym"}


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
                    path.parent.mkdir(parents=True, exist_ok=True)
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
            writer = pq.ParquetWriter(path, schema, compression="zstd", use_dictionary=False, write_statistics=False)
            writers.append(stack.enter_context(writer))
        writers[0].write_table(pa.Table.from_pylist(held, writers[0].schema), _ROW_GROUP)
        held.clear()

    def write(rows: list[Record]) -> None:
        held.extend(rows)
        if len(held) >= _ROWS_HELD:
            flush()

    with ExitStack() as stack:
        yield write
        if held:
            flush()


_COMMON = {
    "jsonl": Format(_line, _lines, ".jsonl"),
    "jsonl.gz": Format(_line, _lines, ".jsonl.gz"),
    "parquet": Format(_row, _parquet, ".parquet"),
    # verl's single-turn rollouts run no tools, so the prompt must not offer any.
    "verl": Format(_verl_row, _parquet, ".parquet", "", {"tools": [], "max_steps": 1}, _needs_text_actions),
    "verl-agent": Format(_verl_agent_row, _parquet, ".parquet", check=_needs_text_actions),
}
