import json
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from servers import ScriptedServer

import avr_gym
from avr_agents import Run
from avr_gym import UserError
from avr_gym.core.ids import bare_id
from avr_gym.core.teacher import Habits
from avr_gym.export import export
from avr_gym.runtime.locks import locked
from avr_training import grpo_inputs, stream_traces
from avr_training.traces.pipeline import make_traces
from avr_training.traces.stream import TraceSource

SMALL = {"image_size": 112}


def rows(folder):
    return pq.read_table(folder / "train.parquet").to_pylist()


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traces")
    make_traces("OddOneOut-v0", SMALL, folder, episodes=80, habits=Habits())
    return folder


def test_traces_are_balanced_right_and_from_the_train_split(stored):
    traces = rows(stored)
    assert sum(row["uses_tools"] for row in traces) == 40
    assert any(row["corrected"] for row in traces)
    assert len({row["puzzle_id"] for row in traces}) == 80
    for row in traces:
        episode = avr_gym.replay(row["puzzle_id"], row["replies"], **SMALL)
        assert episode.correct
        assert episode.puzzle.split == "train"
        blocks = [block["type"] for message in row["messages"] for block in message["content"]]
        assert blocks.count("image") == len(row["images"]) == len(row["replies"])


def test_the_command_with_workers_writes_the_same(stored, cli, tmp_path):
    done = cli("traces", "OddOneOut-v0", "--episodes", 80, "--set", "image_size=112", "--workers", 2, "--out", tmp_path)
    assert "80 traces" in done.stdout
    assert rows(tmp_path) == rows(stored)


def test_a_weak_agent_sorts_the_puzzles(tmp_path):
    settings = {"layouts": "singleton_center", "difficulty": (0, 1)}
    make_traces("RavenFair-v0", settings, tmp_path, episodes=12, habits=Habits(), weak={"agent": "copy"})
    failed = {bare_id(record["puzzle_id"]): not record["correct"] for record in Run(tmp_path / "weak").episodes()}
    assert {row["uses_tools"] for row in rows(tmp_path)} == {False, True}
    assert all(row["uses_tools"] == failed[bare_id(row["puzzle_id"])] for row in rows(tmp_path))


@pytest.mark.extras
def test_a_model_teaches_and_is_not_asked_twice(tmp_path):
    env = avr_gym.make("RavenFairChoice-v0")
    targets = [env.catalog.get(index)[1].target + 1 for index in range(8)]
    with ScriptedServer([f"It fits. <answer>{json.dumps({'choice': targets[0]})}</answer>"]) as server:
        teacher = {"agent": "foresight", "model": "openai/x", "base_url": server.openai_url}
        for _ in range(2):
            (tmp_path / "train.parquet").unlink(missing_ok=True)
            counts = make_traces(
                "RavenFairChoice-v0", {"tools": []}, tmp_path, episodes=8, habits=Habits(), teacher=teacher
            )
        asked = sum("choice" in request.text for request in server.requests)
    assert asked == 8
    assert counts["kept"] == targets.count(targets[0]) == 8 - counts["ends wrong"]
    assert rows(tmp_path)[0]["replies"][0].startswith("It fits.")


def test_mistakes_are_refused(stored, tmp_path):
    for env_id, settings, out, cause in [
        ("OddOneOut-v0", {}, stored, "already holds traces"),
        ("OddOneOut-v0", {"split": "test"}, tmp_path, "train split only"),
        ("RavenFairDiscrete-v0", {}, tmp_path, "numbered actions"),
    ]:
        with pytest.raises(UserError, match=cause):
            make_traces(env_id, settings, out, episodes=2, habits=Habits())


