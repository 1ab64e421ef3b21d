"""Reads panels back from their pixels, by finding the sprites that explain the ink."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from avr_gym.families.raven.drawing import draw_panel
from avr_gym.families.raven.layouts import ANGLES, GREYS, LAYOUTS, OUTER, Component, Layout
from avr_gym.families.raven.panels import Item, Panel
from avr_gym.families.raven.sprites import SIDE, Sprite, centre, sprite
from avr_gym.imaging.images import Image

_PROBES = 32
_TOLERANCE = 12
"""Grey levels: above what OpenCV versions differ by in a rotation, and below half a step of colour."""
_MOST_STRAY_PIXELS = 4
_COLOR_OF_GREY = {grey: color for color, grey in enumerate(GREYS)}


class _Gallery(NamedTuple):
    """Every geometry that one slot can hold, each with some pixels that lie on its outline."""

    forms: list[tuple[int, int, int]]
    sprites: list[Sprite]
    probes: np.ndarray


@cache
def _gallery(component: Component, position: int) -> _Gallery:
    slot = component.slots[position - component.first]
    forms = list(product(component.scales[0].values, component.scales[1].values, sorted(ANGLES, key=abs)))
    sprites = [sprite(slot, *form) for form in forms]
    probes = []
    for drawn in sprites:
        rows, columns = np.nonzero(drawn.shades[0] == 0)
        spread = np.linspace(0, len(rows) - 1, _PROBES).astype(int)
        probes.append((rows[spread] + drawn.top) * SIDE + columns[spread] + drawn.left)
    return _Gallery(forms, sprites, np.array(probes))


def _read_slot(pixels: Image, component: Component, position: int) -> Item | None:
    gallery = _gallery(component, position)
    hits = (pixels.take(gallery.probes) <= _TOLERANCE).sum(axis=1)
    # Inner objects may cover part of the outer outline; nothing covers any other.
    covered = component is OUTER
    candidates = np.flatnonzero(hits >= (max(hits.max() - _PROBES // 4, _PROBES // 2) if covered else _PROBES))
    x, y = centre(component.slots[position - component.first])
    # The outer outline shows through a white inner object, so a dark centre does not rule out white.
    colors = (0,) if covered else {0, _COLOR_OF_GREY.get(int(pixels[y, x]), 0)}
    best, most = None, 0
    for index, color in product(candidates.tolist(), colors):
        drawn = gallery.sprites[index]
        template = drawn.shades[color]
        ink = template < 255
        missed = int(np.count_nonzero(ink & (cv2.absdiff(pixels[drawn.region], template) > _TOLERANCE)))
        explained = int(np.count_nonzero(ink)) - 2 * missed
        if explained > most and (covered or missed <= _MOST_STRAY_PIXELS):
            shape, size, angle = gallery.forms[index]
            best, most = Item(position, shape, size, color, angle), explained
    return best


def _read_as(pixels: Image, layout: Layout) -> Panel | None:
    items = []
    for component in layout.components:
        found = [item for position in component.positions if (item := _read_slot(pixels, component, position))]
        if not found:
            return None
        items += found
    panel = Panel(layout.name, tuple(items))
    # The matrix draws its lines over the last row and column.
    stray = np.count_nonzero(cv2.absdiff(draw_panel(panel), pixels)[:-1, :-1] > _TOLERANCE)
    return panel if stray <= _MOST_STRAY_PIXELS else None


def read_panels(images: Sequence[Image]) -> list[Panel] | None:
    """The panels of one layout that draw as these grey 160×160 images, or None if there are none.

    Of the angles that give one picture, the smallest is returned, and so is the smaller of two sizes that do.
    """
    images = [np.ascontiguousarray(image) for image in images]
    for layout in LAYOUTS.values():
        panels = []
        for image in images:
            if (panel := _read_as(image, layout)) is None:
                break
            panels.append(panel)
        else:
            return panels
    return None
