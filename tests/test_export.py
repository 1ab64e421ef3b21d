import json
import resource
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import numpy as np
import pytest
from processes import Process

import avr_gym
from avr_gym import UserError
from avr_gym.export import export
from avr_gym.verl import compute_score


def puzzles(env_id, count=None, **settings):
    env = avr_gym.make(env_id, **settings)
    for index in range(count or env.num_puzzles):
        image = env.reset(options={"index": index})[0]["image"]
        described = env.puzzle.to_dict()
        keys = ("split", "bbox", "features") if "bbox" in described else described.keys() - {"id"}
        yield json.dumps({key: described[key] for key in keys}, sort_keys=True), image.tobytes()


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("env_id", "format"),
    [("RavenFair-v0", name) for name in ("npz", "jsonl", "jsonl.gz", "parquet")]
    + [("OddOneOut-v0", name) for name in ("images", "parquet")],
)
def test_an_export_reads_back_as_the_same_puzzles(env_id, format, tmp_path):
    assert export(env_id, tmp_path, format=format, size=32)["puzzles"] == {"train": 20, "val": 6, "test": 6}
    for split, count in [("train", 20), ("test", 6)]:
        assert sorted(puzzles(env_id, source=tmp_path, split=split)) == sorted(puzzles(env_id, count, split=split))


def test_official_files_are_written_again_as_they_were(reference, tmp_path):
    source = reference / "data/raven-fair/files"
    export("RavenFair-v0", tmp_path, source=source)
    for original in source.rglob("*.npz"):
        written = tmp_path / original.relative_to(source)
        with np.load(original) as theirs, np.load(written) as ours:
            assert theirs.keys() == ours.keys()
            for key in theirs:
                assert (theirs[key].dtype, theirs[key].shape) == (ours[key].dtype, ours[key].shape), key
                assert key == "predict" or np.array_equal(theirs[key], ours[key]), key
        roots = [ElementTree.parse(path.with_suffix(".xml")).getroot() for path in (original, written)]
        for layout in (layout for root in roots for layout in root.iter("Layout")):
            layout[:] = sorted(layout, key=lambda entity: entity.get("bbox"))
            assert layout.attrib.pop("Uniformity") in "0123"
        for theirs, ours in zip(*(root.iter() for root in roots), strict=True):
            boxes = [json.loads(element.attrib.pop("real_bbox", "[]")) for element in (theirs, ours)]
            assert boxes[0] == pytest.approx(boxes[1], abs=4 / 160)
            assert (theirs.tag, theirs.attrib) == (ours.tag, ours.attrib)


def test_a_balanced_export_is_numbered_as_the_official_one(tmp_path):
    export("RavenFair-v0", tmp_path, size=40, balanced=True, layouts=["grid_2x2", "out_in"])
    splits = ["train"] * 6 + ["val"] * 2 + ["test"] * 2
    for folder in ("distribute_four", "in_center_single_out_center_single"):
        assert {path.stem for path in (tmp_path / folder).iterdir()} == {
            f"RAVEN_{k}_{splits[k % 10]}" for k in range(20)
        }


def test_workers_write_the_same_bytes(tmp_path):
    for workers in (1, 2):
        export("RavenFair-v0", tmp_path / str(workers), size=120, workers=workers)
    assert tree(tmp_path / "1") == tree(tmp_path / "2")


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "mine.jsonl").write_text("mine")
    for out in (tmp_path, tmp_path / "mine.jsonl"):
        with pytest.raises(UserError, match="never overwrites"):
            export("RavenFair-v0", out, size=1)
    assert tree(tmp_path) == {"mine.jsonl": b"mine"}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_leaves_no_puzzle_file_and_the_command_can_be_run_again(how, tmp_path, cli):
    arguments = ["export", "RavenFair-v0", "--out", str(tmp_path), "--workers", "1", "--size"]
    with Process([sys.executable, "-m", "avr_cli", *arguments, "5000"], stderr=subprocess.PIPE) as process:
        while not any(tmp_path.rglob("*.xml")):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(how)
        assert b"Traceback" not in process.communicate()[1]
    assert [path.name for path in tmp_path.iterdir() if how == signal.SIGINT or not path.name.startswith(".")] == []
    assert "Wrote 10 puzzles" in cli(*arguments, 10).stdout
    assert len(tree(tmp_path)) == 21


