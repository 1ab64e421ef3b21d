import sys

import pytest

from avr_agents import Agent, evaluate
from avr_agents.loading import model_free_agents
from avr_gym import ENV_IDS, UserError
from avr_gym.core import references

ENV = "RavenFairChoice-v0"
OWN = """
import avr_agents
class Always(avr_agents.Agent):
    def __init__(self, choice="nothing"):
        self.choice = choice
    def act(self, obs):
        return {"choice": self.choice}
NUMBER = 3
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    (tmp_path / "my_own.py").write_text(OWN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path / "my_own.py"
    sys.modules.pop("my_own", None)


@pytest.mark.parametrize("name", ["my_own:Always", "./my_own.py:Always"])
def test_an_agent_is_found_in_the_working_directory_and_gets_its_arguments(own, name):
    assert evaluate(name, ENV, episodes=2, agent_args={"choice": 2})["coverage"] == 1


def test_an_edited_module_cannot_go_on_with_a_run(own):
    evaluate("my_own:Always", ENV, episodes=1, out="run")
    own.write_text(OWN + "THRESHOLD = 2\n")
    with pytest.raises(UserError, match="agent_code"):
        evaluate("my_own:Always", ENV, episodes=2, out="run")


@pytest.mark.parametrize(
    ("agent", "options", "message"),
    [
        ("solvr", {}, "unknown agent 'solvr'.*solver.*single-shot"),
        ("no_such_module:A", {}, "no module no_such_module"),
        (":A", {}, "names no module"),
        ("my_own:Never", {}, "defines no Never"),
        ("my_own:NUMBER", {}, "is no agent"),
        ("my_own:Always", {"agent_args": {"choise": 1}}, "does not fit agent_args"),
        ("saliency", {}, "does not play RavenFairChoice-v0"),
        ("solver", {"model": "openai/x"}, "takes no model"),
        ("single-shot", {}, "needs a model"),
        ("policy", {}, "needs a checkpoint"),
        (Agent(), {}, "pass the class"),
    ],
)
def test_a_mistake_is_named(own, agent, options, message):
    with pytest.raises(UserError, match=message):
        evaluate(agent, ENV, episodes=1, **options)


def test_a_package_adds_an_agent_by_entry_point(own, monkeypatch):
    monkeypatch.setitem(references.installed("agents"), "always", "my_own:Always")
    assert evaluate("always", ENV, episodes=2, agent_args={"choice": 2})["coverage"] == 1


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_every_listed_agent_plays(env_id):
    names = model_free_agents(env_id)
    assert names[0] == "random"
    assert set(names) <= {"random", *ENV_IDS[env_id].agents}
    assert [evaluate(name, env_id, episodes=1)["episodes"] for name in names] == [1] * len(names)
