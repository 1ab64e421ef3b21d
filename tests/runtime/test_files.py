import os
import shutil
import subprocess
import sys
from pathlib import Path

import avr_gym
from avr_gym.export import export
from avr_gym.runtime.files import walk, write_json

V1 = Path(__file__).parents[1] / "stored/v1"

KILLED_WRITER = """
import os, pathlib, sys
from avr_gym.runtime.files import atomic
with atomic(pathlib.Path(sys.argv[1])) as scratch:
    scratch.write_text("half")
    os._exit(9)
"""


def test_what_a_killed_writer_left_is_removed_and_nothing_else(tmp_path):
    with subprocess.Popen([sys.executable, "-c", KILLED_WRITER, tmp_path / "100.zip"]) as killed:
        killed.wait()
    assert len(list(tmp_path.glob(".*.part"))) == 1
    (tmp_path / f".a.json.{killed.pid}.part").touch()
    others = {f".b.json.avr-gym.{os.getppid()}.part", f".film.{killed.pid}.part"}
    for name in others:
        (tmp_path / name).touch()
    write_json(tmp_path / "a.json", 1)
    assert {path.name for path in tmp_path.iterdir()} == {"a.json", *others}


def test_results_inside_a_source_are_not_puzzles(tmp_path):
    export("RavenFair-v0", tmp_path / "mine.jsonl", size=3)
    shutil.copytree(V1 / "run", tmp_path / "runs/first")
    shutil.copytree(V1 / "traces", tmp_path / "traces")
    for folder, record in [("sft", "training.json"), ("model", "avr_gym.json")]:
        (tmp_path / folder).mkdir()
        write_json(tmp_path / folder / record, {"format": 1, "recipe": {}})
        (tmp_path / folder / "log.jsonl").write_text('{"loss": 1}')
    assert avr_gym.make("RavenFair-v0", source=tmp_path).num_puzzles == 3


def test_a_data_set_may_have_a_file_called_training_json(tmp_path):
    (tmp_path / "set").mkdir()
    write_json(tmp_path / "set/training.json", [{"input": 1}])
    assert [files for _, _, files in walk(tmp_path)] == [[], ["training.json"]]


def test_an_evaluation_of_the_working_folder_can_be_repeated(tmp_path, cli):
    export("RavenFair-v0", tmp_path / "mine.jsonl", size=3)
    for _ in range(2):
        cli("eval", "RavenFair-v0", "--agent", "random", "--source", ".", cwd=tmp_path)
    assert [len(path.read_text().splitlines()) for path in tmp_path.rglob("episodes.jsonl")] == [3]