@pytest.mark.parametrize("name", ["folder", "file.jsonl", "file.parquet"])
def test_a_write_that_fails_gives_one_line_and_leaves_no_file(name, tmp_path, cli):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    done = cli("export", "RavenFair-v0", "--size", 20, "--out", tmp_path / name, check=False, preexec_fn=small_disk)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("error: ")
    assert "Traceback" not in done.stderr
    assert tree(tmp_path) == {}


@pytest.mark.extras
@pytest.mark.xdist_group("torch")
def test_hugging_face_datasets_decodes_the_images(tmp_path):
    datasets = pytest.importorskip("datasets")
    export("RavenFair-v0", tmp_path / "out", format="parquet", size=10)
    row = datasets.Dataset.from_parquet(str(tmp_path / "out/test.parquet"), cache_dir=str(tmp_path / "cache"))[1]
    obs, info = avr_gym.make("RavenFair-v0", split="test").reset(options={"index": 1})
    assert np.array_equal(row["image"].convert("RGB"), obs["image"])
    assert (row["prompt"], row["puzzle_id"]) == (obs["text"], info["puzzle_id"])
    assert avr_gym.score(row["puzzle_id"], row["answer"]) == 1


@pytest.mark.parametrize(
    ("env_id", "settings"),
    [("RavenFairChoice-v0", {}), ("RavenFair-v0", {"view": "text"}), ("OddOneOut-v0", {"coordinates": "pixels"})],
)
def test_verl_rows_score_through_compute_score(env_id, settings, tmp_path):
    import pyarrow.parquet as pq

    export(env_id, tmp_path, format="verl", size=2, split="test", **settings)
    row = pq.read_table(tmp_path / "test.parquet").to_pylist()[1]
    content = row["prompt"][0]["content"]
    assert content.count("<image>") == len(row.get("images", [])) == ("view" not in settings)
    assert "zoom(" not in content
    env = avr_gym.make(env_id, split="test", **settings)
    env.reset(options={"index": 1})
    right = f"<think>so</think><answer>{json.dumps(env.task.solution(env.puzzle))}</answer>"
    scores = [
        compute_score(
            data_source=row["data_source"],
            solution_str=reply,
            ground_truth=row["reward_model"]["ground_truth"],
            extra_info=row["extra_info"] | {"num_turns": 2},
        )["score"]
        for reply in (right, "No idea.")
    ]
    assert scores == [1, 0]


def test_a_second_export_to_the_same_file_is_refused(tmp_path):
    out, refusals = tmp_path / "a.jsonl", []

    def second(done, total):
        with pytest.raises(UserError, match="being written") as refusal:
            export("RavenFair-v0", out, size=1)
        refusals.append(refusal)

    export("RavenFair-v0", out, size=3, split="test", progress=second)
    assert refusals
    assert [(name, text.count(b"\n")) for name, text in tree(tmp_path).items()] == [("a.jsonl", 3)]


def test_a_part_of_a_source_is_the_sample_that_a_data_set_holds(tmp_path):
    source = tmp_path / "all"
    export("RavenFair-v0", source, size=70, balanced=True)
    samples = [avr_gym.dataset("RavenFair-v0", source=source, split="all", size=size) for size in (21, 30)]
    small, large = ([item["puzzle_id"].split("#")[0].split("/", 2)[2] for item in data] for data in samples)
    assert small == large[:21]
    assert len({name.split("/")[0] for name in small}) == 7
    export("RavenFair-v0", tmp_path / "part.jsonl", source=source.rename(tmp_path / "moved"), size=21)
    assert {json.loads(line)["id"] for line in (tmp_path / "part.jsonl").read_text().splitlines()} == set(small)
