from collections import defaultdict
from itertools import combinations

import numpy as np
import pytest

import avr_agents
import avr_gym
from avr_gym.core.teacher import answer, call
from avr_gym.families.zendo import drawing, metrics, wording
from avr_gym.families.zendo.board import CELL_NAMES, NO_PIECES, read_scene
from avr_gym.families.zendo.levels import LADDER
from avr_gym.families.zendo.proof import Example, Survivors, _Search, inquiry, survivors
from avr_gym.families.zendo.rules import AND, OR, XOR, atoms_at, chain_truths
from avr_gym.scene_rules import AtLeast, holds
from avr_gym.testing import solver_accuracy


def run(agent, episodes, **settings):
    return avr_agents.evaluate(agent, "Zendo-v0", episodes=episodes, progress=False, **settings)


@pytest.mark.parametrize("length", [1, 2, 3])
def test_the_search_finds_the_rules_that_a_plain_listing_finds(length):
    puzzle = avr_gym.Session("Zendo-v0", 0, difficulty=3, atoms=length).episode.puzzle
    atoms = atoms_at(*puzzle.level.language[1:4])
    scenes = atoms.pool.scenes[100 :: 2048 // (2, 8, 14)[length - 1]]
    examples = tuple(Example(scene, holds(puzzle.rule, scene)) for scene in scenes)

    def signature(rule):
        return sum(holds(rule, scene) << place for place, scene in enumerate(scenes))

    literals = {(number,): signature(atoms.rule([number])) for number in range(len(atoms.truths))}
    chains = literals.items()
    if length > 1:
        pairs = list(combinations(literals.items(), 2))
        chains = [((*a, op, *b), x | y if op == OR else x & y) for (a, x), (b, y) in pairs for op in (AND, OR)]
    wanted = signature(puzzle.rule)
    fitting = [chain for chain, bits in chains if bits == wanted]
    if length > 2:
        fitting = [(*a, AND, *rest) for a, x in literals.items() for rest, y in chains if x & y == wanted]
        fitting += [(*a, OR, *rest) for a, x in literals.items() for rest, y in chains if x | y == wanted]
    fair = np.array(fitting)[atoms.fair(np.array(fitting))].tolist()

    def tidy(chain):
        return (*chain[:-3], *chain[-2:-1], frozenset(chain[-3::2]))

    known = survivors(puzzle.level.language, examples, 10**6)
    assert known.whole
    assert len(known.chains) == len(fair) > 1
    assert set(map(tidy, known.chains.tolist())) == set(map(tidy, fair))


@pytest.mark.parametrize(("length", "count"), [(2, 0), (2, 6), (3, 3), (3, 12), (3, 70)])
def test_the_search_finds_the_odd_rules_that_a_plain_listing_finds(length, count):
    puzzle = avr_gym.Session("Zendo-v0", 0, difficulty=3, atoms=length, parity=True).episode.puzzle
    atoms = atoms_at(*puzzle.level.language[1:4])
    examples = tuple(Example(scene, holds(puzzle.rule, scene)) for scene in atoms.pool.scenes[::-29][:count])
    truths = np.array([[holds(atom, scene) for scene, _ in examples] for atom in atoms.atoms], int)
    labels, fitting = np.array([follows for _, follows in examples], int), []
    for *firsts, last in combinations(range(len(truths)), length):
        errors = (truths[[*firsts, last]].sum(axis=0) + labels) % 2
        start = [item for first in firsts for item in (2 * first, XOR)]
        fitting += [[*start, 2 * last + sign] for sign in (0, 1) if (errors == sign).all()]
    fair = np.array(fitting)[atoms.fair(np.array(fitting))].tolist()
    known = survivors(puzzle.level.language, examples, 10**6)
    assert known.whole
    assert sorted(known.chains.tolist()) == sorted(fair) != []


@pytest.mark.parametrize("length", [2, 3, 4])
def test_a_sample_of_odd_rules_is_a_part_of_them_all_and_tells_their_number(monkeypatch, length):
    monkeypatch.setattr("avr_gym.families.zendo.proof._FIRSTS_AT_ONCE", 3)
    masks, known = np.random.default_rng(0).integers(8, size=24).tolist(), 7
    literals = np.array([[mask ^ flip for mask in masks for flip in (0, known)]], np.uint64)
    fitting = {
        (*(2 * first for first in firsts), 2 * last + sign)
        for *firsts, last in combinations(range(len(masks)), length)
        for sign in (0, 1)
        if np.bitwise_xor.reduce([masks[atom] for atom in (*firsts, last)]) ^ sign * known == 5
    }
    for width in (10**6, 8):
        search = _Search(literals, width, parity=True)
        batches = list(search.chains(length, *np.array([[5], [2]], np.uint64)))
        found = {tuple(chain[::2]) for chains, _ in batches for chain in chains.tolist()}
        assert found == fitting if search.whole else found < fitting
        assert search.whole == (width > 8)
        count = sum(np.full(len(chains), weights).sum() for chains, weights in batches)
        assert count == pytest.approx(len(fitting), rel=0.3)


def test_rules_that_agree_on_the_whole_pool_are_still_told_apart():
    language = LADDER.rows[4].language
    atoms = atoms_at(*language[1:4])
    pairs = np.array([[0, AND, literal] for literal in range(len(atoms.truths))])
    by_truth = defaultdict(list)
    for first in range(0, len(atoms.truths), 100):
        pairs[:, 0] = first
        for chain, truth in zip(pairs.tolist(), chain_truths(pairs, atoms.truths)):
            by_truth[truth.tobytes()].append(chain)
    # Pairs of atoms that never hold together in the pool. Some can on the board.
    alike = np.array(by_truth[bytes(len(atoms.truths[0].tobytes()))])
    known = Survivors(language, (), alike, len(alike), whole=True)
    scene = known.best_test(NO_PIECES)
    assert scene not in atoms.pool.scenes
    assert {holds(known.rule(index), scene) for index in range(len(alike))} == {False, True}


@pytest.mark.parametrize("level", LADDER.rows)
def test_the_language_is_read_off_the_prompt(level):
    assert wording.read_language(wording.describe_language(level.language)) == level.language


@pytest.mark.parametrize(
    "settings", [{"regime": "pieces"}, {"fewest": 6, "words": 1}, {"prompt": "Find the rule."}, {"given": 2}]
)
def test_the_solver_is_right_off_the_ladder_and_under_an_own_prompt(settings):
    assert solver_accuracy("Zendo-v0", 8, difficulty=(0, 4), **settings) == {None: 1}


@pytest.mark.parametrize("settings", [{"tools": False}, {"placebo": True}, {"max_steps": 2}])
def test_without_labels_the_solver_guesses(settings):
    summary = run("solver", 60, difficulty=(0, 3), **settings)
    assert summary["accuracy"] <= 0.15
    assert summary["figures"]["scenes_right"]["value"] > 0.5


def test_a_rule_guessed_without_the_scenes_earns_little():
    summary = run("guess", 100, difficulty=3)
    assert summary["accuracy"] <= 0.02
    assert summary["reward"] <= 0.1


def played(session, scenes):
    session = session.restarted()
    for scene in scenes:
        assert session.reply(call("test", scene=scene.to_json())).status == "tool"
    session.reply(answer(session.episode.puzzle.to_dict()["answer"]))
    return metrics.information(session.episode)


def test_information_is_whole_for_the_solver_and_nothing_for_idle_tests_or_placebos():
    session = avr_gym.Session("Zendo-v0", 3, difficulty=3)
    puzzle = session.episode.puzzle
    scenes = [scene for _, scene in inquiry(puzzle.level.language, puzzle.examples, puzzle.rule)][:-1]
    whole, part = played(session, scenes), played(session, scenes[:4])
    assert whole["information"] == whole["test_efficiency"] == part["test_efficiency"] == 1
    assert 3 < part["bits"] < 5
    assert part["information"] == pytest.approx(part["bits"] / whole["bits"])
    assert set(played(session, [puzzle.positive] * 5).values()) == {0}
    assert set(played(avr_gym.Session("Zendo-v0", 3, difficulty=3, placebo=True), scenes).values()) == {0}


def test_a_test_shows_its_scene_and_its_label():
    session = avr_gym.Session("Zendo-v0", 0, difficulty=2)
    for scene, follows in session.episode.puzzle.examples:
        step = session.reply(call("test", scene=scene.to_json()))
        assert ("It follows the rule." in step.text, "It breaks the rule." in step.text) == (follows, not follows)
        assert np.array_equal(step.image, drawing.draw_tested(scene, follows))


@pytest.mark.parametrize("scene", [["Large red circle, B2"], ["b2: circle red large"], {"b2": "large red circle"}])
def test_a_scene_is_read_however_it_is_ordered(scene):
    step = avr_gym.Session("Zendo-v0", 0).reply(call("test", scene=scene))
    assert read_scene(step.arguments["scene"]).to_json() == ["b2 large red circle"]


@pytest.mark.parametrize("placebo", [False, True])
@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        ([], "2 to 6 pieces"),
        (["a1 small red circle"], "This one has 1"),
        (["a1 small red circle", "a1 large red circle"], "two pieces are in a1"),
        (["a1 small red circle", "d4 red circle"], "piece 2 must be"),
    ],
)
def test_an_illegal_scene_gets_no_label_and_uses_no_test(scene, cause, placebo):
    session = avr_gym.Session("Zendo-v0", 0, difficulty=5, placebo=placebo)
    step = session.reply(call("test", scene=scene))
    assert step.status == "invalid"
    assert cause in step.text
    assert session.episode.calls("test") == 0


