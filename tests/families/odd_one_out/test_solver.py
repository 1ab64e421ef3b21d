import pytest

import avr_agents
from avr_agents.runs.reader import Run


def accuracy(env_id="OddOneOut-v0", episodes=None, **settings):
    return avr_agents.evaluate("saliency", env_id, episodes=episodes, **settings)["accuracy"]


@pytest.mark.parametrize("env_id", ["OddOneOut-v0", "OddOneOutDiscrete-v0"])
def test_it_solves_default_scenes(env_id):
    assert accuracy(env_id, 300) >= 0.99


def test_it_names_all_seven_features_and_their_combinations():
    assert accuracy(episodes=150, features="all", coordinates="pixels") >= 0.95


@pytest.mark.parametrize("env_id", ["OddOneOut-v0", "OddOneOutDiscrete-v0"])
def test_it_finds_the_real_p3_target(env_id, reference):
    assert accuracy(env_id, source=reference / "data/p3/images") == 1


def test_it_uses_the_tools_on_hard_scenes(tmp_path):
    assert accuracy(episodes=60, features="all", feature_count=1, difficulty=4, out=tmp_path) >= 0.95
    run = Run(tmp_path)
    steps = [step for record in run.episodes() for step in run.replay(record).steps]
    assert {"zoom", "color"} <= {step.action for step in steps if step.status == "tool"}


@pytest.mark.parametrize("settings", [{"max_steps": 1}, {"max_steps": 2}, {"tools": []}, {"tools": {"zoom": 1}}])
def test_it_answers_within_any_budget(settings):
    assert accuracy(episodes=12, difficulty=4, **settings) > 0.8
