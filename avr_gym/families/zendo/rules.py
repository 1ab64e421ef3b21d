"""The rules of a level: its atoms, and the chains that join them."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from avr_gym.core.bits import Bits
from avr_gym.families.zendo.board import ATTRIBUTES, LARGER, MIRRORS, Board
from avr_gym.families.zendo.levels import Language
from avr_gym.families.zendo.tables import PLACE_VALUES, POOL_SIZE, Pattern, code_of, pool_of, table_of
from avr_gym.scene_rules import (
    AllDifferent,
    AllEqual,
    And,
    AtLeast,
    Atom,
    Even,
    EvenRelated,
    Every,
    Exactly,
    Filter,
    InLine,
    Mirrored,
    More,
    Not,
    Odd,
    Or,
    Related,
    Rule,
)

KIND_TIERS = (
    ("at_least", "exactly"),
    ("even", "more", "every"),
    ("related",),
    ("all_equal", "all_different", "in_line", "mirrored"),
    (),
    ("even_related",),
)
"""The kinds of atom that each value of the dial `vocabulary` adds."""
RELATION_TIERS = (
    (),
    (),
    ("touching", "left of", "above"),
    (),
    ("in the same row as", "in the same column as", LARGER),
    (),
)
RICHEST = len(KIND_TIERS) - 1
RAREST_ATOM = 0.1
"""An atom holds for at least this share of random scenes, and fails for as many."""

SHARES = (0.23, 0.77)
"""Of the pool that follows a rule. The margin covers the pool's sampling error, for 20% to 80% of all random scenes."""
LEAST_SAY = 0.08
"""Taking any one atom for always true, or for always false, changes the label of at least this share of the pool."""
LEAST_GAP = 0.03
"""Where pieces are dealt, changing one atom of a rule for another changes the label of this share of the pool."""
_CHAINS_AT_ONCE = 1024

AND, OR, XOR = 0, 1, 2
Chains = NDArray[np.intp]
"""A rule in each row: a literal, AND or OR, a literal, and so on. It is grouped from the right, as in a or (b and c).

The literal 2n is the atom n, and 2n + 1 its negation. Any rule in which up to three atoms occur once is such a chain.
A chain that has XOR has no other join, and holds if an odd number of its literals do.
"""


def kinds_at(vocabulary: int) -> list[str]:
    return [kind for tier in KIND_TIERS[: vocabulary + 1] for kind in tier]


def relations_at(vocabulary: int) -> list[str]:
    return [relation for tier in RELATION_TIERS[: vocabulary + 1] for relation in tier]


def _candidates(vocabulary: int, words: int, board: Board) -> Iterator[Atom]:
    """Every atom of a language. Of those that mean the same, the plainest comes first."""
    kinds = kinds_at(vocabulary)
    filters: list[Filter] = [
        tuple(zip(names, values))
        for length in range(min(words, len(ATTRIBUTES)) + 1)
        for names in combinations(sorted(ATTRIBUTES), length)
        for values in product(*(ATTRIBUTES[name] for name in names))
    ]
    pairs = [(one, other) for one, other in product(filters, filters) if len(one) + len(other) <= words]
    pairs.sort(key=lambda pair: len(pair[0]) + len(pair[1]))
    for count in (AtLeast, Exactly):
        yield from (count(of, number) for of in filters for number in range(1, board.most + 1))
    if "even" in kinds:
        yield from map(Even, filters)
        yield from (Every(*pair) for pair in pairs)
        yield from (More(*pair) for pair in pairs)
    if "all_equal" in kinds:
        yield from (kind(of, name) for kind in (AllEqual, AllDifferent) for of in filters for name in ATTRIBUTES)
        yield from map(InLine, filters)
        yield from map(Mirrored, MIRRORS)
    yield from (Related(of, relation, to) for of, to in pairs for relation in relations_at(vocabulary))
    if "even_related" in kinds:
        yield from (EvenRelated(of, relation, to) for of, to in pairs for relation in relations_at(vocabulary))


def _shares(truths: Bits) -> NDArray[np.float64]:
    return np.bitwise_count(truths).sum(axis=1) / POOL_SIZE


def _column_shares(truths: Bits) -> NDArray[np.float64]:
    """`_shares` of the transpose. Many short columns add up several times faster than as many rows."""
    return np.bitwise_count(truths).sum(axis=0, dtype=np.uint16) / POOL_SIZE


