"""Finds every way to fill in the hidden steps that explains the test sheet.

The search meets in the middle: the first steps carry the holes forward, the last ones carry the punches back, and
bit sets tell which halves fit. It covers a little more than the language, such as folds that move no paper, so whatever
all of its sequences agree on, those of the language agree on too.

With six hidden folds, halves of three are too many to compare. One fold between them is then a bridge, over which only
those first halves are carried whose holes, taken three at a time, can still reach their punches.
"""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avr_gym.families.folding.puzzle import Evidence, Hidden
from avr_gym.families.folding.rules import (
    TURNS,
    Holes,
    Step,
    Turn,
    all_cells,
    all_folds,
    index_of,
    on_table,
    squared_distance,
)

Numbers = NDArray[np.intp]
Maps = NDArray[np.int16]
"""Rows that give for each cell the cell that it goes to. Two more places follow the cells: cut, and off the table."""

MOST_RIVALS = 30_000
"""A test sheet that leaves more candidates than this is too weak to be worth mending."""
BRIDGED_FOLDS = 6
"""From so many hidden folds, the search of a paired sheet uses a bridge."""
_WORDS_AT_ONCE = 1 << 16


class Slot(NamedTuple):
    """What one step may be."""

    options: tuple[Step, ...]
    maps: Maps


class Fits(NamedTuple):
    """Sequences of steps."""

    slots: list[Slot]
    choices: Numbers
    """For each sequence, the option that it takes in each slot."""
    ends: Maps
    """For each sequence, where each cell of the flat sheet ends."""

    def only(self, kept: NDArray[np.bool_]) -> "Fits":
        return Fits(self.slots, self.choices[kept], self.ends[kept])

    def sequences(self) -> list[tuple[Step, ...]]:
        return [tuple(slot.options[choice] for slot, choice in zip(self.slots, row)) for row in self.choices.tolist()]

    def pierced(self, punches: Holes, size: int) -> NDArray[np.bool_]:
        """For each sequence, the cells of the flat sheet that these punches go through."""
        return (_numbered(punches, size) > 0)[self.ends]

    def differ(self, punches: Holes, truth: Holes, size: int) -> NDArray[np.bool_]:
        """Which sequences put the holes of these punches in other cells than the true ones."""
        wanted = np.zeros(size * size, np.bool_)
        wanted[[index_of(hole.cell, size) for hole in truth]] = True
        return np.asarray((self.pierced(punches, size) != wanted).any(axis=1))


@lru_cache(maxsize=4096)
def slot_of(size: int, step: Step | Hidden) -> Slot:
    options: tuple[Step, ...]
    options = (all_folds(size) if step.kind == "fold" else TURNS) if isinstance(step, Hidden) else (step,)
    return Slot(options, np.array([_cell_map(size, option) for option in options], np.int16))


def _cell_map(size: int, step: Step) -> list[int]:
    cut, off, targets = size * size, size * size + 1, []
    for cell in all_cells(size):
        if isinstance(step, Turn):
            targets.append(index_of(step.move(cell, size), size))
        elif step.past(cell) == 0:
            targets.append(cut)
        else:
            target = cell if step.past(cell) > 0 else step.mirror(cell)
            targets.append(index_of(target, size) if on_table(target, size) else off)
    return [*targets, cut, off]


def _numbered(punches: Holes, size: int) -> NDArray[np.uint8]:
    """For each place, the bit of the punch that is there."""
    bits = np.zeros(size * size + 2, np.uint8)
    for number, punch in enumerate(punches):
        bits[index_of(punch.cell, size)] = 1 << number
    return bits


