"""Finds the Raven puzzles under a path, whichever format they are in."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from avr_gym.core.errors import DataError
from avr_gym.core.randomness import SPLITS, stable_hash
from avr_gym.core.sources import Entry, SourceFile, files_in, fingerprints
from avr_gym.core.splits import read_split, split_of_path
from avr_gym.families.raven.drawing import draw_panels
from avr_gym.families.raven.formats import official, questions
from avr_gym.families.raven.puzzle import described

_FORMATS = "RAVEN_<k>_<split>.npz and .xml, JSON Lines (.jsonl or .jsonl.gz), our parquet or questionText<n>.json"


def list_puzzles(
    source: Path, list_export: Callable[[SourceFile], Sequence[Entry]], need_descriptions: bool
) -> list[Entry]:
    """The puzzles under `source` in natural order of path and line. Without `need_descriptions`, npz files will do."""
    root = source if source.is_dir() else source.parent
    names = [file.name for file in files_in(source)] if source.is_dir() else _with_partner(source)
    lower = {name.lower(): name for name in names}
    entries: list[Entry] = []
    question_files = []
    npz_files = [name for name in names if name.lower().endswith(".npz")]
    checksums = [official.checksum(f"{root}/{name}") for name in npz_files]
    of_pixels = iter(fingerprints(checksums, lambda index: official.fingerprint(root / npz_files[index])))
    for name in names:
        stem, dot, ending = name.lower().rpartition(".")
        suffix = dot + ending
        if suffix == ".npz":
            xml = lower.get(f"{stem}.xml")
            if xml is None and need_descriptions:
                raise DataError(
                    root / name, "its .xml is needed: npz files alone serve only the choice envs' image view"
                )
            folder = name.rpartition("/")[0].rpartition("/")[2] or root.name
            last_word = stem.rpartition("_")[2]
            named = read_split(last_word) if last_word in SPLITS else split_of_path(source, name)
            split = named or official.load(root, name, xml, None).split
            load = partial(official.load, root, name, xml, split)
            entries.append(Entry(name[:-4], split, load, official.layout_of_folder(folder), next(of_pixels)))
        elif suffix == ".xml" and f"{stem}.npz" not in lower and official.is_named_as_puzzle(name):
            raise DataError(root / name, "its .npz is missing, and only that holds the target")
        elif suffix == ".json" and (questions.is_named_as_question(name) or source.is_file()):
            question_files.append(name)
        elif suffix != ".xml":
            entries += list_export(SourceFile(source, root, name))
    entries += questions.list_questions(source, root, question_files)
    if not entries:
        raise DataError(source, f"no Raven puzzle found; the formats are {_FORMATS}")
    if 0 < len(npz_files) < len(entries):
        # Pixels and descriptions can be compared only once they are loaded.
        return [entry._replace(fingerprint=_fingerprint_of_loaded(entry)) for entry in entries]
    return entries


def _fingerprint_of_loaded(entry: Entry) -> int:
    puzzle = entry.load()
    read = described(puzzle)
    return stable_hash(puzzle.pixels.tobytes() if read is None else draw_panels(read.context).tobytes())


def _with_partner(file: Path) -> list[str]:
    if file.suffix.lower() not in (".npz", ".xml"):
        return [file.name]
    return sorted({file.name, *(twin.name for twin in map(file.with_suffix, (".npz", ".xml")) if twin.is_file())})
