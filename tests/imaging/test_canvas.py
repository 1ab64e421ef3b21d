import hashlib
import math
import pickle
from copy import deepcopy

import cv2
import numpy as np
import pytest

from avr_gym.imaging import canvas as canvas_module
from avr_gym.imaging.canvas import BLUE, GREY, INK, RED, WHITE, Canvas, circle, line, regular

BLACK = (0, 0, 0)


def sample(region=None):
    canvas = Canvas(120, 90, region)
    canvas.draw(regular(5, 14, 17), 20, 20, BLUE)
    canvas.draw(regular(5, 14, 17).outlined(1.5), 20, 20, INK)
    canvas.draw(line([(0, 0), (40, 13), (70, -30)], 3), 60, 20, RED)
    canvas.text("3×4 → 908?", 60, 50, 9)
    canvas.cells(np.array([[BLUE, RED]] * 2, np.uint8), 100, 70, 12, GREY)
    return canvas.image


def test_the_pixels_are_the_same_with_every_library_version():
    digests = [hashlib.sha256(sample(region)).hexdigest()[:12] for region in (None, (8, 6, 48, 36))]
    assert digests == ["914f627023f1", "8c02de311817"]


@pytest.mark.parametrize(
    ("shape", "area"),
    [
        (circle(20), math.pi * 400),
        (line([(-20, 9), (20, -21)], 4), 200 + 4 * math.pi),
        (circle(20).outlined(2), 80 * math.pi),
    ],
)
def test_the_ink_is_the_shapes_area(shape, area):
    canvas = Canvas(60, 60)
    canvas.draw(shape, 30, 30, BLACK)
    assert (1 - canvas.image[..., 0] / 255).sum() == pytest.approx(area, rel=0.02)


def test_a_zoom_shows_the_same_picture_with_sharper_edges():
    zoom, part = sample((0, 0, 40, 30)), sample()[:30, :40]
    assert np.abs(zoom.reshape(30, 3, 40, 3, 3).mean(axis=(1, 3)) - part).mean() < 1
    assert (zoom[::3, ::3] != zoom[1::3, 1::3]).any()


def test_a_zoom_that_paints_at_the_end_is_one_that_paints_at_once():
    """The shapes repeat, on equal and on different grounds, and some are cut off."""
    shapes, colors = [circle(4), circle(4).outlined(1), regular(3, 9), line([(0, 0), (9, 5)], 2)], [BLUE, RED]
    late, prompt = Canvas(120, 90, (10, 10, 79, 62)), Canvas(120, 90, (10, 10, 79, 62))
    seen = prompt.image
    for kind, color, x, y in np.random.default_rng(0).integers(0, (5, 2, 90, 70), (300, 4)).tolist():
        for canvas in (late, prompt):
            if kind < len(shapes):
                canvas.draw(shapes[kind], x, y, colors[color])
            else:
                canvas.box(x - 15, y - 15, x + 15, y + 15, (WHITE, GREY)[color])
    assert np.array_equal(late.image, seen)


@pytest.mark.parametrize("copied", [deepcopy, lambda canvas: pickle.loads(pickle.dumps(canvas))])
def test_a_copy_of_a_zoom_has_what_was_drawn_before(copied):
    canvas = Canvas(40, 40, (0, 0, 20, 20))
    canvas.draw(circle(4), 5, 5, RED)
    twin = copied(canvas)
    twin.draw(circle(4), 15, 15, BLUE)
    assert [tuple(one.image[at, at]) for one in (canvas, twin) for at in (10, 30)] == [RED, WHITE, RED, BLUE]


def test_an_image_that_is_put_in_is_drawn_on():
    canvas, wanted, picture = Canvas(1, 1), Canvas(30, 20, ground=RED), np.full((40, 50, 3), RED, np.uint8)
    canvas.image = picture[5:25, 10:40]
    for each in (canvas, wanted):
        each.draw(circle(9), 25, 15, BLUE)
    assert np.array_equal(picture[5:25, 10:40], wanted.image)


def test_a_box_is_cut_off_at_every_side():
    for x1, y1, x2, y2 in np.random.default_rng(0).integers(-20, 40, (300, 4)).tolist():
        canvas, plain = Canvas(24, 16), Canvas(24, 16).image
        canvas.box(x1, y1, x2, y2, RED)
        if x1 < x2 and y1 < y2:
            cv2.rectangle(plain, (x1, y1), (x2 - 1, y2 - 1), RED, cv2.FILLED)
        assert np.array_equal(canvas.image, plain)


@pytest.mark.parametrize("region", [None, (20, 9, 57, 37), (100, 70, 120, 85)])
@pytest.mark.parametrize("side", [0.5, 3, 12.25])
def test_cells_are_boxes_under_lines(region, side):
    colors = np.random.default_rng(0).integers(0, 256, (4, 5, 3), np.uint8)
    canvas, plain = Canvas(120, 90, region), Canvas(120, 90, region)
    canvas.cells(colors, 19, 8, side, GREY)
    xs, ys = 19 + side * np.arange(6), 8 + side * np.arange(5)
    for row, column in np.ndindex(4, 5):
        plain.box(xs[column], ys[row], xs[column + 1], ys[row + 1], tuple(colors[row, column].tolist()))
    for box in [(x, ys[0], x + 1, ys[-1] + 1) for x in xs] + [(xs[0], y, xs[-1] + 1, y + 1) for y in ys]:
        plain.box(*box, GREY)
    assert np.array_equal(canvas.image, plain.image)


def test_a_zoom_leaves_no_stamps_behind():
    """Each has a scale of its own, so a long run of them would fill the cache with up to 2 GB."""
    before = canvas_module._shared_stamp.cache_info().misses
    sample((3, 3, 83, 63))
    assert canvas_module._shared_stamp.cache_info().misses == before
