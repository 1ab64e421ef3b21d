"""What holds for every registered id."""

import copy
import os
import pickle
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import avr_gym
from avr_gym.testing import check_family

VARIANTS = [(env_id, {}) for env_id in avr_gym.ENV_IDS] + [
    ("RavenFair-v0", {"view": "text"}),
    ("RavenFairChoice-v0", {"view": "both", "prompt": "Zwölf {braces}\n🙂"}),
]
every_variant = pytest.mark.parametrize(("env_id", "settings"), VARIANTS, ids=lambda value: str(value)[:22])
every_id = pytest.mark.parametrize("env_id", avr_gym.ENV_IDS)


def solution(env):
    base = env.unwrapped
    answer = base.task.solution(base.puzzle)
    return base.action_for(answer) if isinstance(env.action_space, gym.spaces.Discrete) else answer


# These two families have levels whose dials a user cannot set one by one.
SKIPPED = {"raven": ["dials"], "odd_one_out": ["dials"]}


# From these levels on, a proof takes so long that the checks get fewer puzzles.
COSTLY_FROM = {"Arc-v0": 5, "Bongard-v0": 7, "Folding-v0": 7, "LogicMatrix-v0": 9, "Zendo-v0": 7}


@every_id
def test_it_passes_the_suite_of_every_family(env_id):
    levels = {"difficulty": (0, COSTLY_FROM[env_id] - 1)} if env_id in COSTLY_FROM else {}
    check_family(env_id, skip=SKIPPED.get(avr_gym.ENV_IDS[env_id].name, ()), **levels)


@pytest.mark.parametrize("env_id", COSTLY_FROM)
def test_the_costly_levels_pass_it_too(env_id, puzzles_made_once):
    """`determinism` still has them made anew, in another process and another order."""
    check_family(env_id, puzzles=2, sample=2, difficulty=(COSTLY_FROM[env_id], 9))


def test_a_prompt_of_any_characters_is_in_the_space():
    check_family("RavenFairChoice-v0", only=["gymnasium"], view="both", prompt="Zwölf {braces}\n🙂")


@pytest.mark.extras
@pytest.mark.parametrize("env_id", [env_id for env_id in avr_gym.ENV_IDS if "Discrete" in env_id])
@pytest.mark.xdist_group("torch")
def test_stable_baselines_takes_the_discrete_ids_as_they_are(env_id):
    sb3 = pytest.importorskip("stable_baselines3")
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        check_for_sb3(gym.make(env_id))
    model = sb3.PPO("CnnPolicy", gym.make(env_id), n_steps=8, batch_size=8, n_epochs=1, device="cpu").learn(8)
    assert len(model.ep_success_buffer) > 0


PLAY = """
import hashlib, pickle, sys, gymnasium as gym
from avr_gym import ENV_IDS
for env_id in ENV_IDS:
    env, seen = gym.make(env_id), hashlib.sha256()
    env.action_space.seed(1)
    for seed in (1, None, None):
        seen.update(pickle.dumps(env.reset(seed=seed)))
        seen.update(pickle.dumps((action := env.action_space.sample(), env.step(action))))
    print(env_id, seen.hexdigest())
assert "torch" not in sys.modules
"""


def test_a_seed_gives_the_same_episodes_in_any_process():
    outputs = [
        subprocess.check_output([sys.executable, "-c", PLAY], env=os.environ | {"PYTHONHASHSEED": seed}, text=True)
        for seed in ("1", "2")
    ]
    assert outputs[0] == outputs[1]
    assert len(outputs[0].splitlines()) == len(avr_gym.ENV_IDS)


def test_a_task_is_an_attribute_of_the_package():
    subprocess.run([sys.executable, "-c", "import avr_gym; avr_gym.raven.render_panel"], check=True)


def test_the_module_prefix_needs_no_import():
    subprocess.run(
        [sys.executable, "-c", "import gymnasium; gymnasium.make('avr_gym:RavenFair-v0').reset()"], check=True
    )


