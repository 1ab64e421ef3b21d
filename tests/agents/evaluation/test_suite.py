import json

import numpy as np
import pytest
import skill
from servers import Reply, ScriptedServer

import avr_gym
from avr_agents import Run, suite
from avr_agents.evaluation import protocols
from avr_agents.evaluation.budgets import Forecast
from avr_agents.evaluation.protocols import Choices
from avr_agents.evaluation.suite import SuitePlan
from avr_agents.runs import fingerprints
from avr_gym import UserError

pytestmark = pytest.mark.usefixtures("own_registry")


def climb(**options):
    return suite(skill.Climber, **{"envs": [skill.ID], "views": ["image"]} | options)


def stored(folder):
    return {path: path.read_bytes() for path in folder.rglob("episodes.jsonl")}


def test_the_level_of_a_scripted_agent_is_found_through_the_runner():
    found = [climb(seed=seed).climbs[0].reach for seed in range(8)]
    assert np.mean([reach.value for reach in found]) == pytest.approx(3.5, abs=0.3)
    assert sum(reach.low <= 3.5 <= reach.high for reach in found) >= 7
    assert len(set(found)) > 4


def test_levels_above_the_reach_are_only_probed_and_each_view_has_its_own(tmp_path):
    result = climb(out=tmp_path, views=None, agent_args={"image": 1.5, "text": 20, "width": 0.05})
    image, text = result.climbs
    assert [tally.played for tally in image.tallies] == [20] * 4 + [2] * 6
    assert (image.reach.value, text.reach.where) == (1.5, "above")
    assert (result.score["value"], result.score_of("text")["value"]) == pytest.approx((0.2, 1))
    one, other = (Run(tmp_path / "skill-Told" / name) for name in ("image-1", "text-1"))
    assert one.summary["accuracy"] == 1
    assert list(one.scores.puzzles) == list(other.scores.puzzles)


def test_an_agent_that_recovers_is_played_in_full_again():
    def gifted(obs):
        level, value = skill.told(obs["text"])
        return {"value": value * (level >= 5)}

    (found,) = suite(gifted, envs=[skill.ID], views="image").climbs
    assert [tally.played for tally in found.tallies] == [20, 20, 2, 2, 2, 2, 20, 20, 20, 20]
    assert found.score["value"] == pytest.approx(0.5)


def test_a_suite_that_ran_out_of_tokens_has_no_score_and_goes_on_to_the_same_result(tmp_path):
    whole = climb()
    stopped = climb(out=tmp_path, budget=500)
    assert (stopped.finished, stopped.score, stopped.tokens) == (False, None, 500)
    assert climb(out=tmp_path) == whole
    before = stored(tmp_path)
    assert (climb(out=tmp_path), stored(tmp_path)) == (whole, before)


def test_what_a_folder_holds_beyond_the_counts_changes_no_result(tmp_path):
    assert climb(out=tmp_path, episodes=30, levels=(6, 9)) == climb(episodes=30, levels=(6, 9))
    assert climb(out=tmp_path) == climb()


def test_another_agent_is_refused_before_anything_is_played(tmp_path):
    climb(out=tmp_path, levels=5)
    before = stored(tmp_path)
    with pytest.raises(UserError, match=r"agent_args\.image was not set"):
        climb(out=tmp_path, agent_args={"image": 1})
    assert stored(tmp_path) == before


@pytest.mark.extras
def test_the_estimate_bounds_the_calls_of_a_model_and_makes_none(tmp_path):
    with ScriptedServer(lambda request: Reply('<answer>{"value": 0}</answer>')) as server:
        given = {"agent": "single-shot", "model": "openai/a", "base_url": server.openai_url}
        plan = SuitePlan(Choices(envs=[skill.ID], views="text", episodes=5), given)
        least, most = plan.costs(tmp_path)
        assert (least.calls, most.calls, len(server.requests), list(tmp_path.iterdir())) == (26, 50, 0, [])
        assert 0 < least.input_tokens < most.input_tokens
        assert plan.run(tmp_path).climbs[0].reach.where == "below"
        assert len(server.requests) == least.calls
        assert plan.costs(tmp_path) == (Forecast(), Forecast())


