"""From a puzzle id to a puzzle."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from avr_gym.core.errors import UserError
from avr_gym.core.generation import Order
from avr_gym.core.randomness import Split, pick, pick_distinct, stable_hash
from avr_gym.families.zendo.board import MOST_PIECES, Board
from avr_gym.families.zendo.controls import Regime
from avr_gym.families.zendo.levels import Level
from avr_gym.families.zendo.proof import has_shorter_form
from avr_gym.families.zendo.puzzle import ZendoPuzzle, shown
from avr_gym.families.zendo.rules import AND, OR, XOR, Atoms, atoms_in, chain_truths
from avr_gym.families.zendo.tables import pool_of, share_of
from avr_gym.scene_rules import AtLeast, Atom, EvenRelated, Exactly, Related, Rule, atoms_of, holds

_FULL_BOARD = Board(MOST_PIECES, MOST_PIECES)

Shelves = Sequence[Sequence[int]]
"""Numbers of atoms. A shelf is drawn, and then an atom from it."""


def _counts_a_color(atom: Atom) -> bool:
    return isinstance(atom, AtLeast | Exactly) and "color" in dict(atom.of)


def _is_held_out(rule: Rule, regime: Regime) -> bool:
    """Whether a rule has what a regime keeps for the test split."""
    atoms = atoms_of(rule)
    if regime == "conjunction":
        return {AtLeast, Exactly} <= set(map(type, atoms))
    return regime == "attribute" and any(map(_counts_a_color, atoms))


def _belongs(rule: Rule, regime: Regime, split: Split) -> bool:
    """A hash of its meaning gives each rule to one side, so no rewording of a test rule is trained on either."""
    for_test = stable_hash(pool_of(_FULL_BOARD).truth(rule).tobytes()) % 2 == 0
    return for_test if split == "test" else not for_test and not _is_held_out(rule, regime)


@lru_cache(maxsize=64)
def _shelves(level: Level, held_out: Regime | None) -> list[Shelves]:
    """For each atom of a rule, what it is drawn from. A kind weighs as the root of its size, so small kinds occur."""
    atoms = atoms_in(level.language)
    common = {
        number: atom
        for number, atom in enumerate(atoms.atoms)
        if level.rarest <= share_of(atoms.truths[2 * number]) <= 1 - level.rarest
    }
    kinds: dict[type, list[int]] = {}
    for number, atom in common.items():
        kinds.setdefault(type(atom), []).append(number)
    wanted: list[Shelves] = []
    if held_out == "conjunction":
        wanted += [[kinds.get(AtLeast, [])], [kinds.get(Exactly, [])]]
    if held_out == "attribute":
        wanted.append([[number for number, atom in common.items() if _counts_a_color(atom)]])
    if relations := [kinds[kind] for kind in (Related, EvenRelated) if kind in kinds]:
        wanted += [relations] * level.relations
    anything = [shelf for shelf in kinds.values() for _ in range(math.isqrt(len(shelf)))]
    if not anything or not all(map(all, wanted)):
        raise UserError(f"too few conditions are as common as rarest={level.rarest} asks on this board")
    return [*wanted, *[anything] * level.atoms][: level.atoms]


def _is_mixed(atoms: Atoms, chain: list[int], level: Level) -> bool:
    if level.parity:
        return len({type(atoms.atoms[literal // 2]) for literal in chain[::2]}) == level.atoms
    return level.atoms < 3 or len(set(chain[1::2])) > 1


def _is_sound(atoms: Atoms, chain: list[int], level: Level) -> bool:
    """Whether a rule is balanced, each of its atoms matters, and no shorter rule says the same."""
    chains = np.array([chain])
    if not atoms.fair(chains)[0]:
        return False
    truth = chain_truths(chains, atoms.truths)[0]
    if level.closest < 1 and atoms.closest(truth) > level.closest:
        return False
    # Dealt pieces can keep the agent from building a rare scene, so no rival may differ only on rare ones.
    if level.given and not atoms.stands_apart(chain):
        return False
    return level.atoms == 1 or not has_shorter_form(atoms, truth, level.atoms, level.parity)


def attempt(order: Order) -> ZendoPuzzle | None:
    """One try at a puzzle, for `LadderGenerator`."""
    level, draw, regime = order.level, order.draw, order.controls.regime
    atoms = atoms_in(level.language)
    places = pick_distinct(draw, _shelves(level, regime if order.split == "test" else None), level.atoms)
    chain = []
    for shelves in places:
        chain += [
            XOR if level.parity else pick(draw, (AND, OR)),
            2 * pick(draw, pick(draw, shelves)) + pick(draw, (0, 1)),
        ]
    del chain[0]
    if level.mixed and not _is_mixed(atoms, chain, level):
        return None
    if len({literal // 2 for literal in chain[::2]}) < level.atoms or not _is_sound(atoms, chain, level):
        return None
    rule = atoms.rule(chain)
    if regime and not _belongs(rule, regime, order.split):
        return None
    while not holds(rule, positive := level.board.random_scene(draw)):
        pass
    while not order.takes(shown(positive, negative := level.board.random_scene(draw))) or holds(rule, negative):
        pass
    return ZendoPuzzle(order.difficulty, level, rule, positive, negative)