@every_variant
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"])
def test_a_copy_goes_on_as_the_original_does(env_id, settings, clone):
    env = gym.make(env_id, **settings)
    env.reset(seed=2)
    env.action_space.seed(0)
    env.step({"name": "canny"})
    twin = clone(env)
    for _ in range(6):
        actions = env.action_space.sample(), twin.action_space.sample()
        assert data_equivalence(env.step(actions[0]), twin.step(actions[1]), exact=True)
        assert data_equivalence(env.reset(), twin.reset(), exact=True)


@every_variant
def test_sampled_actions_are_well_formed_and_infos_have_plain_types(env_id, settings):
    env = gym.make(env_id, render_mode="rgb_array", **settings)
    env.action_space.seed(0)
    for seed in range(15):
        obs, info = env.reset(seed=seed)
        done = False
        while not done:
            assert obs in env.observation_space
            assert set(info) == {"puzzle_id", "new_image", "ignored_actions"}
            obs, reward, done, truncated, info = env.step(env.action_space.sample())
            assert (type(reward), type(done), truncated) == (float, bool, False)
            assert 0 <= reward <= done
        assert "invalid" not in [step.status for step in env.unwrapped.episode.steps]
        flat = [*info.values(), *info["metrics"].values(), *info["reward_terms"].values()]
        assert {type(value) for value in flat} == {str, bool, float, dict}
        assert sum(info["reward_terms"].values()) == reward
        frame = env.render()
        assert (frame.dtype, frame.ndim, frame.shape[2]) == (np.uint8, 3, 3)


@every_id
def test_the_last_step_reports_a_right_answer(env_id):
    env = gym.make(env_id)
    env.reset(seed=0)
    _, reward, done, _, info = env.step(solution(env))
    assert (reward, done, info["correct"], info["is_success"], info["error"]) == (1, True, True, True, "")
    assert avr_gym.score(info["puzzle_id"], [step.reply for step in env.unwrapped.episode.steps]) == 1
    assert avr_gym.score(info["puzzle_id"], [], env_id) == 0


@every_id
def test_observations_are_fresh(env_id):
    def pixels(obs):
        return obs["image"] if isinstance(obs, dict) else obs

    env = gym.make(env_id)
    kept = pixels(env.reset(seed=0)[0])
    original = kept.copy()
    pixels(env.step("nothing")[0])[:] = 7
    assert np.array_equal(kept, original)
    kept[:] = 9
    assert np.array_equal(pixels(env.step("nothing")[0]), original)
    assert np.array_equal(pixels(env.reset(seed=0)[0]), original)


def pick(batch, index):
    if isinstance(batch, dict):
        present = {key: value for key, value in batch.items() if not key.startswith("_")}
        return {key: pick(value, index) for key, value in present.items() if batch.get(f"_{key}", [1] * 2)[index]}
    return batch[index]


@every_variant
@pytest.mark.parametrize("mode", ["sync", "async"])
def test_vector_envs_equal_single_ones(env_id, settings, mode):
    vector = gym.make_vec(env_id, 2, vectorization_mode=mode, **settings)
    singles = [gym.make(env_id, **settings) for _ in range(2)]
    vector.action_space.seed(0)
    got, wanted = vector.reset(seed=5), [env.reset(seed=5 + i) for i, env in enumerate(singles)]
    ended, kept = [False, False], []
    for step in range(10):
        kept.append((got, wanted))
        assert got[0] in vector.observation_space
        actions = vector.action_space.sample()
        if step == 0 and not isinstance(actions, np.ndarray):
            actions = (solution(singles[0]), {"name": "reflect", "arguments": {"draft": solution(singles[1])}})
        got, wanted = vector.step(actions), []
        for env, action, over in zip(singles, actions, ended):
            obs, *rest = env.reset() if over else env.step(action)
            wanted.append((obs, 0, False, False, *rest) if over else (obs, *rest))
        ended = got[2]
    vector.close()
    for got, wanted in kept:
        for index in range(2):
            np.testing.assert_equal([pick(part, index) for part in got], list(wanted[index]))


def test_the_first_deal_of_zendo_tells_nothing_of_the_puzzle():
    check_family("Zendo-v0", only=["leaks"], difficulty=8)
