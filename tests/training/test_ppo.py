"""Real, short runs of PPO, and the agent `policy` on what they save."""

import pytest

import avr_agents
import avr_gym
from avr_agents.baselines import policy
from avr_gym.runtime.locks import locked
from avr_training import recipes

pytestmark = pytest.mark.extras

TINY = {"envs": 4, "steps": 64, "checkpoint_every": 32, "ppo.batch_size": 32, "env_settings.image_size": 56}


def train(name, out, **changes):
    pytest.importorskip("stable_baselines3")
    from avr_training import ppo

    ppo.train(recipes.load(name, changes), out)
    return policy.load(out)


def test_it_learns_pop_out_from_chance(tmp_path):
    small = {"steps": 4096, "env_settings.image_size": 56, "env_settings.features": "color", "ppo.learning_rate": 0.01}
    curve = getattr(train("cpu-ppo", tmp_path, **small), policy.RECORD)["curve"]["accuracy"]
    assert curve[0][1] < 0.06
    summary = avr_agents.evaluate(
        "policy", "OddOneOutDiscrete-v0", model=f"sb3/{tmp_path}", episodes=100, features="color", difficulty=0
    )
    assert summary["accuracy"] > 0.6
    assert (tmp_path / "curve.png").exists()
    assert b"episodes/accuracy" in next((tmp_path / "logs").iterdir()).read_bytes()


@pytest.mark.parametrize("name", ["cpu-ppo", "cpu-ppo-raven"])
def test_a_resumed_run_equals_an_unbroken_one(name, tmp_path):
    unbroken = train(name, tmp_path / "a", **TINY).policy.parameters_to_vector()
    halfway = train(name, tmp_path / "b", **TINY | {"steps": 32}).policy.parameters_to_vector()
    resumed = train(name, tmp_path / "b", **TINY).policy.parameters_to_vector()
    assert (resumed == unbroken).all()
    assert (resumed != halfway).any()
    assert sorted(path.name for path in (tmp_path / "b/checkpoints").iterdir()) == ["32.zip", "64.zip"]
    with pytest.raises(avr_gym.UserError, match="seed was 0 and is now 1"):
        train(name, tmp_path / "b", seed=1, **TINY)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env": "OddOneOut-v0"}, "needs discrete actions"),
        ({"policy": "choices"}, "needs a stack of 8 panels"),
        ({"env": "RavenFairDiscrete-v0", "env_settings": {}}, "needs an RGB image"),
        ({"ppo.learningrate": 1}, "unknown ppo setting"),
        ({"ppo.batch_size": 1}, "refuses the recipe"),
        ({"env_settings.split": "test"}, "train split only"),
        ({"stepz": 1}, "unknown setting"),
    ],
)
def test_a_wrong_recipe_is_named_before_anything_is_written(changes, message, tmp_path):
    with pytest.raises(avr_gym.UserError, match=message):
        train("cpu-ppo", tmp_path / "run", **TINY | changes)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("env_id", ["OddOneOutDiscrete-v0", "RavenFairDiscrete-v0"])
def test_a_users_own_cnn_policy_needs_no_wrapper_and_is_evaluated(env_id, tmp_path):
    sb3 = pytest.importorskip("stable_baselines3")
    model = sb3.PPO("CnnPolicy", avr_gym.make(env_id, image_size=60), n_steps=8, batch_size=8, n_epochs=1)
    model.learn(8).save(tmp_path / "mine")
    name = f"sb3/{tmp_path}/mine"
    assert policy.recorded_env_settings(name) == {"image_size": 60}
    assert avr_agents.evaluate("policy", env_id, model=name, episodes=3)["episodes"] == 3
    with pytest.raises(avr_gym.UserError, match="another environment or image_size"):
        avr_agents.evaluate("policy", env_id, model=name, episodes=3, image_size=80)


def test_a_second_command_on_one_folder_is_refused(tmp_path):
    with locked(tmp_path), pytest.raises(avr_gym.UserError, match="another process"):
        train("cpu-ppo", tmp_path, **TINY)
    assert not (tmp_path / "model.zip").exists()


def test_a_missing_or_damaged_checkpoint_is_named(tmp_path):
    pytest.importorskip("stable_baselines3")
    with pytest.raises(avr_gym.DataError, match="neither a checkpoint nor a folder"):
        policy.factory(f"sb3/{tmp_path}")
    (tmp_path / "model.zip").write_text("junk")
    with pytest.raises(avr_gym.DataError, match="is damaged"):
        policy.factory(f"sb3/{tmp_path}")
