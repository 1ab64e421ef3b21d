import copy
import pickle
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.vector.utils import batch_space
from gymnasium.wrappers import RecordEpisodeStatistics, vector

import avr_gym
from avr_gym.core.family import _SpecKwargs
from avr_gym.core.spaces import Pixels
from avr_gym.core.vector import PuzzleVectorEnv

COPIES = 3
SMALL = {"image_size": 56}
VARIANTS = [
    ("RavenFair-v0", {}),
    ("RavenFair-v0", {"view": "text"}),
    ("OddOneOut-v0", SMALL),
    ("OddOneOutDiscrete-v0", SMALL),
]


def pair(env_id, **arguments):
    """The default vector env, and Gymnasium's own."""
    return [gym.make_vec(env_id, COPIES, vectorization_mode=mode, **arguments) for mode in (None, "sync")]


def play(envs, steps=6):
    """All that is returned. Each copy's episodes end at other steps."""
    envs.action_space.seed(1)
    seen = [envs.reset(seed=[4, 9, 2], options={"difficulty": 1})]
    for _ in range(steps):
        seen.append(envs.step(envs.action_space.sample()))
        if envs.metadata["autoreset_mode"] == AutoresetMode.DISABLED and seen[-1][2].any():
            seen.append(envs.reset(options={"reset_mask": seen[-1][2]}))
    return seen


def assert_same(got, wanted):
    assert data_equivalence(got, wanted, exact=True)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("env_id", "settings"), VARIANTS)
def test_the_default_returns_what_gymnasiums_own_does_and_overwrites_nothing(env_id, settings, mode):
    ours, plain = pair(env_id, vector_kwargs={"autoreset_mode": mode}, render_mode="rgb_array", max_steps=3, **settings)
    assert (type(ours), type(plain)) == (PuzzleVectorEnv, SyncVectorEnv)
    assert (ours.observation_space, ours.action_space) == (plain.observation_space, plain.action_space)
    got, wanted = play(ours), play(plain)
    assert any(returned[2].any() for returned in wanted if len(returned) == 5)
    assert_same(ours.render(), plain.render())
    assert ours.get_attr("puzzle") == plain.get_attr("puzzle")
    assert_same(ours.call("reset", seed=3), plain.call("reset", seed=3))
    assert_same(got, wanted)


@pytest.mark.parametrize("pictures", [0, 2])
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("env_id", ["RavenFair-v0", "OddOneOut-v0"])
def test_copies_that_are_short_of_memory_keep_few_pictures_and_lose_none(env_id, mode, pictures, monkeypatch):
    share = pictures * avr_gym.Session(env_id, 0).episode.picture.nbytes
    monkeypatch.setattr("avr_gym.core.vector.PICTURE_MEMORY", COPIES * share)
    both = pair(env_id, vector_kwargs={"autoreset_mode": mode})
    zoom = {"name": "zoom", "arguments": {"bbox": [100, 200, 600, 700]}}
    actions = ["", zoom, {"name": "canny"}, "", {"name": "color"}, zoom, "", "", ""]
    assert_same(*(envs.reset(seed=0) for envs in both))
    for action in actions:
        assert_same(*(envs.step([action] * COPIES) for envs in both))
        for episode, plain in zip(*(envs.get_attr("episode") for envs in both)):
            kept = [vars(episode).get("picture"), *(step.kept_image for step in episode.steps)]
            assert sum(image.nbytes for image in kept if isinstance(image, np.ndarray)) <= share
            assert_same(*([tuple(turn) for turn in one.turns] for one in (episode, plain)))


def test_a_view_keeps_its_batch_and_a_dropped_batch_is_used_again():
    envs = gym.make_vec("OddOneOut-v0", COPIES, vector_kwargs={"autoreset_mode": "SameStep"}, max_steps=1, **SMALL)
    views = [envs.reset(seed=0)[0]["image"][1, ::2], envs.step([""] * COPIES)[4]["final_obs"][2]["image"].T]
    wanted = copy.deepcopy(views)
    places = {envs.step([""] * COPIES)[0]["image"].ctypes.data for _ in range(8)}
    assert len(places) <= 2
    assert_same(views, wanted)