class Atoms:
    """The atoms that hidden rules are made of: none is rare, and no two say the same or the opposite.

    Attributes:
        atoms: In a fixed order.
        truths: For each literal, its truth on the board's pool.
    """

    def __init__(self, vocabulary: int, words: int, board: Board) -> None:
        self.pool = pool_of(board)
        candidates = list(_candidates(vocabulary, words, board))
        truths = np.array([self.pool.truth(atom) for atom in candidates])
        shares = _shares(truths)
        kept: dict[bytes, int] = {}
        for index in np.flatnonzero((shares >= RAREST_ATOM) & (shares <= 1 - RAREST_ATOM)).tolist():
            kept.setdefault(min(truths[index].tobytes(), (~truths[index]).tobytes()), index)
        self.atoms = [candidates[index] for index in kept.values()]
        truths = truths[list(kept.values())]
        self.truths: Bits = np.stack([truths, ~truths], axis=1).reshape(2 * len(truths), -1)
        self.by_word: Bits = np.ascontiguousarray(self.truths.T)

    @cached_property
    def _codes(self) -> tuple[list[Pattern], NDArray[np.intp], NDArray[np.uint8]]:
        """The patterns that occur, the number of each atom's pattern, and its letters as a column."""
        codes = [code_of(atom) for atom in self.atoms]
        patterns = list(dict.fromkeys(code.pattern for code in codes))
        numbers = np.array([patterns.index(code.pattern) for code in codes])
        return patterns, numbers, np.stack([code.letters() for code in codes], axis=1).astype(np.uint8)

    def on(self, scenes: NDArray[np.intp], literals: NDArray[np.intp]) -> NDArray[np.bool_]:
        """A row for each literal, with its truth on each scene. A scene is a row of the kinds in its cells."""
        patterns, numbers, letters = self._codes
        numbers, letters = numbers[literals // 2], letters.take(literals // 2, axis=1)
        by_cell = zip(scenes.T, PLACE_VALUES.tolist())
        words = np.ascontiguousarray(np.transpose(sum(letters[kinds] * np.int32(value) for kinds, value in by_cell)))
        truths = np.empty(words.shape, np.bool_)
        for number, pattern in enumerate(patterns):
            rows = np.flatnonzero(numbers == number)
            truths[rows] = table_of(pattern).take(words[rows])
        return truths ^ (literals % 2 == 1)[:, None]

    def closest(self, truth: Bits) -> float:
        """The largest share of the pool on which a literal agrees with a rule."""
        return 1 - float(_column_shares(self.by_word ^ truth[:, None]).min())

    def stands_apart(self, chain: Sequence[int]) -> bool:
        """Whether each rule that differs from a chain in one literal differs on many scenes."""
        for place in range(0, len(chain), 2):
            both = np.array([chain, chain])
            both[1, place] ^= 1
            decided = np.bitwise_xor.reduce(chain_truths(both, self.truths))
            differing = self.by_word ^ self.truths[chain[place], :, None]
            differing &= decided[:, None]
            if (_column_shares(differing) < LEAST_GAP).sum() > 1:
                return False
        return True

    def fair(self, chains: Chains) -> NDArray[np.bool_]:
        """Which chains are balanced, and need each of their atoms on many scenes."""
        if len(chains) > _CHAINS_AT_ONCE:
            return np.concatenate(
                [self.fair(part) for part in np.array_split(chains, len(chains) // _CHAINS_AT_ONCE + 1)]
            )
        truths = chain_truths(chains, self.truths)
        shares = _shares(truths)
        fair = (shares >= SHARES[0]) & (shares <= SHARES[1])
        for place in range(0, chains.shape[1], 2):
            if not len(rows := np.flatnonzero(fair)):
                break
            negated = chains[rows]
            negated[:, place] ^= 1
            decided, literal = chain_truths(negated, self.truths) ^ truths[rows], self.truths[negated[:, place]]
            fair[rows] = np.minimum(_shares(decided & literal), _shares(decided & ~literal)) >= LEAST_SAY
        return fair

    def rule(self, chain: Sequence[int]) -> Rule:
        atom = self.atoms[chain[0] // 2]
        literal = Not(atom) if chain[0] % 2 else atom
        if len(chain) == 1:
            return literal
        if chain[1] == XOR:
            return Odd(tuple(self.rule([one]) for one in chain[::2]))
        join, rest = (Or if chain[1] == OR else And), self.rule(chain[2:])
        return join((literal, *rest.rules) if isinstance(rest, And | Or) and type(rest) is join else (literal, rest))


@lru_cache(maxsize=32)
def atoms_at(vocabulary: int, words: int, board: Board) -> Atoms:
    return Atoms(vocabulary, words, board)


def atoms_in(language: Language) -> Atoms:
    return atoms_at(language.vocabulary, language.words, language.board)


def chain_truths(chains: Chains, literals: NDArray) -> NDArray:
    """The truth of each chain, from a row of booleans or of packed bits for each literal."""
    if (chains[:, 1:2] == XOR).any():
        return np.bitwise_xor.reduce(literals[chains[:, ::2].T])
    truths = literals[chains[:, -1]]
    for place in range(chains.shape[1] - 3, -1, -2):
        literal = literals[chains[:, place]]
        truths = np.where(chains[:, place + 1, None] == OR, literal | truths, literal & truths)
    return truths
