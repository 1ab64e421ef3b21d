import numpy as np
import pytest

import avr_gym
from avr_gym.families.arc.puzzle import ArcPuzzle
from avr_gym.families.arc.verdict import compare


def plain_reward(test, wanted, given):
    if given.shape != wanted.shape:
        return 0
    if (given == wanted).all():
        return 1
    if test.shape != wanted.shape:
        return 0
    both = ((given != test) & (given == wanted)).sum()
    return 0.25 * both / ((given != test).sum() + (wanted != test).sum() - both)


def test_a_plain_judge_agrees_on_right_answers_and_near_misses():
    rng, env = np.random.default_rng(0), avr_gym.make("Arc-v0", view="text")
    for index in range(20):
        session = avr_gym.Session(env, index)
        stored = session.episode.puzzle.to_dict()["test"][0]
        test, wanted = np.array(stored["input"]), np.array(stored["output"])
        slip = wanted.copy()
        slip.flat[rng.integers(slip.size)] += 1
        for given in (wanted, slip % 10, test, wanted[1:], wanted.T, wanted * 0):
            (played := session.restarted()).reply({"grid": given.tolist()})
            assert played.reward == pytest.approx(plain_reward(test, wanted, given))
            assert played.episode.correct == np.array_equal(given, wanted)


def test_only_changes_are_paid():
    puzzle = ArcPuzzle("test", (), (b"\0\0\0\0",), (b"\1\1\0\0",))
    rewards = [compare(puzzle, (row,)).reward for row in (b"\0\0\0\0", b"\1\0\0\0", b"\1\1\1\1", b"\2\2\0\0")]
    assert rewards == [0, 0.125, 0.125, 0]
    assert compare(puzzle, (b"\1\2\0\0",)).mistakes == ("row 1, column 2 is red, not blue",)
