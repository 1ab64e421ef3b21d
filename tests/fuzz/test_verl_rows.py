"""What verl hands to the reward function: a model's rollout, and a row that may have been edited."""

import json
import random

import pytest
from fuzzing import Tally, garbled, restructured, tries
from plain_answers import PLAIN, fuzzed_reply

import avr_gym
from avr_gym import Session, UserError
from avr_gym.verl import compute_score

ENV = "ZoomSearch-v0"
CALL = '<tool_call>{"name": "look"}</tool_call>\nuser\n<tool_response>\n%s\n</tool_response>\nassistant\n'


def test_fuzzed_rollouts_and_rows_are_scored_fairly_or_refused():
    rng, tally = random.Random(0), Tally()
    sessions = [Session(ENV, index, difficulty=0, max_steps=4) for index in range(5)]
    rows = [(session.puzzle_id, session.episode.puzzle.to_dict()) for session in sessions]
    for _ in range(tries(0.04)):
        (puzzle_id, puzzle), settings = rng.choice(rows), {"tools": ["zoom"], "max_steps": 4}
        reply, meant = fuzzed_reply(rng, ENV, puzzle["answer"])
        rollout = CALL % json.dumps(puzzle["answer"]) * rng.randrange(3) + reply
        given_id, given_settings, chance = puzzle_id, json.dumps(settings), rng.random()
        if chance < 0.1:
            given_id = garbled(rng, puzzle_id)
        elif chance < 0.2:
            given_settings = rng.choice([garbled(rng, given_settings), json.dumps(restructured(rng, settings))])
        try:
            scored = compute_score(ENV, rollout, given_id, {"settings": given_settings})
        except UserError:
            assert chance < 0.2, rollout
            tally["refused"] += 1
            continue
        tally["right" if scored["acc"] else "not right"] += 1
        assert scored["score"] == 1 if scored["acc"] else 0 <= scored["score"] <= 0.5
        if scored["score"] and given_id == puzzle_id:
            assert meant != {}, rollout
            meant = meant or avr_gym.replay(puzzle_id, reply).steps[-1].arguments
            assert scored["acc"] == PLAIN[ENV].is_right(meant, puzzle), rollout
    tally.report("rows of verl")
    assert tally["right"] > tally.total() / 10


@pytest.mark.parametrize("settings", ["{", "[1]", {"view": "text"}, "[" * 100_000], ids=range(4))
def test_settings_that_are_no_json_object_are_named(settings):
    with pytest.raises(UserError, match="extra_info must be the text of a JSON object"):
        compute_score(ENV, "", "zoom-search-v0/test/0", {"settings": settings})
