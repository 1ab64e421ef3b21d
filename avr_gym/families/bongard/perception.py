"""Reads the scenes from the pixels of a picture.

The inside of each object is a region that its dark outline cuts off from all else. Its box and its area tell the look.
"""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from avr_gym.families.bongard import drawing
from avr_gym.families.bongard.drawing import Look
from avr_gym.families.bongard.levels import FEWEST_EXAMPLES, MOST_EXAMPLES, QUERIES
from avr_gym.families.bongard.scenes import SIDE, VALUES, Board, Item, Scene
from avr_gym.imaging import canvas
from avr_gym.imaging.images import Image

_DARK = 110
_SPECK = 12


class _Inside(NamedTuple):
    left: int
    top: int
    fill: str
    form: tuple[float, ...]
    """Its width and height, the root of its area, and where in its box the centre of its mass lies."""


def panels_of(picture: Image) -> list[Image]:
    """The pixels of each scene, in the order of `Board.scenes`."""
    for examples in range(MOST_EXAMPLES, FEWEST_EXAMPLES - 1, -1):
        layout = drawing.layout_of(examples)
        borders = [tuple(picture[y - 1, x - 1].tolist()) for x, y in layout.corners]
        if borders == [canvas.GREEN] * examples + [canvas.RED] * examples + [canvas.GREY] * QUERIES:
            return [picture[y : y + layout.panel, x : x + layout.panel] for x, y in layout.corners]
    raise ValueError("this is not the picture of a Bongard problem")


def see(picture: Image) -> Board:
    """The scenes in the first picture of an episode."""
    return Board.of([_scene(panel) for panel in panels_of(picture)])


def _scene(panel: Image) -> Scene:
    cell, found = len(panel) // SIDE, []
    for inside in _insides(panel):
        look, known = _nearest(cell, inside.fill, inside.form)
        x, y = inside.left - known.left + cell // 2, inside.top - known.top + cell // 2
        found.append((y // cell * SIDE + x // cell, look, x % cell - cell // 2, y % cell - cell // 2))
    places = [place for place, *_ in found]
    items = [Item(place, places.count(place) > 1 and look[2] == "small", *look) for place, look, _, _ in found]
    # Objects that touch have left the middles of their cells, towards each other.
    contacts = [
        (place, place + (1 if across > 1 else SIDE)) for place, _, across, down in found if max(across, down) > 1
    ]
    return Scene(tuple(sorted(items)), tuple(sorted(contacts)))


def _insides(image: Image) -> list[_Inside]:
    # The rim keeps the ground in one piece.
    rimmed = cv2.copyMakeBorder(image, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    light, insides = ~_between(rimmed, (0, 0, 0), (_DARK,) * 3), []
    cv2.floodFill(light, None, (0, 0), (0,))
    # Each region is found by its first pixel, marked, measured and wiped out.
    while light.flat[first := int(light.argmax())]:
        seed = divmod(first, light.shape[1])[::-1]
        area, _, _, (left, top, width, height) = cv2.floodFill(light, None, seed, (1,))
        window = np.s_[top : top + height, left : left + width]
        mask = light[window] == 1
        light[window][mask] = 0
        if area < _SPECK:
            continue
        has = [_between(rimmed[window], color, color)[mask].any() for color in (drawing.SOLID, drawing.STRIPE)]
        # The outer contour leaves out the hole that an inner object makes.
        contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        moments = cv2.moments(contours[0])
        mass = max(moments["m00"], 1)
        form = (width, height, mass**0.5, moments["m10"] / mass, moments["m01"] / mass)
        insides.append(_Inside(left - 1, top - 1, "solid" if has[0] else "striped" if has[1] else "hollow", form))
    return insides


def _between(image: np.ndarray, least: tuple[int, ...], most: tuple[int, ...]) -> np.ndarray:
    return cv2.inRange(image, np.array(least), np.array(most))


@lru_cache(maxsize=4096)
def _nearest(cell: int, fill: str, form: tuple[float, ...]) -> tuple[Look, _Inside]:
    return min(_known(cell)[fill], key=lambda one: sum(abs(a - b) for a, b in zip(one[1].form, form)))


@lru_cache(maxsize=8)
def _known(cell: int) -> dict[str, list[tuple[Look, _Inside]]]:
    """By fill, each look with its inside as it lies in the middle of a cell."""
    known: dict[str, list[tuple[Look, _Inside]]] = {fill: [] for fill in VALUES["fill"]}
    for shape, fill, size, angle in product(*VALUES.values()):
        look = shape, fill, size, angle
        known[fill].append((look, _insides(drawing.tile(look, cell))[0]))
    return known
