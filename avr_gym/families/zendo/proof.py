"""Which rules of a level fit some labelled scenes, and which test halves them. It shows that the budget suffices."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avr_gym.core.bits import Bits, packed, unpacked
from avr_gym.core.randomness import stream
from avr_gym.families.zendo.board import CELLS, EMPTY, Board, Scene, deal
from avr_gym.families.zendo.equivalence import counterexample
from avr_gym.families.zendo.levels import SOLVER_NEEDS, Language, Level
from avr_gym.families.zendo.rules import AND, OR, XOR, Atoms, Chains, atoms_in, chain_truths
from avr_gym.families.zendo.tables import POOL_SIZE
from avr_gym.scene_rules import Rule, holds

_KEPT = 4096
"""Of more rules than this, a sample is kept, which grows with the search."""
_SMALLEST_SAMPLE = 96
_POLLED = 512
_FIRST_WIDTH = 48
_ALL = 1 << 40
_SLOT_BITS = 20
_FIRSTS_AT_ONCE = 256
_TRUTHS_A_DEAL = 1 << 16
"""So many truths of a literal on a scene are worked out to choose how a deal is completed."""
_FEWEST_COMPLETIONS = 32
_LONGEST_INQUIRY = 400
"""Off the ladder, deals of nearly all pieces could keep the solver waiting for one that tells two rules apart."""

Numbers = NDArray[np.intp]
Batch = tuple[Chains, float | NDArray[np.float64]]
"""Chains that fit, and how many each of them stands for."""


class Example(NamedTuple):
    scene: Scene
    follows: bool


def _thinned(items: Numbers, most: int) -> tuple[Numbers, float]:
    """At most so many items, evenly spread, and how many each stands for."""
    if len(items) <= most:
        return items, 1.0
    return items[(2 * np.arange(most) + 1) * len(items) // (2 * most)], len(items) / most


def _led_by(first: int | Numbers, join: int, rests: Chains) -> Chains:
    chains = np.empty((len(rests), rests.shape[1] + 2), np.intp)
    chains[:, 0], chains[:, 1], chains[:, 2:] = first, join, rests
    return chains


def _keys(columns: Bits) -> Bits:
    """The key of each column, which is its bits for the first 64 examples."""
    return columns[0] if len(columns) else np.zeros(columns.shape[1], np.uint64)


def _slots(keys: Bits) -> NDArray[np.int64]:
    """A hash for which the slot of a XOR b is the XOR of their slots."""
    folded = np.bitwise_xor.reduce([keys >> shift for shift in range(0, 64, _SLOT_BITS)])
    return np.asarray(folded % 2**_SLOT_BITS, np.int64)


class _Index:
    """Looks up literals by their keys. A table of hashes turns most misses away before the search.

    Attributes:
        literals: A column for each literal, with a bit for each example.
        order: The literals, sorted by key.
    """

    def __init__(self, literals: Bits) -> None:
        self.literals, self._keys = literals, _keys(literals)
        self.order = self._keys.argsort(kind="stable")
        self._distinct, self._counts = np.unique(self._keys, return_counts=True)
        self._stops, self._taken = self._counts.cumsum(), np.zeros(2**_SLOT_BITS, np.bool_)
        self._taken[_slots(self._distinct)] = True
        self._atom_slots = _slots(self._keys[::2])

    def partners(self, starts: Numbers, wanted: Bits) -> tuple[Numbers, Numbers, Numbers, Numbers]:
        """Find the atoms that have partners: literals whose key, XORed with the atom's, gives a wanted key.

        Args:
            starts: For each case, the first literal that may be its atom.
            wanted: A column for each case.

        Returns:
            For each such atom: its case, its literal, where its partners end in `order`, and how many they are.
        """
        keys = _keys(wanted)
        likely = [
            self._taken.take(self._atom_slots[start // 2 :] ^ slot).nonzero()[0]
            for start, slot in zip(starts.tolist(), _slots(keys).tolist())
        ]
        cases = np.repeat(np.arange(len(starts)), [len(atoms) for atoms in likely])
        ones = starts[cases] + 2 * np.concatenate(likely)
        sought = self._keys[ones] ^ keys[cases]
        at = np.minimum(self._distinct.searchsorted(sought), len(self._distinct) - 1)
        found = np.flatnonzero(self._distinct[at] == sought)
        return cases[found], ones[found], self._stops[at[found]], self._counts[at[found]]


class _Search:
    """Finds the chains that fit examples, without listing those that do not.

    In `a and rest`, a holds for every positive example, and the rest need only refuse the negatives for which a holds.
    `a or rest` is the same with the sides swapped. So few literals can come first, and each leaves a shorter problem.

    Args:
        literals: A column for each literal, with a bit for each example.
        width: Of more choices than this at one step, a sample is followed.
        parity: Whether the chains are joined by XOR. Then any literals can come first, and the last is looked up.
    """

    def __init__(self, literals: Bits, width: int = _ALL, parity: bool = False) -> None:
        self._literals, self._width, self._parity = literals, width, parity
        self.whole = True
        """Whether every choice was followed."""

    def chains(self, atoms: int, accept: Bits, refuse: Bits) -> Iterator[Batch]:
        if atoms == 1:
            fits = ((self._literals & (accept | refuse)[:, None]) == accept[:, None]).all(axis=0)
            yield np.flatnonzero(fits)[:, None], 1.0
            return
        if self._parity:
            yield from self._sums(atoms, _Index(self._literals & (accept | refuse)[:, None]), accept)
            return
        # By De Morgan's law, `or` is `and` on the negated literals, whose numbers differ in the last bit.
        for join, passed, stopped in ((AND, accept, refuse), (OR, refuse, accept)):
            covers = ((self._literals & passed[:, None]) == passed[:, None]).all(axis=0)
            firsts = covers.nonzero()[0]
            left = self._literals.take(firsts, axis=1) & stopped[:, None]
            let_through = np.bitwise_count(left).sum(axis=0, dtype=np.uint16)  # NumPy sorts these in linear time.
            if atoms == 2:
                # Of two literals that stop every example between them, one stops at least half.
                strong = np.count_nonzero(let_through <= int(np.bitwise_count(stopped).sum()) // 2)
                if strong:
                    order = let_through.argsort(kind="stable")
                    yield from self._pairs(firsts[order] ^ join, join, left.take(order, axis=1), int(strong))
                continue
            for chosen, weight in self._strata(let_through.argsort(kind="stable")):
                for first, rest in zip(firsts[chosen].tolist(), left.T[chosen]):
                    sides = (passed, rest) if join == AND else (rest, passed)
                    for chains, more in self.chains(atoms - 1, *sides):
                        yield _led_by(first ^ join, join, chains), weight * more

    def _sums(self, atoms: int, index: _Index, wanted: Bits, start: int = 0) -> Iterator[Batch]:
        """Chains of XOR from the literal `start` on, with their atoms in order and only the last perhaps negated."""
        if atoms == 2:
            _, pairs, weights = self._last_two(index, np.array([start]), wanted[:, None])
            yield pairs, weights
            return
        firsts, weight = self._thinned(np.arange(start, index.literals.shape[1], 2), self._width)
        if atoms > 3:
            for first in firsts.tolist():
                for chains, more in self._sums(atoms - 1, index, wanted ^ index.literals[:, first], first + 2):
                    yield _led_by(first, XOR, chains), weight * more
            return
        for at in range(0, len(firsts), _FIRSTS_AT_ONCE):
            some = firsts[at : at + _FIRSTS_AT_ONCE]
            case, pairs, weights = self._last_two(index, some + 2, wanted[:, None] ^ index.literals[:, some])
            yield _led_by(some[case], XOR, pairs), weight * weights

    def _last_two(self, index: _Index, starts: Numbers, wanted: Bits) -> tuple[Numbers, Chains, NDArray[np.float64]]:
        """For several cases, the pairs from the case's start on whose XOR is its column of `wanted`.

        Returns:
            The case of each pair, the pairs, and how many each stands for. A case with many has an even sample.
        """
        cases, ones, stops, counts = index.partners(starts, wanted)
        totals = np.bincount(cases, counts, len(starts)).astype(np.intp)
        sizes = np.minimum(totals, 4 * self._width)
        self.whole &= bool((sizes == totals).all())
        # The matches of all cases are numbered in one run, and these are the numbers of those that are taken.
        case = np.repeat(np.arange(len(starts)), sizes)
        place = np.arange(len(case)) - (sizes.cumsum() - sizes)[case]
        matches = (totals.cumsum() - totals)[case] + (2 * place + 1) * totals[case] // (2 * sizes[case])
        ends = counts.cumsum()
        rows = ends.searchsorted(matches, "right")
        ones, lasts = ones[rows], index.order[stops[rows] - ends[rows] + matches]
        fit = (lasts > ones + 1) & (index.literals[:, ones] ^ index.literals[:, lasts] == wanted[:, case]).all(axis=0)
        case = case[fit]
        return case, _led_by(ones[fit], XOR, lasts[fit, None]), totals[case] / sizes[case]

    def _pairs(self, literals: Numbers, join: int, left: Bits, strong: int) -> Iterator[Batch]:
        """The pairs of literals that have no bit of `left` in common, where the earlier is among the first `strong`."""
        others, other_weight = self._thinned(np.arange(len(literals)), 4 * self._width)
        for ones, one_weight in self._strata(np.arange(strong)):
            apart = (left.take(ones, axis=1)[:, :, None] & left.take(others, axis=1)[:, None] == 0).all(axis=0)
            if not apart.any():
                continue
            pairs, weight = self._thinned(np.flatnonzero(apart & (ones[:, None] < others)), 4 * self._width)
            rows, columns = np.divmod(pairs, len(others))
            chains = _led_by(literals[ones[rows]], join, literals[others[columns], None])
            yield chains, one_weight * other_weight * weight

    def _strata(self, ranked: Numbers) -> list[tuple[Numbers, float]]:
        """Most chains begin with one of the few literals that stop most examples, so a sample has all of those."""
        half = self._width // 2
        if len(ranked) <= self._width:
            return [(ranked, 1.0)]
        return [(ranked[:half], 1.0), self._thinned(ranked[half:], half)]

    def _thinned(self, items: Numbers, most: int) -> tuple[Numbers, float]:
        self.whole &= len(items) <= most
        return _thinned(items, most)


def has_shorter_form(atoms: Atoms, truth: Bits, length: int, parity: bool = False) -> bool:
    """Whether a rule of fewer atoms than `length` sorts the pool in the same way."""
    # The first scenes rule out nearly every rival, at a fraction of the cost.
    for words in (slice(None, None, 8), slice(None)):
        search = _Search(atoms.by_word[words], parity=parity)
        batches = (batch for fewer in range(1, length) for batch in search.chains(fewer, truth[words], ~truth[words]))
        if not any(len(chains) for chains, _ in batches):
            return False
    return True


@dataclass(frozen=True, eq=False)
class Survivors:
    """The rules of a language that fit the examples.

    Attributes:
        language: Its rules are the candidates.
        examples: The labelled scenes so far.
        chains: All of the rules if `whole`, and else a sample.
        count: How many there are, or an estimate. A rule counts once for each wording.
        whole: Whether none is left out.
    """

    language: Language
    examples: tuple[Example, ...]
    chains: Chains
    count: float
    whole: bool

    @property
    def atoms(self) -> Atoms:
        return atoms_in(self.language)

    def rule(self, index: int = 0) -> Rule:
        return self.atoms.rule(self.chains[index].tolist())

    def after(self, example: Example) -> "Survivors":
        """Those that also fit one more example."""
        examples = (*self.examples, example)
        fits = chain_truths(self.chains, _literals_on(self.language, example.scene)[:, None])[:, 0] == example.follows
        left = int(fits.sum())
        if self.whole or left >= _SMALLEST_SAMPLE:
            count = left if self.whole else self.count * left / len(fits)
            return Survivors(self.language, examples, self.chains[fits], count, self.whole)
        return survivors(self.language, examples)

    def best_test(self, dealt: Scene) -> Scene | None:
        """The scene with the dealt pieces that splits them most evenly, or None if they agree on every legal scene."""
        board = self.language.board
        for polled in (_thinned(self.chains, _POLLED)[0], self.chains):
            if (scene := self._evenest(polled, dealt)) is not None:
                return scene
        # Rules that agree on all the scenes that were tried may still differ on a rare one.
        rivals = self if self.whole else survivors(self.language, self.examples, _ALL)
        first, others = rivals.rule(), [rivals.rule(index) for index in range(1, len(rivals.chains))]
        for other in others:
            if (scene := counterexample(first, other, board, dealt)) is not None:
                return scene
        if len(dealt) and any(counterexample(first, other, board) is not None for other in others):
            # This deal cannot tell them apart, and only a test brings the next.
            return Scene(tuple(_completions(board, dealt)[0].tolist()))
        return None

    def _evenest(self, chains: Chains, dealt: Scene) -> Scene | None:
        """Of the pool, or of some completions of a deal, the scene that splits chains most evenly, if any does."""
        if len(dealt):
            used, renumbered = np.unique(chains[:, ::2], return_inverse=True)
            chains = chains.copy()
            chains[:, ::2] = renumbered.reshape(len(chains), -1)
            scenes = _completions(self.language.board, dealt)[: max(_TRUTHS_A_DEAL // len(used), _FEWEST_COMPLETIONS)]
            labels = chain_truths(chains, self.atoms.on(scenes, used))
        else:
            scenes, labels = self.atoms.pool.cells, unpacked(chain_truths(chains, self.atoms.truths))
        votes = labels.sum(axis=0, dtype=np.int32)
        minority = np.minimum(votes, len(chains) - votes)
        return Scene(tuple(scenes[minority.argmax()].tolist())) if minority.any() else None


@cache
def _fillings(board: Board, given: int) -> Numbers:
    """Random ways to fill the cells that a deal leaves free."""
    draw, free, rest = stream("zendo fillings"), CELLS - given, Board(max(board.fewest - given, 0), board.most - given)
    return np.array([rest.random_scene(draw, free).cells[:free] for _ in range(POOL_SIZE)])


def _completions(board: Board, dealt: Scene) -> Numbers:
    """Random legal scenes that have the dealt pieces, each as a row of kinds."""
    scenes = np.tile(dealt.cells, (POOL_SIZE, 1))
    scenes[:, scenes[0] == EMPTY] = _fillings(board, len(dealt))
    return scenes


@lru_cache(maxsize=1024)
def _literals_on(language: Language, scene: Scene) -> NDArray[np.bool_]:
    atoms = atoms_in(language)
    return atoms.on(np.array([scene.cells]), np.arange(len(atoms.truths)))[:, 0]


@lru_cache(maxsize=256)
def survivors(language: Language, examples: tuple[Example, ...], width: int = _FIRST_WIDTH) -> Survivors:
    """The rules that fit examples. The search widens until it has all of them, or a good sample of very many.

    Args:
        language: Its rules are the candidates.
        examples: Labelled scenes, perhaps none.
        width: How many choices the first search follows at each step.
    """
    follows = np.array([example.follows for example in examples], np.bool_)
    atoms = atoms_in(language)
    literals = np.zeros((len(atoms.truths), len(examples)), np.bool_)
    for column, example in enumerate(examples):
        literals[:, column] = _literals_on(language, example.scene)
    while True:
        search = _Search(np.ascontiguousarray(packed(literals).T), width, language.parity)
        batches: list[Batch] = [(np.empty((0, 2 * language.atoms - 1), np.intp), 1.0)]
        batches += search.chains(language.atoms, packed(follows), packed(~follows))
        chains = np.concatenate([chains for chains, _ in batches])
        if search.whole:
            chains = chains[atoms.fair(chains)]
            return Survivors(language, examples, chains, len(chains), whole=True)
        ends = np.concatenate([np.full(len(some), weight) for some, weight in batches]).cumsum()
        if len(chains) >= _POLLED and ends[-1] > _KEPT:
            size = min(len(chains), _KEPT * width // _FIRST_WIDTH)
            sample = chains[ends.searchsorted((np.arange(size) + 0.5) * (ends[-1] / size))]
            sample = sample[atoms.fair(sample)]
            if len(sample) >= _SMALLEST_SAMPLE:
                return Survivors(language, examples, sample, float(ends[-1]) * len(sample) / size, whole=False)
        width *= 3


def inquiry(
    language: Language, examples: tuple[Example, Example], rule: Rule
) -> Iterator[tuple[Survivors, Scene | None]]:
    """What the solver knows at the start and after each test, if `rule` labels them, and the scene it tests next."""
    known = survivors(language, examples)
    for tests in range(_LONGEST_INQUIRY):
        scene = known.best_test(deal(language.given, examples[0].scene, examples[1].scene, tests))
        yield known, scene
        if scene is None:
            return
        known = known.after(Example(scene, holds(rule, scene)))


def tests_allowed(level: Level) -> int:
    """The level's budget. Off the ladder, the solver's need is put at a third more than the bits of the language."""
    need = SOLVER_NEEDS.get(level.language)
    if need is None:
        rules = len(atoms_in(level.language).truths) ** level.atoms
        need = math.ceil(rules.bit_length() * 4 / 3)
    return math.ceil(need * level.slack)
