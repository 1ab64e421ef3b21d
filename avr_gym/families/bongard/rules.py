"""The language of a level: all of its atoms, and their truth on many scenes at once.

`avr_gym.scene_rules.holds` is the definition, and a test holds `Language.truths` equal to it.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate, combinations, pairwise, product

import numpy as np

from avr_gym.families.bongard.batches import ALL_CELLS, SIZE, Batch, Masks, Truths
from avr_gym.families.bongard.scenes import ATTRIBUTES, AXES, CELLS, LINES, SIDE, VALUES, mirror_of
from avr_gym.scene_rules import (
    AllDifferent,
    AllEqual,
    AtLeast,
    Atom,
    Even,
    Every,
    Exactly,
    Filter,
    InLine,
    Mirrored,
    More,
    Related,
)

GROUPS = (
    ("at least", "exactly"),
    ("every", "more"),
    ("left of", "above"),
    ("even", "all equal", "all different"),
    ("larger than", "inside", "touching", "in line", "mirrored"),
)
"""The kinds of atom, in the groups that the dial `kinds` counts."""
HIGHEST_NUMBER = 4
_NEED_SIZES = ("larger than", "inside")
_NUMBERS = np.arange(1, HIGHEST_NUMBER + 1, dtype=np.uint8)


def _table(of_cells: Callable[[set[int]], int]) -> Masks:
    """A function of a set of cells, for each mask of cells."""
    return np.array([of_cells({at for at in range(CELLS) if mask >> at & 1}) for mask in range(1 << CELLS)], np.uint32)


def _beyond(coordinate: Callable[[int], int]) -> Masks:
    """The cells that lie further along an axis than some cell of a mask."""
    further = [sum(1 << cell for cell in range(CELLS) if coordinate(cell) > least) for least in range(SIDE + 1)]
    return _table(lambda cells: further[min(map(coordinate, cells), default=SIDE)])


_BEYOND = {"left of": _beyond(lambda cell: cell % SIDE), "above": _beyond(lambda cell: cell // SIDE)}
_HAS_LINE = _table(lambda cells: any(map(cells.issuperset, LINES))).astype(bool)
_IS_MIRRORED = np.array(
    [_table(lambda cells: cells == {mirror_of(cell, axis) for cell in cells}) for axis in AXES],  # noqa: B023
    bool,
)


class Language:
    """Every atom that a level's prompt allows, also those that say little or say what another does.

    Attributes:
        attributes: The names of those that atoms may speak of.
        kinds: The kinds of atom.
        atoms: In the order of the rows of `truths`.
        kind_of: For each atom, the index of its kind.
        details: For each atom, how many values it names.
        natural: For each atom, whether a person would state it so. A puzzle's own rule has only such atoms.
    """

    def __init__(self, attributes: int, kinds: int, detail: int) -> None:
        self.attributes = ATTRIBUTES[:attributes]
        every_kind = [kind for group in GROUPS[:kinds] for kind in group]
        self.kinds = tuple(kind for kind in every_kind if "size" in self.attributes or kind not in _NEED_SIZES)
        self._filters: list[Filter] = [
            tuple(sorted(zip(names, values)))
            for count in range(detail + 1)
            for names in combinations(self.attributes, count)
            for values in product(*(VALUES[name] for name in names))
        ]
        rows = [[3 * ATTRIBUTES.index(name) + VALUES[name].index(value) for name, value in f] for f in self._filters]
        # Row 12, after those of the values, is that of all objects.
        self._value_rows = np.array([row + [3 * len(ATTRIBUTES)] * (detail - len(row)) for row in rows]).T
        # The filters of each length, with those that are short enough to go with them.
        ends = np.searchsorted([len(wanted) for wanted in self._filters], range(detail + 2)).tolist()
        self._pairs = [(slice(ends[n], ends[n + 1]), slice(ends[detail + 1 - n])) for n in range(detail + 1)]
        by_kind = [self._atoms_of(kind) for kind in self.kinds]
        self.atoms = tuple(atom for atoms in by_kind for atom in atoms)
        self.kind_of = np.repeat(np.arange(len(by_kind)), [len(atoms) for atoms in by_kind])
        self._rows_of_kinds = [slice(*ends) for ends in pairwise([0, *accumulate(map(len, by_kind))])]
        self.details = np.array([len(named_by(atom)) for atom in self.atoms])
        self.natural = np.array([_is_natural(atom) for atom in self.atoms])

    def truths(self, batch: Batch) -> Truths:
        """Whether each atom holds in each scene: (atoms, scenes)."""
        values = np.concatenate([batch.values.reshape(-1, len(batch.right)), [batch.everything]])
        # Without inner objects the masks fit in half the bits, which halves the work on pairs of filters.
        narrow = np.uint32 if values[-1].max() > ALL_CELLS else np.uint16
        picked = np.bitwise_and.reduce(values.astype(narrow).take(self._value_rows, axis=0))
        counts = np.bitwise_count(picked)
        distinct = cache(partial(self._distinct, batch, picked))
        truths = np.empty((len(self.atoms), len(batch.right)), np.bool_)
        for kind, rows in zip(self.kinds, self._rows_of_kinds):
            self._fill(truths[rows], kind, batch, picked, counts, distinct)
        return truths

    def _atoms_of(self, kind: str) -> list[Atom]:
        filters = self._filters
        pairs = [pair for some, others in self._pairs for pair in product(filters[some], filters[others])]
        match kind:
            case "at least" | "exactly":
                counted = AtLeast if kind == "at least" else Exactly
                return [counted(wanted, number) for wanted in filters for number in _NUMBERS.tolist()]
            case "even" | "in line":
                return [Even(wanted) if kind == "even" else InLine(wanted) for wanted in filters]
            case "all equal" | "all different":
                compared = AllEqual if kind == "all equal" else AllDifferent
                return [compared(wanted, name) for wanted in filters for name in self.attributes]
            case "every" | "more":
                return [Every(*pair) if kind == "every" else More(*pair) for pair in pairs]
            case "mirrored":
                return [Mirrored(axis) for axis in AXES]
        return [Related(first, kind, second) for first, second in pairs]

    def _distinct(self, batch: Batch, picked: Masks) -> np.ndarray:
        """By filter and attribute, how many values the picked objects have among them."""
        values = batch.values[: len(self.attributes)]
        return np.asarray(sum((picked[:, None] & values[:, value] != 0).view(np.uint8) for value in range(3)))

    def _fill(
        self,
        rows: Truths,
        kind: str,
        batch: Batch,
        picked: Masks,
        counts: np.ndarray,
        distinct: Callable[[], np.ndarray],
    ) -> None:
        """Write the truths of one kind of atom in place, since to copy them would take as long as to work them out."""
        by_filter = len(picked), -1, rows.shape[1]
        match kind:
            case "at least":
                np.greater_equal(counts[:, None], _NUMBERS[:, None], out=rows.reshape(by_filter))
            case "exactly":
                np.equal(counts[:, None], _NUMBERS[:, None], out=rows.reshape(by_filter))
            case "even":
                np.equal(counts & 1, 0, out=rows)
            case "in line":
                rows[:] = _HAS_LINE.take(_cells(picked))
            case "all equal":
                np.less_equal(distinct(), 1, out=rows.reshape(by_filter))
            case "all different":
                np.equal(distinct(), counts[:, None], out=rows.reshape(by_filter))
            case "every":
                self._fill_pairs(rows, np.bitwise_and, picked, ~picked)
                np.logical_not(rows, out=rows)
            case "more":
                self._fill_pairs(rows, np.greater, counts, counts)
            case "mirrored":
                rows[:] = _IS_MIRRORED.take(_cells(batch.everything), axis=1)
            case _:
                self._fill_pairs(rows, np.bitwise_and, _reached(kind, batch, picked).astype(picked.dtype), picked)

    def _fill_pairs(self, rows: Truths, compare: np.ufunc, firsts: np.ndarray, seconds: np.ndarray) -> None:
        """True where the rows of a pair of filters compare to anything but 0."""
        for some, others in self._pairs:
            block = compare(firsts[some, None], seconds[others]).reshape(-1, rows.shape[1])
            rows[: len(block)], rows = block, rows[len(block) :]


@cache
def language_of(attributes: int, kinds: int, detail: int) -> Language:
    """The language with these dials."""
    return Language(attributes, kinds, detail)


def named_by(atom: Atom) -> Filter:
    """The attributes and values that an atom names, in all of its filters."""
    match atom:
        case Mirrored():
            return ()
        case More(first, second) | Every(first, second) | Related(first, _, second):
            return first + second
    return atom.of


def _is_natural(atom: Atom) -> bool:
    match atom:
        case Every(first, second):
            return len(second) == 1 and not dict(first).keys() & dict(second).keys()
        case More(first, second):
            return not (set(first) <= set(second) or set(second) <= set(first))
        case AllEqual(wanted, attribute) | AllDifferent(wanted, attribute):
            return attribute not in dict(wanted)
        case Related(_, relation, _):
            return relation not in _NEED_SIZES or "size" not in dict(named_by(atom))
    return True


def _cells(objects: Masks) -> Masks:
    return (objects | objects >> CELLS) & ALL_CELLS


def _reached(relation: str, batch: Batch, objects: Masks) -> Masks:
    """The places to which some of these objects stand in a relation."""
    if relation == "inside":
        return objects >> CELLS
    if relation == "touching":
        right, down = batch.right, batch.down
        return (objects & right) << 1 | objects >> 1 & right | (objects & down) << SIDE | objects >> SIDE & down
    if relation == "larger than":
        large, medium, small = batch.values[SIZE]
        return (objects & large != 0) * (medium | small) | (objects & medium != 0) * small
    cells = _BEYOND[relation].take(_cells(objects))
    return cells | cells << CELLS
