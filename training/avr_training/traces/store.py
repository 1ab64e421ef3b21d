"""Traces as rows of a Hugging Face data set, and the parquet file that holds them."""

import io
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image

from avr_gym import Turn, to_messages
from avr_gym.core.errors import DataError
from avr_gym.core.messages import pil_part
from avr_gym.imaging.images import Image
from avr_gym.imaging.png import to_png
from avr_gym.runtime.files import atomic
from avr_training.traces.cleaning import Trace

NAME = "train.parquet"
FORMAT = 2
_KEY = b"avr_gym"


def png_part(image: Image) -> dict[str, Any]:
    return {"type": "image", "image": {"bytes": to_png(image)}}


def to_row(
    trace: Trace, name: str, with_images: bool, image_part: Callable[[Image], dict[str, Any]] = pil_part
) -> dict[str, Any]:
    """A tool's result is a turn of the user here: TRL cannot put a stored image into a message of the role `tool`.

    Args:
        trace: A clean trace.
        name: That of its row of the mixture.
        with_images: Whether any row of the mixture has images. All then have the columns and blocks for them.
        image_part: `png_part` for a row that is to be written.
    """
    messages, images = to_messages(trace.episode, image_part=image_part), []
    for message in messages:
        if with_images:
            images += [block.pop("image") for block in message["content"] if block["type"] == "image"]
        else:
            message["content"] = message["content"][0]["text"]
    return {
        "messages": messages,
        **({"images": images} if with_images else {}),
        "row": name,
        "puzzle_id": trace.episode.puzzle_id,
        "replies": trace.replies,
        "actions": trace.actions,
        "uses_tools": trace.uses_tools,
        "corrected": trace.corrected,
    }


def write(folder: Path, batches: Iterable[list[dict[str, Any]]], with_images: bool, about: dict[str, Any]) -> None:
    """Write rows whose images are `{"bytes": PNG}`. The file appears only when it is whole."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    text = pa.string()
    content = pa.list_(pa.struct({"type": text, "text": text})) if with_images else text
    columns = {
        "messages": pa.list_(pa.struct({"role": text, "content": content})),
        **({"images": pa.list_(pa.struct({"bytes": pa.binary(), "path": text}))} if with_images else {}),
        "row": text,
        "puzzle_id": text,
        "replies": pa.list_(text),
        "actions": pa.list_(text),
        "uses_tools": pa.bool_(),
        "corrected": pa.bool_(),
    }
    features = {"info": {"features": {"images": {"_type": "List", "feature": {"_type": "Image"}}}}}
    metadata = {b"huggingface": json.dumps(features), _KEY: json.dumps({"format": FORMAT, **about})}
    schema = pa.schema(columns, metadata)
    with atomic(folder / NAME) as scratch, pq.ParquetWriter(scratch, schema) as writer:
        for rows in filter(None, batches):
            writer.write_table(pa.Table.from_pylist(rows, schema))


class StoredTrace(NamedTuple):
    puzzle_id: str
    replies: list[str]
    actions: list[str] | None
    """What each reply was understood to do. Format 1 does not say."""


class TraceFile:
    """A file of traces, without the messages and images, which are read only when they are asked for.

    Args:
        path: The file or its folder.
        env_id: The environment whose traces are wanted.
        name: If the file is of a mixture that has a row of this name and environment, only those of that row.
    """

    def __init__(self, path: Path, env_id: str, name: str = "") -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        self.path = path = path / NAME if path.is_dir() else path
        if not path.is_file():
            raise DataError(path, "no such file; `avr-gym traces` writes it")
        try:
            schema = pq.read_schema(path)
            names = ["puzzle_id", "replies", *(column for column in ("actions", "row") if column in schema.names)]
            rows = pq.read_table(path, columns=names).to_pylist()
        except (pa.ArrowException, OSError):
            raise DataError(path, "is no parquet file with the columns puzzle_id and replies") from None
        about = json.loads((schema.metadata or {}).get(_KEY, "{}"))
        if about.get("format", FORMAT) > FORMAT:
            raise DataError(path, f"has format {about['format']}, which needs a later avr-gym")
        made_of = about.get("rows") or [{"name": None, "env_id": about.get("env_id", env_id)}]
        wanted = [row["name"] for row in made_of if row["env_id"] == env_id]
        if not wanted:
            held = ", ".join(dict.fromkeys(row["env_id"] for row in made_of))
            raise DataError(path, f"holds traces of {held}, not of {env_id}")
        wanted = [name] if name in wanted else wanted
        self._places = [place for place, row in enumerate(rows) if None in wanted or row.get("row") in wanted]
        rows = [rows[place] for place in self._places]
        if not rows:
            raise DataError(path, f"holds no traces of {env_id}")
        self.format: int = about.get("format", FORMAT)
        self.env_settings: dict[str, Any] = about.get("env_settings", {})
        self.traces = [StoredTrace(row["puzzle_id"], row["replies"], row.get("actions")) for row in rows]

    def turns(self, number: int) -> list[Turn]:
        """Each reply of a trace, with what it was then shown."""
        row = self._row(self._places[number])
        images = (np.asarray(PIL.Image.open(io.BytesIO(image["bytes"]))) for image in row.get("images", ()))
        turns = [Turn(None)]
        for message in row["messages"]:
            content = message["content"]
            blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
            text = "".join(block["text"] or "" for block in blocks)
            if message["role"] == "assistant":
                turns.append(Turn(text))
            else:
                has_image = any(block["type"] == "image" for block in blocks)
                turns[-1] = Turn(turns[-1].reply, text, next(images) if has_image else None)
        return turns[1:]

    def _row(self, number: int) -> dict[str, Any]:
        import pyarrow.parquet as pq

        with pq.ParquetFile(self.path) as file:
            group = 0
            while number >= (size := file.metadata.row_group(group).num_rows):
                group, number = group + 1, number - size
            return file.read_row_group(group).slice(number, 1).to_pylist()[0]


def read_replies(path: Path, env_id: str) -> list[tuple[str, list[str]]]:
    """Each trace's puzzle id and replies, as `avr_gym.score` takes them. `path` is the file or its folder."""
    return [(trace.puzzle_id, trace.replies) for trace in TraceFile(path, env_id).traces]
