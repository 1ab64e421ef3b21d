import json
import re
from collections import Counter

import pytest
from evaluations import lines, played

from avr_agents import Agent, evaluate
from avr_agents.evaluation.interactive import InteractiveRun
from avr_agents.evaluation.plan import EvalOptions, EvalPlan
from avr_agents.evaluation.runner import run_plan
from avr_agents.play.game import Game
from avr_agents.runs.settings import decisive
from avr_cli.summaries import format_summary
from avr_gym import UserError
from avr_gym.export import export


def plan(**fields):
    return EvalPlan(EvalOptions.read({"agent": "single-shot", "env": "RavenFair-v0"} | fields))


def differences(earlier, now):
    before, after = decisive(earlier), decisive(now)
    return [name.partition(".")[0] for name in before | after if before.get(name) != after.get(name)]


@pytest.fixture
def checkpoint(tmp_path):
    trained_with = {"tools": [], "prompt": "Go on.", "max_steps": 2, "split": "train"}
    (tmp_path / "avr_gym.json").write_text(json.dumps({"format": 1, "env_settings": trained_with}))
    (tmp_path / "model.safetensors").write_bytes(b"1234")
    return tmp_path


def test_the_settings_of_a_model_folder_are_applied_and_reported(checkpoint):
    settings = plan(model=f"hf/{checkpoint}", env_settings={"max_steps": 5}).settings
    assert settings["env_settings"] == {
        "tools": {},
        "prompt": "Go on.",
        "exact_prompt": True,
        "max_steps": 5,
        "split": "test",
    }
    assert settings["notes"] == [
        "Settings taken from the model: tools=[], prompt=Go on., exact_prompt=True",
        "Settings of the model that were overridden: max_steps=2",
    ]


def test_a_checkpoint_sees_the_whole_prompt_that_it_was_trained_on(checkpoint):
    stages = [{"env_id": "RavenFair-v0", "env_settings": {}}]
    record = {"format": 2, "env_id": "RavenFair-v0", "prompt": "An earlier wording.", "stages": stages}
    (checkpoint / "avr_gym.json").write_text(json.dumps(record))
    assert plan(model=f"hf/{checkpoint}").settings["prompt"] == "An earlier wording."
    assert "<answer>" in plan(model=f"hf/{checkpoint}", env_settings={"prompt": "Mine."}).settings["prompt"]


def test_new_weights_are_a_change_and_a_run_folder_beside_them_is_none(checkpoint):
    before = plan(model=f"hf/{checkpoint}").settings
    evaluate("random", "RavenFair-v0", episodes=1, out=checkpoint / "eval")
    assert differences(before, plan(model=f"hf/{checkpoint}").settings) == []
    (checkpoint / "model.safetensors").write_bytes(b"1235")
    assert [change.split()[0] for change in differences(before, plan(model=f"hf/{checkpoint}").settings)] == [
        "checkpoint"
    ]


def test_each_setting_of_a_model_is_a_change():
    changes = {"model": "openai/b", "temperature": 0.5, "max_tokens": 9, "shots": 1, "agent_args": {"cot": False}}
    found = differences(plan(model="openai/a").settings, plan(**changes).settings)
    assert {change.split()[0] for change in found} == set(changes)


def test_the_preset_paper():
    settings = plan(model="openai/a", preset="paper").settings
    setup, model = settings["setup"], settings["agent_settings"]
    assert (settings["episodes"], settings["runs"], setup["view"], setup["tools"]) == (1200, 5, "text", {})
    assert (model["temperature"], model["agent_args"]) == (0.1, {"retries": 0})
    changed = plan(model="openai/a", preset="paper", temperature=0, runs=2, env_settings={"layouts": "out_in"}).settings
    assert (changed["agent_settings"]["temperature"], changed["runs"], changed["episodes"]) == (0, 2, 200)


def test_the_papers_six_layouts_get_the_same_share(tmp_path):
    assert evaluate("solver", "RavenFair-v0", preset="paper", episodes=18, runs=1, out=tmp_path)["accuracy"] == 1
    layouts = Counter(line["traits"]["layout"][0] for line in lines(tmp_path))
    assert (len(layouts), set(layouts.values()), layouts["out_in_grid"]) == (6, {3}, 0)
    assert len({line["puzzle_id"] for line in lines(tmp_path)}) == 18


