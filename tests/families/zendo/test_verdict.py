import random
from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
from plain_zendo import RELATIONS, pieces_of, plainly

import avr_gym
from avr_gym.core.bits import unpacked
from avr_gym.core.teacher import answer
from avr_gym.families.zendo.board import ATTRIBUTES, MIRRORS, NO_PIECES, PIECES, VOCABULARY, Board, Scene, read_scene
from avr_gym.families.zendo.equivalence import counterexample
from avr_gym.families.zendo.tables import pool_of
from avr_gym.scene_rules import holds, rule_from_json

RED, BLUE, SMALL = {"color": "red"}, {"color": "blue"}, {"size": "small"}
FULL = Board(1, 6)


def atom(kind, of, **fields):
    return {"kind": kind, "of": of, **fields}


def random_atoms(rng, some_filter, attributes):
    """One of each kind, and of each relation and axis."""
    return [
        *(atom(kind, some_filter(), number=rng.randrange(4)) for kind in ("at_least", "exactly")),
        *(atom(kind, some_filter()) for kind in ("even", "in_line")),
        atom("more", some_filter(), than=some_filter()),
        atom("every", some_filter(), are=some_filter()),
        *(
            atom(kind, some_filter(), relation=relation, to=some_filter())
            for kind in ("related", "even_related")
            for relation in RELATIONS
        ),
        *(atom(kind, some_filter(), attribute=rng.choice(attributes)) for kind in ("all_equal", "all_different")),
        *({"kind": "mirrored", "axis": axis} for axis in MIRRORS),
    ]


def any_atoms(rng):
    def some_filter():
        return {name: rng.choice(values) for name, values in ATTRIBUTES.items() if rng.random() < 0.35}

    return random_atoms(rng, some_filter, list(ATTRIBUTES))


def read(rule):
    return rule_from_json(rule, VOCABULARY)


def test_the_tables_and_the_labels_agree_with_the_plain_judge():
    pool, rng = pool_of(FULL), random.Random(0)
    for rule in (rule for _ in range(6) for rule in any_atoms(rng)):
        scenes, expected = pool.scenes[::16], [plainly(rule, pieces_of(scene)) for scene in pool.scenes[::16]]
        assert unpacked(pool.truth(read(rule)))[::16].tolist() == expected, rule
        assert [holds(read(rule), scene) for scene in scenes] == expected, rule


def agrees_with_every_scene(scenes, atoms, boards, dealt=NO_PIECES):
    """Random pairs of rules that differ in one atom, which often changes little or nothing."""
    rng, listed, sizes = random.Random(1), list(map(pieces_of, scenes)), np.array(list(map(len, scenes)))
    column = cache(lambda index: np.array([plainly(atoms[index], pieces) for pieces in listed]))

    def joined(indices, signs, words):
        rule, truth = atoms[indices[0]], column(indices[0])
        rule, truth = ({"not": rule}, ~truth) if signs[0] else (rule, truth)
        if len(indices) == 1:
            return rule, truth
        rest, rest_truth = joined(indices[1:], signs[1:], words[1:])
        both = {"and": truth & rest_truth, "or": truth | rest_truth, "odd": truth != rest_truth}
        return {words[0]: [rule, rest]}, both[words[0]]

    verdicts = []
    for _ in range(120):
        board, indices = rng.choice(boards), rng.sample(range(len(atoms)), rng.randint(3, 6))
        signs, words = rng.choices([0, 1], k=6), rng.choices(["and", "or", "odd"], k=6)
        one, one_truth = joined(indices[:-1], signs, words)
        other, other_truth = joined([*indices[:-2], indices[-1]], signs, words)
        differ = (one_truth != other_truth)[(sizes >= board.fewest) & (sizes <= board.most)].any()
        scene = counterexample(read(one), read(other), board, dealt)
        assert (scene is not None) == differ, (one, other, board)
        if differ:
            assert board.allows(scene)
            assert scene.beside(dealt) == scene
            assert plainly(one, pieces_of(scene)) != plainly(other, pieces_of(scene))
        verdicts.append(differ)
    assert 5 <= sum(verdicts) <= len(verdicts) - 5


def test_the_verdict_agrees_with_all_scenes_of_up_to_two_pieces():
    fillings = (
        dict(zip(cells, kinds))
        for count in (1, 2)
        for cells in combinations(range(9), count)
        for kinds in product(PIECES, repeat=count)
    )
    scenes = [Scene(tuple(filling.get(cell, 0) for cell in range(9))) for filling in fillings]
    agrees_with_every_scene(scenes, any_atoms(random.Random(2)), [Board(1, 2), Board(2, 2), Board(1, 1)])


def test_the_verdict_agrees_with_all_scenes_of_the_played_board_for_rules_about_size():
    """To such rules there are just two kinds of piece."""
    rng, kinds = random.Random(3), read_scene(["a1 small red circle", "b1 large red circle"]).cells[:3]
    scenes = [scene for scene in map(Scene, product(kinds, repeat=9)) if FULL.allows(scene)]
    atoms = random_atoms(rng, lambda: rng.choice([{}, SMALL, {"size": "large"}]), ["size"])
    agrees_with_every_scene(scenes, atoms, [FULL, Board(5, 6), Board(3, 4)])


