"""Writes puzzles to files that other software reads, and that `source=` reads back."""

import json
import os
import shutil
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import avr_gym
from avr_gym.core.errors import UserError, unknown
from avr_gym.core.sources import MANIFEST
from avr_gym.export.formats import FORMAT_VERSION, formats_of
from avr_gym.export.selection import Batch, batches, select
from avr_gym.registry import make, shared_env, task_type, with_absolute_paths
from avr_gym.runtime.files import atomic, write_json
from avr_gym.runtime.locks import reserved
from avr_gym.runtime.parallel import parallel_map

_STAGING, _LOCK = ".incomplete", ".export.lock"
_FILE_ENDINGS = {".jsonl": "jsonl", ".jsonl.gz": "jsonl.gz", ".parquet": "parquet"}
_FOREIGN_ENDINGS = (".csv", ".gz", ".json", ".npz", ".xml", ".zip")


def export(
    env_id: str,
    out: str | os.PathLike[str],
    *,
    format: str | None = None,
    size: int | None = None,
    split: str | None = None,
    balanced: bool = False,
    workers: int = 1,
    ray: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Write puzzles to files, and return the manifest. Nothing appears under its final name before all is written.

    Args:
        env_id: The environment whose puzzles, pictures and prompts are written.
        out: A new folder, or one file that ends in .jsonl, .jsonl.gz or .parquet.
        format: One of the task's `export_formats`. By default the one that `out` ends in, or else the task's first.
        size: How many puzzles. Of a source it is a sample, and by default all of it.
        split: "train", "val" or "test". By default generated puzzles are divided 6:2:2, and a source keeps its own.
        balanced: Take equally many puzzles of each of the task's `export_groups`.
        workers: How many processes make the puzzles.
        ray: The address of a Ray cluster to make them on.
        progress: Is told how many puzzles are done, and of how many.
        **settings: Those of `gym.make`.
    """
    out = Path(out).expanduser().absolute()
    implied = next((name for ending, name in _FILE_ENDINGS.items() if out.name.lower().endswith(ending)), None)
    if out.suffix.lower() in _FOREIGN_ENDINGS and not implied:
        raise UserError(f"{out.name} is neither a folder's name nor ends in {', '.join(_FILE_ENDINGS)}")
    formats = formats_of(task_type(env_id))
    name = format or implied or next(iter(formats))
    if name not in formats:
        raise unknown(f"format for {env_id}:", name, formats)
    kind = formats[name]
    if implied and not out.name.lower().endswith(kind.ending or "/"):
        raise UserError(f"{out.name} is not a name for an export in the format {name}")
    settings = with_absolute_paths(env_id, kind.default_settings | settings)
    try:
        json.dumps(settings)
    except TypeError as error:
        raise UserError(f"the settings of an export are stored with it, so they must be JSON: {error}") from None
    env = make(env_id, **settings)
    kind.check(env)
    chosen = select(env, size, split, numbered_by=kind.numbered_by, balanced=balanced)
    counts = Counter(item.split for item in chosen)
    manifest = {
        "format_version": FORMAT_VERSION,
        "avr_gym": avr_gym.__version__,
        "env_id": env_id,
        "format": name,
        "settings": settings,
        "puzzles": dict(counts),
    }

    encode = partial(_encode, uuid.uuid4().hex, manifest)
    work = batches(chosen)
    with ExitStack() as stack:
        target = stack.enter_context(_new_file(out) if implied else _new_folder(out))
        encoded = zip(work, stack.enter_context(closing(parallel_map(encode, work, workers=workers, ray=ray))))
        done = 0
        for part, group in groupby(encoded, lambda pair: "" if implied or not kind.ending else pair[0][0].split):
            with kind.writer(target / f"{part}{kind.ending}" if part else target, manifest) as write:
                for batch, records in group:
                    write(records)
                    done += len(batch)
                    if progress:
                        progress(done, len(chosen))
        if not implied:
            write_json(target / MANIFEST, manifest)
    return manifest


def _encode(scope: str, manifest: dict[str, Any], batch: Batch) -> list[Any]:
    env = shared_env(manifest["env_id"], manifest["settings"] | {"split": batch[0].split}, scope)
    kind = formats_of(env.task_type)[manifest["format"]]
    return [kind.encode(env, place, manifest) for place in batch]


@contextmanager
def _new_file(out: Path) -> Iterator[Path]:
    out.parent.mkdir(parents=True, exist_ok=True)
    with reserved(out, out.with_name(f".{out.name}{_LOCK}")), atomic(out) as scratch:
        _check_absent(out)
        yield scratch
        _check_absent(out)


def _check_absent(out: Path) -> None:
    if out.exists():
        raise UserError(f"{out} exists; an export never overwrites")


@contextmanager
def _new_folder(out: Path) -> Iterator[Path]:
    """A folder inside `out`, hidden from readers, whose content moves up if the block ends normally."""
    out.mkdir(parents=True, exist_ok=True)
    staging = out / _STAGING
    with reserved(out, out / _LOCK):
        try:
            if any(path.name not in (_STAGING, _LOCK) for path in out.iterdir()):
                raise UserError(f"{out} is not empty; an export never overwrites or mixes with other files")
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            yield staging
            for path in sorted(staging.iterdir(), key=lambda path: path.name == MANIFEST):
                path.rename(out / path.name)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
