"""Agents that take a shortcut in place of finding the rule. They measure how little the shortcuts earn."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from avr_gym.core.agent import Agent
from avr_gym.families.bongard import drawing, perception
from avr_gym.families.bongard.batches import batch_of
from avr_gym.families.bongard.levels import QUERIES
from avr_gym.families.bongard.solver import board_in, language_in
from avr_gym.imaging.images import Image

_THUMBNAIL = 24


class NearestAgent(Agent):
    """Copies the label of the example that has the most similar number of objects with each value."""

    def act(self, obs: dict[str, Any]) -> dict[str, Any]:
        return _by_nearest(batch_of(board_in(obs).scenes).counts().T)


class NearestPixelsAgent(Agent):
    """Copies the label of the example whose thumbnail is nearest."""

    def act(self, obs: dict[str, Any]) -> dict[str, Any]:
        size = _THUMBNAIL, _THUMBNAIL
        return _by_nearest([cv2.resize(panel, size, interpolation=cv2.INTER_AREA).ravel() for panel in _panels(obs)])


class InkAgent(Agent):
    """Sorts by how dark a panel is."""

    def act(self, obs: dict[str, Any]) -> dict[str, Any]:
        return _by_amount([panel.mean() for panel in _panels(obs)])


class CountAgent(Agent):
    """Sorts by the number of objects."""

    def act(self, obs: dict[str, Any]) -> dict[str, Any]:
        return _by_amount([len(scene) for scene in board_in(obs).scenes])


class GuessAgent(Agent):
    """Ignores the examples, and applies a random literal of the language that holds for 2 to 6 of the queries."""

    def act(self, obs: dict[str, Any]) -> dict[str, Any]:
        board, rng = board_in(obs), np.random.default_rng(self.briefing.seed)
        truths = language_in(obs, board).truths(batch_of(board.queries))
        dividing = truths[np.abs(truths.sum(axis=1) - QUERIES // 2) <= 2]
        return {"labels": (rng.choice(dividing if len(dividing) else truths) ^ (rng.random() < 0.5)).tolist()}


def _panels(obs: dict[str, Any]) -> list[Image]:
    return perception.panels_of(obs["image"] if "image" in obs else drawing.draw(board_in(obs)))


def _by_nearest(features: ArrayLike) -> dict[str, Any]:
    examples, queries = np.split(np.asarray(features, float), [-QUERIES])
    nearest = ((queries[:, None] - examples) ** 2).sum(axis=2).argmin(axis=1)
    return {"labels": (nearest < len(examples) // 2).tolist()}


def _by_amount(amounts: ArrayLike) -> dict[str, Any]:
    """Each query goes to the side whose mean is nearer."""
    examples, queries = np.split(np.asarray(amounts, float), [-QUERIES])
    yes, no = examples.reshape(2, -1).mean(axis=1)
    return {"labels": (np.abs(queries - yes) < np.abs(queries - no)).tolist()}
