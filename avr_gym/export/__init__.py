"""Writes puzzles to files that other software reads, and that `source=` reads back."""

import json
import os
import shutil
import uuid
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import avr_gym
from avr_gym.core.catalog import Handout
from avr_gym.core.errors import UserError, unknown
from avr_gym.core.sources import MANIFEST, MIXTURE_MANIFEST
from avr_gym.export.formats import FORMAT_VERSION, Format, formats_of
from avr_gym.export.selection import Batch, batches, select
from avr_gym.mixture import Envs, Mixture, Row
from avr_gym.registry import make, shared_env, task_type, with_absolute_paths
from avr_gym.runtime.files import atomic, write_json
from avr_gym.runtime.locks import reserved
from avr_gym.runtime.parallel import parallel_map

_STAGING, _LOCK = ".incomplete", ".export.lock"
_FILE_ENDINGS = {".jsonl": "jsonl", ".jsonl.gz": "jsonl.gz", ".parquet": "parquet"}
_FOREIGN_ENDINGS = (".csv", ".gz", ".json", ".npz", ".xml", ".zip")


def export(
    env_id: Envs,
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
        env_id: The environment whose puzzles, pictures and prompts are written; or a `Mixture`, its rows, or a YAML
            file of them. Each of several rows gets an export of its own, in a folder of its name inside `out`.
        out: A new folder, or one file that ends in .jsonl, .jsonl.gz or .parquet.
        format: One of the task's `export_formats`. By default the one that `out` ends in, or else the task's first.
        size: How many puzzles, which rows share by their weights. Of a source it is a sample, by default all of it.
        split: "train", "val" or "test". By default generated puzzles are divided 6:2:2, and a source keeps its own.
        balanced: Take equally many puzzles of each of the task's `export_groups`.
        workers: How many processes make the puzzles.
        ray: The address of a Ray cluster to make them on.
        progress: Is told how many puzzles are done, and of how many.
        **settings: Those of `gym.make`, for each row that does not set them itself.
    """
    out = Path(out).expanduser().absolute()
    implied = next((name for ending, name in _FILE_ENDINGS.items() if out.name.lower().endswith(ending)), None)
    if out.suffix.lower() in _FOREIGN_ENDINGS and not implied:
        raise UserError(f"{out.name} is neither a folder's name nor ends in {', '.join(_FILE_ENDINGS)}")
    mixture, handout = Mixture.of(env_id, settings), Handout()
    is_single = len(mixture) == 1
    if implied and not is_single:
        raise UserError(f"each row of a mixture gets files of its own, so name a folder, not {out.name}")

    def planned(row: Row, size: int | None) -> _Plan:
        plan = _plan(row, format or implied, size, split, balanced, handout)
        if implied and not out.name.lower().endswith(plan.kind.ending or "/"):
            raise UserError(f"{out.name} is not a name for an export in the format {plan.manifest['format']}")
        return plan

    plans = mixture.each(planned, mixture.sizes(size))
    counts = sum((Counter(plan.manifest["puzzles"]) for plan in plans), Counter[str]())
    done = 0
    with _new_file(out) if implied else _new_folder(out) as target:
        for name, plan in zip(mixture.names, plans):
            place = target if is_single else target / name
            if not implied:
                place.mkdir(exist_ok=True)
            with closing(_written(plan, place, bool(implied), workers, ray)) as written:
                for count in written:
                    done += count
                    if progress:
                        progress(done, counts.total())
        if is_single:
            return plans[0].manifest
        manifest = {
            "format_version": FORMAT_VERSION,
            "format": ", ".join(dict.fromkeys(plan.manifest["format"] for plan in plans)),
            "puzzles": dict(counts),
            "rows": {name: plan.manifest for name, plan in zip(mixture.names, plans)},
        }
        write_json(target / MIXTURE_MANIFEST, manifest)
    return manifest


class _Plan(NamedTuple):
    """The export of one row, checked but not yet written."""

    manifest: dict[str, Any]
    kind: Format
    work: list[Batch]


def _plan(row: Row, format: str | None, size: int | None, split: str | None, balanced: bool, handout: Handout) -> _Plan:
    formats = formats_of(task_type(row.env))
    name = format or next(iter(formats))
    if name not in formats:
        raise unknown(f"format for {row.env}:", name, formats)
    kind = formats[name]
    settings = with_absolute_paths(row.env, kind.default_settings | row.settings)
    settings.pop("split", None)
    try:
        json.dumps(settings)
    except TypeError as error:
        raise UserError(f"the settings of an export are stored with it, so they must be JSON: {error}") from None
    env = make(row.env, **settings)
    kind.check(env)
    chosen = select(env, size, row.split(split), handout, numbered_by=kind.numbered_by, balanced=balanced)
    manifest = {
        "format_version": FORMAT_VERSION,
        "avr_gym": avr_gym.__version__,
        "env_id": row.env,
        "format": name,
        "settings": settings,
        "puzzles": dict(Counter(item.split for item in chosen)),
    }
    return _Plan(manifest, kind, batches(chosen))


def _written(plan: _Plan, target: Path, is_file: bool, workers: int, ray: str | None) -> Generator[int, None, None]:
    """Write one row's puzzles, and give the size of each batch when it is written."""
    manifest, kind, work = plan
    with closing(parallel_map(partial(_encode, uuid.uuid4().hex, manifest), work, workers=workers, ray=ray)) as encoded:
        for part, group in groupby(
            zip(work, encoded), lambda pair: "" if is_file or not kind.ending else pair[0][0].split
        ):
            with kind.writer(target / f"{part}{kind.ending}" if part else target, manifest) as write:
                for batch, records in group:
                    write(records)
                    yield len(batch)
    if not is_file:
        write_json(target / MANIFEST, manifest)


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
            for path in sorted(staging.iterdir(), key=lambda path: path.name in (MANIFEST, MIXTURE_MANIFEST)):
                path.rename(out / path.name)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