def test_each_family_and_view_gets_those_of_the_named_tools_that_it_has(tmp_path):
    given = {"envs": ["Zendo-v0", "Folding-v0"], "levels": 0, "episodes": 1}
    suite("random", out=tmp_path / "some", tools="test,zoom", **given)
    tools = {path.parent.relative_to(tmp_path / "some").as_posix(): path for path in tmp_path.glob("*/*/*/run.json")}
    assert {name: list(Run(path.parent).settings["env_settings"]["tools"]) for name, path in tools.items()} == {
        "Zendo-v0/image-0": ["test", "zoom"],
        "Zendo-v0/text-0": ["test"],
        "Folding-v0/image-0": ["zoom"],
        "Folding-v0/text-0": [],
    }
    with pytest.raises(UserError, match="unknown tool 'zom'"):
        suite("random", out=tmp_path / "typo", tools=["zom"], **given)


def test_solver_is_each_familys_own():
    result = suite("solver", levels=0, episodes=1)
    assert {climb.env_id for climb in result.climbs} == {next(iter(f.tasks)) for f in avr_gym.FAMILIES.values()}
    assert result.score["value"] == pytest.approx(1)


def test_a_preset_never_changes_and_fits_the_families():
    preset = protocols.read_preset("standard-v1")
    assert fingerprints.of_text(preset.model_dump_json()) == "a6053cf756e68926"
    installed = preset.envs.keys() & avr_gym.ENV_IDS.keys()
    assert len(installed) >= 2
    assert all(preset.envs[env_id] == protocols.whole_scope(env_id) for env_id in installed)


def test_a_result_says_how_it_deviates(tmp_path, monkeypatch):
    counts = "counts: {episodes: 3, probes: 1, window: 2, floor: 0.1}"
    (tmp_path / "small-v1.yaml").write_text(f"{counts}\nenvs: {{'{skill.ID}': {{levels: [0, 1], views: [text]}}}}")
    monkeypatch.setattr(protocols, "_PRESETS", tmp_path)

    def deviations(**options):
        return suite("random", preset="small-v1", **options).deviations

    assert deviations() == deviations(episodes=3, placebo=False, split="test", seed=4) == []
    assert deviations(levels=1, episodes=2, tools=[], split="val") == [
        f"levels 1 to 1 as text for {skill.ID}",
        "2 puzzles a level, not 3",
        "other settings: split, tools",
    ]
    assert deviations(envs="RavenFair-v0", levels=0) == [f"left out: {skill.ID}", "added: RavenFair-v0"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"preset": "standard"}, "standard-v1"),
        ({"difficulty": 3}, "takes no difficulty"),
        ({"colour": 3}, "has the setting colour"),
        ({"levels": 12}, "it has levels 0 to 9"),
        ({"views": ["both"]}, "views"),
    ],
)
def test_what_cannot_be_played_is_named(options, cause):
    with pytest.raises(UserError, match=cause):
        climb(**options)


def test_the_command(cli, tmp_path):
    arguments = ["suite", "--agent", "solver", "--env", "RavenFair-v0", "--env", "OddOneOut-v0", "--levels", "0-1"]
    arguments += ["--episodes", 2, "--set", "legend=true"]
    assert "12 episodes to play." in cli(*arguments, "--dry-run", cwd=tmp_path).stdout
    assert not list(tmp_path.iterdir())
    printed = cli(*arguments, cwd=tmp_path).stdout
    assert all(words in printed for words in ("above 1", "Suite score: 100.0%", "NOT the preset standard-v1", "legend"))
    (path,) = tmp_path.glob("runs/*/suite.json")
    assert json.loads(path.read_bytes())["climbs"][0]["tallies"][1] == {"level": 1, "right": 2, "played": 2}
