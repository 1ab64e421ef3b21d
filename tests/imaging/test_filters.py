import cv2
import numpy as np
import pytest

import avr_gym
from avr_gym.imaging import filters
from avr_gym.imaging.filters import amplify_colors, edges


def discs(ground, color, odd, noise=0):
    image = np.full((480, 480, 3), ground, np.uint8)
    for x in range(40, 480, 80):
        for y in range(40, 480, 80):
            cv2.circle(image, (x, y), 20, odd if (x, y) == (120, 200) else color, cv2.FILLED, cv2.LINE_AA)
    return (image + np.random.default_rng(0).normal(0, noise, image.shape)).round().astype(np.uint8)


@pytest.mark.parametrize(
    ("color", "noise"), [((123, 123, 123), 0), ((124, 118, 120), 0), ((120, 120, 123), 0), ((150, 105, 120), 4)]
)
def test_edges_outline_faint_items_and_those_of_another_hue_only(color, noise):
    found = edges(discs((120, 120, 120), color, color, noise))
    outlines = cv2.Canny(discs((0, 0, 0), (255,) * 3, (255,) * 3), 100, 200)
    near_found, near_outlines = (cv2.dilate(image, np.ones((7, 7), np.uint8)) > 0 for image in (found, outlines))
    assert near_found[outlines > 0].mean() > 0.95
    assert near_outlines[found > 0].mean() > 0.95


@pytest.mark.parametrize("odd", [(202, 60, 60), (200, 58, 60), (198, 58, 58)])
def test_a_step_of_two_levels_in_one_item_stands_out(odd):
    shown = amplify_colors(discs((120, 120, 120), (200, 60, 60), odd)).astype(int)
    assert np.abs(shown[200, 120] - shown[40, 40]).max() > 60
    assert np.array_equal(shown[40, 40], shown[120, 120])


def test_a_grey_step_stands_out_in_a_grey_image():
    shown = amplify_colors(discs((255,) * 3, (100,) * 3, (102,) * 3)[..., 0].copy()).astype(int)
    assert shown[200, 120] - shown[40, 40] > 60


def test_a_hue_step_grows_in_a_noisy_image_too():
    shown = amplify_colors(discs((120, 120, 120), (200, 60, 60), (200, 60, 68), noise=2)).astype(int)
    step = shown[190:210, 110:130].mean(axis=(0, 1)) - shown[30:50, 30:50].mean(axis=(0, 1))
    assert np.abs(step).max() > 16


@pytest.mark.parametrize("size", [112, 672])
def test_the_hardest_colour_steps_of_scenes_stand_out(size):
    env = avr_gym.make("OddOneOut-v0", features=["color"], difficulty=4, image_size=size)
    for index in range(15):
        image, content = env.reset(options={"index": index})[0]["image"], env.puzzle.content
        shown = amplify_colors(image).astype(int)
        like, odd = (shown[cv2.inRange(image, color, color) > 0][0] for color in (content.color, content.odd_color))
        assert np.abs(like - odd).max() > 30


@pytest.mark.parametrize("shape", [(56, 56), (57, 57, 3), (481, 700), (673, 673, 3)])
@pytest.mark.parametrize("levels", [1, 256])
def test_any_image_keeps_its_size_and_is_left_as_it_was(shape, levels):
    image = np.random.default_rng(0).integers(levels, size=shape, dtype=np.uint8)
    image.flags.writeable = False
    assert (edges(image).shape, amplify_colors(image).shape) == (shape[:2], shape)


def plain_edges(image):
    return np.maximum.reduce([cv2.Canny(channel, 3.5, 7) for channel in cv2.split(image)])


def plain_colors(image):
    """Of each channel, the levels that some sampled pixel shares with its neighbours are set evenly apart."""
    large = min(image.shape[:2]) >= 336
    reach = 2 if large else 1
    parts = image[:-reach, :-reach], image[:-reach, reach:], image[reach:, :-reach]
    here, right, below = (np.atleast_3d(filters._sample(part)) for part in parts)
    across, down = (here == right).all(axis=2), (here == below).all(axis=2)
    flat, result = across & down if large else across | down, np.atleast_3d(image).copy()
    for channel, values in enumerate(np.moveaxis(here, 2, 0)):
        levels = np.unique([*np.unique(values[flat]), values.min(), values.max()])
        if len(levels) > 1:
            table = np.interp(np.arange(256), levels, np.linspace(0, 255, len(levels))).round()
            result[..., channel] = table[result[..., channel]]
    return result.reshape(image.shape)


@pytest.mark.parametrize(
    ("env_id", "settings"),
    [("RavenFairChoice-v0", {}), *(("OddOneOut-v0", {"image_size": size}) for size in (112, 336, 420, 672))],
)
def test_drawings_get_the_edges_and_colours_of_the_plain_definitions(env_id, settings):
    env = avr_gym.make(env_id, **settings)
    env.reset(seed=0)
    frame = env.task.frame
    for share in (1, 0.7, 0.4, 0.2, 0.1):
        env.reset()
        x, y = env.np_random.uniform(0, (1 - share) * frame.width, 2)
        region = frame.around((x, y, x + share * frame.width, y + share * frame.width))
        image = env.task.detail(env.puzzle, env.episode.picture, region)
        assert np.array_equal(edges(image), plain_edges(image))
        assert np.array_equal(amplify_colors(image), plain_colors(image))


@pytest.mark.parametrize("shape", [(1, 40), (40, 1, 3), (33, 50), (50, 33, 3)])
def test_a_drawing_is_an_image_without_noise(shape):
    rng, seen = np.random.default_rng(0), set()
    for share in np.linspace(0, 0.5, 100):
        image = (rng.random(shape) < share).astype(np.uint8)
        image[: rng.integers(len(image))] = 0
        seen.add(filters._is_drawing(image))
        assert filters._is_drawing(image) == (filters._noise(image) == 0)
    assert seen == {True, False}
