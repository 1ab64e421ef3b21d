import random

import pytest

import avr_gym
from avr_gym.core.teacher import answer

ENV = "LongMatrix-v0"


def plainly_right(puzzle, given):
    return all(given.get(name) == puzzle["matrix"][name][2][-1] for name in puzzle["rules"])


@pytest.mark.parametrize("level", range(10))
def test_a_plain_judge_agrees_on_right_answers_and_near_misses(level):
    env, rng = avr_gym.make(ENV, difficulty=level), random.Random(level)
    for index in range(3):
        puzzle = env.catalog.get(index)[1]
        described, right = puzzle.to_dict(), puzzle.answer
        tried = [right, {name: rng.randrange(1000) for name in described["matrix"]} | right]
        for name, value in right.items():
            tried += [right | {name: other} for other in (value + 1, value + puzzle.level.range)]
            tried.append({other: right[other] for other in right if other != name})
        judged = [env.task.judge(puzzle, env.task.answer_type(values=given)) for given in tried]
        assert [one.correct for one in judged] == [plainly_right(described, given) for given in tried]
        assert [one.reward for one in judged[:2]] == [1, 1]
        assert all(one.reward < 0.5 and len(one.mistakes) == 1 and one.metrics["iou"] < 1 for one in judged[2:])


def test_a_wrong_answer_is_paid_for_what_it_has_beyond_a_copy():
    env = avr_gym.make(ENV, difficulty=9)
    puzzle = next(puzzle for _, puzzle in map(env.catalog.get, range(9)) if puzzle.best_copy() == 0)
    pairs = list(puzzle.answer.items())
    rewards = [env.task.judge(puzzle, env.task.answer_type(values=dict(pairs[:count]))).reward for count in range(1, 5)]
    assert rewards == [0.125, 0.25, 0.375, 1]


@pytest.mark.parametrize(
    "written",
    [
        answer,
        lambda values: answer({"values": values | {"C": None, "D": "?"}}),
        lambda values: f"Answer: a = {values['A']}, b = {values['B']}",
    ],
)
def test_values_are_read_bare_and_as_text(written):
    session = avr_gym.Session(ENV, 0, difficulty=0)
    session.reply(written(session.episode.puzzle.answer))
    assert session.reward == 1
