from collections import Counter
from functools import partial

import pytest
from samples import first_puzzles

import avr_agents
import avr_gym
from avr_gym.core.errors import UserError
from avr_gym.core.randomness import stream
from avr_gym.families.long_matrix.generator import parts_of
from avr_gym.families.long_matrix.rules import missing_value, variants
from avr_gym.testing import solver_accuracy

ENV = "LongMatrix-v0"


puzzles = partial(first_puzzles, ENV)


def test_each_way_to_make_a_sum_is_as_likely_as_the_others():
    draw = stream("parts")
    counts = Counter(tuple(parts_of(3, 3, draw)) for _ in range(5000))
    assert len(counts) == 10
    assert {sum(parts) for parts in counts} == {3}
    assert min(counts.values()) > 430
    assert max(counts.values()) < 570


@pytest.mark.parametrize(
    ("regime", "dial"), [("longer_rows", "columns"), ("wider_range", "range"), ("more_confounders", "confounders")]
)
def test_every_level_of_test_lies_beyond_every_level_of_train_and_val(regime, dial):
    seen = {
        split: {getattr(puzzles(1, split=split, regime=regime, difficulty=level)[0].level, dial) for level in range(10)}
        for split in ("train", "val", "test")
    }
    assert max(seen["train"] | seen["val"]) < min(seen["test"])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"attributes": 8, "confounders": 30}, "at most 36"),
        ({"difficulty": 9, "terms": 6, "confounders": 30}, "too many to prove"),
        ({"difficulty": 9, "columns": 3}, "too short"),
        ({"difficulty": 9, "reach": 4, "columns": 3}, "too short"),
        ({"difficulty": 9, "reach": 0}, "raise reach"),
        ({"rules": "step", "difficulty": 0, "columns": 20}, "leave a range"),
        ({"regime": "wider_range", "range": 50}, "only one of the two"),
        ({"rules": []}, "rules"),
    ],
)
def test_settings_that_allow_no_puzzle_are_refused_at_once(settings, cause):
    with pytest.raises(UserError, match=cause):
        avr_gym.make(ENV, **settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"difficulty": 9, "terms": 5, "reach": 3, "columns": 6},
        {"difficulty": 3, "columns": 20, "attributes": 6, "confounders": 30},
        {"difficulty": 3, "columns": 3, "range": 10, "attributes": 1, "confounders": 30},
        {"difficulty": 4, "reach": 0},
        {"difficulty": 9, "attributes": 2, "confounders": 3},
        {"difficulty": 2, "rules": "rotation"},
        {"difficulty": 0, "columns": 20},
        {"difficulty": 5, "prompt": "Fill the gap.", "tools": []},
    ],
)
@pytest.mark.parametrize("view", ["image", "text"])
def test_the_solver_is_right_off_the_ladder(settings, view):
    assert solver_accuracy(ENV, 2, view=view, **settings) == {None: 1}


def test_the_solver_gives_up_where_it_cannot_tell_the_language():
    assert solver_accuracy(ENV, 1, difficulty=3, columns=13, prompt="Fill the gap.") == {None: 0}


@pytest.mark.parametrize("level", [0, 1, 3])
def test_no_copy_of_a_shown_panel_earns_anything(level):
    task = avr_gym.make(ENV).task
    for puzzle in puzzles(8, difficulty=level):
        panels = list(zip(*([value for row in rows for value in row] for rows in puzzle.values)))[:-1]
        answers = [task.answer_type(values=dict(zip(puzzle.level.names, panel))) for panel in panels]
        assert not any(task.judge(puzzle, answer).reward for answer in answers)


@pytest.mark.parametrize(("agent", "difficulty"), [("copy", "0-9"), ("nearest", "0-4"), ("guess", "3-5")])
def test_a_shortcut_earns_little(agent, difficulty):
    summary = avr_agents.evaluate(agent, ENV, episodes=80, progress=False, view="text", difficulty=difficulty)
    assert summary["accuracy"] <= 0.025
    assert summary["reward"] <= 0.1


def test_no_single_rule_answers_a_whole_puzzle():
    for puzzle in puzzles(150, difficulty=3):
        for rule in variants(puzzle.level.rules):
            guessed = [missing_value(rule, puzzle.values, attribute, puzzle.level) for attribute, _ in puzzle.rules]
            assert guessed != [puzzle.values[attribute][-1][-1] for attribute, _ in puzzle.rules]


def test_the_answer_is_no_mix_of_the_panels_above_it():
    for puzzle in puzzles(300, difficulty=0):
        assert any(rows[2][-1] not in (rows[0][-1], rows[1][-1]) for rows in puzzle.values)
