from itertools import product

import numpy as np
import pytest

from avr_gym.core.bits import packed, unpacked
from avr_gym.core.randomness import stream
from avr_gym.families.bongard import proof
from avr_gym.families.bongard.batches import batch_of, random_pool
from avr_gym.families.bongard.levels import LADDER
from avr_gym.families.bongard.rules import language_of
from avr_gym.scene_rules import holds


def plain_rules(atoms, scenes):
    """For one, two and three atoms: every set of scenes, as a number, that a rule of so many holds on."""
    one = atoms | {atom ^ (2**scenes - 1) for atom in atoms}
    rules = one
    while True:
        yield rules
        rules = {joined for a, b in product(rules, one) for joined in (a & b, a | b)}


def number(truths):
    return int.from_bytes(np.packbits(list(truths), bitorder="little").tobytes(), "little")


@pytest.mark.parametrize(("dials", "pairs"), [((4, 5, 2), 12), ((2, 5, 2), 12), ((3, 3, 1), 12), ((4, 5, 3), 2)])
def test_the_fast_truths_are_those_of_the_definition(dials, pairs):
    language = language_of(*dials)
    pool = random_pool(stream(str(dials)), pairs, dials[0], (1, 9), dials[0] > 2, True)
    scenes = pool.scenes(list(range(2 * pairs)))
    assert language.truths(pool).tolist() == [[holds(atom, scene) for scene in scenes] for atom in language.atoms]
    assert all(map(np.array_equal, batch_of(scenes), pool))


def test_the_language_has_each_atom_that_the_prompt_allows():
    filters, pairs = 1 + 12 + 6 * 9, 1 + 2 * 12 + 2 * 6 * 9 + 12 * 12
    atoms = language_of(4, 5, 2).atoms
    assert len(set(atoms)) == len(atoms) == filters * (4 + 4 + 1 + 4 + 4 + 1) + pairs * 7 + 2


def test_the_search_finds_just_the_rules_that_plain_enumeration_does():
    rng, sizes = np.random.default_rng(0), []
    for _ in range(120):
        truths, examples = rng.random((9, 40)) < rng.random((9, 1)), int(rng.integers(3, 12))
        labels = np.arange(examples) % 2 == 0
        search, literals = proof.Search(truths[:, :examples], labels), proof.literals_of(packed(truths))
        for size, rules in zip((1, 2, 3), plain_rules(set(map(number, truths)), 40)):
            fitting = {rule for rule in rules if rule % 2**examples == number(labels)}
            assert set(map(number, unpacked(proof.verdicts(search.fitting(size), literals), 40))) == fitting
            if fitting:
                sizes.append(size)
                break
    assert min(map(sizes.count, (1, 2, 3))) >= 10


@pytest.mark.parametrize(
    ("settings", "count"),
    [
        ({"difficulty": 0}, 20),
        ({"difficulty": 1}, 3),
        ({"difficulty": 2}, 1),
        ({"difficulty": 3}, 20),
        ({"difficulty": 4}, 1),
        ({"difficulty": 6, "kinds": 1, "detail": 1}, 3),
    ],
    ids=str,
)
def test_by_brute_force_no_shorter_rule_fits_and_all_that_fit_give_the_answer(puzzles, settings, count):
    for puzzle in puzzles(count, **settings):
        level, scenes = puzzle.level, puzzle.board.scenes
        atoms = {number(holds(atom, scene) for scene in scenes) for atom in language_of(*level[1:4]).atoms}
        truth, shown = number([True] * level.examples + [False] * level.examples + [*puzzle.labels]), 4**level.examples
        for size, rules in zip(range(1, level.atoms + 1), plain_rules(atoms, len(scenes))):
            fitting = {rule for rule in rules if rule % shown == truth % shown}
            assert fitting == ({truth} if size == level.atoms else set())


@pytest.mark.parametrize("difficulty", range(5, len(LADDER.rows)))
def test_a_fresh_search_on_the_finished_puzzle_finds_one_answer(puzzles, difficulty):
    for puzzle in puzzles(8, difficulty=difficulty):
        level = puzzle.level
        truths = language_of(*level[1:4]).truths(batch_of(puzzle.board.scenes))
        search = proof.Search(truths[:, :-8], np.repeat([True, False], level.examples))
        assert not any(len(search.fitting(size)) for size in range(1, level.atoms))
        answers = proof.verdicts(search.fitting(level.atoms), proof.literals_of(packed(truths[:, -8:])))
        assert set(map(tuple, unpacked(answers, 8).tolist())) == {puzzle.labels}
