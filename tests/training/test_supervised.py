"""Real, short runs of the supervised trainer, and the agent `policy` on what they save."""

import csv
import json
import shlex

import pytest
from evaluations import command

import avr_agents
import avr_gym
from avr_agents.baselines import policy
from avr_agents.runs.reader import Run
from avr_gym.export import export
from avr_gym.runtime.locks import locked
from avr_training import recipes

pytestmark = pytest.mark.extras

ID = "RavenFairDiscrete-v0"
SMALL_NETWORK = {"channels": [4, 4], "panel_width": 8, "code": 4, "width": 8}
TINY = {"steps": 4, "batch_size": 4, "checkpoint_every": 2, "val_puzzles": 4, "network_args": SMALL_NETWORK}
OWN = "spying:Spy"


SPY = TINY | {"network": OWN, "network_args": {}, "auxiliary": []}


@pytest.fixture(autouse=True)
def spy(monkeypatch):
    pytest.importorskip("torch")
    from spying import Spy

    monkeypatch.setattr(Spy, "seen", [])
    return Spy


@pytest.fixture(autouse=True)
def quick(monkeypatch, request):
    """Drawing a curve takes longer than these runs, so only one test does."""
    if "learns" not in request.node.name:
        monkeypatch.setattr("avr_training.curves.plot", lambda *_: None)


def train(out, changes, name="cpu-supervised"):
    from avr_training import supervised

    lines = []
    supervised.train(recipes.load(name, changes), out, lines.append)
    return lines


def saved(out):
    from avr_agents.baselines import networks

    return networks.read(out / policy.WEIGHTS)


def test_it_learns_and_its_closing_hint_evaluates_it(tmp_path):
    lines = train(tmp_path / "model", {"steps": 140, "batch_size": 16, "warmup_steps": 5, "val_puzzles": 50})
    command(*shlex.split(lines[-1].splitlines()[-1])[1:], "--episodes", 100, "--out", tmp_path / "run")
    summary = Run(tmp_path / "run").summary
    assert (summary["splits"], list(summary["breakdowns"]["layout"])) == ({"test": 100}, ["singleton_center"])
    assert summary["accuracy"] > 0.4
    curve = saved(tmp_path / "model")[1].curve
    assert curve["loss/color"][-1][1] < 0.7 * curve["loss/color"][0][1]
    assert (tmp_path / "model/curve.png").exists()
    assert b"val_accuracy" in next((tmp_path / "model/logs").iterdir()).read_bytes()


@pytest.mark.parametrize("changes", [{}, {"puzzles": 6, "optimizer": "adamw"}])
def test_a_resumed_run_equals_an_unbroken_one(changes, tmp_path, monkeypatch, spy):
    train(tmp_path / "a", SPY | changes)
    monkeypatch.setattr(spy, "stop_at", 8)
    with pytest.raises(avr_gym.UserError, match="run the same command again"):
        train(tmp_path / "b", SPY | changes)
    monkeypatch.setattr(spy, "stop_at", None)
    halfway = saved(tmp_path / "b")[0]
    assert train(tmp_path / "b", SPY | changes)[0].startswith("4 of 4 steps")
    (unbroken, record), (resumed, resumed_record) = saved(tmp_path / "a"), saved(tmp_path / "b")
    assert all(resumed[name].equal(unbroken[name]) and not resumed[name].equal(halfway[name]) for name in unbroken)
    assert resumed_record == record
    assert "already been trained for 4 steps" in train(tmp_path / "b", SPY | changes)[0]
    with pytest.raises(avr_gym.UserError, match="seed was 0 and is now 1"):
        train(tmp_path / "b", SPY | changes | {"seed": 1})


def test_the_reference_network_resumes_exactly_and_trains_further(tmp_path):
    train(tmp_path, TINY)
    unbroken = saved(tmp_path)[0]
    (tmp_path / "checkpoints/4.safetensors").unlink()
    train(tmp_path, TINY)
    assert all(weights.equal(unbroken[name]) for name, weights in saved(tmp_path)[0].items())
    train(tmp_path, TINY | {"steps": 5})
    assert [step for step, _ in saved(tmp_path)[1].curve["val_accuracy"]] == [2, 4, 5]


def test_puzzles_are_fresh_unless_their_number_is_set(tmp_path, spy):
    import torch

    train(tmp_path / "fresh", SPY)
    assert len({image.numpy().tobytes() for image in torch.cat(spy.learned_from())}) == 16


