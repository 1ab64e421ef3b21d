from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import avr_agents
import avr_gym
from avr_gym.core.errors import UserError
from avr_gym.families.bongard.controls import HELD_OUT_PAIRS, BongardControls
from avr_gym.families.bongard.levels import LADDER
from avr_gym.families.bongard.scenes import VOCABULARY
from avr_gym.families.bongard.wording import literals_in
from avr_gym.scene_rules import And, AtLeast, Exactly, Or, atoms_of, holds, in_words, size_of


def one_edit_apart(one, other):
    """One object has another value, or the objects of one cell have moved."""
    gone, come = (sorted(set(a.items) - set(b.items)) for a, b in ((one, other), (other, one)))
    if [item.look for item in gone] == [item.look for item in come]:
        return len({item.cell for item in gone}) == 1
    return len(gone) == len(come) == 1 and sum(a != b for a, b in zip(gone[0], come[0])) == 1


@pytest.mark.parametrize("difficulty", range(10))
def test_a_puzzle_is_what_its_row_says(puzzles, difficulty):
    row = LADDER.rows[difficulty]
    for puzzle in puzzles(8, difficulty=difficulty):
        board = puzzle.board
        assert puzzle.level == row
        assert size_of(puzzle.rule) == row.atoms
        assert len(set(board.scenes)) == len(board.scenes) == 2 * row.examples + 8
        assert all(row.objects[0] <= len(scene) <= row.objects[1] for scene in board.scenes)
        assert sum(any(one_edit_apart(yes, no) for yes in board.positives) for no in board.negatives) >= row.twins
        assert not row.mixed or puzzle.traits()["form"][0].startswith("(")
        for scene in board.scenes:
            hosts = {item.cell: item for item in scene.items if not item.inner}
            inner = [item for item in scene.items if item.inner]
            assert len(hosts) + len({item.cell for item in inner}) == len(scene)
            assert all((item.size, hosts[item.cell].size) == ("small", "large") for item in inner)
            touching = [cell for pair in scene.contacts for cell in pair]
            assert len(set(touching)) == len(touching)
            assert set(touching) <= hosts.keys() - {item.cell for item in inner}


def test_the_labels_are_fair_coins(puzzles):
    labels = np.array([puzzle.labels for puzzle in puzzles(400, difficulty=0)])
    assert np.abs(labels.mean(axis=0) - 0.5).max() < 0.08
    assert labels.sum(axis=1).var() == pytest.approx(2, abs=0.4)
    assert len({puzzle.digest() for puzzle in puzzles(400, difficulty=0)}) == 400


def test_a_rule_without_one_of_its_atoms_gets_a_query_wrong(puzzles):
    caught = Counter()
    for puzzle in puzzles(8, difficulty=9):
        pair, third = puzzle.rule.rules
        assert isinstance(pair, And | Or)
        for part in [
            pair,
            *literals_in(puzzle.rule),
            *(replace(puzzle.rule, rules=(one, third)) for one in pair.rules),
        ]:
            caught[tuple(holds(part, scene) for scene in puzzle.board.queries) != puzzle.labels] += 1
    assert caught[True] >= 46


@pytest.mark.parametrize("agent", ["nearest", "nearest-pixels", "ink", "count", "guess"])
def test_a_shortcut_earns_little(agent):
    summary = avr_agents.evaluate(agent, "Bongard-v0", episodes=40, progress=False, difficulty=(3, 6), view="text")
    assert summary["accuracy"] <= 2 / 40
    assert summary["reward"] <= 0.1


def names_a_held_out_pair(rule):
    words = in_words(rule, VOCABULARY)
    return any(shape in words and fill in words for shape, fill in HELD_OUT_PAIRS)


def counts_a_fill(rule):
    return any(isinstance(atom, AtLeast | Exactly) and "fill" in dict(atom.of) for atom in atoms_of(rule))


@pytest.mark.parametrize("split", ["train", "val", "test"])
@pytest.mark.parametrize(("regime", "held_out"), [("conjunction", names_a_held_out_pair), ("attribute", counts_a_fill)])
def test_held_out_rules_are_in_the_test_split_alone(puzzles, regime, held_out, split):
    found = puzzles(40, regime=regime, split=split, difficulty=(0, 9))
    assert {(held_out(puzzle.rule), puzzle.split) for puzzle in found} == {(split == "test", split)}


@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_more_objects_are_in_the_test_split_alone(puzzles, split):
    for puzzle in puzzles(20, regime="objects", split=split, difficulty=(0, 9)):
        most = LADDER.rows[puzzle.difficulty].objects[1]
        assert {len(scene) > most for scene in puzzle.board.scenes} == {split == "test"}


def test_a_larger_language_brings_the_examples_that_it_needs():
    assert BongardControls(detail=3).played(LADDER.rows[9]._replace(detail=3), "test").examples == 16


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"difficulty": 9, "examples": 6}, "at least 12 on each side"),
        ({"objects": (2, 10)}, "1 to 9 objects"),
        ({"regime": "objects", "objects": 8}, "at most 7 objects"),
        ({"regime": "conjunction", "atoms": 1}, "at least 2 atoms"),
        ({"difficulty": 0, "least_detail": 2}, "above detail"),
    ],
)
def test_settings_that_allow_no_puzzle_are_refused_at_once(settings, cause):
    with pytest.raises(UserError, match=cause):
        avr_gym.make("Bongard-v0", **settings)
