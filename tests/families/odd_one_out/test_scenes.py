import cv2
import numpy as np
import pytest

import avr_gym
from avr_gym.core.boxes import iou
from avr_gym.families.odd_one_out import FEATURES


def blobs(image, ground):
    off_ground = np.abs(image.astype(int) - ground).max(axis=2)
    outlines, _ = cv2.findContours((off_ground > off_ground.max() / 4).view(np.uint8), cv2.RETR_EXTERNAL, 1)
    return [(x, y, x + width, y + height) for x, y, width, height in map(cv2.boundingRect, outlines)]


@pytest.mark.parametrize("feature", FEATURES)
def test_there_are_49_items_apart_and_the_box_is_that_of_one(feature):
    env = avr_gym.make("OddOneOut-v0", features=[feature], difficulty=(0, 2), coordinates="pixels")
    for index in range(8):
        image = env.reset(options={"index": index})[0]["image"]
        boxes = blobs(image, env.puzzle.content.ground)
        assert len(boxes) == 49
        assert max(iou(box, env.puzzle.bbox) for box in boxes) > 0.7


def test_a_zoom_shows_the_region_that_its_text_names():
    env = avr_gym.make("OddOneOut-v0", features=["color"], coordinates="pixels")
    for index in range(10):
        env.reset(options={"index": index})
        x1, y1, x2, y2 = env.puzzle.bbox
        obs, *_ = env.step({"name": "zoom", "arguments": {"bbox": [x1 - 15, y1 - 15, x2 + 15, y2 + 15]}})
        left, top, right, _ = map(int, obs["text"].partition("[")[2].partition("]")[0].split(","))
        expected = (np.array(env.puzzle.bbox) - [left, top] * 2) * 672 / (right - left)
        assert max(iou(box, expected) for box in blobs(obs["image"], env.puzzle.content.ground)) > 0.85


def test_a_zoom_shows_a_pattern_too_fine_for_the_first_image():
    env = avr_gym.make("OddOneOut-v0", features=["pattern"], difficulty=4, image_size=224, coordinates="pixels")
    for index in range(10):
        first = env.reset(options={"index": index})[0]["image"]
        zoomed = env.step({"name": "zoom", "arguments": {"bbox": env.puzzle.bbox}})[0]["image"]
        x1, y1, x2, y2 = env.task.frame.around(env.puzzle.box)
        enlarged = cv2.resize(first[y1:y2, x1:x2], (224, 224))
        variation = [np.abs(np.diff(image.astype(int), axis=1)).sum() for image in (zoomed, enlarged)]
        assert variation[0] > 1.3 * variation[1]


@pytest.mark.parametrize("size", [56, 672, 1200])
@pytest.mark.parametrize("bbox", [[0, 0, 1, 1000], [999, 999, 1000, 1000], [70, 70, 70.01, 70.01], [-9, -9, 2000, 990]])
def test_any_zoom_has_the_usual_shape(size, bbox):
    env = avr_gym.make("OddOneOut-v0", image_size=size, features="all", feature_count=7)
    env.reset(seed=0)
    obs, *_, info = env.step({"name": "zoom", "arguments": {"bbox": bbox}})
    assert info["new_image"]
    assert obs["image"].shape == (size, size, 3)
