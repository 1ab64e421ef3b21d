"""The one form of a mixture, and the data sets and exports that are made of it."""

import json
import pickle
import random
from collections import Counter
from itertools import islice

import pytest

import avr_gym
from avr_agents.model_folders import ModelRecord
from avr_gym import Mixture, UserError
from avr_gym.core.ids import bare_id
from avr_gym.core.teacher import Habits
from avr_gym.export import export
from avr_training import recipes, stream_traces
from avr_training.traces.pipeline import make_traces
from avr_training.traces.store import read_replies

ROWS = [
    {"env": "RavenFair-v0", "weight": 2, "settings": {"layouts": "out_in", "tools": []}},
    {"env": "OddOneOut-v0", "settings": {"image_size": 112, "difficulty": 1}},
]
YAML = """\
- env: RavenFair-v0
  weight: 2
  settings:
    layouts: out_in
    tools:
- {env: OddOneOut-v0, settings: {image_size: 112, difficulty: 1}}
"""


@pytest.mark.parametrize("seed", range(20))
def test_every_stretch_of_turns_holds_each_row_in_its_share(seed):
    rng = random.Random(seed)
    weights = [rng.choice([1, 2, 7, 0.1, 0.33]) for _ in range(rng.randint(1, 8))]
    mixture, had = Mixture({"env": "A", "weight": weight} for weight in weights), Counter()
    for number in range(300):
        assert mixture.counts(number) == [had[row] for row in range(len(weights))]
        assert all(abs(had[row] - number * weight / sum(weights)) < 2 for row, weight in enumerate(weights))
        row, before = mixture.place(number)
        assert before == had[row]
        had[row] += 1


def test_whole_weights_are_met_exactly_and_rows_have_names_of_their_own():
    mixture = Mixture(["m:A", {"env": "m:A", "weight": 3}, {"env": "B-v0", "weight": 2, "name": "easy"}])
    assert (mixture.names, mixture.counts(600)) == (["A", "A.2", "easy"], [100, 300, 200])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_a_list_of_rows_or_a_recipe(tmp_path, encoding):
    (tmp_path / "list.yaml").write_text(YAML.replace("\n", "\r\n"), encoding=encoding)
    assert Mixture.of(str(tmp_path / "list.yaml")) == Mixture(ROWS)
    (tmp_path / "words.txt").write_text("Look.\n")
    shared = "env_settings: {prompt: '@words.txt', image_size: 56}\nteacher: {reflect: 1}\n"
    (tmp_path / "recipe.yml").write_text(f"mixture:\n{YAML}{shared}", encoding=encoding)
    rows = Mixture.of(tmp_path / "recipe.yml")
    assert [(row.settings["prompt"], row.settings["image_size"]) for row in rows] == [("Look.", 56), ("Look.", 112)]
    assert [row.teacher for row in rows] == [{"reflect": 1}] * 2
    (tmp_path / "other.yaml").write_text(f"mixture: list.yaml\n{shared}")
    assert Mixture.of(tmp_path / "other.yaml") == rows


@pytest.mark.parametrize("rows", ["env: Arc-v0", "mixture: [Arc-v0, Zendo-v0]"])
@pytest.mark.parametrize("key", ["settings", "env-settings", "env_setings", "teachers"])
def test_settings_that_no_row_would_get_are_refused(tmp_path, rows, key):
    (tmp_path / "mix.yaml").write_text(f"{rows}\nsteps: 3\n{key}:\n  difficulty: 1\n")
    with pytest.raises(UserError, match=f"mix.yaml: {key} would not be read"):
        Mixture.read(tmp_path / "mix.yaml")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "is empty"),
        ({"RavenFair-v0": 2}, "is a list of rows"),
        (["RavenFair-v0", {"env": "Arc-v0", "weight": 0}], "row 2 of the mixture: weight"),
        ([{"env": "Arc-v0", "weight": float("inf")}], "row 1 of the mixture: weight"),
        (
            [{"env": "Arc-v0", "difficulty": 1}],
            "unknown setting 'difficulty'; the valid ones are env, weight, settings",
        ),
        ([{"env": "Arc-v0", "teacher": {"tool": "never"}}], "unknown setting 'tool'"),
        ([{"env": "Arc-v0", "name": "../up"}], "name"),
        (["Arc-v0", {"env": "Zendo-v0", "name": "arc-v0"}], "two rows"),
        (["Arc-v0", {"env": "Zendo-v0", "settings": {"layouts": "out_in"}}], "row Zendo-v0: unknown setting 'layouts'"),
        (["Arc-v0", {"env": "Zendo-v0", "weight": 0.01}], "Zendo-v0 would get none; ask for 101"),
        ([{"env": "Arc-v0", "settings": {"split": "test"}}], "name the split test, but train is asked for"),
        ("nowhere.yaml", "no such file"),
    ],
)
def test_a_wrong_mixture_is_named(rows, cause):
    with pytest.raises(UserError, match=cause):
        avr_gym.dataset(rows, size=4)


def test_a_data_set_holds_the_first_puzzles_of_each_row():
    data = pickle.loads(pickle.dumps(avr_gym.dataset(ROWS, split="val", size=6)))
    assert [item["row"] for item in data] == ["RavenFair-v0", "OddOneOut-v0", "RavenFair-v0"] * 2
    for row, size in zip(ROWS, (4, 2)):
        alone = avr_gym.dataset(row["env"], split="val", size=size, **row["settings"])
        mixed = [item for item in data if item["row"] == row["env"]]
        for one, other in zip(alone, mixed, strict=True):
            assert (one["puzzle_id"], one["text"]) == (other["puzzle_id"], other["text"])
            assert (one["image"] == other["image"]).all()


