import random
from itertools import product

import numpy as np
import pytest

from avr_gym.families.long_matrix import drawing
from avr_gym.families.long_matrix.levels import LADDER, Level
from avr_gym.families.long_matrix.perception import see_matrix

OFF_THE_LADDER = [Level(20, 1000, 6, 30), Level(3, 1000, 1, 0), Level(3, 10, 4, 2), Level(10, 1001, 3, 1)]


@pytest.mark.parametrize("level", [*LADDER.rows, *OFF_THE_LADDER])
def test_the_picture_from_kept_parts_is_the_one_that_zoom_draws_and_reads_back(level):
    rng = random.Random(0)
    values = [[[rng.randrange(level.range) for _ in range(level.columns)] for _ in range(3)] for _ in level.names]
    picture = drawing.draw_matrix(values, level)
    assert np.array_equal(picture, drawing.draw_matrix(values, level, (0, 0, drawing.WIDTH, drawing.HEIGHT)))
    for rows in values:
        rows[-1][-1] = 0
    assert see_matrix(picture, level) == values
    assert np.array_equal(picture, drawing.draw_matrix(values, level)), "the missing panel must not show"


def test_every_setting_has_legible_numerals_on_cards_inside_the_frame():
    for columns, size, count in product(range(3, 21), (10, 100, 1000), range(1, 37)):
        layout = drawing.layout_of(Level(columns, size, 1, count - 1))
        (x1, y1, x2, y2), (left, top) = layout.window(), layout.corner(2, columns - 1)
        assert layout.numeral >= drawing.SMALLEST_NUMERAL
        assert x2 - x1 <= layout.pitch[0]
        assert y2 - y1 <= layout.pitch[1]
        assert left + layout.card[0] <= drawing.WIDTH
        assert top + layout.card[1] <= drawing.HEIGHT


@pytest.mark.parametrize("level", [LADDER.rows[1], LADDER.rows[9], OFF_THE_LADDER[0]])
def test_a_draft_changes_only_the_missing_panel(level):
    picture = drawing.draw_matrix(np.zeros((len(level.names), 3, level.columns), int).tolist(), level)
    left, top = drawing.layout_of(level).corner(2, level.columns - 1)
    drafts = [drawing.draw_draft(picture, level, {"A": value}) for value in (3, 4, 9999)]
    assert len({image.tobytes() for image in (picture, *drafts)}) == 4
    for image in drafts:
        assert np.array_equal(image[:top], picture[:top])
        assert np.array_equal(image[:, :left], picture[:, :left])


@pytest.mark.parametrize("height", [*range(drawing.SMALLEST_NUMERAL, 17), 25, 60])
def test_no_digit_reaches_out_of_its_cell(height):
    layout = drawing.layout_of(LADDER.rows[3])._replace(numeral=height)
    faces, ((_, left),) = drawing.Faces(layout, 0), layout.digits(0)
    start = left - layout.window()[0]
    for digit in range(10):
        assert np.delete(faces[digit], np.s_[start : start + layout.advance], axis=1).min() == 255
