"""From an order to a puzzle: a pool of scenes, a rule that divides it, examples, the proof, and the queries."""

from itertools import pairwise

import numpy as np

from avr_gym.core.bits import Bits, packed
from avr_gym.core.generation import Order
from avr_gym.core.randomness import Draw, pick, pick_distinct, stream
from avr_gym.families.bongard.batches import Batch, Numbers, random_pool
from avr_gym.families.bongard.evidence import Evidence, NoScene, decided_by_each_atom
from avr_gym.families.bongard.levels import QUERIES, Level
from avr_gym.families.bongard.proof import FALSE, TRUE, as_rule, literals_of
from avr_gym.families.bongard.puzzle import BongardPuzzle, content_of
from avr_gym.families.bongard.rules import Language, language_of
from avr_gym.families.bongard.scenes import VOCABULARY, Board
from avr_gym.scene_rules import Rule, in_words

MOST_POOLS = 60
_POOL_PAIRS = {1: 192, 2: 256, 3: 512}
"""By the size of the rule."""
_RULES_A_POOL = 400
_PROOFS_A_POOL = 4
_SCENES_AT_ONCE = 6
_RAREST_ATOM = 8
"""An atom of the rule holds in at least one in so many scenes of the pool, and fails in as many."""
_RAREST_CASE = 20
"""Each atom alone decides at least one in so many scenes for each label."""


def attempt(order: Order) -> BongardPuzzle | None:
    """Draw a pool of scenes and try some rules on it."""
    level: Level = order.level
    language, draw = language_of(level.attributes, level.kinds, level.detail), order.draw
    # The labels are drawn once, so that no failed attempt can bend their coins.
    coin = stream(f"labels/{order.id}")
    labels = [coin() < 0.5 for _ in range(QUERIES)]
    pairs = _POOL_PAIRS[level.atoms] * (1 + level.twins // 8)
    kinds = language.kinds
    pool = random_pool(draw, pairs, level.attributes, level.objects, "inside" in kinds, "touching" in kinds)
    truths = language.truths(pool)
    masks = packed(truths)
    literals, holding = literals_of(masks), np.bitwise_count(masks).sum(axis=1, dtype=np.int64)
    rarer = np.minimum(holding, 2 * pairs - holding)
    usable = language.natural & (rarer * _RAREST_ATOM >= 2 * pairs)
    by_kind = _by_kind(language, usable & (language.details >= level.least_detail))
    salient = np.flatnonzero(language.natural & (language.details <= 1) & (rarer * 4 >= 2 * pairs)).tolist()
    proofs = 0
    for _ in range(_RULES_A_POOL if by_kind else 0):
        atoms = [pick(draw, pick(draw, by_kind)) for _ in range(level.atoms)]
        if not order.controls.allows([language.atoms[atom] for atom in atoms], order.split):
            continue
        numbers = _joined(draw, atoms, level)
        if len(set(atoms)) < len(atoms) or not _needs_each_atom(numbers, level, literals, 2 * pairs):
            continue
        rule = as_rule(numbers.tolist(), language.atoms)
        decoys = [2 * atom + (draw() < 0.5) for atom in pick_distinct(draw, salient, min(level.decoys, len(salient)))]
        evidence = Evidence(pool, truths, literals, numbers, decoys, level, draw)
        try:
            first = _first_example(order, rule, pool, evidence.candidates_for_the_first())
            queries = evidence.choose_queries(evidence.choose_examples(first), labels)
        except NoScene:
            if (proofs := proofs + 1) == _PROOFS_A_POOL:
                return None
            continue
        count = level.examples
        positives = [first, *pick_distinct(draw, evidence.positives[1:], count - 1)]
        scenes = pool.scenes(positives + pick_distinct(draw, evidence.negatives, count) + queries)
        return BongardPuzzle(order.difficulty, level, rule, Board.of(scenes), tuple(labels))
    return None


def _by_kind(language: Language, wanted: np.ndarray) -> list[list[int]]:
    """The wanted atoms of each kind that has some, so that a kind with few atoms is as likely as one with many."""
    atoms = np.flatnonzero(wanted)
    starts = np.searchsorted(language.kind_of[atoms], range(len(language.kinds) + 1)).tolist()
    return [atoms[start:end].tolist() for start, end in pairwise(starts) if start < end]


def _first_example(order: Order, rule: Rule, pool: Batch, candidates: Numbers) -> int:
    """The best candidate that puts the puzzle into its split."""
    words = in_words(rule, VOCABULARY)
    for start in range(0, len(candidates), _SCENES_AT_ONCE):
        some = candidates[start : start + _SCENES_AT_ONCE].tolist()
        for index, scene in zip(some, pool.scenes(some)):
            if order.takes(content_of(words, scene)):
                return int(index)
    raise NoScene


def _joined(draw: Draw, atoms: list[int], level: Level) -> Numbers:
    """A random rule of these atoms. A rule and its negation are equally likely."""
    literals = [2 * atom + (draw() < 0.5) for atom in atoms]
    inner = len(atoms) == 3 and not level.mixed and draw() < 0.5
    return np.array([*literals, *(TRUE, FALSE)[len(atoms) - 1 :], inner, draw() < 0.5], np.int64)


def _needs_each_atom(rule: Numbers, level: Level, literals: Bits, scenes: int) -> bool:
    labels, decided = decided_by_each_atom(rule, level.atoms, literals, scenes)
    rarest = min(np.count_nonzero(cases) for side in (labels, ~labels) for cases in decided & side)
    return bool(rarest * _RAREST_CASE >= scenes)