@pytest.mark.parametrize("difficulty", [0, 6])
def test_a_sampled_scene_is_legal_where_nothing_is_dealt(difficulty):
    session = avr_gym.Session("Zendo-v0", 0, difficulty=difficulty)
    arguments = session.env.tool_type("test").sample(session.env.task, np.random.default_rng(0))
    assert session.reply(call("test", **arguments)).status == "tool"


def added_to(dealt, count=2):
    free = [name for cell, name in enumerate(CELL_NAMES) if cell not in dealt.taken]
    return [f"{name} small red circle" for name in free[:count]]


@pytest.mark.parametrize("view", ["image", "text"])
def test_each_test_is_labelled_with_its_deal_and_announces_the_next(view):
    session = avr_gym.Session("Zendo-v0", 0, difficulty=9, view=view, tools={"test": 8})
    puzzle, text, scenes = session.episode.puzzle, session.episode.prompt, []
    for tests in range(8):
        dealt = wording.read_deal(text)
        assert dealt == puzzle.dealt(tests)
        scenes.append(read_scene(dealt.to_json() + added_to(dealt)))
        step = session.reply(call("test", scene=dealt.to_json()[: tests % 5] + added_to(dealt)))
        follows, text = holds(puzzle.rule, scenes[-1]), step.text
        assert f"{wording.LABELS[follows]} {7 - tests or 'No'} test" in text
        if view == "image":
            assert np.array_equal(step.image, drawing.draw_tested(scenes[-1], follows, wording.read_deal(text)))
    assert wording.read_deal(text) == NO_PIECES
    assert [example.scene for example in metrics.tested(session.episode)] == scenes


