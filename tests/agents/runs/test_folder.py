import json
import resource

import pytest
from evaluations import lines, played

from avr_agents import Run, evaluate
from avr_gym import DataError, UserError
from avr_gym.core.ids import bare_id

ENV = "RavenFairChoice-v0"


def run(out, **options):
    return evaluate("random", ENV, **{"episodes": 6, "out": out} | options)


@pytest.fixture
def out(tmp_path):
    run(tmp_path / "run")
    return tmp_path / "run"


def test_the_folder_holds_what_is_documented(out):
    settings, summary = (json.loads((out / name).read_text()) for name in ("run.json", "summary.json"))
    assert (settings["format"], settings["setup"]["split"], settings["shows_choices"]) == (2, "test", True)
    assert [bare_id(line["puzzle_id"]) for line in lines(out)] == [f"raven-v0/test/{index}" for index in range(6)]
    assert (summary["episodes"], summary["finished"]) == (6, True)
    assert summary["accuracy"] == sum(line["correct"] for line in lines(out)) / 6
    assert summary == Run(out).summary


def test_an_episode_is_replayed_with_its_images(tmp_path):
    def zoomer(obs):
        return {"name": "zoom", "arguments": {"bbox": [0, 0, 500, 500]}} if "Zoom on" not in obs["text"] else "3"

    evaluate(zoomer, ENV, episodes=2, out=tmp_path, difficulty=range(2, 4), tools=["zoom"], reward=lambda episode: 7)
    for line in Run(tmp_path).episodes():
        episode = Run(tmp_path).replay(line)
        assert (episode.correct, episode.steps[0].image is not None, line["reward"]) == (line["correct"], True, 7)


@pytest.mark.parametrize("lost", [1, 2, 40, 700])
@pytest.mark.parametrize("junk", [b"", b"\n", b"\0\0\0"])
def test_a_torn_last_line_is_played_again(out, lost, junk):
    before, path = played(out), out / "episodes.jsonl"
    kept = path.read_bytes()[:-lost]
    path.write_bytes(kept + junk)
    assert len(Run(out).scores) - kept.count(b"\n") in ((0, 1) if lost == 1 else (0,))
    assert run(out, episodes=7)["episodes"] == 7
    assert played(out)[:6] == before


def test_files_that_an_editor_has_saved_read_the_same(out):
    before = Run(out).summary
    for name in ("run.json", "episodes.jsonl"):
        (out / name).write_bytes(b"\xef\xbb\xbf" + (out / name).read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    assert Run(out).summary == before
    assert run(out, episodes=8)["episodes"] == 8


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("episodes.jsonl", lambda text: "{oops\n" + text, "line 1 is not JSON"),
        ("episodes.jsonl", lambda text: '{"index": 1}\n' + text, "line 1 is not one of ours"),
        ("episodes.jsonl", lambda text: text + text, "6 episodes are there twice"),
        ("episodes.jsonl", lambda text: text.replace('"traits":{', '"traits":3,"x":{'), "wrong field"),
        ("run.json", lambda text: text.replace('"format": 2', '"format": 3'), "upgrade avr-gym"),
        ("run.json", lambda text: "[]", "not the settings"),
        ("run.json", lambda text: text[:20], "not JSON"),
    ],
)
def test_damage_is_named_and_left_alone(out, name, change, message):
    damaged = change((out / name).read_text())
    (out / name).write_text(damaged)
    with pytest.raises(DataError, match=message):
        run(out)
    assert (out / name).read_text() == damaged


def test_results_without_settings_are_not_overwritten(out):
    (out / "run.json").unlink()
    with pytest.raises(DataError, match="holds results"):
        run(out)


def test_a_second_writer_is_refused(tmp_path):
    def intruder(obs):
        with pytest.raises(UserError, match="being written by another process"):
            run(tmp_path)
        return "1"

    assert evaluate(intruder, ENV, episodes=1, out=tmp_path)["coverage"] == 1


def test_a_full_disk_gives_one_line_and_damages_nothing(cli, tmp_path):
    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (15_000, 15_000))

    arguments = ["eval", ENV, "--agent", "random", "--episodes", 30, "--out", tmp_path / "run"]
    done = cli(*arguments, check=False, preexec_fn=fill_up)
    assert (done.returncode, done.stderr) == (1, f"error: {tmp_path / 'run' / 'episodes.jsonl'}: File too large\n")
    assert 0 < len(lines(tmp_path / "run")) < 30
    run(tmp_path / "run", episodes=30)
    run(tmp_path / "clean", episodes=30)
    assert played(tmp_path / "run") == played(tmp_path / "clean")
