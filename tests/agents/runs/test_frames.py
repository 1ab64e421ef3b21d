import json
import shutil
from pathlib import Path

import pytest

from avr_agents import Agent, Run, evaluate

pytest.importorskip("pandas")
pytestmark = pytest.mark.extras


class Guesser(Agent):
    def act(self, obs):
        self.usage.input_tokens += 10
        return {"choice": self.briefing.seed % 8 + 1}


def test_a_frame_has_each_episode_with_the_numbers_of_the_summary(tmp_path):
    given = {"episodes": 12, "runs": 2, "concurrency": 3, "prices": {"input": 5, "output": 1}}
    summary = evaluate(
        Guesser, "RavenFairChoice-v0", view="text", out=tmp_path, difficulty=(2, 5), balance="difficulty", **given
    )
    frame = Run(tmp_path).to_frame()
    assert list(zip(frame["run"], frame["index"])) == [(run, index) for run in range(2) for index in range(12)]
    assert frame["correct"].tolist() == frame["accuracy"].astype(bool).tolist()
    assert frame["dollars"].sum() == pytest.approx(24 * 10 * 5 / 1e6)
    by_level = {level: found["value"] for level, found in summary["breakdowns"]["difficulty"].items()}
    assert frame.groupby("difficulty")["correct"].mean().to_dict() == pytest.approx(by_level)


def test_a_run_of_format_1_and_an_empty_run_load_too(tmp_path):
    run = Run(Path(__file__).parents[2] / "stored/v1/run")
    frame = run.to_frame()
    assert (frame["reward"].mean(), frame["dollars"].isna().all()) == (pytest.approx(run.summary["reward"]), True)
    assert set(frame["split"]) == {"test"}
    (tmp_path / "run.json").write_bytes((run.path / "run.json").read_bytes())
    assert len(Run(tmp_path).to_frame()) == 0


@pytest.mark.parametrize(("played", "split"), [("val", "val"), ("all", "unknown")])
def test_a_run_of_format_1_on_a_source_has_the_split_that_it_played(tmp_path, played, split):
    runs = (Path(__file__).parents[2] / "stored/v1/unfinished/runs").iterdir()
    stored = next(run for run in map(Run, runs) if "source" in run.settings["env_settings"])
    shutil.copytree(stored.path, tmp_path, dirs_exist_ok=True)
    stored.settings["setup"]["split"] = played
    (tmp_path / "run.json").write_text(json.dumps(stored.settings))
    run = Run(tmp_path)
    assert set(run.to_frame()["split"]) == set(run.summary["splits"]) == {split}
