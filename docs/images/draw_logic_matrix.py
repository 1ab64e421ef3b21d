"""Draws the picture of docs/logic-matrix.md."""

from pathlib import Path

import cv2
import numpy as np

import avr_gym

views = [avr_gym.make("LogicMatrix-v0", difficulty=level).reset(seed=1)[0]["image"] for level in (0, 4, 9)]
sheet = np.hstack([np.pad(view, ((0, 0), (12, 12), (0, 0)), constant_values=255) for view in views])
cv2.imwrite(str(Path(__file__).with_name("logic-matrix.png")), sheet[..., ::-1], [cv2.IMWRITE_PNG_COMPRESSION, 9])