def test_a_source_gives_its_train_split_only(reference):
    source = reference / "data/raven-fair/files"
    wanted = avr_gym.make("RavenFair-v0", source=source, split="train").num_puzzles
    ids = [row["puzzle_id"] for row in stream_traces("RavenFair-v0", source=source, tools=[])]
    assert len(set(ids)) == len(ids) == wanted
    assert all("_train" in puzzle_id for puzzle_id in ids)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A data set with a folder for each layout, so that its first puzzles are all of one."""
    folder = tmp_path_factory.mktemp("source") / "npz"
    export("RavenFair-v0", folder, size=56, split="train", layouts=["singleton_center", "left_right", "out_in"])
    return folder


def sample_of(source, count):
    catalog = avr_gym.make("RavenFair-v0", source=source, split="train").catalog
    ids = [catalog.get(catalog.sampled(number))[0] for number in range(count)]
    assert len({puzzle_id.split("/")[2] for puzzle_id in ids}) == 3
    return ids


@pytest.mark.parametrize("weak", [None, {"agent": "solver"}])
def test_traces_of_a_source_are_a_sample_of_it(source, tmp_path, weak):
    habits = Habits(tools="needed" if weak else "never")
    make_traces("RavenFair-v0", {"source": source}, tmp_path, episodes=9, habits=habits, weak=weak)
    assert [row["puzzle_id"] for row in rows(tmp_path)] == sample_of(source, 9)


def test_the_tokenizer_gets_a_sample_of_a_source(source):
    traces = TraceSource("RavenFair-v0", {"source": source}, Habits(tools="never")).sample(9)
    assert [trace.episode.puzzle_id for trace in traces] == sample_of(source, 9)


@pytest.mark.extras
def test_grpo_gets_a_sample_of_a_source_or_all_of_it(source):
    pytest.importorskip("datasets")
    assert list(grpo_inputs("RavenFair-v0", source=source, size=9)["train_dataset"]["puzzle_id"]) == sample_of(
        source, 9
    )
    assert len(grpo_inputs("RavenFair-v0", source=source)["train_dataset"]) == 56


def test_a_second_command_on_one_folder_is_refused(tmp_path):
    with locked(tmp_path), pytest.raises(UserError, match="another process"):
        make_traces("RavenFair-v0", {}, tmp_path, episodes=2, habits=Habits())


@pytest.mark.parametrize(
    ("env_id", "made_with", "met", "not_met"),
    [
        ("RavenFair-v0", {"layouts": "out_in"}, {"layouts": "out_in,left_right"}, {"layouts": "left_right"}),
        ("RavenFair-v0", {"regime": "color"}, {"rules": {"color": "constant"}}, {"regime": "size"}),
        ("OddOneOut-v0", {"difficulty": (1, 2)}, {"difficulty": (0, 4)}, {"difficulty": 1}),
        ("OddOneOut-v0", {"features": "color,size"}, {"exclude": "shape"}, {"exclude": "size"}),
    ],
)
def test_stored_traces_must_meet_the_recipes_controls(env_id, made_with, met, not_met, tmp_path):
    small = SMALL if env_id == "OddOneOut-v0" else {"view": "text"}
    make_traces(env_id, small | made_with, tmp_path, episodes=8, habits=Habits(tools="never"))
    for controls in (made_with, met, {}):
        assert TraceSource(env_id, small | controls, Habits(), tmp_path).size == 8
    with pytest.raises(UserError, match="does not meet the recipe's"):
        TraceSource(env_id, small | not_met, Habits(), tmp_path)


def test_stored_traces_of_a_source_must_meet_them_too(source, tmp_path):
    make_traces("RavenFair-v0", {"source": source}, tmp_path, episodes=9, habits=Habits(tools="never"))
    assert len(list(TraceSource("RavenFair-v0", {"source": source}, Habits(), tmp_path))) == 9
    with pytest.raises(UserError, match="does not meet the recipe's layouts=out_in"):
        TraceSource("RavenFair-v0", {"source": source, "layouts": "out_in"}, Habits(), tmp_path)


@pytest.mark.parametrize("version", [1, 2])
def test_a_trace_whose_replies_are_not_understood_any_more_trains_as_it_was_made(stored, tmp_path, version):
    table = pq.read_table(stored / "train.parquet")
    changed = table.to_pylist()
    for row in changed:
        row["replies"] = [f"Turn {number}." for number in range(len(row["replies"]))]
        for message, reply in zip(row["messages"][1::2], row["replies"], strict=True):
            message["content"][0]["text"] = reply
    about = json.loads(table.schema.metadata[b"avr_gym"]) | {"format": version}
    if version == 1:
        about |= about.pop("rows")[0]
    table = pa.Table.from_pylist(changed, table.schema.with_metadata({"avr_gym": json.dumps(about)}))
    pq.write_table(table.drop_columns(["actions", "row"]) if version == 1 else table, tmp_path / "train.parquet", 30)
    then, now = (TraceSource("OddOneOut-v0", SMALL, Habits(), folder) for folder in (stored, tmp_path))
    for made, trained, row in zip(then, now, changed, strict=True):
        assert trained.replies == row["replies"]
        for shown, again in zip(made.episode.turns, trained.episode.turns, strict=True):
            assert shown.text == again.text
            assert np.array_equal(shown.image, again.image)
    with pytest.raises(UserError, match=r"breaks a limit|only with the tools"):
        list(TraceSource("OddOneOut-v0", SMALL | {"tools": []}, Habits(), tmp_path))


def test_the_stream_has_the_columns_of_the_file(stored):
    streamed = list(islice(stream_traces("OddOneOut-v0", **SMALL), 3))
    assert streamed[0].keys() == rows(stored)[0].keys()
    assert len({row["puzzle_id"] for row in streamed}) == 3


def test_stored_traces_are_checked_when_they_are_trained_on(stored, tmp_path):
    assert [trace.replies for trace in TraceSource("OddOneOut-v0", SMALL, Habits(), stored)] == [
        row["replies"] for row in rows(stored)
    ]
    with pytest.raises(UserError, match="breaks a limit with the recipe's env_settings"):
        list(TraceSource("OddOneOut-v0", SMALL | {"tools": []}, Habits(), stored))
    with pytest.raises(UserError, match="traces of OddOneOut-v0, not of RavenFair-v0"):
        TraceSource("RavenFair-v0", {}, Habits(), stored)
    table = pq.read_table(stored / "train.parquet")
    leaked = table.set_column(table.schema.get_field_index("puzzle_id"), "puzzle_id", [["odd-v0/test/0"] * 80])
    pq.write_table(leaked, tmp_path / "train.parquet")
    with pytest.raises(UserError, match="not a puzzle of the train split"):
        list(TraceSource("OddOneOut-v0", SMALL, Habits(), tmp_path))