def fits(size: int, steps: Sequence[Step | Hidden], evidence: Evidence, limit: float = math.inf) -> Fits | None:
    """All sequences that explain a test sheet.

    Args:
        size: Cells a side.
        steps: As they are shown.
        evidence: The test sheet.
        limit: The search gives up, and returns None, when it has more candidates than about this.
    """
    slots = [slot_of(size, step) for step in steps]
    counts = [len(slot.options) for slot in slots]
    middle = min(range(1, len(slots) + 1), key=lambda at: math.prod(counts[:at]) + 2 * math.prod(counts[at:]))
    holes = [index_of(hole.cell, size) for hole in evidence.holes]
    hidden = [at for at, step in enumerate(steps) if step == Hidden("fold")]
    bridged = evidence.kind == "paired" and len(holes) >= 3 and len(hidden) >= BRIDGED_FOLDS
    middle, resume = (hidden[-3], hidden[-3] + 1) if bridged else (middle, middle)
    tails, reached = _backward(slots[resume:], _numbered(evidence.punches, size))
    if evidence.kind == "paired":
        letters = [punch.shape for punch in evidence.punches]
        own = [letters.index(hole.shape) for hole in evidence.holes]
        goals = [evidence.punches[number].cell for number in own]
        gaps = [(a, b, squared_distance(goals[a], goals[b])) for a, b in combinations(range(len(holes)), 2)]
        reaches = [_packed(reached & np.uint8(1 << number)) for number in own]
    else:
        gaps, reaches = [], [_packed(reached)] * len(holes)
    heads, carried = _forward(size, slots[:middle], holes, sorted(gaps, key=lambda gap: -gap[2]))
    joins = _bridged(carried, slots[middle], reaches, limit) if bridged else _joined(carried, reaches, limit)
    if joins is None:
        return None
    choices = np.column_stack([heads[joins[0]], *joins[1:-1], tails[joins[-1]]])
    ends = slots[0].maps[choices[:, 0], : size * size]
    for slot, column in zip(slots[1:], choices.T[1:]):
        ends = slot.maps[column[:, None], ends]
    found = Fits(slots, choices, ends)
    hit = _numbered(evidence.punches, size)[ends]
    kept = (ends.max(axis=1, initial=0) <= size * size) & (
        np.bitwise_or.reduce(hit, axis=1) == (1 << len(evidence.punches)) - 1
    )
    return found.only(kept & (np.count_nonzero(hit, axis=1) == len(holes)) if evidence.kind == "whole" else kept)


@cache
def _distances(size: int) -> NDArray[np.int16]:
    return np.array([[squared_distance(one, other) for other in all_cells(size)] for one in all_cells(size)], np.int16)


def _forward(size: int, slots: list[Slot], holes: list[int], gaps: list[tuple[int, int, int]]) -> tuple[Numbers, Maps]:
    """The first halves that keep the paper on the table and cut no hole, and where each takes the holes.

    Each of `gaps` names two holes and the squared distance at which they must end. No step moves two holes apart, so a
    half that brings them closer than that is dropped.
    """
    cells = size * size
    choices, places = np.zeros((1, 0), np.intp), np.arange(cells, dtype=np.int16)[None]
    for number, slot in enumerate(slots, 1):
        covered = np.zeros((len(places), cells + 2), np.float32)
        np.put_along_axis(covered, places, 1, axis=1)
        # These sums are small whole numbers, which floats hold exactly.
        earlier, option = np.nonzero(covered @ (slot.maps == cells + 1).T.astype(np.float32) == 0)
        carried = slot.maps[option[:, None], places[:, holes][earlier]]
        whole = np.flatnonzero(carried.max(axis=1) < cells)
        for one, other, gap in gaps:
            whole = whole[_distances(size)[carried[whole, one], carried[whole, other]] >= gap]
        earlier, option = earlier[whole], option[whole]
        choices = np.column_stack([choices[earlier], option])
        places = carried[whole] if number == len(slots) else slot.maps[option[:, None], places[earlier]]
    return choices, places


def _backward(slots: list[Slot], punched: NDArray[np.uint8]) -> tuple[Numbers, NDArray[np.uint8]]:
    """The second halves that can bring paper to every punch, and the bit of the punch that each takes each place to."""
    choices, bits, every = np.zeros((1, 0), np.intp), punched[:, None], np.bitwise_or.reduce(punched)
    for slot in reversed(slots):
        bits = bits[slot.maps.T].reshape(len(punched), -1)
        kept = np.flatnonzero(np.bitwise_or.reduce(bits, axis=0) == every)
        option, later = np.divmod(kept, max(len(choices), 1))
        choices, bits = np.column_stack([option, choices[later]]), bits.take(kept, axis=1)
    return choices, bits


