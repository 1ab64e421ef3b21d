"""Reads the two first scenes from the picture."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from avr_gym.families.zendo import drawing
from avr_gym.families.zendo.board import CELLS, EMPTY, KINDS, Scene
from avr_gym.imaging.images import Image

_MARGIN = 3


def see(image: Image) -> tuple[Scene, Scene]:
    """The scene that follows the rule and the one that breaks it. Each cell holds what it looks most like."""

    def scene_at(left: int) -> Scene:
        distances = (np.abs(_looks() - _inside(image, left, cell)).sum(axis=(1, 2, 3)) for cell in range(CELLS))
        return Scene(tuple(int(distance.argmin()) for distance in distances))

    return scene_at(drawing.POSITIVE_LEFT), scene_at(drawing.NEGATIVE_LEFT)


def _inside(image: Image, left: int, cell: int) -> NDArray[np.int16]:
    x, y = drawing.corner(left, cell)
    return image[y + _MARGIN : y + drawing.CELL - _MARGIN : 2, x + _MARGIN : x + drawing.CELL - _MARGIN : 2].astype(
        "i2"
    )


@cache
def _looks() -> NDArray[np.int16]:
    scenes = (Scene((kind, *[EMPTY] * (CELLS - 1))) for kind in range(KINDS))
    return np.array([_inside(drawing.draw_tested(scene, True), drawing.ALONE_LEFT, 0) for scene in scenes])
