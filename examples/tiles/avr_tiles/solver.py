"""An agent that solves every wall from its observation alone."""

import re
from typing import Any

import numpy as np

from avr_gym.core.agent import Agent
from avr_tiles.drawing import CELL, MARGIN, PALETTE
from avr_tiles.puzzle import SIDE, Cells, missing


class SolverAgent(Agent):
    def act(self, obs: dict[str, Any]) -> dict[str, Any]:
        return {"grid": missing(_see(obs["image"]) if "image" in obs else _read(obs["text"]))}


def _see(image: np.ndarray) -> Cells:
    centers = image[MARGIN + CELL // 2 :: CELL, MARGIN + CELL // 2 :: CELL]
    colors = {place: tuple(centers[place]) for place in np.ndindex(SIDE, SIDE)}
    return {(row, column): PALETTE.index(color) for (row, column), color in colors.items() if color in PALETTE}


def _read(text: str) -> Cells:
    marks = re.findall(r"[\d?]", text)[-SIDE * SIDE :]
    return {divmod(place, SIDE): int(mark) for place, mark in enumerate(marks) if mark != "?"}