@pytest.mark.parametrize("env_id", ["RavenFair-v0", "OddOneOut-v0"])
def test_a_final_picture_is_not_copied_and_cannot_be_changed(env_id):
    envs = gym.make_vec(env_id, 1, vector_kwargs={"autoreset_mode": "SameStep"}, max_steps=1)
    envs.reset(seed=0)
    (episode,) = envs.get_attr("episode")
    final = envs.step([""])[4]["final_obs"][0]
    assert final in envs.single_observation_space
    assert np.shares_memory(final["image"], episode.picture)
    with pytest.raises(ValueError, match="read-only"):
        final["image"][0] = 0


def test_a_change_to_a_batch_reaches_no_later_one():
    results = []
    for envs in pair("OddOneOut-v0", **SMALL):
        envs.reset(seed=0)[0]["image"][:] = 0
        masked = envs.reset(options={"reset_mask": np.array([False, True, False])})
        results.append(copy.deepcopy(masked))
        masked[0]["image"][:] = 0
        results.append(envs.step([""] * COPIES))
    assert_same(results[:2], results[2:])


class Darken(gym.ObservationWrapper):
    def observation(self, observation):
        observation["image"] //= 2
        return observation


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"wrappers": [Darken]},
        {"vector_kwargs": {"observation_mode": "different"}},
        {"vector_kwargs": {"copy": False}},
        {"max_episode_steps": 1, "vector_kwargs": {"autoreset_mode": "SameStep"}},
    ],
)
def test_every_argument_of_make_vec_works_with_no_mode_named_and_is_kept_in_the_spec(arguments):
    ours, plain = pair("OddOneOut-v0", **arguments, **SMALL)
    wanted = play(plain)
    assert_same(play(ours), wanted)
    assert_same(play(gym.make_vec(ours.spec)), wanted)


def test_gymnasium_offers_the_mode_to_the_spec_before_the_arguments_that_it_would_refuse(monkeypatch):
    """`_SpecKwargs` rests on this, which Gymnasium does not promise."""
    offered, pop = [], _SpecKwargs.pop
    monkeypatch.setattr(_SpecKwargs, "pop", lambda self, *given: offered.append(given) or pop(self, *given))
    gym.make_vec("OddOneOut-v0", vectorization_mode="sync", wrappers=[Darken], vector_kwargs={"copy": False}, **SMALL)
    later = offered[offered.index(("vectorization_mode", "sync")) :]
    assert ("wrappers", [Darken]) in later
    assert ("vector_kwargs", {"copy": False}) in later


def test_the_spec_of_a_wrapped_env_makes_a_vector_env():
    env = RecordEpisodeStatistics(gym.make("OddOneOut-v0", **SMALL))
    envs = gym.make_vec(env.spec, 2, wrappers=[Darken])
    assert isinstance(envs.envs[0].env, RecordEpisodeStatistics)
    assert gym.envs.registration.EnvSpec.from_json(gym.spec("OddOneOut-v0").to_json()) == gym.spec("OddOneOut-v0")


def test_vector_wrappers_work():
    def wrapped(envs):
        images = vector.FilterObservation(envs, ["image"])
        return vector.DictInfoToList(vector.FlattenObservation(images))

    assert_same(*(play(wrapped(envs)) for envs in pair("OddOneOut-v0", **SMALL)))


def test_pixels_are_a_box_whose_bounds_take_no_memory():
    space, plain = Pixels((4, 5, 3)), gym.spaces.Box(0, 255, (4, 5, 3), np.uint8)
    space.seed(0), plain.seed(0)
    for ours, theirs in ((batch_space(space, 2), batch_space(plain, 2)), (pickle.loads(pickle.dumps(space)), plain)):
        assert (ours, theirs, repr(ours)) == (theirs, ours, repr(theirs))
        assert np.array_equal(ours.sample(), theirs.sample())
    assert space != Pixels((5, 4, 3))
    tracemalloc.start()
    copy.deepcopy(batch_space(Pixels((900, 700, 3)), 64))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000
