import numpy as np
import pytest

import avr_gym
from avr_gym.families.raven import squares
from avr_gym.families.raven.drawing import draw_panels
from avr_gym.families.raven.panels import Item, Panel
from avr_gym.families.raven.perception import read_panels
from avr_gym.families.raven.reading import read
from avr_gym.families.raven.solver import SolverAgent


def unsolved(env_id, count=None, **settings):
    env, failed = avr_gym.make(env_id, **settings), []
    for index in range(count or env.num_puzzles):
        obs, info = env.reset(options={"index": index})
        if env.step(SolverAgent().act(obs))[1] != 1:
            failed.append(info["puzzle_id"])
    return failed


@pytest.mark.parametrize(
    ("env_id", "count", "settings"),
    [
        ("RavenFair-v0", 350, {}),
        ("RavenFair-v0", 1000, {"view": "text"}),
        ("RavenFair-v0", 200, {"layouts": ["out_in_grid"], "rules": {"shape": ["constant", "progression"]}}),
        ("RavenFairChoice-v0", 100, {}),
        ("RavenFairChoice-v0", 100, {"view": "text"}),
    ],
)
def test_generated_puzzles_can_be_solved_from_what_is_shown(env_id, count, settings):
    assert unsolved(env_id, count, split="val", **settings) == []


@pytest.mark.parametrize("folder", ["raven-fair/files", "raven/files"])
def test_official_files_are_solved_from_their_pixels(reference, folder):
    assert unsolved("RavenFair-v0", source=reference / "data" / folder) == []


@pytest.mark.parametrize("view", ["image", "text"])
def test_the_papers_questions_that_have_an_answer_are_solved(reference, view):
    with pytest.warns(UserWarning, match="4 of 60 .*201.*203.*209.*403"):
        assert unsolved("RavenFair-v0", 56, source=reference / "data/paper-questions", view=view) == []


def test_foreign_pixels_are_not_read_as_a_panel():
    assert read_panels([np.random.default_rng(0).integers(0, 256, (160, 160), np.uint8)]) is None
    assert read_panels([np.zeros((160, 160), np.uint8)]) is None


def test_squares_that_hide_a_size_are_detected():
    def context(shapes, sizes):
        return [Panel("out_in_grid", (Item(0, 4, 5, 0), Item(1, shape, size, 4))) for shape, size in zip(shapes, sizes)]

    hidden = context([0, 1, 2, 1, 2, 0, 2, 0], [4, 2, 5, 2, 5, 4, 5, 4])
    assert not squares.hides_the_answer(hidden, read(hidden)[1][0])
    hidden = context([1, 1, 1, 1, 1, 1, 0, 0], [4, 2, 5, 2, 5, 4, 5, 4])
    assert squares.hides_the_answer(hidden, read(hidden)[1][0])
    other = context([1, 1, 1, 1, 1, 1, 0, 0], [4, 3, 5, 3, 5, 4, 5, 4])
    assert np.array_equal(draw_panels(hidden), draw_panels(other))
