"""Many scenes at once as bit masks, and a fresh pool of random ones.

A mask has a bit for each place of a scene: bits 0 to 8 for the cells, and 9 to 17 for the inner objects of those cells.
"""

import hashlib
import math
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avr_gym.core.randomness import Draw
from avr_gym.families.bongard.scenes import ATTRIBUTES, CELLS, SIDE, VALUES, Item, Scene

Masks = NDArray[np.integer]
"""Of uint32 or uint16, which the types of NumPy's operators do not keep."""
Numbers = NDArray[np.int64]
Truths = NDArray[np.bool_]

ALL_CELLS = (1 << CELLS) - 1
SHAPE, FILL, SIZE, ANGLE = range(len(ATTRIBUTES))
_HAS_RIGHT_NEIGHBOUR = 0b011011011
_HOSTS = np.array([0, 0, 0, 1, 1, 1, 1, 2])
"""How many objects of a scene hold another, each entry as likely as the others."""
_INK = np.outer((1, 2, 3), (6, 3, 1)).ravel()
"""By fill and size."""
_KEY_WEIGHTS = np.cumprod(np.full(3 * len(ATTRIBUTES) + 2, 0x9E3779B97F4A7C15, np.uint64))


class Batch(NamedTuple):
    """Scenes side by side: the last axis of each array is the scene."""

    values: Masks
    """By attribute and value, the objects that have it."""
    right: Masks
    """The cells whose object touches the one on its right."""
    down: Masks
    """The cells whose object touches the one below."""

    @property
    def everything(self) -> Masks:
        return self.values[0, 0] | self.values[0, 1] | self.values[0, 2]

    def counts(self) -> Numbers:
        """How many objects have each value: (12, scenes)."""
        return np.bitwise_count(self.values.reshape(-1, len(self.right))).astype(np.int64)

    def ink(self) -> Numbers:
        """Roughly how much ink each scene takes."""
        both = np.bitwise_count(self.values[FILL][:, None] & self.values[SIZE]).reshape(-1, len(self.right))
        return np.asarray(np.einsum("i,ij", _INK, both))

    def keys(self) -> NDArray[np.integer]:
        """A number for each scene, which equal scenes share."""
        rows = np.concatenate([self.values.reshape(-1, len(self.right)), [self.right, self.down]], dtype=np.uint64)
        return np.asarray(np.einsum("i,ij", _KEY_WEIGHTS, rows))

    def scenes(self, indices: Sequence[int]) -> tuple[Scene, ...]:
        """Some of the scenes as values."""
        masks = self.values.take(indices, axis=2).reshape(-1, len(indices))
        present = masks[0] | masks[1] | masks[2]
        scene, at = np.nonzero(present[:, None] >> _PLACES & 1)
        looks = _LOOK_DIGITS @ (masks.take(scene, axis=1) >> _PLACES[at] & 1)
        items = map(_item, at.tolist(), looks.tolist())
        parts = np.bitwise_count(present).tolist(), self.right.take(indices).tolist(), self.down.take(indices).tolist()
        return tuple([Scene(tuple(islice(items, count)), _contacts(right, down)) for count, right, down in zip(*parts)])


_PLACES = np.array([cell + CELLS * inner for cell in range(CELLS) for inner in (0, 1)], np.uint32)
"""The bits in the order in which a scene lists its objects."""
_LOOK_DIGITS = (np.arange(1, 4) << 2 * np.arange(len(ATTRIBUTES))[:, None]).ravel()
"""A look is a number with a digit in base 4 for each attribute: its value, from 1."""


