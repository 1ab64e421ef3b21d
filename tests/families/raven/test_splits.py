import gzip
import json
import shutil
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import first_puzzles

import avr_gym
from avr_gym.core.randomness import SPLITS
from avr_gym.export import export
from avr_gym.families.raven.generator import split_of_context
from avr_gym.families.raven.reading import read


def splits(source, env_id="RavenFair-v0"):
    catalog = avr_gym.make(env_id, source=source).catalog
    listed = [entry.split for entry in catalog.entries]
    assert listed == [catalog.get(index)[1].split for index in range(catalog.size)]
    return listed


def unlabelled(puzzles):
    return [json.dumps({k: v for k, v in p.to_dict().items() if k not in ("id", "split")}) for p in puzzles]


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(pa.table({"puzzle": lines}), path)
    else:
        text = "\n".join(lines).encode()
        path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("controls", [{}, {"layouts": ["grid_2x2", "grid_3x3", "out_in_grid"], "difficulty": (0, 2)}])
def test_a_context_gives_back_the_split_that_it_was_generated_in(split, controls):
    contexts = (puzzle.context for puzzle in first_puzzles("RavenFair-v0", 500, split=split, **controls))
    assert {split_of_context(context, read(context)) for context in contexts} == {split}


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.parquet"])
def test_lines_without_split_and_id_come_back_in_their_split(name, generated, tmp_path):
    write(tmp_path / name, unlabelled(generated[:40]))
    assert splits(tmp_path) == ["test"] * 40


@pytest.mark.parametrize("endings", [(".npz", ".xml"), (".npz",)])
def test_renamed_official_files_come_back_in_their_split(endings, tmp_path):
    export("RavenFair-v0", tmp_path / "out", size=40)
    originals = sorted((tmp_path / "out").rglob("*.npz"))
    (tmp_path / "flat").mkdir()
    for number, path in enumerate(originals):
        for ending in endings:
            shutil.copy(path.with_suffix(ending), tmp_path / f"flat/{number}{ending}")
    assert splits(tmp_path / "flat", "RavenFairChoice-v0") == [path.stem.rpartition("_")[2] for path in originals]


def test_the_name_of_a_file_or_folder_overrules_the_hash_but_not_the_line(generated, tmp_path):
    lines = unlabelled(generated[:12])
    write(tmp_path / "Train.jsonl", [*lines[:3], json.dumps(generated[20].to_dict())])
    write(tmp_path / "data/validation-00000-of-00001.parquet", lines[3:6])
    write(tmp_path / "folders/training/a.jsonl.gz", lines[6:])
    assert Counter(splits(tmp_path)) == {"train": 9, "val": 3, "test": 1}
    assert splits(tmp_path / "folders/training") == ["train"] * 6
    assert splits(tmp_path / "folders/training/a.jsonl.gz") == ["test"] * 6


@pytest.mark.parametrize("formats", [("jsonl", "parquet"), ("npz", "npz"), ("npz", "jsonl.gz")])
def test_copies_count_once_and_their_ids_are_still_found(formats, tmp_path):
    for folder, format in zip("ab", formats):
        export("RavenFair-v0", tmp_path / folder, format=format, size=10)
    with pytest.warns(UserWarning, match="left out 10 of the 20"):
        catalog = avr_gym.make("RavenFair-v0", source=tmp_path).catalog
    assert catalog.size == 10
    left_out = catalog.with_copies().get(19)[0]
    assert left_out.startswith("raven-v0/file/b/")
    assert catalog.find(left_out)[0] == left_out


@pytest.mark.filterwarnings("ignore:left out")
def test_a_puzzle_in_two_splits_is_not_trained_on_however_its_json_is_written(generated, tmp_path):
    lines = unlabelled(generated[:5])
    write(tmp_path / "a_train.jsonl", lines)
    write(
        tmp_path / "b_test.jsonl", [json.dumps(json.loads(line, parse_int=float), sort_keys=True) for line in lines[:2]]
    )
    assert splits(tmp_path) == ["train"] * 3 + ["test"] * 2
    assert len(avr_gym.dataset("RavenFair-v0", source=tmp_path)) == 3
