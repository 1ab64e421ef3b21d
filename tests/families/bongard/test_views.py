from itertools import product

import cv2
import numpy as np
import pytest

import avr_gym
from avr_gym.core.randomness import stream
from avr_gym.families.bongard import drawing, perception, wording
from avr_gym.families.bongard.batches import random_pool
from avr_gym.families.bongard.levels import FEWEST_EXAMPLES, LADDER, MOST_EXAMPLES
from avr_gym.families.bongard.scenes import VALUES, Board, Item, Scene
from avr_gym.testing import solver_accuracy


def crowded(examples):
    pool = random_pool(stream(str(examples)), 2 * examples + 8, 4, (3, 9), True, True)
    return Board.of(pool.scenes(list(range(2 * examples + 8))))


@pytest.mark.parametrize("examples", range(FEWEST_EXAMPLES, MOST_EXAMPLES + 1, 2))
def test_both_views_give_back_the_scenes(examples):
    board = crowded(examples)
    assert perception.see(drawing.draw(board)) == board
    assert wording.read(wording.write(board, LADDER.rows[-1])) == board


def test_every_inner_object_is_seen_in_every_host_in_the_smallest_panels():
    shapes, fills, _, angles = VALUES.values()
    pairs = list(product(product(shapes[:2], fills, angles), product(shapes, fills, angles)))
    scenes = [Scene(()) for _ in range(96)]
    for at, (host, inner) in enumerate(pairs):
        both = Item(at % 9, False, *host[:2], "large", host[2]), Item(at % 9, True, *inner[:2], "small", inner[2])
        scenes[at // 9] = Scene(scenes[at // 9].items + both)
    for board in (Board.of(scenes[:48]), Board.of(scenes[48:])):
        assert perception.see(drawing.draw(board)) == board


@pytest.mark.parametrize("examples", [6, 12, 20])
def test_objects_meet_if_they_touch_and_else_stand_clearly_apart(examples):
    board = crowded(examples)
    for scene, panel in zip(board.scenes, perception.panels_of(drawing.draw(board))):
        body = (panel.min(axis=2) < 200).astype(np.uint8)
        groups = len({item.cell for item in scene.items}) - len(scene.contacts)
        for grown in (body, cv2.dilate(body, np.ones((4, 4), np.uint8))):
            assert len(cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]) == groups


def test_the_picture_from_tiles_is_the_one_that_a_zoom_draws():
    board = crowded(9)
    assert np.array_equal(drawing.draw(board), drawing.draw(board, (0, 0, drawing.PIXELS, drawing.PIXELS)))


def test_reflect_marks_only_the_queries_and_covers_no_object():
    board = crowded(6)
    picture = drawing.draw(board)
    yes, no = (drawing.draw_labels(picture, 6, [label] + [True] * 7) for label in (True, False))
    rows, columns = np.nonzero((yes != no).any(axis=2))
    left, top, right, bottom = drawing.layout_of(6).around(slice(12, 13))
    assert left - 4 < columns.min() < columns.max() < right + 4
    assert top <= rows.min() < rows.max() < bottom + 4
    for x, y in drawing.layout_of(6).corners:
        panel = np.s_[y : y + drawing.layout_of(6).panel, x : x + drawing.layout_of(6).panel]
        assert np.array_equal(yes[panel], picture[panel])


@pytest.mark.parametrize("dials", list(product((2, 3, 4), (1, 2, 3, 4, 5), (1, 2))), ids=str)
def test_the_prompt_tells_the_language(dials):
    level = LADDER.rows[0]._replace(**dict(zip(("attributes", "kinds", "detail"), dials)))
    assert wording.read_language(wording.language(level)) == dials


@pytest.mark.parametrize("settings", [{"tools": []}, {"placebo": True}, {"prompt": "Go."}, {"examples": 20}], ids=str)
@pytest.mark.parametrize("view", ["image", "text"])
def test_the_solver_needs_neither_tools_nor_our_prompt(settings, view):
    assert solver_accuracy("Bongard-v0", 2, difficulty=9, view=view, **settings) == {None: 1}


def test_the_image_view_tells_nothing_of_the_rule():
    env = avr_gym.make("Bongard-v0", difficulty=5)
    assert env.reset(seed=0)[0]["text"] == env.reset(seed=1)[0]["text"]
