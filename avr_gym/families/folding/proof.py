"""Finds every way to fill in the hidden steps that explains the test sheet.

The search meets in the middle: the first steps carry the holes forward, the last ones carry the punches back, and
bit sets tell which halves fit. It covers a little more than the language, such as folds that move no paper, so whatever
all of its sequences agree on, those of the language agree on too.

A sheet with one hole of each punch can hide six folds, whose halves are too many to compare one by one. Halves that
have the same effect are compared once, and the second halves are then kept only as bit sets.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avr_gym.core.bits import packed
from avr_gym.families.folding import paper
from avr_gym.families.folding.bitsets import Numbers, grouped, joined
from avr_gym.families.folding.levels import ONE_OF_EACH
from avr_gym.families.folding.puzzle import Evidence, Hidden
from avr_gym.families.folding.rules import (
    TURNS,
    Holes,
    Step,
    Turn,
    all_folds,
    index_of,
    opened,
    squared_distance,
)

Maps = NDArray[np.int16]
"""Rows that give for each cell the cell that it goes to. Two more places follow the cells: cut, and off the table."""
PunchBits = NDArray[np.unsignedinteger]
"""Sets of punches, with a bit for each."""
Steps = tuple[Step | Hidden, ...]
Viable = Callable[[Maps], NDArray[np.bool_]]
"""Given a row of places for each hole, the columns from which the holes might still reach their punches."""

MOST_RIVALS = 30_000
"""A test sheet that leaves more candidates than this is too weak to be worth mending."""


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

    def agree(self, punches: Holes, truth: Holes, size: int) -> bool:
        """The proof: whether every sequence gives these punches the true holes, with their shapes."""
        if self.differ(punches, truth, size).any():
            return False
        return all(opened(size, steps, punches) == truth for steps in self.sequences())


@lru_cache(maxsize=4096)
def slot_of(size: int, step: Step | Hidden) -> Slot:
    options: tuple[Step, ...]
    options = (all_folds(size) if step.kind == "fold" else TURNS) if isinstance(step, Hidden) else (step,)
    return Slot(options, np.array([_cell_map(size, option) for option in options], np.int16))


def _cell_map(size: int, step: Step) -> Numbers:
    cut, off, quarters = size * size, size * size + 1, paper.quarter_map(size, step)
    targets = np.where(paper.is_cut(quarters), cut, quarters[::4] // 4)
    return np.append(np.where(quarters[::4] == paper.OFF_THE_TABLE, off, targets), [cut, off])


def _numbered(punches: Holes, size: int) -> PunchBits:
    """For each place, the bit of the punch that is there."""
    bits = np.zeros(size * size + 2, np.min_scalar_type((1 << len(punches)) - 1))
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
    # A turn that moves nothing comes first, so that no first half is empty.
    match = _match_pairs if evidence.kind in ONE_OF_EACH else _match_holes
    choices = match(size, (Turn(0), *steps), evidence, limit)
    if choices is None:
        return None
    choices = choices[:, 1:]
    ends = slots[0].maps[choices[:, 0], : size * size]
    for slot, column in zip(slots[1:], choices.T[1:]):
        ends = slot.maps[column[:, None], ends]
    found = Fits(slots, choices, ends)
    hit = _numbered(evidence.punches, size)[ends]
    kept = (ends.max(axis=1, initial=0) <= size * size) & (
        np.bitwise_or.reduce(hit, axis=1) == (1 << len(evidence.punches)) - 1
    )
    if evidence.kind == "whole":
        kept &= np.count_nonzero(hit, axis=1) == len(evidence.holes)
    return found.only(kept)


@lru_cache(maxsize=16)
def _on_the_table(size: int, steps: Steps) -> tuple[Numbers, NDArray[np.bool_]]:
    """The choices for all steps but the last that keep the paper on the table, and for each the last ones that do."""
    cells = size * size
    choices, places = np.zeros((1, 0), np.intp), np.arange(cells, dtype=np.int16)[None]
    for number, step in enumerate(steps, 1):
        maps, covered = slot_of(size, step).maps, np.zeros((len(places), cells + 2), np.float32)
        np.put_along_axis(covered, places, 1, axis=1)
        # These sums are small whole numbers, which floats hold exactly.
        allowed = covered @ (maps == cells + 1).T.astype(np.float32) == 0
        if number < len(steps):
            earlier, option = np.nonzero(allowed)
            choices, places = np.column_stack([choices[earlier], option]), maps[option[:, None], places[earlier]]
    return choices, allowed


class _Heads:
    """The first halves that keep the paper on the table and cut no hole.

    Many beginnings leave the holes in the same places, so the last step is tried once on each such group. A head is a
    group with an option for that step.

    Attributes:
        carried: For each head, where it takes the holes.
        counts: For each head, how many first halves it stands for.
    """

    def __init__(self, size: int, steps: Steps, holes: Holes, viable: Viable | None = None) -> None:
        *earlier, last = (slot_of(size, step).maps for step in steps)
        choices, allowed = _on_the_table(size, steps)
        places = np.array([[index_of(hole.cell, size)] for hole in holes], np.int16)
        for maps, options in zip(earlier, choices.T):
            places = maps.take(options * maps.shape[1] + places)

        def kept(places: Maps) -> NDArray[np.bool_]:
            uncut = places.max(axis=0) < size * size
            return np.asarray(uncut & viable(places) if viable else uncut)

        alive = kept(places)
        self._choices, self._allowed, places = choices[alive], allowed[alive], places[:, alive]
        self._groups = grouped(places.T)
        counts = self._groups.sums(self._allowed)
        tried = np.flatnonzero(counts)
        places = last.T[places[:, self._groups.firsts]].reshape(len(holes), -1).take(tried, axis=1)
        alive = kept(places)
        self._group, self._option = np.divmod(tried[alive], len(last))
        self.carried, self.counts = places.compress(alive, axis=1).T, counts.take(tried[alive])

    def halves(self, heads: Numbers) -> tuple[Numbers, Numbers]:
        """For every first half of some heads, the position of its head among them, and its choices."""
        which, beginning = self._groups.members(self._group[heads])
        option = self._option[heads[which]]
        allowed = self._allowed[beginning, option]
        return which[allowed], np.column_stack([self._choices[beginning[allowed]], option[allowed]])


def _backward(slots: list[Slot], punched: PunchBits) -> tuple[Numbers, PunchBits]:
    """The second halves that can bring paper to every punch, and the bit of the punch that each takes each place to."""
    choices, bits, every = np.zeros((1, 0), np.intp), punched[:, None], np.bitwise_or.reduce(punched)
    for slot in reversed(slots):
        bits = bits[slot.maps.T].reshape(len(punched), -1)
        kept = np.flatnonzero(np.bitwise_or.reduce(bits, axis=0) == every)
        option, later = np.divmod(kept, max(len(choices), 1))
        choices, bits = np.column_stack([option, choices[later]]), bits.take(kept, axis=1)
    return choices, bits


def _match_holes(size: int, steps: Steps, evidence: Evidence, limit: float) -> Numbers | None:
    """The choices that bring every hole to some punch."""
    slots = [slot_of(size, step) for step in steps]
    counts = [len(slot.options) for slot in slots]
    middle = min(range(1, len(slots) + 1), key=lambda at: math.prod(counts[:at]) + 2 * math.prod(counts[at:]))
    heads = _Heads(size, steps[:middle], evidence.holes)
    tails, reached = _backward(slots[middle:], _numbered(evidence.punches, size))
    found, total = [np.zeros((0, len(slots)), np.intp)], 0
    if not len(tails):
        return found[0]
    for head, tail in joined(heads.carried, packed(reached)):
        total += int(heads.counts[head].sum())
        if total > limit:
            return None
        which, halves = heads.halves(head)
        found.append(np.column_stack([halves, tails[tail[which]]]))
    return np.concatenate(found)


def _match_pairs(size: int, steps: Steps, evidence: Evidence, limit: float) -> Numbers | None:
    """The choices that bring each hole to a punch of its own, which has its letter if there are letters."""
    slots = [slot_of(size, step) for step in steps]
    hidden = [at for at, slot in enumerate(slots) if len(slot.options) > len(TURNS)]
    middle = hidden[len(hidden) // 2]
    bridge, every = slots[middle].maps, (1 << len(evidence.punches)) - 1
    heads = _Heads(size, steps[:middle], evidence.holes, _far_enough(size, evidence))
    tails, reached = _backward(slots[middle + 1 :], _numbered(evidence.punches, size))
    if not len(tails):
        return np.zeros((0, len(slots)), np.intp)
    tail_groups = grouped(reached.T)
    reached = reached.take(tail_groups.firsts, axis=1)

    # A hole needs a second half that takes its place to its mark. Such a need is a number, made of these two.
    marks = list(dict.fromkeys(punch.shape for punch in evidence.punches))
    needs = heads.carried + np.array([marks.index(hole.shape) * len(reached) for hole in evidence.holes], np.int16)
    used = np.flatnonzero(np.bincount(needs.ravel("K")))
    mark, place = np.divmod(used, len(reached))

    # A second half is an option of the middle fold and a tail. It has a bit in the row of each need that it meets.
    bits = [sum(1 << at for at, punch in enumerate(evidence.punches) if punch.shape == one) for one in marks]
    by_mark = np.array([packed(reached & punches) for punches in bits])
    usable = packed(np.array([np.bitwise_or.reduce(reached[ends]) == every for ends in bridge[:, np.unique(place)]]))
    reach = by_mark.reshape(-1, usable.shape[1]).take(mark[:, None] * len(reached) + bridge.T[place], axis=0)
    reach &= usable
    reach = reach.reshape(len(used), usable.size)

    # The need that the fewest second halves meet is asked first.
    by_rarity, ranks = np.argsort(np.count_nonzero(reach, axis=1)), np.zeros(len(marks) * len(reached), np.int16)
    ranks[used[by_rarity]] = np.arange(len(used))
    needs = np.sort(np.ascontiguousarray(ranks.take(needs.T).T))
    head_groups = grouped(needs)
    carried, counts = heads.carried[head_groups.firsts], head_groups.sums(heads.counts)
    matches, total = [np.zeros((3, 0), np.intp)], 0
    for head, second in joined(needs[head_groups.firsts], reach[by_rarity]):
        option, tail = np.divmod(second, 64 * usable.shape[1])
        hit = reached[bridge[option, carried[head].T], tail]
        match = np.array([head, option, tail])[:, np.bitwise_or.reduce(hit) == every]
        total += int(counts[match[0]] @ tail_groups.counts[match[2]])
        if total > limit:
            return None
        matches.append(match)
    head, option, tail = np.concatenate(matches, axis=1)
    by_head, head = head_groups.members(head)
    by_half, halves = heads.halves(head)
    by_tail, tail = tail_groups.members(tail[by_head[by_half]])
    return np.column_stack([halves[by_tail], option[by_head[by_half[by_tail]]], tails[tail]])


def _far_enough(size: int, evidence: Evidence) -> Viable:
    """No step moves two holes apart, so they must stay at least as far apart as two punches with their marks."""
    gaps = [
        (
            min(
                squared_distance(one.cell, other.cell)
                for one, other in permutations(evidence.punches, 2)
                if (one.shape, other.shape) == (first.shape, second.shape)
            ),
            a,
            b,
        )
        for (a, first), (b, second) in combinations(enumerate(evidence.holes), 2)
    ]

    def viable(places: Maps) -> NDArray[np.bool_]:
        rows = places // size
        columns, kept = places - rows * size, np.ones(places.shape[1], np.bool_)
        for gap, a, b in gaps:
            kept &= (rows[a] - rows[b]) ** 2 + (columns[a] - columns[b]) ** 2 >= gap
        return kept

    return viable
