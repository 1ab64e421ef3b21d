"""A task, a tool and a reward that are named as `module:Name`, on levels whose prompts and budgets differ."""

import pytest
from chatting import answer, call
from levelled import DISCRETE_ID, ID

import avr_agents
import avr_gym
from avr_agents.model_folders import ModelRecord, recorded_env_settings
from avr_gym.core.teacher import Habits
from avr_training import grpo_inputs
from avr_training.traces.pipeline import make_traces
from avr_training.traces.stream import TraceSource

OWN = {"tools": ["levelled:Hint"], "reward": "levelled:half_reward"}


@pytest.mark.parametrize(
    ("trained", "played", "is_kept"), [(0, 0, True), (0, 1, False), (0, None, False), (None, 0, False)]
)
def test_a_prompt_is_kept_only_for_the_level_that_it_describes(tmp_path, trained, played, is_kept):
    mixture = avr_gym.Mixture.of(ID, {"difficulty": trained})
    ModelRecord.of_training(mixture, [avr_gym.make(ID, difficulty=trained)]).write(tmp_path)
    settings = recorded_env_settings(f"hf/{tmp_path}", ID, {"difficulty": played})
    assert settings == ({"prompt": avr_gym.make(ID, difficulty=0).prompt, "exact_prompt": True} if is_kept else {})


@pytest.mark.extras
def test_stored_traces_show_each_levels_prompt(tmp_path):
    make_traces(ID, OWN, tmp_path, episodes=2, habits=Habits())
    traces = list(TraceSource(ID, OWN, Habits(), tmp_path))
    assert [trace.episode.reward for trace in traces] == [0.5, 0.5]
    assert sorted(trace.episode.prompt.partition("There are ")[2][0] for trace in traces) == ["2", "4"]


@pytest.mark.extras
def test_a_rollout_is_held_to_its_own_levels_steps():
    pytest.importorskip("datasets")
    inputs = grpo_inputs(ID, size=2, **OWN | {"tools": {"levelled:Hint": 3}})
    ids, completions = list(inputs["train_dataset"]["puzzle_id"]), []
    for row in inputs["train_dataset"]:
        rollout = inputs["environment_factory"]()
        rollout.reset(**row)
        assert "Take your time" in str(rollout.hint())
        replies = [call("hint"), call("hint"), answer(rollout.episode.puzzle.grey)]
        completions.append([{"role": "assistant", "content": reply} for reply in replies])
    assert inputs["reward_funcs"][0](completions, puzzle_id=ids) == [0, 0.5]


@pytest.mark.extras
def test_a_model_folder_records_them_and_is_evaluated_on_every_level(tmp_path):
    sft = pytest.importorskip("avr_training.sft")
    sizes = {"image_size": 16, "patch_size": 16, "width": 32, "vision_layers": 1, "text_layers": 1}
    brief = {"max_steps": 1, "per_device_train_batch_size": 2, "report_to": []}
    recipe = {"env": ID, "env_settings": OWN, "scratch": sizes | {"tokenizer_traces": 4}, "max_tokens": 2, "sft": brief}
    lines = []
    sft.train(recipe, tmp_path / "model", lines.append)
    assert f"avr-gym eval {ID} " in lines[-1]
    record = ModelRecord.read(tmp_path / "model")
    assert (record.env_id, record.trained_on, record.prompt) == (ID, OWN, None)
    assert recorded_env_settings(f"hf/{tmp_path}/model", ID) == {"tools": OWN["tools"]}
    assert avr_agents.evaluate("foresight", ID, model=f"hf/{tmp_path}/model", episodes=2)["episodes"] == 2


@pytest.mark.extras
def test_ppo_trains_on_it_and_policy_plays_it(tmp_path):
    ppo = pytest.importorskip("avr_training.ppo")
    ppo.train({"env": DISCRETE_ID, "policy": "mlp", "steps": 16, "envs": 2, "ppo": {"batch_size": 16}}, tmp_path)
    assert avr_agents.evaluate("policy", DISCRETE_ID, model=f"sb3/{tmp_path}", episodes=2)["episodes"] == 2
    with pytest.raises(avr_gym.UserError, match="needs an environment with numbered actions"):
        avr_agents.evaluate("policy", ID, model=f"sb3/{tmp_path}", episodes=2)
    with pytest.raises(avr_gym.UserError, match="another environment, with"):
        avr_agents.evaluate("policy", "OddOneOutDiscrete-v0", model=f"sb3/{tmp_path}", episodes=1)
