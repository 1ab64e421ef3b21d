import random

import pytest
from logic_matrices import brute_force, puzzles

from avr_gym.families.logic_matrix import proof
from avr_gym.families.logic_matrix.lattice import names_in
from avr_gym.families.logic_matrix.levels import LADDER
from avr_gym.families.logic_matrix.proof import shortest_rules
from avr_gym.families.logic_matrix.puzzle import LogicMatrixPuzzle
from avr_gym.families.logic_matrix.rules import OPERATIONS, Join, Language, Matrix, operands_in, operands_of


@pytest.mark.parametrize(("difficulty", "count"), [(0, 30), (1, 20), (2, 20), (3, 10), (4, 6), (5, 3)])
def test_brute_force_finds_one_answer_for_each_rule_and_no_rule_for_noise(difficulty, count):
    for puzzle in puzzles(count, difficulty=difficulty):
        data = puzzle.to_dict()
        for layer in puzzle.matrix.panels:
            wanted = (puzzle.level.operands, {frozenset(data["answer"][layer])}) if layer in data["rules"] else None
            assert brute_force(data, layer, puzzle.level.language) == (wanted or (None, set()))


def random_expression(rng, operands, size):
    if size == 1:
        return rng.choice(operands)
    left = rng.randrange(1, size)
    sides = random_expression(rng, operands, left), random_expression(rng, operands, size - left)
    return Join(rng.choice(list(OPERATIONS)), *sides)


def planted(rng, language, lattice):
    """A matrix with no proof, whose dots follow any expression of the language, however poorly it shows."""
    while True:
        panels = {layer: [rng.getrandbits(lattice**2) for _ in range(8)] for layer in ("dots", "shapes")}
        matrix = Matrix(lattice, 3, panels)
        expression = random_expression(rng, operands_of(language, "dots", lattice), language.operands)
        for triple in matrix.triples("rows")[:-1]:
            panels["dots"][triple[2]] = matrix.value(expression, triple)
        if panels["dots"][2]:
            return matrix, expression


@pytest.mark.parametrize("in_blocks", [False, True])
@pytest.mark.parametrize(
    ("language", "count"),
    [
        (Language(2, "turns_or_steps", True, True), 5),
        (Language(3, "mirrors", True, True), 20),
        (Language(4, "mirrors", False, False), 25),
        (Language(5, "none", True, False), 25),
    ],
)
def test_the_search_finds_the_answers_that_brute_force_finds(monkeypatch, language, count, in_blocks):
    if in_blocks:
        monkeypatch.setattr(proof, "_MOST_AT_ONCE", 10)
        monkeypatch.setattr(proof, "_MOST_COMPARED_DIRECTLY", 0)
    rng = random.Random(in_blocks)
    for _ in range(count):
        matrix, _ = planted(rng, language, 3)
        rules = shortest_rules(matrix, "dots", language)
        answers = {frozenset(names_in(matrix.answer(rule), "dots", 3)) for rule in rules}
        data = LogicMatrixPuzzle("test", 0, LADDER.rows[0], matrix, {}).to_dict()
        assert (len(operands_in(rules[0].expression)), answers) == brute_force(data, "dots", language)


@pytest.mark.parametrize(
    ("language", "lattice", "count"),
    [
        (LADDER.rows[8].language, 5, 100),
        (LADDER.rows[9].language, 5, 20),
        (Language(5, "mirrors", True, False), 6, 150),
        (Language(3, "turns_and_shifts", False, True), 6, 8),
    ],
)
def test_a_planted_rule_of_any_form_is_found_unless_a_shorter_one_fits(language, lattice, count):
    rng, full_length = random.Random(0), 0
    for _ in range(count):
        matrix, expression = planted(rng, language, lattice)
        rules = shortest_rules(matrix, "dots", language)
        if len(operands_in(rules[0].expression)) == language.operands:
            full_length += 1
            assert matrix.value(expression, range(6, 9)) in {matrix.answer(rule) for rule in rules}
    assert full_length > count / 3


def test_a_rule_must_fit_the_examples_past_the_end_of_the_word():
    (puzzle,) = puzzles(1, difficulty=5, lattice=7)
    along, dots = puzzle.rules["dots"].along, list(puzzle.matrix.panels["dots"])
    dots[puzzle.matrix.triples(along)[1][2]] ^= 1 << 48
    spoiled = puzzle.matrix._replace(panels=puzzle.matrix.panels | {"dots": dots})
    assert shortest_rules(spoiled, "dots", puzzle.level.language) == []