def test_a_source_is_learned_from_its_train_split_in_whole_epochs(tmp_path, spy):
    import torch

    settings = {"source": str(tmp_path / "data"), "image_size": 40}
    export(ID, tmp_path / "data", format="jsonl", size=10)
    train(tmp_path / "model", SPY | {"env_settings": settings, "steps": 3})
    seen = [image.numpy().tobytes() for image in torch.cat(spy.learned_from())]
    wanted = sorted(item["image"].tobytes() for item in avr_gym.dataset(ID, split="train", **settings))
    assert sorted(seen[:6]) == sorted(seen[6:]) == wanted
    assert seen[:6] != seen[6:]
    summary = avr_agents.evaluate("policy", ID, model=str(tmp_path / "model"), source=settings["source"])
    assert summary["splits"] == {"test": 2}


def test_the_control_gets_only_the_choices_in_training_and_in_evaluation(tmp_path, spy):
    train(tmp_path, SPY | {"choices_only": True})
    avr_agents.evaluate("policy", ID, model=str(tmp_path), episodes=3)
    assert {images.shape[1:] for _, images in spy.seen} == {(8, 40, 40)}
    played = avr_gym.dataset(ID, split="test", size=3, image_size=40)
    assert spy.seen[-1][1].tolist() == [item["image"][8:].tolist() for item in played]


@pytest.mark.parametrize("panels", [16, 8])
def test_the_reference_network_has_no_favourite_place(panels):
    import torch

    from avr_training.supervised import MatrixNetwork

    torch.manual_seed(0)
    network = MatrixNetwork((panels, 37, 37), 8, {}).eval()
    images, order = torch.randint(256, (2, panels, 37, 37), dtype=torch.uint8), torch.randperm(8)
    shuffled = torch.cat([images[:, :-8], images[:, -8:][:, order]], 1)
    scores = network(images)["target"]
    assert not torch.allclose(scores[:, order], scores, rtol=0, atol=1e-5)
    assert torch.allclose(scores[:, order], network(shuffled)["target"], rtol=0, atol=1e-5)


def test_evaluation_sends_batches_and_gives_each_episode_its_own_answer(tmp_path, spy):
    train(tmp_path / "model", SPY)
    actions = []
    for concurrency, sizes in ((None, [64, 6]), (1, [1] * 70)):
        spy.seen.clear()
        out = tmp_path / f"run-{concurrency}"
        avr_agents.evaluate("policy", ID, model=str(tmp_path / "model"), episodes=70, concurrency=concurrency, out=out)
        assert [len(images) for _, images in spy.seen] == sizes
        records = map(json.loads, (out / "episodes.jsonl").read_text().splitlines())
        actions.append({record["puzzle_id"]: json.dumps(record["steps"]) for record in records})
    assert actions[0] == actions[1]
    assert len(set(actions[0].values())) > 1
    with pytest.raises(avr_gym.UserError, match="another environment or image_size"):
        avr_agents.evaluate("policy", ID, model=str(tmp_path / "model"), episodes=1, image_size=80)
    train(tmp_path / "model", SPY | {"steps": 6})
    with pytest.raises(avr_gym.UserError, match="checkpoint"):
        avr_agents.evaluate("policy", ID, model=str(tmp_path / "model"), episodes=70, out=out)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("gpu-supervised", {"workers": 1}),
        ("cpu-supervised-all", {"choices_only": True}),
        ("cpu-supervised", {"auxiliary": "layout,object_size", "precision": "float32"}),
        ("cpu-supervised", SPY | {"env": "OddOneOutDiscrete-v0", "env_settings": {"image_size": 56}}),
    ],
)
def test_a_recipe_takes_steps_on_the_cpu(name, changes, tmp_path):
    train(tmp_path, changes | {"steps": 2, "batch_size": 2, "val_puzzles": 2, "device": "cpu"}, name)
    record = saved(tmp_path)[1]
    assert record.steps == 2
    assert all(record.curve[f"loss/{target}"][0][1] > 0 for target in record.recipe["auxiliary"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env": "RavenFair-v0", "env_settings": {}}, "needs discrete actions"),
        ({"env": "OddOneOutDiscrete-v0", "env_settings": {}, "auxiliary": []}, "needs a stack of 8"),
        ({"env": "OddOneOutDiscrete-v0", "env_settings": {}, "auxiliary": [], "choices_only": True}, "choices_only"),
        ({"env_settings.split": "test"}, "train split only"),
        ({"auxiliary": ["rules"]}, "unknown target"),
        ({"network": "Mine"}, "my_module:MyNetwork"),
        ({"network": "json:dumps"}, "no subclass of torch.nn.Module"),
        ({"network_args": {"wide": 1}}, "network_args do not fit"),
        ({"network_args": {"width": 0}}, "width"),
        (SPY | {"auxiliary": ["rule"]}, r"logits of shape \(2, 2, 5, 4\) for 'rule', not none"),
        ({"device": "abacus"}, "cannot be used"),
        ({"stepz": 1}, "unknown setting"),
    ],
)
def test_a_wrong_recipe_is_named_before_anything_is_written(changes, message, tmp_path):
    with pytest.raises(avr_gym.UserError, match=message):
        train(tmp_path / "run", TINY | changes)
    assert not (tmp_path / "run").exists()


