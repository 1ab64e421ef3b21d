"""Draws the picture of docs/zoom-search.md."""

from pathlib import Path

import cv2
import numpy as np

import avr_gym
from avr_gym.families.zoom_search.wording import tile_box

views = []
for difficulty in (0, 7):
    env = avr_gym.make("ZoomSearch-v0", difficulty=difficulty)
    views.append(env.reset(seed=0)[0]["image"])
    box = tile_box(env.puzzle.level, env.puzzle.path[0], env.task.frame)
    views.append(env.step({"name": "zoom", "arguments": {"bbox": box}})[0]["image"])
sheet = np.hstack([np.pad(view, ((0, 0), (12, 12), (0, 0)), constant_values=255) for view in views])
sheet = cv2.resize(sheet, None, fx=2 / 3, fy=2 / 3, interpolation=cv2.INTER_AREA)
cv2.imwrite(str(Path(__file__).with_name("zoom-search.png")), sheet[..., ::-1], [cv2.IMWRITE_PNG_COMPRESSION, 9])
