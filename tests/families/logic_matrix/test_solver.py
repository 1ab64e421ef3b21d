from itertools import product

import numpy as np
import pytest
from logic_matrices import ENV, puzzles

import avr_agents
import avr_gym
from avr_gym.families.logic_matrix import wording
from avr_gym.families.logic_matrix.drawing import PIXELS, Layout, draw_matrix
from avr_gym.families.logic_matrix.levels import LADDER
from avr_gym.families.logic_matrix.perception import possible_levels, see
from avr_gym.testing import solver_accuracy


@pytest.mark.parametrize(("lattice", "rows"), list(product(range(3, 8), range(3, 6))))
def test_both_views_hold_all_four_layers_exactly(lattice, rows):
    (puzzle,) = puzzles(1, difficulty=0, layers=4, lattice=lattice, rows=rows)
    picture = draw_matrix(puzzle.matrix)
    assert see({"image": picture}) == see({"text": wording.write(puzzle.matrix)}) == puzzle.matrix
    assert np.array_equal(picture, draw_matrix(puzzle.matrix, region=(0, 0, PIXELS, PIXELS)))


def test_a_draft_changes_the_last_panel_alone():
    matrix = puzzles(8, difficulty=4)[0].matrix
    first = {layer: masks[0] for layer, masks in matrix.panels.items()}
    expected, layout = draw_matrix(matrix), Layout(4, 3)
    source, target = (np.s_[y1:y2, x1:x2] for x1, y1, x2, y2 in (layout.box(0), layout.box(8)))
    expected[target] = expected[source]
    assert np.array_equal(draw_matrix(matrix, first), expected)


@pytest.mark.parametrize("difficulty", range(10))
def test_the_prompt_states_the_language(difficulty):
    session = avr_gym.Session(avr_gym.make(ENV, difficulty=difficulty), 0)
    (level,) = possible_levels(session.observation["text"], session.episode.puzzle.matrix)
    assert level.language == LADDER.rows[difficulty].language


@pytest.mark.parametrize(
    "settings",
    [
        {"difficulty": "0-9", "prompt": "Complete the matrix.", "tools": []},
        {"difficulty": "0-9", "prompt": "Complete the matrix.", "view": "text", "placebo": True},
        {"difficulty": 7, "moves": "turns_and_shifts", "layers": 4, "operands": 2},
        {"difficulty": 5, "operands": 5, "rows": 4, "view": "text"},
    ],
    ids=str,
)
def test_the_solver_is_right_under_other_settings(settings):
    assert solver_accuracy(ENV, 12, **settings) == {None: 1}


@pytest.mark.parametrize(("agent", "difficulty"), [("copy", 0), ("nearest", 0), ("copy", 3), ("guess", 3)])
def test_shortcuts_earn_next_to_nothing(agent, difficulty):
    settings = {"difficulty": difficulty, "view": "text"}
    summary = avr_agents.evaluate(agent, ENV, episodes=100, progress=False, **settings)
    assert summary["accuracy"] <= 0.02
    assert summary["reward"] <= 0.1
