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
from avr_gym.scene_rules import And, AtLeast, Exactly, Not, Or, Related, atoms_of, holds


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
        assert sum(isinstance(atom, Related) for atom in atoms) >= level.relations
        assert not level.mixed or puzzle.traits()["form"] == ["mixed"]
        assert holds(puzzle.rule, puzzle.positive)
        assert not holds(puzzle.rule, puzzle.negative)
        assert level.board.allows(puzzle.positive)
        assert level.board.allows(puzzle.negative)
        assert 0.2 <= fmean(holds(puzzle.rule, scene) for scene in scenes) <= 0.8


def test_a_rule_with_a_shorter_form_is_recognised():
    atoms, red, blue = atoms_at(0, 1, Board(1, 6)), (("color", "red"),), (("color", "blue"),)
    one_red = And((AtLeast(red, 1), Not(AtLeast(red, 2))))
    assert has_shorter_form(atoms, atoms.pool.truth(one_red), 2)
    assert has_shorter_form(atoms, atoms.pool.truth(Or((one_red, AtLeast(blue, 2)))), 3)
    assert not has_shorter_form(atoms, atoms.pool.truth(Or((one_red, AtLeast(blue, 2)))), 2)


HELD_OUT = {
    "conjunction": lambda puzzle: {AtLeast, Exactly} <= set(map(type, atoms_of(puzzle.rule))),
    "attribute": lambda puzzle: any(
        isinstance(atom, AtLeast | Exactly) and "color" in dict(atom.of) for atom in atoms_of(puzzle.rule)
    ),
    "pieces": lambda puzzle: max(len(puzzle.positive), len(puzzle.negative), puzzle.level.most) > 4,
}


@pytest.mark.parametrize("regime", HELD_OUT)
@pytest.mark.parametrize("difficulty", [(0, 3), 7])
def test_no_test_rule_of_a_regime_is_trained_on_in_any_wording(regime, difficulty):
    train, val, test = (
        puzzles(50, regime=regime, split=split, difficulty=difficulty) for split in ("train", "val", "test")
    )
    assert all(map(HELD_OUT[regime], test))
    assert not any(map(HELD_OUT[regime], train + val))
    seen, unseen = ({pool_of(Board(5, 6)).truth(one.rule).tobytes() for one in side} for side in (train + val, test))
    assert not seen & unseen


def test_the_dials_go_past_the_ladder():
    session = avr_gym.Session("Zendo-v0", 0, difficulty=7, atoms=4, fewest=6, slack=1)
    assert len(atoms_of(session.episode.puzzle.rule)) == 4
    assert "exactly 6 pieces" in session.episode.prompt


@pytest.mark.parametrize("settings", [{"difficulty": 9, "most": 4}, {"regime": "pieces", "fewest": 2}])
def test_settings_that_contradict_each_other_are_refused(settings):
    with pytest.raises(UserError, match="fewest"):
        puzzles(1, **settings)
