import subprocess
import sys
from pathlib import Path

import pytest
from levelled import ID

import avr_gym
from avr_gym.core.teacher import answer
from avr_gym.verl import compute_score

CALL = '<tool_call>{"name": "canny"}</tool_call>\nuser\n<tool_response>\n%s\n</tool_response>\nassistant\n'


@pytest.fixture
def puzzle():
    env = avr_gym.make("RavenFair-v0", layouts="singleton_center")
    return env.reset(seed=0)[1]["puzzle_id"], env.task.solution(env.puzzle)


def test_partial_credit_is_no_accuracy(puzzle):
    puzzle_id, right = puzzle
    assert compute_score("RavenFair-v0", answer(right), puzzle_id) == {"score": 1, "acc": 1}
    right["objects"][0]["color"] = (right["objects"][0]["color"] + 1) % 10
    near = compute_score("RavenFair-v0", answer(right), puzzle_id)
    assert near == {"score": avr_gym.score(puzzle_id, answer(right)), "acc": 0}
    assert near["score"] > 0


def test_tool_outputs_split_turns_and_are_never_actions(puzzle):
    puzzle_id, right = puzzle[0], answer(puzzle[1])
    assert compute_score("RavenFair-v0", CALL % "Edges." + right, puzzle_id)["score"] == 1
    assert compute_score("RavenFair-v0", CALL % right, puzzle_id)["score"] == 0
    settings = {"settings": '{"reward": "foresight"}'}
    assert compute_score("RavenFair-v0", CALL % "Edges." + right, puzzle_id, settings) == {"score": 3.2, "acc": 1}


@pytest.mark.parametrize("rollout", ["<think>Perhaps %s, but", '%s No, rather <answer>{"config_type": "sing'])
def test_a_rollout_whose_text_shows_the_cut_earns_nothing(puzzle, rollout):
    assert compute_score("RavenFair-v0", rollout % answer(puzzle[1]), puzzle[0]) == {"score": 0, "acc": 0}


def test_a_task_of_your_own_is_scored_in_a_process_that_has_not_met_it():
    session = avr_gym.Session(ID, 1)
    right = answer(session.env.task.solution(session.episode.puzzle))
    code = f"import avr_gym.verl; print(avr_gym.verl.compute_score({ID!r}, {right!r}, {session.puzzle_id!r}))"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parent, text=True)
    assert printed.strip() == "{'score': 1.0, 'acc': 1.0}"