def test_the_search_for_a_scene_with_dealt_pieces_agrees_with_all_completions():
    dealt = read_scene(["a1 small red circle", "a2 large blue square", "b2 small blue circle", "b3 large red triangle"])
    free = [cell for cell in range(9) if cell not in dealt.taken]
    fillings = (dict(zip(cells, kinds)) for cells in combinations(free, 2) for kinds in product(PIECES, repeat=2))
    scenes = [Scene(tuple(filling.get(cell, 0) for cell in range(9))).beside(dealt) for filling in fillings]
    agrees_with_every_scene(scenes, any_atoms(random.Random(4)), [Board(6, 6)], dealt)


def test_a_rule_that_errs_on_few_scenes_is_wrong_at_the_top_level():
    session = avr_gym.Session("Zendo-v0", 0, difficulty=9)
    truth = session.episode.puzzle.to_dict()["answer"]["rule"]
    first, second, third = truth["odd"]
    assert submitted(session, {"odd": [{"not": third}, {"odd": [second, {"not": first}]}]}).correct
    square, circle = RED | SMALL | {"shape": "square"}, BLUE | {"size": "large", "shape": "circle"}
    twins = [atom("related", one, relation="touching", to=one) for one in (square, circle)]
    near = {"odd": [truth, {"and": [*twins, {"kind": "mirrored", "axis": "left to right"}]}]}
    episode = submitted(session, near)
    scene = read_scene(episode.judgement.mistakes[0].partition(": ")[2].split(", "))
    assert not episode.correct
    assert len(scene) == 6
    assert plainly(near, pieces_of(scene)) != plainly(truth, pieces_of(scene))


def at_least(of, number):
    return atom("at_least", of, number=number)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (atom("exactly", RED, number=2), {"and": [at_least(RED, 2), {"not": at_least(RED, 3)}]}),
        (atom("even", RED), {"or": [atom("exactly", RED, number=number) for number in (0, 2, 4, 6)]}),
        (atom("every", RED, are=SMALL), {"not": at_least(RED | {"size": "large"}, 1)}),
        (atom("related", RED, relation="touching", to=BLUE), atom("related", BLUE, relation="touching", to=RED)),
        (atom("related", {}, relation="larger than", to={}), {"not": atom("all_equal", {}, attribute="size")}),
        (at_least({}, 1), {"not": at_least(RED, 10**30)}),
    ],
)
def test_rewordings_are_equivalent(one, other):
    assert counterexample(read(one), read(other), FULL) is None


def submitted(session, rule):
    played = session.restarted()
    played.reply(answer({"rule": rule}))
    return played.episode


@pytest.mark.parametrize("difficulty", [0, 4, 6])
def test_a_rewording_is_right_and_a_rule_that_errs_on_the_rarest_scenes_is_not(difficulty):
    session = avr_gym.Session("Zendo-v0", 0, difficulty=difficulty)
    truth = session.episode.puzzle.to_dict()["answer"]["rule"]
    assert submitted(session, {"not": {"and": [{"not": truth}, at_least({}, 1)]}}).reward == 1
    rare = {"and": [at_least(RED | SMALL | {"shape": "square"}, 6), {"kind": "mirrored", "axis": "left to right"}]}
    near = {"or": [{"and": [truth, {"not": at_least(RED | SMALL | {"shape": "square"}, 6)}]}, rare]}
    episode = submitted(session, near)
    scene = read_scene(episode.judgement.mistakes[0].partition(": ")[2].split(", "))
    assert not episode.correct
    assert 0.4 < episode.reward <= 0.5
    assert len(scene) == 6
    assert plainly(near, pieces_of(scene)) != plainly(truth, pieces_of(scene))


def test_only_legal_scenes_count():
    five_or_more = read(at_least({}, 5)), read(at_least({}, 0))
    assert counterexample(*five_or_more, Board(5, 6)) is None
    assert len(counterexample(*five_or_more, Board(4, 6))) == 4


def test_a_rule_that_ignores_the_scene_or_is_the_opposite_earns_nothing():
    session = avr_gym.Session("Zendo-v0", 1, difficulty=3)
    opposite = {"not": session.episode.puzzle.to_dict()["answer"]["rule"]}
    assert [submitted(session, rule).reward for rule in (at_least({}, 0), at_least({}, 7), opposite)] == [0, 0, 0]


def test_a_bare_rule_is_read():
    session = avr_gym.Session("Zendo-v0", 2, difficulty=4)
    session.reply(answer(session.episode.puzzle.to_dict()["answer"]["rule"]))
    assert session.reward == 1


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({"or": [at_least(RED, 1)] * 9}, "at most 8 conditions"),
        (at_least({"color": "green"}, 1), "red, blue, yellow"),
        (atom("related", RED, relation="below", to=RED), "left of, above"),
        ({"and": []}, "list of rules"),
    ],
)
def test_a_malformed_rule_is_told_its_fault(rule, cause):
    step = avr_gym.Session("Zendo-v0", 0).reply(answer({"rule": rule}))
    assert step.status == "invalid"
    assert cause in step.text
