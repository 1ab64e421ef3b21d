import numpy as np
import pytest
import skill

import avr_gym
from avr_agents import ablate
from avr_gym import Session, UserError

pytestmark = pytest.mark.usefixtures("own_registry")
EPISODES = 48


def test_every_figure_on_an_agent_whose_use_of_tools_is_known(tmp_path):
    result = ablate(skill.Asker, skill.ID, episodes=EPISODES, out=tmp_path)
    left = np.array([Session(skill.ID, index, split="test").episode.puzzle.value % 8 for index in range(EPISODES)])
    known, odd, checked = left % 4 == 0, left % 2 == 1, np.isin(left, (2, 4))
    right = {"no tools": known, "placebos": checked, "zoom alone": known, "ask alone": known | odd}
    right |= {"reflect alone": checked, "all tools": checked | odd}
    rows = result.conditions
    assert list(rows) == list(right)
    assert [row.accuracy["value"] for row in rows.values()] == pytest.approx([part.mean() for part in right.values()])
    for name in list(right)[1:]:
        gain = rows[name].gain
        assert (gain.puzzles, gain.difference) == (EPISODES, pytest.approx(right[name].mean() - known.mean()))
    assert 0 < result.seeing.low < result.seeing.difference == pytest.approx(odd.mean())
    asking = rows["ask alone"]
    assert (asking.calls, rows["all tools"].calls, rows["zoom alone"].with_call) == (odd.mean(), 1, None)
    assert (asking.with_call["value"], asking.without_call["value"]) == pytest.approx((1, known[~odd].mean()))
    assert rows["all tools"].drafts == ((~odd).sum(), (left == 2).sum(), (left == 0).sum())
    assert min(rows["all tools"].drafts) > 0


def test_it_goes_on_where_the_tokens_ran_out(tmp_path):
    stopped = ablate(skill.Climber, skill.ID, episodes=5, out=tmp_path, budget=70)
    assert (stopped.finished, [row.accuracy["n"] for row in stopped.conditions.values()]) == (False, [5, 2])
    first = (tmp_path / "no-tools/episodes.jsonl").read_bytes()
    assert ablate(skill.Climber, skill.ID, episodes=5, out=tmp_path).finished
    assert (tmp_path / "no-tools/episodes.jsonl").read_bytes() == first


def test_the_setting_tools_picks_those_that_are_tried_and_their_limits():
    rows = ablate("random", skill.ID, episodes=1, tools={"zoom": 5, "ask": None, "reflect": 0}).conditions
    tools = [row.run.settings["setup"]["tools"] for row in rows.values()]
    assert tools == [{}, {"zoom": 5, "ask": 1}, {"zoom": 5}, {"ask": 1}, {"zoom": 5, "ask": 1}]
    assert list(ablate("random", skill.ID, episodes=1, tools="ask").conditions) == ["no tools", "placebos", "all tools"]


def test_an_ablation_that_could_show_nothing_is_refused():
    with pytest.raises(UserError, match="has no tools"):
        ablate("random", "RavenFairDiscrete-v0")
    with pytest.raises(UserError, match="single-shot calls no tools"):
        ablate("single-shot", "RavenFair-v0", model="openai/a")


@pytest.mark.parametrize("env_id", list(avr_gym.ENV_IDS))
def test_the_placebos_of_every_id_take_their_call_and_show_the_same_on_any_puzzle(env_id):
    env = avr_gym.make(env_id, placebo=True, difficulty=0)
    for name in Session(env).episode.conditions.limits:
        call = {"name": name, "arguments": env.tool_type(name).sample(env.task, np.random.default_rng(0)) or {}}
        steps = [step for index in range(4) if (step := Session(env, index).reply(call)).status == "tool"]
        assert steps, name
        assert len({step.text for step in steps}) == 1
        assert all(step.image is None or np.ptp(step.image) == 0 for step in steps)


def test_the_command(cli, tmp_path):
    arguments = ["ablate", "RavenFairChoice-v0", "--agent", "solver", "--episodes", 2, "--set", "view=text"]
    assert cli(*arguments, "--dry-run", cwd=tmp_path).stdout == "6 episodes to play.\n"
    assert not list(tmp_path.iterdir())
    assert "All tools over placebos: +0.0 points" in cli(*arguments, cwd=tmp_path).stdout
    assert "Nothing to play" in cli(*arguments, cwd=tmp_path).stdout
