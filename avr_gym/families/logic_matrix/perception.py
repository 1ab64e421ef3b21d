"""Reads a matrix and its language from an observation."""

import re
from collections.abc import Mapping
from functools import cache
from itertools import product
from typing import Any

import cv2

from avr_gym.families.logic_matrix import wording
from avr_gym.families.logic_matrix.drawing import CELL_LOOKS, Layout, cell_image, empty_matrix, pieces
from avr_gym.families.logic_matrix.lattice import LATTICES, LAYERS, mask_of
from avr_gym.families.logic_matrix.levels import LADDER, ROWS, Level
from avr_gym.families.logic_matrix.rules import Matrix
from avr_gym.imaging.images import Image

_LATTICE = re.compile(r"The lattice has (\d) points a side")
_LAYER = re.compile(rf"^({'|'.join(LAYERS)}):\n((?:\(\d,\d\) [^?\n]+\n)+)", re.M)
_OPERANDS = re.compile(r"by joining at most (\d) operands")


def see(obs: Mapping[str, Any]) -> Matrix:
    """The matrix in the first observation: from its pixels if it has any, and else from its text."""
    return _in_image(obs["image"]) if "image" in obs else _in_text(obs["text"])


def possible_levels(text: str, matrix: Matrix) -> list[Level]:
    """The level whose language a prompt states. If it states none, those of the ladder that look like the matrix."""
    shown = Level(matrix.lattice, len(matrix.panels), 0, 2, "none", False, "any", matrix.rows == 3, matrix.rows)
    operands = _OPERANDS.search(text)
    moves = next((moves for moves, sentence in wording.MOVES.items() if sentence in text), None)
    can_mix = {"dots", "shapes"} <= matrix.panels.keys()
    if operands and moves:
        mixing, columns = can_mix and wording.MIXING in text, shown.columns and wording.COLUMNS in text
        return [shown._replace(operands=int(operands[1]), moves=moves, mixing=mixing, columns=columns)]
    alike = [
        level
        for level in LADDER.rows
        if (level.lattice, level.layers, level.rows) == (shown.lattice, shown.layers, shown.rows)
        and (can_mix or not level.mixing)
    ]
    return alike or [shown._replace(moves="turns", mixing=can_mix)]


def _in_text(text: str) -> Matrix:
    lattice = int(_LATTICE.findall(text)[-1])
    panels = {
        layer: tuple(mask_of(line.split()[1:], layer, lattice) for line in lines.splitlines())
        for layer, lines in _LAYER.findall(text)
    }
    return Matrix(lattice, len(next(iter(panels.values()))) // 3 + 1, panels)


def _in_image(image: Image) -> Matrix:
    def unlike_the_missing_panel(layout: Layout) -> float:
        left, top, right, bottom = layout.box(3 * layout.rows - 1)
        return cv2.norm(image[top:bottom, left:right], empty_matrix(layout)[top:bottom, left:right], cv2.NORM_L1)

    layout = min((Layout(*sizes) for sizes in product(LATTICES, ROWS)), key=unlike_the_missing_panel)
    pitch = layout.pitch
    looks = [
        [_look_by_pixels(pitch)[image[y : y + pitch, x : x + pitch].tobytes()] for x, y in layout.corners(place)]
        for place in range(3 * layout.rows - 1)
    ]
    panels = {layer: tuple(_mask_in(cells, layer, layout.lattice) for cells in looks) for layer in LAYERS}
    return Matrix(layout.lattice, layout.rows, {layer: masks for layer, masks in panels.items() if any(masks)})


def _mask_in(looks: list[int], layer: str, lattice: int) -> int:
    drawn = enumerate(pieces(layer, lattice))
    return sum(1 << bit for bit, parts in drawn if all(looks[cell] & look for cell, look in parts))


@cache
def _look_by_pixels(pitch: int) -> dict[bytes, int]:
    return {cell_image(pitch, look).tobytes(): look for look in range(CELL_LOOKS)}
