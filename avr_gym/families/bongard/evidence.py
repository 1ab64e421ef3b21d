"""Chooses from a pool of scenes the examples that single out a rule, and then the scenes that test it.

Each choice takes the scene with the highest score. Scores are whole numbers, so every machine makes the same choice.
"""

from functools import cache

import numpy as np

from avr_gym.core.bits import Bits, packed, unpacked
from avr_gym.core.randomness import Draw
from avr_gym.families.bongard import proof
from avr_gym.families.bongard.batches import Batch, Numbers, Truths, noise
from avr_gym.families.bongard.levels import QUERIES, Level
from avr_gym.families.bongard.proof import FALSE, TRUE, Search, literals_of, masks_of, verdicts

# What a scene scores for each of its merits.
_CHANCE = 32
_DECIDED_BY_THE_ATOM = 96
_AGREES_WITH_A_DECOY = 48
_REFUTES_ALL_RIVALS = 1024
_PER_OBJECT_APART, _PER_INK_APART = -24, -3
_HINTS = np.array([512, 128, 128])
"""For doing as the coins say: that of the nearest example, of the ink and of the number of objects."""
_NEEDS_AN_UNTESTED_ATOM = 4096
_TAKEN = -(10**9)

_PAIRS_AGAINST_RIVALS = {1: 2, 2: 3, 3: 3}
"""By the size of the rule: how many of the last pairs of examples are chosen to refute the rules that still fit."""
_MOST_RIVALS = 200_000
_MOSTLY_SETTLED = 4
"""The rules that fit may disagree on one in so many scenes of the pool."""
_RIVALS_WEIGHED = 128
_NEAR_RIVALS = {1: 32, 2: 64, 3: 250}


class NoScene(Exception):
    """The pool lacks a scene that the puzzle needs."""


def decided_by_each_atom(rule: Numbers, size: int, literals: Bits, scenes: int) -> tuple[Truths, Truths]:
    """The label of each scene, and for each atom the scenes whose label would change if that atom alone did.

    Args:
        rule: Its five numbers.
        size: How many atoms it has.
        literals: Where in the pool each literal holds.
        scenes: The size of the pool.
    """
    changed = rule ^ np.eye(size + 1, len(rule), -1, np.int64)
    labels = unpacked(verdicts(changed, literals), scenes)
    return labels[0], labels[1:] != labels[0]


