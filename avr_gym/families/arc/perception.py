"""Reads the grids back from an observation."""

import re
from typing import Any

import cv2
import numpy as np

from avr_gym.families.arc.drawing import LINE, RGB, SMALLEST_CELL
from avr_gym.families.arc.puzzle import Pair
from avr_gym.families.arc.scenes import Grid
from avr_gym.imaging.images import Image

_WRITTEN = re.compile(r"^(Example \d+ \w+|Test input) \(\d+ rows, \d+ columns\):((?:\n\d(?: \d)*$)+)", re.MULTILINE)


def perceive(obs: dict[str, Any]) -> tuple[list[Pair], Grid] | None:
    """The examples and the test input, from the pixels if there are any; None if the observation shows no puzzle."""
    grids = _see(obs["image"]) if "image" in obs else _read(obs["text"])
    return (list(zip(grids[:-1:2], grids[1::2])), grids[-1]) if len(grids) % 2 and len(grids) > 1 else None


def _read(text: str) -> list[Grid]:
    found = _WRITTEN.findall(text)
    # A prompt of the user's own may show other puzzles first.
    start = max((index for index, (title, _) in enumerate(found) if title == "Example 1 input"), default=0)
    return [tuple(bytes(map(int, line.split())) for line in rows.strip().splitlines()) for _, rows in found[start:]]


def _see(image: Image) -> list[Grid]:
    lines = cv2.inRange(image, np.array(LINE), np.array(LINE))
    outlines, _ = cv2.findContours(lines, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    grids = []
    for x, y, width, height in sorted(map(cv2.boundingRect, outlines), key=lambda box: (box[1], box[0])):
        if min(width, height) > SMALLEST_CELL:
            cell = 1 + int(lines[y + 1, x + 1 : x + width].argmax())
            corners = image[y + 1 : y + height : cell, x + 1 : x + width : cell].astype(int)
            colors = np.abs(corners[:, :, None] - np.array(RGB)).sum(axis=3).argmin(axis=2)
            grids.append(tuple(map(bytes, colors.tolist())))
    return grids
