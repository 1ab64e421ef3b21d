"""What a model folder remembers of its training, and the folder that release 0.1 wrote."""

import json
import shutil
from pathlib import Path

import pytest

import avr_agents
import avr_gym
from avr_agents.model_folders import ModelRecord, recorded_env_settings
from avr_gym.core.teacher import Habits
from avr_training.puzzles import training_envs
from avr_training.traces.stream import TraceSource

V1 = Path(__file__).parents[1] / "stored/v1"
OLD_PROMPT = "@panel: give the missing one, with no {tools}."
OLD_TOKENS = [1, 4, 4, 4, 4, 4, 4, 4, 4, 4, 441, 2]
"""What release 0.1 gave that model as its first input: nine image tokens, and one token for the whole prompt."""


def record_of(*stages):
    record = None
    for stage in stages:
        mixture = avr_gym.Mixture.of(*stage)
        record = ModelRecord.of_training(mixture, training_envs(mixture), record)
    return record


def reworded(record, **changes):
    record.rows[0].prompt = "An earlier wording."
    return record.model_copy(update=changes)


@pytest.mark.parametrize(
    ("earlier", "is_held_out"),
    [
        (("RavenFair-v0", {}), False),
        (("RavenFairChoice-v0", {"regime": "size"}), False),
        (("RavenFair-v0", {"regime": "Color"}), True),
        (("OddOneOut-v0", {"difficulty": 1}), True),
    ],
)
def test_a_regime_is_claimed_only_if_every_stage_kept_to_it(earlier, is_held_out):
    later = ("RavenFair-v0", {"regime": "color", "max_steps": 2})
    record = record_of(earlier, later, later)
    assert record.rows[0].trained_on == (later[1] if is_held_out else {"max_steps": 2})


def test_a_model_keeps_our_wording_until_a_setting_that_it_describes_changes(tmp_path):
    record = record_of(("RavenFair-v0", {"tools": ["reflect"], "layouts": "out_in"}))
    assert record.prompt == avr_gym.make("RavenFair-v0", tools=["reflect"]).prompt
    reworded(record).write(tmp_path)

    def prompt(env_id="RavenFair-v0", **given):
        return avr_gym.make(env_id, **recorded_env_settings(f"hf/{tmp_path}", env_id, given) | given).prompt

    assert prompt() == prompt(difficulty=2) == prompt(tools=["reflect"]) == "An earlier wording."
    for given in [{"tools": []}, {"max_steps": 2}, {"view": "text"}, {"prompt": "Look."}]:
        assert prompt(**given) == avr_gym.make("RavenFair-v0", **{"tools": ["reflect"]} | given).prompt
    assert prompt("RavenFairChoice-v0") == avr_gym.make("RavenFairChoice-v0", tools=["reflect"]).prompt

    # Coordinates change the prompt only where a tool or the answer takes a box.
    assert prompt(coordinates="pixels") == "An earlier wording."
    reworded(record_of(("RavenFair-v0", {}))).write(tmp_path)
    assert prompt(coordinates="pixels") == avr_gym.make("RavenFair-v0", coordinates="pixels").prompt


def test_a_prompt_of_format_1_is_exact_unless_another_takes_its_place():
    for given, is_exact in [({}, True), ({"prompt": OLD_PROMPT}, True), ({"prompt": "Look."}, False)]:
        settings = recorded_env_settings(f"hf/{V1}/model", "RavenFair-v0", given) | given
        assert (avr_gym.make("RavenFair-v0", **settings).prompt == settings["prompt"]) == is_exact


def test_traces_of_format_1_train():
    traces = TraceSource("RavenFair-v0", {"view": "text"}, Habits(), V1 / "traces")
    assert [trace.episode.correct for trace in traces] == [True, True]


@pytest.mark.extras
def test_a_model_of_format_1_sees_exactly_its_old_tokens(monkeypatch):
    model_type = pytest.importorskip("transformers").LlavaForConditionalGeneration
    seen, generate = [], model_type.generate

    def watched(self, **inputs):
        seen.append(inputs["input_ids"][0].tolist())
        return generate(self, **inputs)

    monkeypatch.setattr(model_type, "generate", watched)
    avr_agents.evaluate("foresight", "RavenFair-v0", model=f"hf/{V1}/model", episodes=1, layouts="singleton_center")
    assert seen == [OLD_TOKENS]


@pytest.mark.extras
def test_a_later_stage_keeps_the_prompt_and_claims_no_regime(tmp_path):
    sft = pytest.importorskip("avr_training.sft")
    brief = {"max_steps": 1, "per_device_train_batch_size": 1, "report_to": []}
    sft.train({"model": str(V1 / "model"), "env_settings": {"regime": "color"}, "sft": brief}, tmp_path)
    record = ModelRecord.read(tmp_path)
    assert record.prompt == OLD_PROMPT
    assert "regime" not in record.trained_on
    assert [row.settings.get("regime") for (row,) in record.stages] == [None, "color"]


@pytest.mark.extras
def test_a_run_of_format_1_resumes_with_its_prompt_and_tokenizer(tmp_path):
    sft = pytest.importorskip("avr_training.sft")

    recipe = json.loads((V1 / "model/training.json").read_text())["recipe"]
    del recipe["stage"]
    # The stored folder has no checkpoint, so one step makes one. Two tokens are swapped, as another release may.
    exact = recipe["env_settings"] | {"exact_prompt": True}
    sft.train(recipe | {"env_settings": exact, "sft": recipe["sft"] | {"max_steps": 1}}, tmp_path)
    checkpoint = tmp_path / "checkpoints/checkpoint-1"
    old_words = json.loads((V1 / "model/tokenizer.json").read_text())
    first, second = (word for word, number in old_words["model"]["vocab"].items() if number in (10, 11))
    old_words["model"]["vocab"] |= {first: 11, second: 10}
    (checkpoint / "tokenizer.json").write_text(json.dumps(old_words))
    for folder in (tmp_path, checkpoint):
        (folder / "avr_gym.json").write_text(
            json.dumps(json.loads((V1 / "model/avr_gym.json").read_text()) | {"steps": 1})
        )
    shutil.copy(V1 / "model/training.json", tmp_path)
    for steps in (2, 3):
        sft.train(recipe | {"sft": recipe["sft"] | {"max_steps": steps}}, tmp_path)
        record = ModelRecord.read(tmp_path)
        assert (record.prompt, record.steps) == (OLD_PROMPT, steps)
    assert json.loads((tmp_path / "tokenizer.json").read_text())["model"]["vocab"] == old_words["model"]["vocab"]


@pytest.mark.extras
def test_evaluation_shows_the_recorded_wording(tmp_path):
    pytest.importorskip("transformers")
    folder = shutil.copytree(V1 / "model", tmp_path / "model")
    record = record_of(("RavenFair-v0", {"tools": [], "max_steps": 1}))
    reworded(record, max_tokens=2).write(folder)
    prompts = []
    for name, given in {"same": {}, "other": {"max_steps": 2}}.items():
        avr_agents.evaluate("foresight", "RavenFair-v0", model=f"hf/{folder}", episodes=1, out=tmp_path / name, **given)
        prompts.append(avr_agents.Run(tmp_path / name).settings["env_settings"].get("prompt"))
    assert prompts == ["An earlier wording.", None]