def test_each_row_is_exported_as_it_would_be_alone(cli, tmp_path):
    (tmp_path / "mix.yaml").write_text(YAML)
    assert (
        "Wrote 15 puzzles"
        in cli("export", tmp_path / "mix.yaml", "-n", 15, "--format", "jsonl", "--out", tmp_path / "all").stdout
    )
    assert list(json.loads((tmp_path / "all/mixture.json").read_text())["rows"]) == [row["env"] for row in ROWS]
    for row, size in zip(ROWS, (10, 5)):
        alone, mixed = tmp_path / row["env"], tmp_path / "all" / row["env"]
        export(row["env"], alone, size=size, format="jsonl", **row["settings"])
        assert {path.name: path.read_bytes() for path in alone.iterdir()} == {
            path.name: path.read_bytes() for path in mixed.iterdir()
        }
        assert avr_gym.make(row["env"], source=mixed).num_puzzles == size


@pytest.mark.parametrize(
    ("out", "options", "cause"),
    [("one.jsonl", {"size": 3}, "name a folder"), ("out", {}, "needs a size"), ("out", {"size": 3, "tool": 1}, "tool")],
)
def test_a_wrong_export_of_a_mixture_writes_nothing(tmp_path, out, options, cause):
    with pytest.raises(UserError, match=cause):
        export(ROWS, tmp_path / out, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "folder"),
    [
        ("mixture: [{env: Arc-v0, settings: {source: data}}]", "plans"),
        ("{mixture: [Arc-v0], env_settings: {source: data}}", "plans"),
        ("mixture: more/rows.yaml", "plans/more"),
        ("{env: Arc-v0, env_settings: {source: data}}", ""),
    ],
)
def test_a_source_counts_from_the_file_of_its_mixture(tmp_path, monkeypatch, text, folder):
    def source(settings):
        return tmp_path / settings["source"]

    monkeypatch.chdir(tmp_path)
    (tmp_path / "plans/more").mkdir(parents=True)
    (tmp_path / "plans/more/rows.yaml").write_text("- {env: Arc-v0, settings: {source: data}}")
    (tmp_path / "plans/mix.yaml").write_text(text)
    recipe = recipes.load("plans/mix.yaml")
    trained = Mixture.of(recipe.get("mixture") or recipe["env"], recipe.get("env_settings"))
    for (row,) in (Mixture.read("plans/mix.yaml"), trained):
        assert source(row.settings) == tmp_path / folder / "data"
    assert source(recipes.load("plans/mix.yaml", {"env_settings.source": "x"})["env_settings"]) == tmp_path / "x"


def twins(**settings):
    return [
        {"env": env, "settings": {"view": "text", **settings}} for env in ("RavenFair-v0", "RavenFairChoice-v0")
    ] + [{"env": "RavenFair-v0", "settings": {"view": "text", "tools": [], **settings}}]


@pytest.mark.parametrize("stored", [False, True])
def test_rows_with_the_same_puzzles_take_different_ones(tmp_path, stored):
    settings = {"source": str(tmp_path / "source.jsonl")} if stored else {}
    export("RavenFair-v0", tmp_path / "source.jsonl", size=12, split="train")
    rows = twins(**settings)
    assert len({bare_id(item["puzzle_id"]) for item in avr_gym.dataset(rows, size=12)}) == 12
    export(rows, tmp_path / "out", size=12, format="jsonl")
    assert avr_gym.make("RavenFair-v0", source=tmp_path / "out").num_puzzles == 12
    make_traces(rows, {}, tmp_path / "traces", episodes=6, habits=Habits(tools="never"))
    traces = [trace for env in {row["env"] for row in rows} for trace in read_replies(tmp_path / "traces", env)]
    assert len({bare_id(puzzle_id) for puzzle_id, _ in traces}) == 6
    if stored:
        assert len({bare_id(item["puzzle_id"]) for item in avr_gym.dataset(rows, size=18)}) == 12


def test_balanced_exports_and_streams_of_traces_do_so_too(tmp_path):
    export(twins(), tmp_path, size=21, split="test", format="jsonl", balanced=True)
    assert avr_gym.make("RavenFair-v0", source=tmp_path).num_puzzles == 21
    assert len({bare_id(row["puzzle_id"]) for row in islice(stream_traces(twins()), 6)}) == 6


def test_the_export_of_several_families_says_how_it_is_read(tmp_path):
    export(ROWS, tmp_path, size=3, format="jsonl")
    with pytest.raises(UserError, match="give the folder of one of its rows"):
        avr_gym.make("RavenFair-v0", source=tmp_path)


@pytest.mark.parametrize(
    ("asked", "row"),
    [({}, 0), ({"view": "image"}, 1), ({"tools": "zoom"}, 1), ({"tools": {"zoom": 1}}, 1), ({"tools": []}, 0)],
)
def test_evaluation_takes_the_row_that_had_what_is_asked_for_by_default(asked, row):
    mixture = Mixture([{"env": "RavenFair-v0", "settings": {"view": "text", "tools": []}}, "RavenFair-v0"])
    record = ModelRecord.of_training(mixture, [avr_gym.make(row.env, **row.settings) for row in mixture])
    assert record.row_for("RavenFair-v0", asked) is record.rows[row]
