import re
from collections import Counter

import pytest
from logic_matrices import ENV, is_right, puzzles, triples, worked_out

import avr_gym
from avr_gym.core.errors import UserError
from avr_gym.families.logic_matrix.controls import suits
from avr_gym.families.logic_matrix.rules import Join, Operand, Rule

PAST_THE_LADDER = [
    {"difficulty": 7, "moves": "turns_and_shifts"},
    {"difficulty": 8, "operands": 5, "moves": "turns", "nesting": "xor_of_pairs"},
    {"difficulty": 4, "lattice": 7, "rows": 5, "noise": 3},
    {"difficulty": 0, "operands": 4},
]


@pytest.mark.parametrize("settings", [*({"difficulty": level} for level in range(10)), *PAST_THE_LADDER], ids=str)
def test_the_rules_in_words_give_every_third_panel_and_an_answer_that_is_no_copy(settings):
    for puzzle in puzzles(8, **settings):
        data = puzzle.to_dict()
        assert (len(data["panels"][0]), len(data["noise"])) == (puzzle.level.layers, puzzle.level.noise)
        assert is_right(data, data["answer"])
        for layer, rule in data["rules"].items():
            for triple in triples(data, rule["along"])[:-1]:
                assert worked_out(rule["formula"], triple, data["lattice"]) == set(triple[2][layer])
            assert data["answer"][layer] not in [[], *(names for panel in data["panels"] for names in panel.values())]


def test_level_0_has_every_layer_with_every_operation_about_equally_often():
    counts = Counter(puzzle.traits()["layer_operation"][0] for puzzle in puzzles(800, difficulty=0))
    assert len(counts) == 16
    assert max(counts.values()) < 3 * min(counts.values())


def test_level_9_hides_each_operand_in_a_pair_under_xor():
    for puzzle in puzzles(8, difficulty=9):
        for layer in ("dots", "shapes"):
            operation, left, right = puzzle.rules[layer].expression
            assert operation == "XOR" != left.operation
            assert isinstance(right, Join)


def test_rows_are_added_where_the_proof_needs_them():
    (puzzle,) = puzzles(1, difficulty=8, lattice=3)
    assert puzzle.matrix.rows > 3
    assert puzzle.traits()["along"] == ["rows"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"difficulty": 0, "noise": 1}, "raise layers"),
        ({"difficulty": 9, "lattice": 3}, "raise lattice"),
        ({"difficulty": 9, "operands": 5, "moves": "turns_and_shifts"}, "more than the proof can search"),
        ({"regime": "larger_lattice", "lattice": 7}, "below 7"),
        ({"regime": "rule_pair", "layers": 4, "noise": 3}, "lower noise"),
    ],
)
def test_dials_that_allow_no_puzzle_are_refused_at_once(settings, cause):
    with pytest.raises(UserError, match=cause):
        avr_gym.make(ENV, **settings)


def is_held_out(regime, data):
    used = {layer: re.findall("[A-Z]{2,}", rule["formula"]) for layer, rule in data["rules"].items()}
    if regime == "layer_operation":
        pairs = ("dots", "AND"), ("shapes", "OR"), ("edges", "MINUS"), ("lines", "XOR")
        return any(operation in used.get(layer, ()) for layer, operation in pairs)
    if regime == "rule_pair":
        return any("AND" in used[one] and "OR" in used[other] for one in used for other in used if one != other)
    return data["lattice"] > 5


@pytest.mark.parametrize("regime", ["layer_operation", "rule_pair", "larger_lattice"])
@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_only_the_test_split_has_what_a_regime_holds_out(regime, split):
    drawn = puzzles(60, split=split, regime=regime, difficulty="0-9")
    assert {is_held_out(regime, puzzle.to_dict()) for puzzle in drawn} == {split == "test"}
    assert {puzzle.difficulty for puzzle in drawn} >= {0, 9}


def test_a_rule_that_can_be_written_with_and_without_what_is_held_out_is_in_no_split():
    a, b, c = Operand("shapes", 0), Operand("shapes", 1), Operand("dots", 0)
    ways = [Rule("rows", Join("MINUS", Join("MINUS", a, b), c)), Rule("rows", Join("MINUS", a, Join("OR", b, c)))]
    assert not any(suits("layer_operation", split, {"shapes": ways}) for split in ("train", "val", "test"))
