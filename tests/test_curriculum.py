import random

import gymnasium as gym
import pytest

from avr_gym import Curriculum, UserError
from avr_gym.curriculum import CurriculumSettings, LevelSampler


def play(env, outcomes):
    """Win or lose as told, and return each episode's puzzle."""
    puzzles = []
    for win in outcomes:
        env.reset()
        base = env.unwrapped
        puzzles.append(base.puzzle)
        env.step(base.task.solution(base.puzzle) if win else "pass")
    return puzzles


@pytest.mark.parametrize("env_id", ["RavenFairDiscrete-v0", "OddOneOut-v0"])
def test_difficulty_rises_when_the_window_reaches_the_threshold(env_id):
    env = Curriculum(gym.make(env_id, max_steps=1), threshold=0.75, window=4)
    puzzles = play(env, [0, 0, 1, 1, 1] + [1] * 4 + [0] * 5)
    assert [int(puzzle.traits()["difficulty"][0]) for puzzle in puzzles] == [0] * 5 + [1] * 4 + [2] * 5
    assert env.reset()[1]["level"] == 2


def test_default_levels_are_those_that_the_settings_allow():
    env = Curriculum(gym.make("RavenFair-v0", layouts=["singleton_center"], rules={"size": ["arithmetic"]}), window=1)
    assert [puzzle.traits()["difficulty"] for puzzle in play(env, [1] * 4)] == [["1"], ["2"], ["3"], ["3"]]


def test_levels_are_data_and_one_does_not_leak_into_the_next():
    env = Curriculum(gym.make("RavenFair-v0"), [{"layouts": ["singleton_center"]}, {"difficulty": 6}], window=1)
    first, second = play(env, [1, 1])
    assert (first.layout, second.traits()["difficulty"]) == ("singleton_center", ["6"])
    with pytest.raises(UserError):
        Curriculum(gym.make("RavenFair-v0"), [{"difficulty": 1}, {"difficulty": 99}])


def practised(sampler, chances, group, puzzles, rng):
    """The sampler's shares after so many puzzles, whose rollouts are right with the chance that `chances` gives."""
    for _ in range(puzzles):
        level = sampler.draw(rng.random())
        chance = chances(level)
        sampler.record(level, [rng.random() < chance for _ in range(group)])
    return sampler.shares()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("group", "puzzles"), [(4, 300), (1, 3000)])
def test_the_sampler_finds_the_level_that_is_half_solved_and_follows_it_up(group, puzzles, seed):
    sampler, rng = LevelSampler(range(1, 9), CurriculumSettings(), grouped=group > 1), random.Random(seed)
    for edge in (2, 3, 4, 5):
        shares = practised(sampler, lambda level, e=edge: 0.5 if level == e else level < e, group, puzzles, rng)
        assert shares[edge] > 0.6
        assert min(shares.values()) > 0
        assert sum(shares.values()) == pytest.approx(1)


def test_a_level_whose_puzzles_are_each_always_right_or_always_wrong_is_left():
    sampler, rng = LevelSampler([0, 1], CurriculumSettings(), grouped=True), random.Random(0)
    assert practised(sampler, lambda level: 0.5 if level else rng.random() < 0.5, 4, 200, rng)[1] > 0.85


def test_with_no_disagreement_the_sampler_stays_at_the_first_level_that_fails():
    sampler = LevelSampler(range(6), CurriculumSettings(), grouped=True)
    assert practised(sampler, lambda level: level < 3, 4, 400, random.Random(0))[3] > 0.7


def test_uniform_levels_stay_uniform():
    sampler = LevelSampler([2, 3, 5, 6], CurriculumSettings(kind="uniform"), grouped=True)
    assert set(practised(sampler, lambda level: level / 6, 4, 50, random.Random(0)).values()) == {0.25}
    assert [sampler.draw(chance) for chance in (0, 0.3, 0.6, 1 - 1e-16)] == [2, 3, 5, 6]