@pytest.mark.parametrize(
    ("settings", "kind"),
    [({"difficulty": (1, 3)}, "difficulty"), ({"features": ["color", "size", "shape"]}, "feature")],
)
def test_scenes_can_be_balanced(settings, kind):
    summary = evaluate("random", "OddOneOut-v0", episodes=6, balance=next(iter(settings)), **settings)
    assert [group["n"] for group in summary["breakdowns"][kind].values()] == [2, 2, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"episodes": 0}, "episodes: Input should be greater than 0"),
        ({"veiw": "text"}, "unknown setting 'veiw'"),
        ({"balance": "layouts"}, "also set the layouts"),
        ({"balance": "view"}, "unknown setting to balance"),
        ({"preset": "papr"}, "unknown preset"),
        ({"temperature": 1}, "takes no temperature"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(UserError, match=message):
        evaluate("random", "RavenFair-v0", **options)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Its folders are layouts, so its first files are all of one."""
    folder = tmp_path_factory.mktemp("export") / "puzzles"
    export("RavenFair-v0", folder, size=40, balanced=True, layouts=["singleton_center", "up_down"])
    return folder


@pytest.mark.parametrize("options", [{}, {"balance": "layouts", "layouts": ["singleton_center", "up_down"]}])
def test_a_part_of_a_source_is_a_sample_of_all_of_it(source, tmp_path, options):
    for episodes in (4, 10):
        summary = evaluate("random", "RavenFair-v0", source=source, episodes=episodes, out=tmp_path, **options)
    assert (len(summary["breakdowns"]["layout"]), summary["puzzles"]) == (2, 10)
    assert max(int(re.search(r"RAVEN_(\d+)", line["puzzle_id"])[1]) for line in lines(tmp_path)) >= 10
    assert summary["splits"] == Counter(
        re.search(r"_(train|val|test)", line["puzzle_id"])[1] for line in lines(tmp_path)
    )
    assert "Episodes by split: " in format_summary(summary)


def test_a_checkpoint_is_scored_on_its_training_puzzles_only_if_they_are_named(checkpoint, source):
    def splits(**given):
        puzzles = plan(model=f"hf/{checkpoint}", env_settings={"source": source, **given}).puzzles
        return {puzzles.start(index).episode.puzzle.split for index in range(puzzles.size)}

    assert (splits(), splits(split="all")) == ({"test"}, {"train", "val", "test"})
    with pytest.raises(UserError, match="only held-out puzzles"):
        splits(source=next(source.rglob("*_train.npz")))
    (checkpoint / "avr_gym.json").write_text('{"format": 1, "trained_on": {"split": "test"}}')
    assert splits() == {"val"}
    (checkpoint / "avr_gym.json").write_text('{"format": 1, "trained_on": {"split": "all"}}')
    with pytest.raises(UserError, match="trained on every split"):
        splits()


def test_agents_know_their_run_and_what_they_note_is_counted():
    class Noting(Agent):
        def act(self, obs):
            self.usage.notes += [f"this is run {self.briefing.run}"] * 2
            self.usage.unreadable_ratings = 3 * self.briefing.run
            return "1"

    summary = evaluate(Noting, "RavenFairChoice-v0", episodes=2, runs=2)
    assert summary["usage_notes"] == {"this is run 0": 2, "this is run 1": 2}
    assert (summary["usage"]["unreadable_ratings"], summary["figures"]["unreadable_ratings"]["value"]) == (6, 0.5)
    assert "In 2 of 4 episodes: this is run 1" in format_summary(summary)


def test_a_person_plays_the_sample_that_agents_play(source, tmp_path):
    evaluate("random", "RavenFairChoice-v0", source=source, episodes=3, out=tmp_path / "agent")
    game = Game(InteractiveRun("RavenFairChoice-v0", {"source": source}, episodes=3, out=tmp_path / "person"))
    for _ in range(3):
        game.act(game.state()["turn"], "1")
        game.advance(game.state()["turn"])
    game.run.close()
    ids = [[line["puzzle_id"] for line in lines(tmp_path / who)] for who in ("agent", "person")]
    assert ids[0] == ids[1]
    assert len({puzzle_id.split("/")[2] for puzzle_id in ids[0]}) == 2


def test_only_the_chosen_indices_are_played(tmp_path):
    chosen = plan(agent="random", episodes=10)
    assert [run_plan(chosen, tmp_path, indices=indices).played for indices in ([7, 2], [2, 9])] == [2, 1]
    evaluate("random", "RavenFair-v0", episodes=10, out=tmp_path / "all")
    assert played(tmp_path) == [played(tmp_path / "all")[index] for index in (2, 7, 9)]
