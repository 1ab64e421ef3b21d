from statistics import fmean

import pytest

import avr_gym
from avr_gym.core.errors import UserError
from avr_gym.core.randomness import stream
from avr_gym.families.zendo.board import Board
from avr_gym.families.zendo.levels import LADDER
from avr_gym.families.zendo.proof import has_shorter_form
from avr_gym.families.zendo.rules import atoms_at
from avr_gym.families.zendo.tables import pool_of
from avr_gym.scene_rules import And, AtLeast, EvenRelated, Exactly, Not, Odd, Or, Related, atoms_of, holds


def puzzles(count, **settings):
    env = avr_gym.make("Zendo-v0", **settings)
    return [env.catalog.get(index)[1] for index in range(count)]


@pytest.mark.parametrize("difficulty", range(10))
def test_a_rule_keeps_to_its_level_and_is_balanced_on_fresh_scenes(difficulty):
    level, draw = LADDER.rows[difficulty], stream("fresh")
    scenes = [level.board.random_scene(draw) for _ in range(600)]
    for puzzle in puzzles(4, difficulty=difficulty):
        atoms = atoms_of(puzzle.rule)
        assert len(set(atoms)) == level.atoms
        assert sum(isinstance(atom, Related | EvenRelated) for atom in atoms) >= level.relations
        assert not level.mixed or puzzle.traits()["form"] == ["mixed"]
        assert isinstance(puzzle.rule, Odd) == level.parity
        assert all(abs(fmean(holds(atom, scene) for scene in scenes) - 0.5) < 0.57 - level.rarest for atom in atoms)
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
    for board in {Board(5, 6), test[0].level.board if test[0].level.balanced else Board(5, 6)}:
        seen, unseen = ({pool_of(board).truth(one.rule).tobytes() for one in side} for side in (train + val, test))
        assert not seen & unseen


def test_the_dials_go_past_the_ladder():
    session = avr_gym.Session("Zendo-v0", 0, difficulty=5, atoms=4, fewest=6, slack=1)
    assert len(atoms_of(session.episode.puzzle.rule)) == 4
    assert "exactly 6 pieces" in session.episode.prompt


@pytest.mark.parametrize("settings", [{"difficulty": 9, "most": 4}, {"regime": "pieces", "fewest": 2}])
def test_settings_that_contradict_each_other_are_refused(settings):
    with pytest.raises(UserError, match="fewest"):
        puzzles(1, **settings)


def test_a_balanced_board_with_nothing_to_count_is_refused():
    with pytest.raises(UserError, match="words must be 2 or more"):
        puzzles(1, difficulty=3, balanced=True)
