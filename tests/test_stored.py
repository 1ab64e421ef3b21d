"""What a release wrote must open, whole, in every later one. tests/stored/ holds a sample of each format version.

Never rewrite these files. For a new version, add a folder beside the old.
"""

import hashlib
import json
from pathlib import Path

import cv2
import numpy as np
import pytest

import avr_gym
from avr_agents import Run
from avr_training.traces.store import read_replies

V1 = Path(__file__).parent / "stored/v1"


def test_a_run_folder():
    run = Run(V1 / "run")
    stored = json.loads((V1 / "run/summary.json").read_text(encoding="utf-8"))
    assert [run.summary[key] for key in ("episodes", "accuracy", "reward")] == pytest.approx(
        [stored[key] for key in ("episodes", "accuracy", "reward")]
    )
    assert [run.replay(record).judgement.reward for record in run.episodes()] == pytest.approx(
        [record["reward"] for record in run.episodes()]
    )


# The stored hashes were made with OpenCV 5. Version 0.1 draws this scene otherwise with OpenCV 4.
WITH_OPENCV_4 = {"292f2858cd04": "3c2f3b8ca142"}


@pytest.mark.parametrize("name", ["choice", "panel", "scene"])
def test_a_run_whose_replies_would_be_read_otherwise_today_keeps_its_steps_and_verdicts(name):
    run = Run(V1 / "read-otherwise" / name)
    pictures = json.loads((V1 / "read-otherwise/pictures.json").read_bytes())[name]
    for record, hashes in zip(run.episodes(), pictures, strict=True):
        episode = run.replay(record)
        assert (episode.correct, episode.reward, episode.error) == (
            record["correct"],
            record["reward"],
            record["error"],
        )
        assert [(s.action, s.status, s.text) for s in episode.steps] == [
            (s["action"], s["status"], s["text"]) for s in record["steps"]
        ]
        drawn = [s.image is not None and hashlib.sha256(s.image.tobytes()).hexdigest()[:12] for s in episode.steps]
        if cv2.__version__.startswith("4."):
            hashes = [WITH_OPENCV_4.get(digest, digest) for digest in hashes]
        assert drawn == [digest or False for digest in hashes]


def test_such_runs_are_reported_and_shown(cli, tmp_path):
    table = cli("report", V1 / "read-otherwise", "--out", tmp_path / "report.html").stdout
    assert "33.3%" in table
    assert "holds 6 of 6 episodes" in table
    assert "episode 0: wrong" in cli("show", V1 / "read-otherwise/choice", 0).stdout
    assert "episode 1: wrong" in cli("show", V1 / "read-otherwise/scene", 1).stdout


@pytest.mark.parametrize("name", ["npz", "raven.jsonl.gz", "raven.parquet"])
def test_a_raven_export(name):
    read, made = (
        avr_gym.make("RavenFair-v0", **settings).catalog.get(0)[1].to_dict() | {"id": ""}
        for settings in ({"source": V1 / name}, {"layouts": ["singleton_center"]})
    )
    assert read == made


@pytest.mark.parametrize("name", ["images", "scenes.parquet"])
def test_an_odd_one_out_export(name):
    read, made = (avr_gym.make("OddOneOut-v0", image_size=112, source=source) for source in (V1 / name, None))
    pictures = [env.reset(options={"index": 0})[0]["image"].astype(int) for env in (read, made)]
    assert np.abs(pictures[0] - pictures[1]).mean() < 1
    assert read.step(made.task.solution(made.puzzle))[1] == pytest.approx(1)


def test_traces():
    traces = read_replies(V1 / "traces", "RavenFair-v0")
    assert [avr_gym.score(puzzle_id, replies, view="text") for puzzle_id, replies in traces] == [1, 1]
