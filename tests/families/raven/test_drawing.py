import hashlib
import math
import subprocess
import sys
from itertools import product

import numpy as np
import pytest

import avr_gym
from avr_gym.families.raven import render_panel, sprites
from avr_gym.families.raven.drawing import MATRIX_CELLS, draw_matrix, draw_panel, draw_panels
from avr_gym.families.raven.layouts import GREYS, LAYOUTS
from avr_gym.families.raven.panels import Item, Panel, size_value
from avr_gym.families.raven.task import random_panel
from avr_gym.imaging.images import resize


def test_every_official_panel_hash_matches(official):
    panels = [pair for puzzle in official for pair in zip(puzzle["context"] + puzzle["choices"], puzzle["sha256"])]
    assert len(panels) == 56_000
    assert not [p for p, wanted in panels if hashlib.sha256(render_panel(p).tobytes()).hexdigest()[:12] != wanted]


def plainly_drawn(panel):
    """Each object on a whole layer of its own, in its own colour, with no cache, crop or shared rotation."""
    ink = np.zeros((160, 160), int)
    y, x = np.mgrid[:160, :160]
    for item in panel.objects:
        slot = LAYOUTS[panel.layout].slots[item.position]
        cx, cy = sprites.centre(slot)
        codes = sprites._trace(cx, cy, slot.width * 80, item.shape, size_value(item.size))
        inks = np.select([codes == sprites._FILL, codes == sprites._OUTLINE], [255 - GREYS[item.color], 255])
        layer = np.pad(inks, 200)
        a, b = math.cos(math.radians(item.angle)), math.sin(math.radians(item.angle))
        sx = (np.rint(1024 * a * x) + np.rint(1024 * (cx - a * cx + b * cy - b * y)) + 16).astype(int) >> 5
        sy = (np.rint(1024 * b * x) + np.rint(1024 * (cy - b * cx - a * cy + a * y)) + 16).astype(int) >> 5
        weights = [
            (dx, dy, abs(32 * (1 - dx) - sx % 32) * abs(32 * (1 - dy) - sy % 32)) for dx in (0, 1) for dy in (0, 1)
        ]
        turned = sum(w * layer[sy // 32 + dy + 200, sx // 32 + dx + 200] for dx, dy, w in weights) + 512 >> 10
        ink = np.where(turned > 0, turned, ink)
    ink[:, 80] = 255 if panel.layout == "left_right" else ink[:, 80]
    ink[80, :] = 255 if panel.layout == "up_down" else ink[80, :]
    return 255 - ink


@pytest.mark.parametrize("layout", LAYOUTS)
def test_cached_sprites_equal_the_plain_definition_also_for_odd_objects(layout):
    rng = np.random.default_rng(0)
    for _ in range(12):
        sizes, angles = [0, 2, 5, 5, 6, -3, 2.4], [0, 45, 90, -135, 180, 30, -7.5]
        items = [
            Item(slot, int(rng.integers(7)), sizes[rng.integers(7)], int(rng.integers(10)), angles[rng.integers(7)])
            for slot in range(len(LAYOUTS[layout].slots))
        ]
        panel = Panel(layout, tuple(items))
        assert np.array_equal(draw_panel(panel), plainly_drawn(panel))


@pytest.mark.parametrize("layout", ["out_in", "out_in_grid"])
def test_an_inner_object_hides_nothing_of_the_outer_one_but_what_its_ink_covers(layout):
    rng = np.random.default_rng(0)
    for number in range(40):
        outer, *inner = random_panel(rng, layout).objects
        panel = Panel(layout, (outer._replace(color=0 if number % 8 else 4), *inner))
        assert np.array_equal(draw_panel(panel), plainly_drawn(panel))


def test_objects_share_their_pixels_only_if_they_are_equal(monkeypatch):
    slots = {slot for layout in LAYOUTS.values() for slot in layout.slots}
    shared = {(slot, *form): sprites.sprite(slot, *form) for slot, form in product(slots, sprites.FORMS)}
    monkeypatch.setattr(sprites, "FORMS", {})
    for (slot, *form), drawn in shared.items():
        alone = sprites._draw(*sprites.centre(slot), slot.width, *form)
        assert drawn.region == alone.region
        assert np.array_equal(drawn.shades, alone.shades)


def test_panels_shrink_one_by_one_as_they_do_in_one_column():
    noise = np.random.default_rng(0).integers(0, 256, (16, 160, 160), np.uint8)
    for side in range(36, 161):
        column = resize(noise.reshape(-1, 160), side, 16 * side)
        assert np.array_equal(draw_panels(list(noise), side).reshape(-1, side), column), side


THREADS_STARTED = """
import os, cv2, avr_gym
cv2.setNumThreads(1)
before = len(os.listdir("/proc/self/task"))
cv2.setNumThreads(4)
for env_id in avr_gym.FAMILIES["raven"].tasks:
    env = avr_gym.make(env_id)
    for index in range(20):
        env.reset(options={"index": index})
        env.step(env.action_space.sample_answer() if hasattr(env.action_space, "sample_answer") else 0)
print(len(os.listdir("/proc/self/task")) - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_an_episode_wakes_none_of_opencvs_threads():
    """The pool starts its threads at the first call that shares out its work."""
    assert int(subprocess.check_output([sys.executable, "-c", THREADS_STARTED])) == 0


def test_any_finite_angle_is_drawn():
    def square(angle):
        shape = {"shape": "square", "size": 0.5, "color": 3, "angle": angle}
        return render_panel({"config_type": "singleton_center", "objects": [shape]})

    assert np.array_equal(square(360 * 10**6 + 30), square(30))
    assert square(1e308).min() == 0


def test_the_matrix_holds_each_panel_whole(generated):
    for puzzle in generated[:300]:
        matrix = draw_matrix(puzzle.context)
        for cell, panel in zip(MATRIX_CELLS, puzzle.context):
            alone = draw_panel(panel)
            assert np.array_equal(matrix[cell][:-1, :-1], alone[:-1, :-1])
            assert np.array_equal(matrix[cell][alone < 255], alone[alone < 255])


def test_a_discrete_step_returns_a_fresh_copy_of_the_panels_without_drawing_them_again(monkeypatch):
    env = avr_gym.make("RavenFairDiscrete-v0")
    first = env.reset(seed=0)[0]
    expected = first.copy()
    first[:] = 0
    monkeypatch.delattr("avr_gym.families.raven.drawing.draw_panels")
    assert np.array_equal(env.step(0)[0], expected)