class Evidence:
    """The scenes that have been chosen for one rule, as indices into the pool.

    Args:
        pool: Scenes, and then their twins.
        truths: Whether each atom holds in each of them.
        literals: The same for each literal, packed.
        rule: The five numbers of the hidden rule.
        decoys: Literals that the examples should lean towards.
        level: The dials.
        draw: The source of chance.
    """

    def __init__(
        self, pool: Batch, truths: Truths, literals: Bits, rule: Numbers, decoys: list[int], level: Level, draw: Draw
    ) -> None:
        self._truths, self._literals, self._rule, self._level, self._draw = truths, literals, rule, level, draw
        self._size = truths.shape[1]
        self._labels, decided = decided_by_each_atom(rule, level.atoms, literals, self._size)
        self._truth = packed(self._labels)
        self._counts, self._ink, self._keys = pool.counts(), pool.ink(), pool.keys()
        self._objects = self._counts[:3].sum(axis=0)
        self._decided = _DECIDED_BY_THE_ATOM * decided
        self._leaning = _AGREES_WITH_A_DECOY * (unpacked(literals[decoys], self._size) == self._labels).sum(axis=0)
        self._first_atom = int(draw() * level.atoms)
        self._chance, self._free = noise(draw, self._size) % _CHANCE, np.ones(self._size, bool)
        self._early_rivals = np.zeros((0, len(rule)), np.int64)
        self.positives: list[int] = []
        self.negatives: list[int] = []

    def candidates_for_the_first(self) -> Numbers:
        """The scenes that can be the first positive example, from the best."""
        scores = self._next_scores()
        fit = np.flatnonzero(self._labels & (self._labels != self._twins(self._labels) if self._level.twins else True))
        return fit[np.argsort(-scores[fit], kind="stable")]

    def choose_examples(self, first: int) -> Numbers:
        """Choose them all, and return every rule that fits them and is no longer than the hidden one.

        Raises:
            NoScene: If a shorter rule still fits, or too many rules do.
        """
        level = self._level
        self._add_pair(None, first)
        while len(self.positives) < level.examples - _PAIRS_AGAINST_RIVALS[level.atoms]:
            self._add_pair(None)
        for size in range(1, level.atoms):
            rivals = self._fitting(size)
            while len(rivals):
                rivals = self._refute(rivals)
        rivals = self._early_rivals = self._fitting(level.atoms)
        while len(self.positives) < level.examples:
            rivals = self._refute(rivals)
        return rivals

    def choose_queries(self, fitting: Numbers, labels: list[bool]) -> list[int]:
        """A scene for each label, on which all rules that fit agree.

        Among those it prefers the scenes that the rule gets wrong without one of its atoms, those that other rules
        which nearly fit get wrong, and those on which the nearest example, the ink and the number of objects each say
        what a coin does.

        Args:
            fitting: The rules that fit the examples.
            labels: The answer.

        Raises:
            NoScene: If those rules agree on too few scenes. Such scenes are the obvious ones, and would test little.
        """
        unsettled = unpacked(np.bitwise_or.reduce(self._errors(fitting)), self._size)
        if np.count_nonzero(unsettled) * _MOSTLY_SETTLED > self._size:
            raise NoScene
        self._free &= ~unsettled
        partial, near = (unpacked(self._errors(rules), self._size) for rules in self._near_rivals())
        near = near[(near & self._free).any(axis=1)]
        misleading, chosen = self._hints() != self._labels, []
        merits, owed = _HINTS[:, None] * misleading, [0] * len(misleading)
        order = sorted(range(QUERIES), key=lambda _: self._draw())
        for query in order:
            # A coin says whether each hint should mislead. Where no scene can do as it says, the next query makes up.
            owed = [debt + (self._draw() < 0.5) for debt in owed]
            scores = self._chance + _refuted(near)
            for debt, merit in zip(owed, merits):
                scores = scores + merit if debt > 0 else scores - merit
            if len(partial):
                scores += _NEEDS_AN_UNTESTED_ATOM * partial.any(axis=0)
            chosen.append(scene := self._take(scores, self._labels == labels[query]))
            partial, near = _unrefuted(partial, scene), _unrefuted(near, scene)
            owed = [debt - paid for debt, paid in zip(owed, misleading[:, scene].tolist())]
        return [scene for _, scene in sorted(zip(order, chosen))]

    def _search(self) -> Search:
        examples = self.positives + self.negatives
        return Search(self._truths.take(examples, axis=1), self._labels.take(examples))

    def _fitting(self, size: int) -> Numbers:
        while True:
            try:
                return self._search().fitting(size, _MOST_RIVALS)
            except proof.TooManyRules:
                self._add_pair(None)

    def _errors(self, rules: Numbers) -> Bits:
        """The scenes of the pool that each rule gets wrong."""
        return verdicts(rules, self._literals) ^ self._truth

    def _refute(self, rivals: Numbers) -> Numbers:
        """Add a pair of examples that refutes many of these rules, and return the rest."""
        weighed = rivals[:: len(rivals) // _RIVALS_WEIGHED + 1]
        self._add_pair(unpacked(self._errors(weighed), self._size))
        on_yes, on_no = (self._truths[:, side[-1]].view(np.uint8) for side in (self.positives, self.negatives))
        return rivals.compress(verdicts(rivals, literals_of(on_yes + 2 * on_no)) & 0b11 == 0b01, axis=0)

    def _twins(self, values: np.ndarray) -> np.ndarray:
        """For each scene, the value of its twin."""
        half = self._size // 2
        return np.concatenate([values[..., half:], values[..., :half]], axis=-1)

    def _next_scores(self) -> Numbers:
        """The atoms take turns at being the one that decides a pair of examples. The second pair belies the decoys."""
        pair = len(self.positives)
        scores = self._chance + self._decided[(self._first_atom + pair) % self._level.atoms]
        return scores - self._leaning if pair == 1 else scores + self._leaning

    def _add_pair(self, wrong: Truths | None, positive: int | None = None) -> None:
        """Add a positive example and a negative one that is much like it.

        Args:
            wrong: For each rival that is to be refuted, the scenes that it gets wrong.
            positive: The positive example, if it has been chosen.
        """
        if len(self.positives) == self._level.examples:
            raise NoScene
        scores, labels = self._next_scores(), self._labels
        allowed = labels if positive is None else np.arange(self._size) == positive
        if len(self.positives) < self._level.twins:
            scores = scores + self._twins(scores) + (0 if wrong is None else _refuted(wrong | self._twins(wrong)))
            positive = self._take(scores, allowed & self._twins(~labels & self._free))
            negative = self._twin_of(positive)
        else:
            positive = self._take(scores if wrong is None else scores + _refuted(wrong), allowed)
            scores += _PER_OBJECT_APART * self._imbalance(self._objects, positive)
            scores += _PER_INK_APART * self._imbalance(self._ink, positive)
            negative = self._take(scores if wrong is None else scores + _refuted(_unrefuted(wrong, positive)), ~labels)
        self.positives.append(positive)
        self.negatives.append(negative)

    def _imbalance(self, amounts: Numbers, positive: int) -> Numbers:
        """How far the sums of the two sides would differ, with each scene as the next negative example."""
        return np.abs(_total(amounts, [*self.positives, positive]) - _total(amounts, self.negatives) - amounts)

    def _twin_of(self, scene: int) -> int:
        return (scene + self._size // 2) % self._size

    def _take(self, scores: Numbers, allowed: Truths) -> int:
        """The best scene that is allowed and free. Neither it nor its twin can be taken again."""
        allowed = allowed & self._free
        best = int(np.where(allowed, scores, _TAKEN).argmax())
        if not allowed[best]:
            raise NoScene
        self._free &= (self._keys != self._keys[best]) & (self._keys != self._keys[self._twin_of(best)])
        return best

    def _near_rivals(self) -> tuple[Numbers, Numbers]:
        """The rule with each of its atoms made constant, and the rivals that get the fewest examples wrong.

        Those are sought among the rule with one literal replaced, single literals, and the rules that fitted until the
        last examples were added.
        """
        on_examples = literals_of(masks_of(self._truths.take(self.positives + self.negatives, axis=1)))
        count, atoms, pairs = len(on_examples), self._level.atoms, len(self.positives)
        changed = self._rule[None].repeat((atoms + (atoms > 1)) * count, axis=0).reshape(-1, count, len(self._rule))
        for place in range(atoms):
            changed[place, :, place] = np.arange(count)
        changed[atoms:] = 0, TRUE, FALSE, 0, 0
        changed[atoms:, :, proof.A] = np.arange(count)
        rules = np.concatenate([*changed, self._early_rivals])
        wrong = (verdicts(rules, on_examples) ^ np.uint64((1 << pairs) - 1)) & np.uint64((1 << 2 * pairs) - 1)
        errors = np.bitwise_count(wrong)
        # Those with no error fit, so they are right on every scene that can still be chosen.
        ranked = np.argsort(errors, kind="stable")[np.count_nonzero(errors == 0) :]
        # Those with more errors than the best eighth would only draw the queries away from the nearest.
        best = ranked[: _NEAR_RIVALS[atoms]]
        best = best[errors[best] <= errors[best[: len(best) // 8 + 1]].max(initial=0)]
        return np.concatenate(changed[:atoms, TRUE:]), rules.take(best, axis=0)

    def _hints(self) -> Truths:
        """The label that each scene gets from the example with the most similar objects, from ink, and from count."""
        examples = self.positives + self.negatives
        known = self._counts[:, examples]
        # These are small whole numbers, which floats hold and multiply exactly.
        distances = (known * known).sum(axis=0) - 2 * self._counts.T.astype(np.float32) @ known.astype(np.float32)
        hints = [distances.argmin(axis=1) < len(self.positives)]
        for amounts in (self._ink, self._objects):
            yes, no = _total(amounts, self.positives), _total(amounts, self.negatives)
            hints.append((amounts * len(examples) > yes + no) == (yes > no))
        return np.array(hints)


def _total(amounts: Numbers, scenes: list[int]) -> int:
    return sum(map(amounts.item, scenes))


def _unrefuted(wrong: Truths, scene: int) -> Truths:
    """The rivals that get a scene right."""
    return wrong.compress(~wrong[:, scene], axis=0) if len(wrong) else wrong


def _refuted(wrong: Truths) -> Numbers | int:
    """The score of each scene for the share of these rivals that it refutes. There are fewer than 256 of them."""
    if not len(wrong):
        return 0
    counts: np.ndarray = np.add.reduce(wrong.view(np.uint8), dtype=np.uint8)
    return _scores_by_count(len(wrong)).take(counts)


@cache
def _scores_by_count(rivals: int) -> Numbers:
    return np.arange(rivals + 1) * _REFUTES_ALL_RIVALS // rivals
