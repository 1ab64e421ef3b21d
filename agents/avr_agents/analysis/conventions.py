"""The units in which a model is asked for boxes, and whether its answers look as if it had used others."""

import re

import numpy as np

from avr_agents.analysis.scores import Scores
from avr_gym.core.boxes import Coordinates

# Anthropic's guide to coordinates, and the Qwen team's answers on grounding. Qwen2-VL and Qwen3-VL use 0 to 1000.
_GIVES_PIXELS = re.compile(r"claude|qwen[-_]?2[._-]?5[-_]?vl", re.I)
_Y_FIRST = "tell the model in its system prompt that x comes first, or to call the box box_2d"
_READINGS = {
    "pixels": ("in pixels", "try --set coordinates=pixels"),
    "relative": ("in 0-1000", "try --set coordinates=relative"),
    "pixels_y_first": ("in pixels with y first", _Y_FIRST),
    "relative_y_first": ("in 0-1000 with y first", _Y_FIRST),
}
_LEAST_GAIN, _LEAST_RATIO = 0.1, 2
_LEAST_BOXES = 3


def usual_coordinates(model: str) -> Coordinates | None:
    """Those that a model was trained to give, if they are not the default."""
    return "pixels" if _GIVES_PIXELS.search(model) else None


def notes_on_readings(scores: Scores) -> list[str]:
    """A note if the run's boxes would fit far better in other units or in another order. No score is changed."""
    boxed = ~np.isnan(scores["box/asked"])
    if boxed.sum() < _LEAST_BOXES:
        return []
    overlap = {name: float(scores[f"box/{name}"][boxed].mean()) for name in ("asked", *_READINGS)}
    best = max(_READINGS, key=overlap.__getitem__)
    if overlap[best] < max(overlap["asked"] + _LEAST_GAIN, overlap["asked"] * _LEAST_RATIO):
        return []
    reading, remedy = _READINGS[best]
    return [
        f"The boxes seem to be {reading}: read so, their mean IoU would be {overlap[best]:.2f}, and it is "
        f"{overlap['asked']:.2f}. Before you cite this score, {remedy}."
    ]
