import pickle
import random

import pytest

import avr_gym


def counting(made_ahead):
    """An env, and the list of the puzzles that it makes."""
    env, made = avr_gym.make("RavenFair-v0", view="text"), []
    generate = env.catalog._generate
    env.task.made_ahead = made_ahead
    env.catalog._generate = lambda puzzle_id: made.append(puzzle_id) or generate(puzzle_id)
    return env, made


def test_puzzles_and_the_random_stream_are_those_of_an_env_that_makes_none_ahead():
    def played(env):
        order, seen = random.Random(0), [env.reset(seed=1)]
        for index in range(200):
            event = order.randrange(40)
            if event == 0:
                seen.append(env.np_random.integers(10))
            options = {1: {"difficulty": index % 4 + 1}, 2: {"index": 7}}.get(event, {})
            seen.append(env.reset(options={"index": index} | options if index > 120 else options))
        return [*seen, env.np_random.random()]

    assert played(counting(7)[0]) == played(counting(0)[0])


@pytest.mark.parametrize("options", [lambda index: {}, lambda index: {"index": index}])
def test_foreseen_puzzles_are_made_once(options):
    env, made = counting(7)
    env.reset(seed=0)
    for index in range(50):
        env.reset(options=options(index))
    assert 51 < len(made) == len(set(made)) <= 51 + 7


def test_nothing_is_made_ahead_for_indices_that_cannot_be_foreseen():
    env, made = counting(7)
    for index in range(20):
        env.reset(options={"index": index // 4 * 3})
        env.reset(seed=index)
        env.np_random.random()
        env.reset()
    assert len(made) == 60


def test_a_copy_goes_on_with_the_same_puzzles():
    env = avr_gym.make("RavenFair-v0", view="text")
    for _ in range(5):
        env.reset()
    twin = pickle.loads(pickle.dumps(env))
    assert [twin.reset() for _ in range(12)] == [env.reset() for _ in range(12)]