def test_a_run_that_diverges_saves_no_weights(tmp_path):
    with pytest.raises(avr_gym.UserError, match="not finite"):
        train(tmp_path, TINY | {"learning_rate": 1e30, "checkpoint_every": 4})
    assert not (tmp_path / policy.WEIGHTS).exists()


def test_a_folder_that_is_in_use_or_holds_something_else_is_refused(tmp_path):
    with locked(tmp_path), pytest.raises(avr_gym.UserError, match="another process"):
        train(tmp_path, SPY)
    (tmp_path / policy.WEIGHTS).write_text("mine")
    with pytest.raises(avr_gym.UserError, match="not empty"):
        train(tmp_path, SPY)
    assert (tmp_path / policy.WEIGHTS).read_text() == "mine"


def test_a_missing_damaged_or_foreign_model_is_named(tmp_path):
    import torch
    from safetensors.torch import save_file

    with pytest.raises(avr_gym.UserError, match="is neither"):
        policy.factory(str(tmp_path))
    (tmp_path / policy.WEIGHTS).write_text("junk")
    with pytest.raises(avr_gym.DataError, match="is damaged"):
        policy.factory(str(tmp_path))
    save_file({"weight": torch.zeros(1)}, tmp_path / policy.WEIGHTS)
    with pytest.raises(avr_gym.DataError, match="not written by avr-gym train supervised"):
        policy.factory(str(tmp_path))


def test_the_regime_table_tests_each_network_on_its_own_regime_and_resumes(tmp_path, spy):
    pairs = [f"--set={name}={json.dumps(value)}" for name, value in SPY.items()]
    arguments = ["regimes", "cpu-supervised", "--out", tmp_path, "--episodes", 5, *pairs, "--regime", "color"]
    command(*arguments)
    spy.seen.clear()
    output = command(*arguments, "--regime", "size")
    assert len(spy.learned_from()) == 4
    assert [line.split()[0] for line in output.splitlines()[-5:-2]] == ["regime", "color", "size"]
    rows = list(csv.DictReader((tmp_path / "regimes.csv").read_text().splitlines()))
    assert [row["regime"] for row in rows] == ["color", "size"]
    for row in rows:
        assert saved(tmp_path / row["regime"] / "model")[1].recipe["env_settings"]["regime"] == row["regime"]
        for split in ("val", "test"):
            summary = Run(tmp_path / row["regime"] / f"{split}-4").summary
            assert (summary["splits"], summary["accuracy"]) == ({split: 5}, float(row[split]))
            assert (row["regime"] in summary["breakdowns"].get("attribute", {})) == (split == "test")


def test_regimes_that_cannot_be_played_are_named_before_any_training(tmp_path):
    from avr_training.supervised.regimes import regime_table

    recipe, lines = recipes.load("cpu-supervised", SPY), []
    for regimes, message in ((["color", "colour"], "unknown regime"), (["color", "position"], "position")):
        with pytest.raises(avr_gym.UserError, match=message):
            regime_table(recipe, tmp_path / "out", regimes)
    with pytest.raises(avr_gym.UserError, match="has no held-out regimes"):
        regime_table(recipe | {"env": "OddOneOutDiscrete-v0", "env_settings": {}}, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    narrow = recipes.load("cpu-supervised", SPY | {"env_settings.rules": {"color": "constant", "size": "constant"}})
    assert [result.regime for result in regime_table(narrow, tmp_path, episodes=2, report=lines.append)] == ["shape"]
    assert sum("is left out" in line for line in lines) == 9
