"""Gets the panels of a Raven puzzle out of an observation: from its text if they are there, else from its pixels."""

import json
import re
from typing import Any, NamedTuple

import numpy as np

from avr_gym.core.errors import UserError
from avr_gym.families.raven import drawing, squares, wording
from avr_gym.families.raven.answers import as_panel
from avr_gym.families.raven.panels import Panel
from avr_gym.families.raven.perception import read_panels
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
