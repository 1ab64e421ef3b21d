"""Finds every way to fill in the hidden steps that explains the test sheet.

The search meets in the middle: the first steps carry the holes forward, the last ones carry the punches back, and
bit sets tell which halves fit. It covers a little more than the language, such as folds that move no paper, so whatever
all of its sequences agree on, those of the language agree on too.

A sheet with one hole of each punch can hide six folds, whose halves are too many to compare one by one. Halves that
have the same effect are then compared once, and the second halves are kept only as bit sets.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avr_gym.families.folding.levels import ONE_OF_EACH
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
    opened,
    squared_distance,
)

Numbers = NDArray[np.intp]
Maps = NDArray[np.int16]
"""Rows that give for each cell the cell that it goes to. Two more places follow the cells: cut, and off the table."""
PunchBits = NDArray[np.unsignedinteger]
"""Sets of punches, with a bit for each."""
Words = NDArray[np.uint64]
"""Bit sets, one to a row."""
Viable = Callable[[Maps], Numbers]
"""Given rows of places of the holes, the numbers of the rows from which they might still reach their punches."""

MOST_RIVALS = 30_000
"""A test sheet that leaves more candidates than this is too weak to be worth mending."""
_DENSE_HOLES = 5
"""After so many holes, few words of a bit set are left, and only those are followed."""
_WORDS_AT_ONCE = 1 << 16
_HASH_FACTOR = 0x9E3779B97F4A7C15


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
    if evidence.kind in ONE_OF_EACH:
        choices = _match_pairs(size, slots, evidence, limit)
    else:
        choices = _match_holes(size, slots, evidence, limit)
    if choices is None:
        return None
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


def _forward(size: int, slots: list[Slot], holes: Holes, viable: Viable | None = None) -> tuple[Numbers, Maps]:
    """The first halves that keep the paper on the table and cut no hole, and where each takes the holes."""
    cells, starts = size * size, [index_of(hole.cell, size) for hole in holes]
    choices, places = np.zeros((1, 0), np.intp), np.arange(cells, dtype=np.int16)[None]
    carried = places[:, starts]
    for number, slot in enumerate(slots, 1):
        covered = np.zeros((len(places), cells + 2), np.float32)
        np.put_along_axis(covered, places, 1, axis=1)
        # These sums are small whole numbers, which floats hold exactly.
        allowed = covered @ (slot.maps == cells + 1).T.astype(np.float32) == 0
        after = slot.maps.T[carried.T]
        earlier, option = np.nonzero(allowed & (after.max(axis=0) < cells))
        carried = after.reshape(len(starts), -1).take(earlier * len(slot.maps) + option, axis=1).T
        if viable:
            kept = viable(carried)
            earlier, option, carried = earlier[kept], option[kept], carried.T.take(kept, axis=1).T
        choices = np.column_stack([choices[earlier], option])
        if number < len(slots):
            places = slot.maps[option[:, None], places[earlier]]
    return choices, carried


def _backward(slots: list[Slot], punched: PunchBits) -> tuple[Numbers, PunchBits]:
    """The second halves that can bring paper to every punch, and the bit of the punch that each takes each place to."""
    choices, bits, every = np.zeros((1, 0), np.intp), punched[:, None], np.bitwise_or.reduce(punched)
    for slot in reversed(slots):
        bits = bits[slot.maps.T].reshape(len(punched), -1)
        kept = np.flatnonzero(np.bitwise_or.reduce(bits, axis=0) == every)
        option, later = np.divmod(kept, max(len(choices), 1))
        choices, bits = np.column_stack([option, choices[later]]), bits.take(kept, axis=1)
    return choices, bits


def _packed(reached: NDArray[np.integer]) -> Words:
    """For each place, the bit set of the second halves that are not 0 there."""
    packed = np.packbits(reached, axis=1)
    words = np.zeros((len(packed), packed.shape[1] // 8 + 1), np.uint64)
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words


def _match_holes(size: int, slots: list[Slot], evidence: Evidence, limit: float) -> Numbers | None:
    """The choices that bring every hole to some punch."""
    counts = [len(slot.options) for slot in slots]
    middle = min(range(1, len(slots) + 1), key=lambda at: math.prod(counts[:at]) + 2 * math.prod(counts[at:]))
    heads, carried = _forward(size, slots[:middle], evidence.holes)
    tails, reached = _backward(slots[middle:], _numbered(evidence.punches, size))
    found, count = [np.zeros((0, len(slots)), np.intp)], 0
    for head, tail in _joined(carried, _packed(reached)):
        count += len(head)
        if count > limit:
            return None
        found.append(np.column_stack([heads[head], tails[tail]]))
    return np.concatenate(found)


def _joined(needs: NDArray[np.integer], reach: Words) -> Iterator[tuple[Numbers, Numbers]]:
    """In batches, each row of `needs` with each bit that is set in all the rows of `reach` that it names."""
    width = reach.shape[1]
    chunk = _WORDS_AT_ONCE // width + 1
    for start in range(0, len(needs), chunk):
        columns = needs[start : start + chunk].T.astype(np.intp, order="C")
        common = reach.take(columns[0], axis=0)
        for column in columns[1:_DENSE_HOLES]:
            common &= reach.take(column, axis=0)
        left = np.flatnonzero(common != 0)
        (row, word), bits = np.divmod(left, width), common.take(left)
        for column in columns[_DENSE_HOLES:] * width:
            bits &= reach.take(column.take(row) + word)
        left = np.flatnonzero(bits != 0)
        which, bit = np.divmod(np.flatnonzero(np.unpackbits(bits[left].view(np.uint8)).view(np.bool_)), 64)
        yield start + row[left[which]], 64 * word[left[which]] + bit


class _Groups(NamedTuple):
    """The rows of an array, with equal ones together."""

    order: Numbers
    starts: Numbers
    counts: Numbers

    @property
    def firsts(self) -> Numbers:
        return self.order[self.starts]

    def members(self, groups: Numbers) -> tuple[Numbers, Numbers]:
        """For every row of some groups, the position of its group among them, and its own number."""
        counts = self.counts[groups]
        which = np.repeat(np.arange(len(groups)), counts)
        within = np.arange(len(which)) - (np.cumsum(counts) - counts)[which]
        return which, self.order[self.starts[groups][which] + within]


def _grouped(rows: NDArray[np.integer]) -> _Groups:
    # A hash brings equal rows together. If two others share one, a group is split, which only costs time.
    weights = np.cumprod(np.full(rows.shape[1], _HASH_FACTOR, np.uint64))
    order = np.argsort(rows.astype(np.uint64) @ weights)
    ordered, new = rows.take(order, axis=0), np.ones(len(rows), np.bool_)
    new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    starts = np.flatnonzero(new)
    counts, as_given = np.diff(starts, append=len(rows)), np.argsort(np.minimum.reduceat(order, starts))
    return _Groups(order, starts[as_given], counts[as_given])


def _match_pairs(size: int, slots: list[Slot], evidence: Evidence, limit: float) -> Numbers | None:
    """The choices that bring each hole to a punch of its own, which has its letter if there are letters."""
    hidden = [at for at, slot in enumerate(slots) if len(slot.options) > len(TURNS)]
    middle = hidden[len(hidden) // 2]
    bridge, count = slots[middle].maps, len(evidence.punches)
    heads, carried = _forward(size, slots[:middle], evidence.holes, _far_enough(size, evidence))
    tails, reached = _backward(slots[middle + 1 :], _numbered(evidence.punches, size))
    tail_groups = _grouped(reached.T)
    reached = reached[:, tail_groups.firsts]

    # A second half is an option of the middle fold and a tail. It has a bit in a row for each place and each mark.
    by_punch = [_packed(reached & (1 << number))[bridge.T] for number in range(count)]
    usable = np.bitwise_and.reduce([np.bitwise_or.reduce(reaching) for reaching in by_punch])
    marks = [punch.shape for punch in evidence.punches]
    by_mark: dict[str, Words] = {}
    for mark, reaching in zip(marks, by_punch):
        by_mark[mark] = by_mark.get(mark, np.uint64(0)) | reaching
    reach = (np.concatenate(list(by_mark.values())) & usable).reshape(-1, usable.size)
    offsets = np.array([list(by_mark).index(hole.shape) * len(reached) for hole in evidence.holes], np.int16)

    # Each first half needs a row for each hole. The emptiest of them tells which words are worth a look.
    by_rarity = np.argsort(np.count_nonzero(reach, axis=1))
    needs = np.sort(np.ascontiguousarray(np.argsort(by_rarity).astype(np.int16)[carried + offsets]))
    head_groups = _grouped(needs)
    needs, carried = needs[head_groups.firsts], carried[head_groups.firsts]
    matches, total = [np.zeros((3, 0), np.intp)], 0
    for rarest in np.unique(needs[:, 0]):
        these, words = np.flatnonzero(needs[:, 0] == rarest), np.flatnonzero(reach[by_rarity[rarest]])
        if not len(words):
            continue
        used = np.bincount(needs[these].ravel()) > 0
        part = reach.take(by_rarity[np.flatnonzero(used), None] * reach.shape[1] + words)
        for row, bit in _joined((np.cumsum(used) - 1)[needs[these]], part):
            option, tail = np.divmod(64 * words[bit // 64] + bit % 64, 64 * usable.shape[1])
            head = these[row]
            hit = reached[bridge[option, carried[head].T], tail]
            match = np.array([head, option, tail])[:, np.bitwise_or.reduce(hit) == (1 << count) - 1]
            total += int(head_groups.counts[match[0]] @ tail_groups.counts[match[2]])
            if total > limit:
                return None
            matches.append(match)
    head, option, tail = np.concatenate(matches, axis=1)
    which, head = head_groups.members(head)
    again, tail = tail_groups.members(tail[which])
    return np.column_stack([heads[head[again]], option[which[again]], tails[tail]])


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

    def viable(carried: Maps) -> Numbers:
        rows = carried.T // size
        columns, kept = carried.T - rows * size, np.ones(len(carried), np.bool_)
        for gap, a, b in gaps:
            kept &= (rows[a] - rows[b]) ** 2 + (columns[a] - columns[b]) ** 2 >= gap
        return np.flatnonzero(kept)

    return viable
