"""What a kind of answer gives a task, and how an answer's fields add up to the whole. avr_gym.answers has the kinds."""

import json
from typing import Any, NamedTuple

import numpy as np

from avr_gym.core.boxes import Box
from avr_gym.core.fields import Arguments
from avr_gym.imaging.images import Image


class AnswerView(NamedTuple):
    """An answer for people: in words and, where it has them, as a picture of its own and as a box on the puzzle."""

    lines: list[str]
    image: Image | None = None
    box: Box | None = None


class Form(NamedTuple):
    """The parts of a form in `avr-gym play`. With none, the answer is typed as a model would write it."""

    parts: tuple[dict[str, Any], ...] = ()


def check(task: Any, answer: Arguments) -> None:
    pass


def sample(task: Any, rng: np.random.Generator) -> dict[str, Any]:
    raise NotImplementedError


def agreement(first: Arguments, second: Arguments) -> float:
    return float(first == second)


def form(task: Any) -> Form:
    return Form()


def preview(task: Any, answer: Arguments) -> Image | None:
    return None


def view(task: Any, puzzle: Any, answer: Arguments) -> AnswerView:
    return AnswerView([json.dumps(answer.to_json(), ensure_ascii=False)])