def _packed(reached: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """For each place, the bit set of the second halves that are not 0 there."""
    packed = np.packbits(reached, axis=1)
    words = np.zeros((len(packed), packed.shape[1] // 8 + 1), np.uint64)
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words


def _joined(carried: Maps, reaches: list[NDArray[np.uint64]], limit: float) -> tuple[Numbers, Numbers] | None:
    """The pairs of halves in which the second takes every hole from where the first left it to a punch of its own."""
    width = reaches[0].shape[1]
    heads, tails, count = [np.zeros(0, np.intp)], [np.zeros(0, np.intp)], 0
    chunk = _WORDS_AT_ONCE // width + 1
    for start in range(0, len(carried), chunk):
        columns = carried[start : start + chunk].T
        common = reaches[0].take(columns[0], axis=0)
        for words, column in zip(reaches[1:], columns[1:]):
            common &= words.take(column, axis=0)
        row, word = np.divmod(np.flatnonzero(common != 0), width)
        which, bit = np.divmod(np.flatnonzero(np.unpackbits(common[row, word].view(np.uint8))), 64)
        count += len(which)
        if count > limit:
            return None
        heads.append(start + row[which])
        tails.append(64 * word[which] + bit)
    return np.concatenate(heads), np.concatenate(tails)


def _bridged(
    carried: Maps, bridge: Slot, reaches: list[NDArray[np.uint64]], limit: float
) -> tuple[Numbers, Numbers, Numbers] | None:
    """As `_joined`, with a step between the halves: the first halves, the options of that step, and the second."""
    # Many first halves leave the holes in the same cells. A byte holds a cell, and there are at most eight holes.
    keys = carried.astype(np.uint64) @ (np.uint64(256) ** np.arange(len(reaches), dtype=np.uint64))
    order = np.argsort(keys)
    _, starts, repeats = np.unique(keys[order], return_index=True, return_counts=True)
    states, count = carried[order[starts]].T.astype(np.intp, order="C"), len(reaches)
    trios = [[(first + step) % count for step in range(3)] for first in range(0, count, 2)]
    tables = [_reachable(*(reaches[hole] for hole in trio)) for trio in trios]
    passed, side = [], bridge.maps.shape[1]
    for targets in bridge.maps.astype(np.int32):
        alive, left = np.arange(len(starts)), states
        for (one, two, three), table in zip(trios, tables):
            at = (targets * side * side).take(left[one]) + (targets * side).take(left[two]) + targets.take(left[three])
            alive = alive[table.take(at)]
            left = states.take(alive, axis=1)
        passed.append(alive)
    state, option = np.concatenate(passed), np.repeat(np.arange(len(passed)), [len(alive) for alive in passed])
    joins = _joined(bridge.maps[option[:, None], states.T[state]], reaches, limit)
    if joins is None:
        return None
    state, option = state[joins[0]], option[joins[0]]
    copies = repeats[state]
    if copies.sum() > limit:
        return None
    within = np.arange(copies.sum()) - np.repeat(np.cumsum(copies) - copies, copies)
    return order[np.repeat(starts[state], copies) + within], np.repeat(option, copies), np.repeat(joins[1], copies)


def _reachable(*reaches: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """For any places of three holes, whether one second half takes all three to their punches."""
    one, two, three = (np.unpackbits(words.view(np.uint8), axis=1) for words in reaches)
    two, three = two.T.copy(), three.T.copy()
    table = np.zeros((len(one),) * 3, np.bool_)
    for place in np.flatnonzero(one.any(axis=1)):
        halves = np.flatnonzero(one[place])
        table[place] = two[halves].T.astype(np.float32) @ three[halves].astype(np.float32) > 0
    return table
