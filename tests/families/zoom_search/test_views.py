"""What a view shows of the marks, judged by pixels: a view shows a mark if changing the mark changes the view."""

import itertools

import cv2
import numpy as np
import pytest
from zoom_searches import env_at, searches, session_at

from avr_gym.core.randomness import stream
from avr_gym.core.teacher import call
from avr_gym.core.tools import Canny
from avr_gym.families.zoom_search.answers import MarkAnswer
from avr_gym.families.zoom_search.drawing import doubled
from avr_gym.families.zoom_search.generator import draw_marks
from avr_gym.families.zoom_search.layout import Layout
from avr_gym.families.zoom_search.wording import tile_box

TASK = env_at(0).task


def with_other_marks(search, tiles):
    marks = [tuple((d + 1) % 7 for d in mark) if tile in tiles else mark for tile, mark in enumerate(search.marks)]
    return search._replace(marks=tuple(marks))


def shows(search, tiles, region):
    one, other = (TASK.detail(puzzle, None, region) for puzzle in (search, with_other_marks(search, tiles)))
    return not np.array_equal(one, other)


@pytest.mark.parametrize("difficulty", range(10))
def test_with_fresh_marks_the_first_view_is_the_same_and_the_answer_is_not(difficulty):
    for search in searches(difficulty, 4):
        draw = stream(f"afresh/{search.id}")
        fresh = next(filter(None, (draw_marks(search.id, difficulty, search.board, draw) for _ in range(500))))
        assert TASK.picture(fresh).tobytes() == TASK.picture(search).tobytes()
        assert fresh.answer()["mark"] != search.answer()["mark"]
        draft = MarkAnswer.model_validate(search.answer())
        one, other = (TASK.show_draft(puzzle, TASK.picture(puzzle), draft) for puzzle in (search, fresh))
        assert (one.text, one.image.tobytes()) == (other.text, other.image.tobytes())


@pytest.mark.parametrize("difficulty", range(1, 10))
def test_links_and_candidates_never_touch(difficulty):
    for search in searches(difficulty, 15):
        places = [divmod(tile, search.level.columns) for tile in {*search.path, *search.board.candidates}]
        assert all(np.abs(np.subtract(*pair)).max() > 1 for pair in itertools.combinations(places, 2))


@pytest.mark.parametrize("columns", range(6, 31))
def test_no_region_shows_marks_of_tiles_that_do_not_touch(columns):
    """Every size of square, at every offset within a tile. Rows and columns are alike, so the diagonal serves."""
    layout, most = Layout(columns), 0
    left, top = layout.box(0)[:2]
    for side, offset in itertools.product(range(8, 3 * layout.pitch), range(layout.pitch)):
        tiles = layout.legible((left + offset, top + offset, left + offset + side, top + offset + side))
        assert all(abs(one % columns - other % columns) < 2 for one in tiles for other in tiles)
        most = max(most, len(tiles))
    assert most == 4


@pytest.mark.parametrize("difficulty", [0, 4, 9])
def test_a_view_shows_the_legible_marks_and_no_other(difficulty):
    (search,), rng, legible = searches(difficulty, 1), np.random.default_rng(difficulty), 0
    layout = search.level.layout
    for _ in range(25):
        corner = rng.uniform(0, 660, 2)
        region = TASK.frame.around((*corner, *(corner + rng.uniform(0.1, 3, 2) * layout.pitch)))
        tiles = layout.legible(region)
        assert not shows(search, set(range(layout.tiles)).difference(tiles), region)
        assert all(shows(search, {tile}, region) for tile in tiles[:1] if search.shown_mark(tile))
        legible += bool(tiles)
    assert legible > 3


def test_a_box_of_two_tiles_a_side_is_close_enough_on_every_canvas():
    for layout in map(Layout, range(6, 31)):
        box = [
            round(side) for side in TASK.frame.from_pixels((*layout.box(0)[:2], *layout.box(layout.columns + 1)[2:]))
        ]
        assert len(layout.legible(TASK.frame.around(TASK.frame.to_pixels(box)))) == 4


def test_a_missing_mark_is_never_drawn():
    (search,) = searches(5, 1)
    assert not shows(search, {search.path[-1]}, search.level.layout.box(search.path[-1]))
    assert shows(search, {search.path[-2]}, search.level.layout.box(search.path[-2]))


def test_the_budget_is_the_need_plus_two_and_is_shared():
    assert [session_at(level).episode.conditions.limits["zoom"] for level in range(10)] == [
        need + 2 for need in (1, 3, 3, 5, 7, 8, 9, 10, 12, 13)
    ]
    session = session_at(0, tools=("zoom", Canny))
    box = tile_box(session.episode.puzzle.level, 0, TASK.frame)
    steps = [session.reply(call(name, bbox=box)) for name in ("zoom", "canny", "zoom", "canny")]
    assert [step.status for step in steps] == ["tool", "tool", "tool", "refused"]


def test_a_close_view_is_doubled_by_exact_linear_interpolation():
    image = np.random.default_rng(0).integers(0, 256, (336, 336, 3), np.uint8)
    assert np.array_equal(doubled(image), cv2.resize(image, (672, 672), interpolation=cv2.INTER_LINEAR_EXACT))