@pytest.mark.parametrize("placebo", [False, True])
def test_an_illegal_test_keeps_the_deal(placebo):
    session = avr_gym.Session("Zendo-v0", 0, difficulty=9, placebo=placebo)
    dealt = wording.read_deal(session.reply(call("test", scene=added_to(session.episode.puzzle.dealt(0)))).text)
    cell, size, *rest = dealt.to_json()[0].split()
    clash = " ".join([cell, "small" if size == "large" else "large", *rest])
    faults = {"has 5": added_to(dealt, 1), "has 7": added_to(dealt, 3), f"in {cell}": [clash, *added_to(dealt)]}
    for cause, scene in faults.items():
        step = session.reply(call("test", scene=scene))
        assert (step.status, wording.read_deal(step.text)) == ("invalid", dealt)
        assert cause in step.text
    assert wording.read_deal(session.reply(call("test", scene=added_to(dealt))).text) == session.episode.puzzle.dealt(2)


@pytest.mark.parametrize("difficulty", [0, 6, 9])
def test_a_placebo_tells_only_the_tests_left_and_the_next_deal(difficulty):
    for index in range(4):
        session = avr_gym.Session(
            "Zendo-v0", index, difficulty=difficulty, placebo=True, tools={"test": 5}, max_steps=7
        )
        puzzle = session.episode.puzzle
        step = session.reply(call("test", scene=added_to(puzzle.dealt(0), 6 - puzzle.level.given)))
        deal = f" {wording.write_deal(puzzle.dealt(1))}" if puzzle.level.given else ""
        assert step.text == f"Scene tested. 4 tests left.{deal} 6 steps left."
        assert len(np.unique(step.image)) == 1


def test_the_solver_spends_a_test_on_a_deal_that_cannot_tell_its_rules_apart():
    language, red = LADDER.rows[0].language, (("color", "red"),)
    atoms = atoms_at(*language[1:4])
    chains = np.array([[2 * atoms.atoms.index(AtLeast(red, number))] for number in (1, 2)])
    known = Survivors(language, (), chains, 2, whole=True)
    useless, useful = (read_scene(["a1 small red circle", f"c3 large {color} square"]) for color in ("red", "blue"))
    for dealt, labels in ((useless, {True}), (useful, {False, True})):
        scene = known.best_test(dealt)
        assert scene.beside(dealt) == scene
        assert language.board.allows(scene)
        assert {holds(known.rule(index), scene) for index in (0, 1)} == labels


def test_information_counts_the_dealt_pieces():
    session = avr_gym.Session("Zendo-v0", 0, difficulty=8)
    puzzle = session.episode.puzzle
    steps = list(inquiry(puzzle.level.language, puzzle.examples, puzzle.rule))[:-1]
    whole = played(session, [scene.without(puzzle.dealt(tests)) for tests, (_, scene) in enumerate(steps)])
    assert whole["information"] == whole["test_efficiency"] == 1


@pytest.mark.parametrize("difficulty", range(10))
def test_the_prompt_speaks_of_a_second_filter_and_of_deals_only_where_there_are_some(difficulty):
    prompt, level = avr_gym.Session("Zendo-v0", 0, difficulty=difficulty).episode.prompt, LADDER.rows[difficulty]
    assert (" G" in prompt, "deal" in prompt) == (level.vocabulary > 0, level.given > 0)


def test_reflect_says_the_same_on_every_puzzle():
    sessions = [avr_gym.Session("Zendo-v0", index, difficulty=4) for index in range(4)]
    steps = [one.reply(call("reflect", draft=sessions[0].episode.puzzle.to_dict()["answer"])) for one in sessions]
    assert len({step.text for step in steps}) == 1
    assert all(step.image is None for step in steps)
    assert wording.say(sessions[0].episode.puzzle.rule) in steps[0].text
