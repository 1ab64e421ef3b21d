"""Exports of a task that has no code for files are read back, and a task can add a format of its own."""

import json
import pickle
from functools import partial
from typing import NamedTuple

import pytest
from levelled import Brightness

import avr_gym
from avr_gym import DataError, UserError
from avr_gym.core import sources
from avr_gym.core.ladder import LadderControls
from avr_gym.core.randomness import split_of, stable_hash
from avr_gym.core.task import FolderFormat
from avr_gym.export import export

PLAIN, OWN = f"{__name__}:Plain", f"{__name__}:Own"


class Number(NamedTuple):
    split: str
    value: int
    difficulty: int
    grey = 0

    def digest(self):
        return str(self.value)

    def to_dict(self):
        return {"value": self.value, "difficulty": self.difficulty}

    def traits(self):
        return {"difficulty": [str(self.difficulty)]}


class NumberControls(LadderControls):
    even: bool = False


def generate(split, difficulties, puzzle_id):
    value = stable_hash(puzzle_id)
    return Number(split, value, difficulties[value % len(difficulties)])


class Plain(Brightness):
    name = "number-v0"
    controls_type = NumberControls

    def generator(self, split, controls):
        return partial(generate, split, list(self.ladder.levels(controls)))

    def level(self, puzzle):
        return self.ladder.rows[puzzle.difficulty]


def text_files(task, puzzle, place):
    return {f"{place.split}/{place.index}.txt": f"{puzzle.value} {puzzle.difficulty}".encode()}


class Own(Plain):
    export_formats = (FolderFormat("txt", text_files), "jsonl")

    def from_dict(self, data, split):
        return Number(split or split_of(str(data["value"])), data["value"], data["difficulty"])

    def list_file(self, file):
        if file.path.suffix != ".txt":
            return super().list_file(file)
        puzzle = Number(file.split, *map(int, file.path.read_text().split()))
        fingerprint = sources.fingerprint(puzzle.to_dict())
        return [sources.Entry(file.name, puzzle.split, partial(Number, *puzzle), fingerprint=fingerprint)]


def puzzles(env_id, count=None, **settings):
    catalog = pickle.loads(pickle.dumps(avr_gym.make(env_id, **settings).catalog))
    return [catalog.get(index)[1] for index in range(count or catalog.size)]


@pytest.mark.parametrize("format", ["jsonl", "jsonl.gz", "parquet"])
def test_an_export_and_an_export_of_that_read_back(format, tmp_path):
    export(PLAIN, tmp_path / "a", format=format, size=20, difficulty=1)
    export(PLAIN, tmp_path / f"b.{format}", source=tmp_path / "a")
    for source in tmp_path.iterdir():
        for split, count in [("train", 12), ("test", 4)]:
            assert puzzles(PLAIN, source=source, split=split) == puzzles(PLAIN, count, split=split, difficulty=1)


def test_difficulty_filters_a_source_and_another_control_is_refused(tmp_path):
    export(PLAIN, tmp_path, size=20)
    hard = [puzzle for puzzle in puzzles(PLAIN, source=tmp_path) if puzzle.difficulty == 1]
    assert 0 < len(hard) < 20
    assert puzzles(PLAIN, source=tmp_path, difficulty=1) == hard
    with pytest.raises(UserError, match="even applies to generated puzzles only"):
        puzzles(PLAIN, source=tmp_path, even=True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda line: line | {"value": line["value"] + 1}, "its 'value' is not that of number-v0/test/0"),
        (lambda line: line | {"split": "train"}, "was generated as a test puzzle"),
        (lambda line: line | {"puzzle_id": "other-v0/test/0"}, "has no id like"),
        (lambda line: [line], "not a JSON object"),
    ],
)
def test_a_line_that_is_not_the_puzzle_of_its_id_is_refused(change, cause, tmp_path):
    path = tmp_path / "a.jsonl"
    export(PLAIN, path, size=1, split="test")
    path.write_text(json.dumps(change(json.loads(path.read_text()))))
    with pytest.raises(DataError, match=f"a.jsonl, line 1: .*{cause}"):
        puzzles(PLAIN, source=path)


def test_a_format_of_a_tasks_own_is_read_beside_exports_and_copies_count_once(tmp_path):
    assert export(OWN, tmp_path / "a", size=10)["format"] == "txt"
    export(OWN, tmp_path / "b", format="jsonl", size=20)
    with pytest.warns(UserWarning, match="left out 10 of the 30"):
        assert sorted(puzzles(OWN, source=tmp_path)) == sorted(puzzles(OWN, source=tmp_path / "b"))


def test_written_lines_need_no_id_if_the_task_reads_them(tmp_path):
    values = [2**70, 2**70 + 1, 3, 3.0]
    (tmp_path / "val.jsonl").write_text("\n".join(json.dumps({"value": value, "difficulty": 0}) for value in values))
    with pytest.warns(UserWarning, match="left out 1 of the 4"):
        assert puzzles(OWN, source=tmp_path) == [Number("val", value, 0) for value in values[:3]]


@pytest.mark.parametrize(
    ("options", "cause"), [({"format": "npz"}, "unknown format for .*'npz'"), ({"balanced": True}, "no groups")]
)
def test_what_belongs_to_another_task_is_refused(options, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        export(PLAIN, tmp_path, size=10, **options)


@pytest.mark.parametrize("name", ["folder", "scenes.jsonl.gz"])
def test_descriptions_of_scenes_read_back_at_any_size(name, tmp_path):
    export("OddOneOut-v0", tmp_path / name, format="jsonl.gz", size=6, split="test")
    generated = puzzles("OddOneOutDiscrete-v0", 6, split="test")
    assert puzzles("OddOneOutDiscrete-v0", source=tmp_path / name) == generated
    easy = [scene for scene in generated if scene.difficulty == 0]
    assert puzzles("OddOneOutDiscrete-v0", source=tmp_path / name, difficulty=0) == easy
