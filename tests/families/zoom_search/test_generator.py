from collections import Counter

import numpy as np
import pytest
from zoom_searches import ENV, apply, fitting, searches, session_at, stated_steps, walk

import avr_gym
from avr_gym.core.randomness import pick, stream
from avr_gym.families.zoom_search.proof import fitting_rules, is_proved
from avr_gym.families.zoom_search.rules import MARKS, STEPS, named, third
from avr_gym.testing import solver_accuracy


@pytest.mark.parametrize("difficulty", range(10))
def test_the_chain_is_the_one_that_the_prompt_describes(difficulty):
    for search in searches(difficulty, 15):
        data = search.to_dict()
        names, marks = walk(data)
        assert (names, len(set(names))) == (data["path"], search.level.length)
        assert data["answer"] == {"tile": names[-1], "mark": list(marks[-1])}
        assert len(data["rule"]) == search.level.depth
        assert all(apply(data["rule"], first, second) == last for first, second, last in search.matrix)
        assert not search.rule or marks[-1] not in marks[:-1]


def test_each_step_is_as_stated_and_can_be_undone():
    assert list(stated_steps()) == [step.name for step in STEPS]
    for place, step in enumerate(STEPS):
        second = pick(stream(step.name), MARKS)
        results = [third((place,), first, second) for first in MARKS]
        assert results == [apply([step.name], first, second) for first in MARKS]
        assert len(set(results)) == len(MARKS)


@pytest.mark.parametrize(("depth", "count"), [(1, 10), (2, 10), (3, 6), (4, 1)])
def test_trying_every_rule_gives_the_one_answer(depth, count):
    for search in searches(6, count, depth=depth):
        shown = [mark for row in search.matrix for mark in row][:-1]
        rules = fitting(shown, depth)
        assert {apply(rule, *shown[-2:]) for rule in rules} == {search.last_mark}
        assert {len(rule) for rule in rules} == {depth}


def test_the_fast_search_finds_all_rules_where_many_fit():
    draw, ambiguous = stream("one row"), 0
    for _ in range(12):
        rule, (first, second, *last) = (pick(draw, range(16)), 11, 6), (pick(draw, MARKS) for _ in range(4))
        shown = [first, second, third(rule, first, second), *last]
        rules = fitting(shown, 3)
        assert [tuple(named(found)) for found in fitting_rules(shown, 3)] == rules
        open_ended = len({apply(found, *last) for found in rules}) > 1
        ambiguous += open_ended
        assert not (open_ended and is_proved(shown, fitting_rules(shown, 3)[0]) and len(rules[0]) == 3)
    assert ambiguous > 3


def test_the_marks_and_the_rules_are_spread():
    digits = np.array([search.last_mark for search in searches(0, 700)])
    assert all(np.bincount(column, minlength=7).min() > 65 for column in digits.T)
    assert max(Counter(search.rule for search in searches(5, 400)).values()) < 15


@pytest.mark.parametrize(("regime", "dial"), [("longer_chains", "chain"), ("larger_canvas", "columns")])
def test_a_regime_holds_out_what_it_tests(regime, dial):
    def values(split):
        drawn = [search for level in range(10) for search in searches(level, 2, regime=regime, split=split)]
        return {getattr(search.level, dial) for search in drawn}

    assert max(values("train") | values("val")) < min(values("test"))
    assert set(solver_accuracy(ENV, 1, regime=regime).values()) == {1}


@pytest.mark.parametrize("link", ["step", "sum"])
def test_the_dials_go_past_the_ladder(link):
    dials = {"columns": 30, "candidates": 12, "chain": 30, "depth": 8, "link": link}
    data = session_at(9, **dials).episode.puzzle.to_dict()
    assert (len(data["looks"]), len(data["rule"]), len(walk(data)[0])) == (750, 8, 45)
    assert solver_accuracy(ENV, 1, difficulty=9, **dials) == {None: 1}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"chain": 0}, "there must be a matrix"),
        ({"chain": 20, "columns": 8}, "needs at least"),
        ({"regime": "larger_canvas", "columns": 20}, "at most 16 columns"),
        ({"depth": 9}, "depth"),
        ({"view": "text"}, "view"),
    ],
)
def test_settings_that_allow_no_puzzle_are_refused(settings, cause):
    with pytest.raises(avr_gym.UserError, match=cause):
        avr_gym.make(ENV, **settings)
