from functools import partial
from statistics import fmean

import numpy as np
import pytest
from samples import first_puzzles

import avr_gym
from avr_gym.core.errors import UserError
from avr_gym.core.randomness import stream
from avr_gym.families.zendo.board import Board
from avr_gym.families.zendo.levels import LADDER
from avr_gym.families.zendo.proof import has_shorter_form
from avr_gym.families.zendo.rules import AND, atoms_at
from avr_gym.families.zendo.tables import pool_of
from avr_gym.scene_rules import And, AtLeast, EvenRelated, Exactly, Not, Odd, Or, Related, atoms_of, holds

puzzles = partial(first_puzzles, "Zendo-v0")


@pytest.mark.parametrize("difficulty", range(10))
def test_a_rule_keeps_to_its_level_and_is_balanced_on_fresh_scenes(difficulty):
    level, draw = LADDER.rows[difficulty], stream("fresh")
    scenes = [level.board.random_scene(draw) for _ in range(600)]
    for puzzle in puzzles(4, difficulty=difficulty):
        atoms = atoms_of(puzzle.rule)
        assert len(set(atoms)) == level.atoms
        assert sum(isinstance(atom, Related | EvenRelated) for atom in atoms) >= level.relations
        if level.mixed and level.parity:
            assert len(set(map(type, atoms))) == level.atoms
        elif level.mixed:
            assert puzzle.traits()["form"] == ["mixed"]
        assert isinstance(puzzle.rule, Odd) == level.parity
        if level.rarest:
            shares = [fmean(holds(atom, scene) for scene in scenes) for atom in atoms]
            assert level.rarest - 0.07 < min(shares) <= max(shares) < 1.07 - level.rarest
        assert holds(puzzle.rule, puzzle.positive)
        assert not holds(puzzle.rule, puzzle.negative)
        assert level.board.allows(puzzle.positive)
        assert level.board.allows(puzzle.negative)
        assert 0.2 <= fmean(holds(puzzle.rule, scene) for scene in scenes) <= 0.8


def test_and_is_the_outer_join_about_as_often_as_or():
    assert 0.35 < fmean(isinstance(puzzle.rule, And) for puzzle in puzzles(100, difficulty=6)) < 0.65


def test_a_rule_with_a_shorter_form_is_recognised():
    atoms, red, blue = atoms_at(0, 1, Board(1, 6)), (("color", "red"),), (("color", "blue"),)
    one_red = And((AtLeast(red, 1), Not(AtLeast(red, 2))))
    assert has_shorter_form(atoms, atoms.pool.truth(one_red), 2)
    assert has_shorter_form(atoms, atoms.pool.truth(Or((one_red, AtLeast(blue, 2)))), 3)
    assert not has_shorter_form(atoms, atoms.pool.truth(Or((one_red, AtLeast(blue, 2)))), 2)


def test_an_odd_rule_with_a_shorter_form_is_recognised():
    atoms, red, blue = atoms_at(0, 1, Board(1, 6)), (("color", "red"),), (("color", "blue"),)
    assert has_shorter_form(atoms, atoms.pool.truth(Odd((AtLeast(red, 1), AtLeast(red, 2), AtLeast(blue, 1)))), 3, True)
    assert not has_shorter_form(atoms, atoms.pool.truth(Odd((AtLeast(red, 1), AtLeast(blue, 1)))), 2, True)


HELD_OUT = {
    "conjunction": lambda puzzle: {AtLeast, Exactly} <= set(map(type, atoms_of(puzzle.rule))),
    "attribute": lambda puzzle: any(
        isinstance(atom, AtLeast | Exactly) and "color" in dict(atom.of) for atom in atoms_of(puzzle.rule)
    ),
    "pieces": lambda puzzle: max(len(puzzle.positive), len(puzzle.negative), puzzle.level.most) > 4,
}


@pytest.mark.parametrize("regime", HELD_OUT)
@pytest.mark.parametrize("difficulty", [(0, 3), 5, 9])
def test_no_test_rule_of_a_regime_is_trained_on_in_any_wording(regime, difficulty):
    train, val, test = (
        puzzles(50, regime=regime, split=split, difficulty=difficulty) for split in ("train", "val", "test")
    )
    assert all(map(HELD_OUT[regime], test))
    assert not any(map(HELD_OUT[regime], train + val))
    seen, unseen = ({pool_of(Board(5, 6)).truth(one.rule).tobytes() for one in side} for side in (train + val, test))
    assert not seen & unseen


def test_the_dials_go_past_the_ladder():
    session = avr_gym.Session("Zendo-v0", 0, difficulty=5, atoms=4, fewest=6, slack=1)
    assert len(atoms_of(session.episode.puzzle.rule)) == 4
    assert "exactly 6 pieces" in session.episode.prompt


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"difficulty": 9, "most": 4}, "fewest"),
        ({"regime": "pieces", "fewest": 2}, "fewest"),
        ({"regime": "pieces", "given": 3}, "given is at most 2"),
        ({"most": 3, "given": 3}, "most must be more"),
    ],
)
def test_settings_that_contradict_each_other_are_refused(settings, cause):
    with pytest.raises(UserError, match=cause):
        puzzles(1, **settings)


def test_at_the_top_level_no_condition_hints_at_the_label_and_the_kinds_vary():
    level, draw, made = LADDER.rows[9], stream("fresh"), puzzles(40, difficulty=9)
    scenes, atoms = [level.board.random_scene(draw) for _ in range(1500)], atoms_at(*level.language[1:4])
    truths = atoms.on(np.array([scene.cells for scene in scenes]), np.arange(0, len(atoms.truths), 2))
    for puzzle in made[:8]:
        labels = np.array([holds(puzzle.rule, scene) for scene in scenes])
        assert np.abs((truths == labels).mean(axis=1) - 0.5).max() < 0.14
    assert len({kind for puzzle in made for kind in puzzle.traits()["atom"]}) >= 7


def test_a_rule_does_not_stand_apart_if_one_other_atom_says_nearly_the_same():
    atoms, red, blue = atoms_at(0, 1, Board(1, 6)), (("color", "red"),), (("color", "blue"),)

    def stands_apart(first, second):
        return atoms.stands_apart([2 * atoms.atoms.index(first), AND, 2 * atoms.atoms.index(second)])

    assert stands_apart(AtLeast(red, 1), AtLeast(blue, 1))
    # Beside two blue pieces there are seldom three red ones.
    assert not stands_apart(AtLeast(red, 2), AtLeast(blue, 2))


def test_deals_are_fresh_for_each_test_and_puzzle_and_ignore_the_rule():
    one, other = puzzles(2, difficulty=9)
    deals = [puzzle.dealt(tests) for puzzle in (one, other) for tests in range(1, 40)]
    assert len(set(deals)) == len(deals)
    assert set(map(len, deals)) == {4}
    assert [one._replace(rule=other.rule).dealt(tests) for tests in range(1, 40)] == deals[:39]
