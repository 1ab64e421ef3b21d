"""The agent `solver`. It reads the panels from the text or the pixels of an observation, and applies the rules."""

import json
import re
from typing import Any, NamedTuple

import numpy as np

from avr_gym.core.agent import Agent
from avr_gym.core.errors import UserError
from avr_gym.families.raven import drawing, legend, squares, verdict, wording
from avr_gym.families.raven.answers import as_panel
from avr_gym.families.raven.panels import Panel
from avr_gym.families.raven.perception import read_panels
from avr_gym.families.raven.puzzle import labels_of
from avr_gym.families.raven.reading import read
from avr_gym.imaging.images import Image

_PANEL_LINE = re.compile(r"^(?:Row \d, column \d|Choice \d): (\{.*\})$", re.M)


class Seen(NamedTuple):
    context: list[Panel]
    choices: list[Panel]
    packed: bool


def cells(obs: Any) -> list[Image]:
    """The grey panels of an observation: eight of context, then any choices."""
    if isinstance(obs, np.ndarray):
        return list(obs)
    grey = obs["image"][:, :, 0]
    if len(grey) == drawing.MATRIX_SIDE:
        return [grey[cell] for cell in drawing.MATRIX_CELLS[:8]]
    if len(grey) == legend.FRAME.height:
        return [grey[cell] for cell in legend.MATRIX_CELLS[:8]]
    if len(grey) == legend.FRAME_WITH_CHOICES.height:
        return [grey[cell] for cell in (*legend.MATRIX_CELLS[:8], *drawing.SHEET_CHOICES)]
    matrix = grey[drawing.SHEET_MATRIX]
    return [matrix[cell] for cell in drawing.MATRIX_CELLS[:8]] + [grey[cell] for cell in drawing.SHEET_CHOICES]


def see(obs: dict[str, Any]) -> Seen:
    packed = wording.PACKED_NOTE in obs["text"]
    if lines := _PANEL_LINE.findall(obs["text"]):
        panels = [as_panel(json.loads(line)) for line in lines]
        return Seen(panels[:8], panels[8:], packed)
    found = read_panels(cells(obs))
    if found is None:
        raise UserError("this agent reads pixels exactly, and these were not drawn as RAVEN draws; use --set view=text")
    return Seen(list(squares.resolve(found[:8])), found[8:], packed)


class SolverAgent(Agent):
    """Reads the panels from the text or the pixels, finds the rules that fit, and answers by them."""

    env_ids: tuple[str, ...] | None = ("RavenFair-v0", "RavenFairChoice-v0")

    def act(self, obs: dict[str, Any]) -> dict[str, Any]:
        context, choices, packed = see(obs)
        readings = read(context, packed)
        if choices:
            mistakes = [len(verdict.judge(readings, choice).mistakes) for choice in choices]
            answer: dict[str, Any] = {"choice": mistakes.index(min(mistakes)) + 1}
        else:
            answer = verdict.complete(readings, context[-1].layout, context[-1]).to_dict()
        return {"name": "submit", "arguments": answer | {"rules": [label._asdict() for label in labels_of(readings)]}}
