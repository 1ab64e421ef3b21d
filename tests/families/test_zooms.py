"""A zoom skips what lies outside its region, and has the same pixels as one that draws everything."""

import numpy as np
import pytest

import avr_gym
from avr_gym.imaging.canvas import Canvas


def regions(frame, count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        x, y = rng.uniform(0, 0.8, 2) * (frame.width, frame.height)
        yield frame.around((x, y, x + rng.uniform(0.1, 0.5) * frame.width, y))


@pytest.mark.parametrize(
    ("env_id", "level"),
    [
        ("Arc-v0", 3),
        ("Bongard-v0", 3),
        ("Folding-v0", 5),
        ("LogicMatrix-v0", 5),
        *(("LongMatrix-v0", level) for level in (0, 5, 9)),
        ("Zendo-v0", 9),
        ("ZoomSearch-v0", 9),
    ],
)
def test_a_canvas_that_is_asked_what_it_shows_loses_nothing(env_id, level, monkeypatch):
    env = avr_gym.make(env_id, difficulty=level)
    env.reset(seed=0)

    def zooms():
        return [env.task.detail(env.puzzle, env.episode.picture, region) for region in regions(env.task.frame, 8)]

    fast = zooms()
    monkeypatch.setattr(Canvas, "shows", lambda *_: True)
    assert all(map(np.array_equal, fast, zooms()))


@pytest.mark.parametrize("feature", ["focus", "size"])
def test_the_odd_item_is_drawn_as_soon_as_it_reaches_into_the_region(feature):
    env = avr_gym.make("OddOneOut-v0", features=[feature], image_size=1024)
    env.reset(seed=0)
    scene = env.puzzle
    (x, y), side = scene.centres[scene.content.odd_cell], 80
    whole = scene._window(x - 200, y - 200, 400, 1)
    for start in range(0, 400 - side, 3):
        for left, top in ((start, 160), (160, start)):
            part = scene._window(x - 200 + left, y - 200 + top, side, 1)
            assert np.array_equal(part, whole[top : top + side, left : left + side])
