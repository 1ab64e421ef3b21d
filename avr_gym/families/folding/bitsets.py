"""Works on many rows of numbers at once: groups equal ones, and intersects the bit sets that each row names."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avr_gym.core.bits import Bits, set_bits

Numbers = NDArray[np.intp]

_WORDS_AT_ONCE = 1 << 17
_HASH_FACTOR = 0x9E3779B97F4A7C15


class Groups(NamedTuple):
    """The rows of an array, with equal ones together."""

    order: Numbers
    starts: Numbers
    counts: Numbers

    @property
    def firsts(self) -> Numbers:
        return self.order[self.starts]

    def members(self, groups: Numbers) -> tuple[Numbers, Numbers]:
        """For every row of some groups, the position of its group among them, and its own number."""
        which, positions = _ranges(self.starts[groups], self.counts[groups])
        return which, self.order[positions]

    def sums(self, values: np.ndarray) -> NDArray[np.int32]:
        """For each group, the sum of its rows of another array."""
        return np.add.reduceat(values.take(self.order, axis=0), self.starts, dtype=np.int32)


def grouped(rows: NDArray[np.integer]) -> Groups:
    # A hash brings equal rows together. If two others share one, a group is split, which only costs time.
    weights = np.cumprod(np.full(rows.shape[1], _HASH_FACTOR, np.uint64))
    order = np.argsort(np.einsum("ij,j", rows, weights, dtype=np.uint64, casting="unsafe"))
    ordered, new = rows.take(order, axis=0), np.ones(len(rows), np.bool_)
    whole = ordered.view(np.dtype((np.void, ordered.itemsize * rows.shape[1])))[:, 0]
    new[1:] = whole[1:] != whole[:-1]
    starts = np.flatnonzero(new)
    return Groups(order, starts, np.diff(starts, append=len(rows)))


def _ranges(starts: Numbers, counts: Numbers) -> tuple[Numbers, Numbers]:
    """For each number in some ranges, the position of its range, and the number itself."""
    which = np.repeat(np.arange(len(starts)), counts)
    return which, np.arange(len(which)) + (starts + counts - np.cumsum(counts)).take(which)


def joined(needs: NDArray[np.integer], sets: Bits) -> Iterator[tuple[Numbers, Numbers]]:
    """In batches, each row of `needs` with each bit that is set in all the rows of `sets` that it names.

    Rows that begin alike share the work on that beginning, as the branches of a tree share its trunk. Few words are
    left of the first two sets, so only those are followed.
    """
    order, width = np.lexsort(needs.T[::-1]), sets.shape[1]
    columns = needs.T.take(order, axis=1)
    # The nodes at each depth are the rows that differ from the row before them by then. The leaves are all rows.
    differs = np.ones((len(columns) + 1, len(order)), np.bool_)
    differs[:-1, 1:] = columns[:, 1:] != columns[:, :-1]
    for depth in range(1, len(columns)):
        differs[depth] |= differs[depth - 1]
    trunk = min(1, len(columns) - 1)
    nodes = [np.flatnonzero(row) for row in differs[trunk:]]
    children = [np.append(np.flatnonzero(row[below]), len(below)) for row, below in zip(differs[trunk:], nodes[1:])]
    offsets = [column[rows].astype(np.intp) * width for column, rows in zip(columns[trunk + 1 :], nodes[1:])]
    chunk = _WORDS_AT_ONCE // width + 1
    for start in range(0, len(nodes[0]), chunk):
        rows = nodes[0][start : start + chunk]
        common = sets.take(columns[0, rows], axis=0)
        common &= sets.take(columns[trunk, rows], axis=0)
        left = np.flatnonzero(common != 0)
        (node, word), bits = np.divmod(left + start * width, width), common.take(left)
        for depth, firsts in enumerate(children):
            first = firsts.take(node)
            parent, node = _ranges(first, firsts.take(node + 1) - first)
            word, bits = word.take(parent), bits.take(parent)
            if depth < len(offsets):
                bits &= sets.take(offsets[depth].take(node) + word)
                left = np.flatnonzero(bits != 0)
                node, word, bits = node.take(left), word.take(left), bits.take(left)
        which, bit = set_bits(bits)
        yield order[node[which]], 64 * word[which] + bit
