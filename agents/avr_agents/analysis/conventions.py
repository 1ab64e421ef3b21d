"""The units in which a model is asked for boxes, and whether its answers look as if it had used others."""

import re
from contextlib import suppress
from typing import get_args

import numpy as np

from avr_gym import Episode
from avr_gym.core.boxes import BoxKind, Coordinates, iou
from avr_gym.core.errors import ActionError
from avr_gym.core.kinds import parts_of
from avr_gym.core.metrics import Columns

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


def box_readings(episode: Episode) -> dict[str, float]:
    """The IoU of an answer's box with the solution's: as it was asked for, and under each convention of models."""
    task, answer = episode.task, episode.answer
    name = next((part.name for part in parts_of(task.answer_type) if isinstance(part.kind, BoxKind)), None)
    if answer is None or name is None or (box := getattr(answer, name)) is None:
        return {}
    truth = getattr(task.answer_type.model_validate(task.solution(episode.puzzle, answer)), name)
    if truth is None:
        return {}
    readings = {}
    for coordinates in get_args(Coordinates):
        frame = task.frame._replace(coordinates=coordinates)
        for order, sides in (("", box), ("_y_first", (box[1], box[0], box[3], box[2]))):
            readings[coordinates + order] = 0.0
            with suppress(ActionError):
                readings[coordinates + order] = round(iou(frame.to_pixels(sides), task.frame.to_pixels(truth)), 3)
    return {"asked": readings[task.frame.coordinates]} | readings


def notes_on_readings(scores: Columns) -> list[str]:
    """A note if the run's boxes would fit far better in other units or in another order. No score is changed."""
    boxed = ~np.isnan(scores.common("box/asked"))
    if boxed.sum() < _LEAST_BOXES:
        return []
    overlap = {name: float(scores.common(f"box/{name}")[boxed].mean()) for name in ("asked", *_READINGS)}
    best = max(_READINGS, key=overlap.__getitem__)
    if overlap[best] < max(overlap["asked"] + _LEAST_GAIN, overlap["asked"] * _LEAST_RATIO):
        return []
    reading, remedy = _READINGS[best]
    return [
        f"The boxes seem to be {reading}: read so, their mean IoU would be {overlap[best]:.2f}, and it is "
        f"{overlap['asked']:.2f}. Before you cite this score, {remedy}."
    ]
