import json
import shutil

import pytest
from evaluations import lines, played

import avr_gym
from avr_agents import evaluate
from avr_gym import UserError

ENV = "RavenFair-v0"


def write_source(path, indices):
    env, puzzles = avr_gym.make(ENV), []
    for index in indices:
        env.reset(options={"index": index})
        puzzles.append(json.dumps(env.puzzle.to_dict()))
    path.write_text("\n".join(puzzles))
    return path


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"prompt": "Solve it."}, "prompt_hash"),
        ({"view": "text"}, 'view was "image" and is now "text"'),
        ({"split": "val"}, "split"),
        ({"layouts": ["out_in"]}, "layouts was not set"),
        ({"reward": "exact"}, "reward"),
        ({"max_steps": 3}, "max_steps"),
        ({"tools": ["zoom"]}, "tools"),
        ({"agent": "copy"}, "agent"),
        ({"env_id": "RavenFairChoice-v0"}, "env_id"),
        ({"episodes": 2}, "more than episodes=2"),
        ({"runs": 1}, "more than runs=1"),
    ],
)
def test_a_change_that_could_alter_results_is_refused_by_name(tmp_path, change, named):
    call = {"agent": "random", "env_id": ENV, "episodes": 3, "runs": 2, "out": tmp_path}
    evaluate(**call)
    before = {path: path.read_bytes() for path in tmp_path.glob("*.json*")}
    with pytest.raises(UserError, match=named):
        evaluate(**call | change)
    assert {path: path.read_bytes() for path in tmp_path.glob("*.json*")} == before


def test_a_name_does_not_hide_another_agent(tmp_path):
    assert evaluate("random", ENV, episodes=1, name="mine", out=tmp_path)["agent"] == "mine"
    with pytest.raises(UserError, match='played_by was "random" and is now "copy"'):
        evaluate("copy", ENV, episodes=2, name="mine", out=tmp_path)


def test_a_run_grows_into_the_run_that_was_asked_for_at_once(tmp_path):
    evaluate("random", ENV, episodes=3, out=tmp_path / "grown")
    evaluate("random", ENV, episodes=5, runs=2, concurrency=3, view="image", out=tmp_path / "grown")
    assert evaluate("random", ENV, max_steps=8, out=tmp_path / "grown")["episodes"] == 10
    evaluate("random", ENV, episodes=5, runs=2, out=tmp_path / "whole")
    assert played(tmp_path / "grown") == played(tmp_path / "whole")
    assert len({json.dumps(line["answer"]) for line in lines(tmp_path / "whole")}) == 10


def test_a_source_is_known_by_its_content(tmp_path):
    folder, out = tmp_path / "data", tmp_path / "data" / "run"
    folder.mkdir()
    source = write_source(folder / "puzzles.jsonl", range(4))
    evaluate("random", ENV, episodes=1, source=source, out=out)
    assert evaluate("random", ENV, episodes=2, source=shutil.copy(source, tmp_path), out=out)["episodes"] == 2
    write_source(source, [0, 1, 2, 9])
    with pytest.raises(UserError, match="source was"):
        evaluate("random", ENV, episodes=3, source=source, out=out)


def test_a_source_is_played_whole_and_no_further(tmp_path):
    source = write_source(tmp_path / "puzzles.jsonl", range(4))
    assert evaluate("solver", ENV, source=source)["episodes"] == 4
    with pytest.raises(UserError, match="the source has 4 puzzles"):
        evaluate("solver", ENV, source=source, episodes=5, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_left_out_puzzles_are_reported(reference):
    with pytest.warns(UserWarning, match="201"):
        summary = evaluate("solver", ENV, source=reference / "data" / "paper-questions", view="text")
    assert (summary["episodes"], summary["accuracy"], summary["figures"].get("paper_ssim")) == (56, 1, None)
    assert "201" in summary["notes"][0]


def test_an_agent_with_other_bound_values_is_refused(tmp_path):
    def always(choice):
        return lambda obs: choice

    evaluate(always("1"), "RavenFairChoice-v0", episodes=1, out=tmp_path)
    evaluate(always("1"), "RavenFairChoice-v0", episodes=2, out=tmp_path)
    with pytest.raises(UserError, match="agent_code"):
        evaluate(always("2"), "RavenFairChoice-v0", episodes=3, out=tmp_path)
