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


class _Form(NamedTuple):
    shape: int
    size: int
    angle: int
    sprite: Sprite
    inks: tuple[int, int]
    """How many pixels it covers if it is white, and at most in any other colour."""


class _Gallery(NamedTuple):
    """Every picture that one slot can hold, with a column of pixels that lie on the outline of each."""

    forms: list[_Form]
    probes: np.ndarray


@cache
def _gallery(component: Component, position: int) -> _Gallery:
    slot = component.slots[position - component.first]
    forms, probes, seen = [], [], set()
    for shape, size, angle in product(component.scales[0].values, component.scales[1].values, sorted(ANGLES, key=abs)):
        drawn = sprite(slot, shape, size, angle)
        white, black = drawn.shades[0], drawn.shades[len(GREYS) - 1]
        if (picture := (drawn.top, drawn.left, white.shape, white.tobytes(), black.tobytes())) in seen:
            continue
        seen.add(picture)
        inks = int(np.count_nonzero(white < 255)), int(np.count_nonzero(black < 255))
        forms.append(_Form(shape, size, angle, drawn, inks))
        outline = np.flatnonzero(white == 0)
        rows, columns = divmod(outline[np.arange(_PROBES) * (len(outline) - 1) // (_PROBES - 1)], white.shape[1])
        probes.append((rows + drawn.top) * SIDE + columns + drawn.left)
    return _Gallery(forms, np.stack(probes, axis=1))


def _candidates(dark: np.ndarray, component: Component, position: int) -> list[list[int]]:
    """For each panel, the forms whose outline is there. `dark` has a row for each pixel and a column for each panel."""
    probed = dark.take(_gallery(component, position).probes, axis=0)
    # Inner objects may cover part of the outer outline; nothing covers any other.
    if component is OUTER:
        hits = probed.sum(axis=0, dtype=np.int16)
        there = hits >= np.maximum(hits.max(axis=0) - _PROBES // 4, _PROBES // 2)
    else:
        there = probed.all(axis=0)
    found: list[list[int]] = [[] for _ in range(dark.shape[1])]
    for form, panel in np.argwhere(there).tolist():
        found[panel].append(form)
    return found


def _read_slot(pixels: Image, component: Component, position: int, candidates: list[int]) -> Item | None:
    """The object that explains the most ink, and of several the first."""
    forms, covered = _gallery(component, position).forms, component is OUTER
    x, y = centre(component.slots[position - component.first])
    # The outer outline shows through a white inner object, so a dark centre does not rule out white.
    colors = (0,) if covered else {0, _COLOR_OF_GREY.get(int(pixels[y, x]), 0)}
    options = [(forms[index].inks[color > 0], -index, -color) for index in candidates for color in colors]
    best, most = None, (0, 1, 1)
    # No object explains more ink than it has, so the search goes from the largest and can stop early.
    for option in sorted(options, reverse=True):
        if option < most:
            break
        form, color = forms[-option[1]], -option[2]
        template = form.sprite.shades[color]
        ink = template < 255
        missed = int(np.count_nonzero(ink & (cv2.absdiff(pixels[form.sprite.region], template) > _TOLERANCE)))
        explained = int(np.count_nonzero(ink)) - 2 * missed, *option[1:]
        if explained > most and (covered or missed <= _MOST_STRAY_PIXELS):
            best, most = Item(position, form.shape, form.size, color, form.angle), explained
    return best


def _read_as(images: list[Image], dark: np.ndarray, layout: Layout) -> list[Panel] | None:
    candidates: dict[int, list[list[int]]] = {}
    for component in layout.components:
        slots = {position: _candidates(dark, component, position) for position in component.positions}
        if not all(map(any, zip(*slots.values()))):
            return None
        candidates |= slots
    panels = []
    for number, pixels in enumerate(images):
        items = []
        for component in layout.components:
            filled = [(position, forms) for position in component.positions if (forms := candidates[position][number])]
            if not (found := [item for slot in filled if (item := _read_slot(pixels, component, *slot))]):
                return None
            items += found
        panels.append(Panel(layout.name, tuple(items)))
        # The matrix draws its lines over the last row and column.
        if np.count_nonzero(cv2.absdiff(draw_panel(panels[-1]), pixels)[:-1, :-1] > _TOLERANCE) > _MOST_STRAY_PIXELS:
            return None
    return panels


def read_panels(images: Sequence[Image]) -> list[Panel] | None:
    """The panels of one layout that draw as these grey 160×160 images, or None if there are none.

    Of the angles that give one picture, the smallest is returned, and so is the smaller of two sizes that do.
    """
    images = [np.ascontiguousarray(image) for image in images]
    dark = cv2.transpose(np.array(images).reshape(len(images), -1)) <= _TOLERANCE
    return next(filter(None, (_read_as(images, dark, layout) for layout in LAYOUTS.values())), None)
