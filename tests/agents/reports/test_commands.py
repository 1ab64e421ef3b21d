import json
import os
import subprocess
import sys

import pytest
from browsing import HOSTILE
from evaluations import command

import avr_gym
from avr_agents import Run, evaluate
from avr_agents.reports import drawing, pages
from avr_agents.reports.demo import demo_runs
from avr_gym import ENV_IDS, UserError


def test_the_demo_covers_every_environment_without_torch_and_can_run_again(tmp_path, monkeypatch):
    script = "import sys; sys.modules['torch'] = None; from avr_cli.main import main; main()"
    words = [sys.executable, "-c", script, "demo", "--out", tmp_path, "--episodes", "3"]
    first = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    runs = [Run(folder) for folder in tmp_path.iterdir() if folder.is_dir()]
    assert {run.settings["env_id"] for run in runs} == set(ENV_IDS)
    assert {run.summary["accuracy"] for run in runs if run.label == "solver"} == {1}
    assert (tmp_path / "report.html").as_uri() in first
    monkeypatch.setattr(drawing, "render", lambda *_: b"<svg/>")  # The first run has drawn these very charts.
    assert command("demo", "--out", tmp_path) == first


def test_the_demo_leaves_a_run_that_cannot_go_on_and_plays_beside_it(tmp_path):
    old = tmp_path / "Arc-v0-random"
    evaluate("random", "Arc-v0", episodes=1, out=old, prompt="Other words.")
    before = (old / "episodes.jsonl").read_bytes()
    assert next(demo_runs(tmp_path, 2)).path == tmp_path / "Arc-v0-random-new"
    assert (old / "episodes.jsonl").read_bytes() == before


def test_report_writes_the_page_the_tables_and_the_figures(study, tmp_path):
    options = ["--out", tmp_path / "new" / "r.html", "--tables", tmp_path / "t", "--figures", tmp_path / "f"]
    printed = command("report", study["bare"].path, study["short"].path, tmp_path, *options)
    assert "holds 15 of 15 episodes" in printed
    assert f"{tmp_path} holds no run" in printed
    names = {path.name for path in tmp_path.glob("*/*")}
    assert {"r.html", "tables.md", "leaderboard.csv", "RavenFair-v0-accuracy.svg"} <= names


def test_a_page_never_takes_the_place_of_another_kind_of_file(study):
    with pytest.raises(UserError, match="names a page"):
        command("report", study["good"].path, "--out", study["good"].path / "episodes.jsonl")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
def test_a_full_disk_leaves_the_earlier_page(tmp_path):
    out = tmp_path / "report.html"
    out.write_text("earlier")
    (tmp_path / f".report.html.avr-gym.{os.getpid()}.part").symlink_to("/dev/full")
    with pytest.raises(OSError, match=r"No space left.*/report\.html'"):
        pages.save(out, "later")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_show_prints_an_episode_and_no_control_character(study, write_run, tmp_path):
    printed = command("show", study["hostile"].path, 5)
    assert all(part in printed for part in (HOSTILE, "episode 5: wrong", "heptagon", "Reference", "What was wrong"))
    assert ": wrong" in command("show", study["choice"].path, 1)
    assert ": right" in command("show", study["choice"].path, 1, "--run", 1)
    assert "\ufffd]0;title\ufffd" in command("show", write_run(tmp_path, "R", say="\x1b]0;title\x07").path, 0)


@pytest.mark.parametrize(("index", "cause"), [(5, "not been played yet"), (12, "indices are 0 to 11")])
def test_show_says_why_an_episode_is_not_there(study, index, cause):
    with pytest.raises(UserError, match=cause):
        command("show", study["unfinished"].path, index)


def test_show_calls_a_refusal_a_refusal(write_run, tmp_path):
    folder = write_run(tmp_path, "XN").path
    assert "episode 0: refusal" in command("show", folder, 0)
    assert "1: invalid format" in command("show", folder, 1)


def test_a_wrong_source_is_an_error(write_run, tmp_path):
    env, source, out = avr_gym.make("RavenFair-v0"), tmp_path / "data" / "puzzles.jsonl", tmp_path / "r.html"
    for seed, path in enumerate((source, tmp_path / "other" / source.name)):
        path.parent.mkdir()
        env.reset(seed=seed)
        path.write_text(json.dumps(env.puzzle.to_dict()) + "\n")
    folder = write_run(tmp_path / "run", "R", settings={"source": str(source), "split": "all"}).path
    source.parent.rename(tmp_path / "moved")
    avr_gym.registry._shared.clear()
    for words in (["report", folder], ["show", folder, 0]):
        for name, cause in (("typo", "no such file"), ("other", "is not the data set")):
            with pytest.raises(UserError, match=cause):
                command(*words, "--out", out, "--source", tmp_path / name / source.name)
            assert not out.exists()
    command("report", folder, "--out", out, "--source", tmp_path / "moved" / source.name)
    assert "data:image/png" in out.read_text(encoding="utf-8")