@cache
def _item(at: int, look: int) -> Item:
    values = [VALUES[name][(look >> 2 * digit & 3) - 1] for digit, name in enumerate(ATTRIBUTES)]
    return Item(at // 2, bool(at % 2), *values)


@cache
def _contacts(right: int, down: int) -> tuple[tuple[int, int], ...]:
    steps = ((right, 1), (down, SIDE))
    return tuple((cell, cell + step) for cell in range(CELLS) for mask, step in steps if mask >> cell & 1)


def batch_of(scenes: Sequence[Scene]) -> Batch:
    """Scenes as masks."""
    values = np.zeros((len(ATTRIBUTES), 3, len(scenes)), np.uint32)
    right, down = np.zeros((2, len(scenes)), np.uint32)
    for index, scene in enumerate(scenes):
        for item in scene.items:
            for attribute, (name, value) in enumerate(zip(ATTRIBUTES, item.look)):
                values[attribute, VALUES[name].index(value), index] |= 1 << (item.cell + CELLS * item.inner)
        for first, second in scene.contacts:
            (right if second == first + 1 else down)[index] |= 1 << first
    return Batch(values, right, down)


def noise(draw: Draw, *shape: int) -> Numbers:
    """Whole numbers below 65,536, from one draw. SHAKE is a standard, so they are the same on every machine."""
    data = hashlib.shake_128(int(draw() * 2**53).to_bytes(8)).digest(2 * math.prod(shape))
    return np.frombuffer(data, "<u2").astype(np.int64).reshape(shape)


def random_pool(draw: Draw, pairs: int, attributes: int, objects: tuple[int, int], nest: bool, touch: bool) -> Batch:
    """Random scenes, and then a twin of each, in which one object has another value or stands in another cell.

    Args:
        draw: The source of chance.
        pairs: How many scenes each half has.
        attributes: How many of the attributes vary.
        objects: The fewest and the most objects in a scene.
        nest: Whether objects may lie inside others.
        touch: Whether objects may touch.
    """
    fewest, most = objects
    chance = noise(draw, 7 + CELLS + most, pairs)
    count = fewest + chance[0] % (most - fewest + 1)
    hosts = np.minimum(_HOSTS[chance[1] % len(_HOSTS)], count // 2) if nest else np.zeros_like(count)
    outer = count - hosts
    # The last digits are the cell, so that no two keys tie and every way of sorting agrees.
    cells = np.sort(chance[7 : 7 + CELLS] * 16 + np.arange(CELLS)[:, None], axis=0) & 15
    looks = np.zeros((len(ATTRIBUTES), most, pairs), np.int8)
    looks[:attributes] = _DIGITS[:attributes].take(chance[7 + CELLS :] % 81, axis=1)

    scene, edited, change = np.arange(pairs), chance[2] % count, chance[3] % (attributes + 1)
    twin_cells, twin_looks = cells.copy(), looks.copy()
    moves = (change == attributes) & (edited < outer) & (outer < CELLS)
    free = outer + chance[4] % np.maximum(CELLS - outer, 1)
    twin_cells[edited[moves], scene[moves]] = cells[free[moves], scene[moves]]
    at = (change[~moves] % attributes, edited[~moves], scene[~moves])
    twin_looks[at] = (looks[at] + 1 + chance[4, ~moves] % 2) % 3

    cells, looks = np.concatenate([cells, twin_cells], axis=1), np.concatenate([looks, twin_looks], axis=2)
    shared = np.array([count, hosts, outer, chance[5], chance[6]])
    count, hosts, outer, rightwards, downwards = np.concatenate([shared, shared], axis=1)
    rank = np.arange(most)[:, None]
    places, is_host = cells[:most], rank < hosts
    if nest:
        is_inner = rank >= outer
        places = np.where(is_inner, np.take_along_axis(places, (rank - outer).clip(0), axis=0) + CELLS, places)
        looks[SIZE] = np.where(is_host, 0, np.where(is_inner, 2, looks[SIZE]))
        looks[SHAPE] = np.where(is_host & (looks[SHAPE] == 2), rightwards >> 15, looks[SHAPE])
    bits = ((rank < count) << places).astype(np.uint32)
    values = ((looks[:, None] == np.arange(3, dtype=np.int8)[:, None, None]) * bits).sum(axis=2, dtype=np.uint32)
    if not touch:
        return Batch(values, np.zeros(2 * pairs, np.uint32), np.zeros(2 * pairs, np.uint32))

    lone = (bits * ~is_host).sum(axis=0, dtype=np.int64) & ALL_CELLS
    right = lone & lone >> 1 & _HAS_RIGHT_NEIGHBOUR & rightwards
    right &= ~(right << 1)
    lone &= ~(right | right << 1)
    down = lone & lone >> SIDE & (downwards | downwards >> 7)
    down &= ~(down << SIDE)
    return Batch(values, right.astype(np.uint32), down.astype(np.uint32))


_DIGITS = (np.arange(81) // 3 ** np.arange(len(ATTRIBUTES))[:, None] % 3).astype(np.int8)
