"""The proof against plain enumeration, fairness, the regimes and the shortcuts."""

from collections import Counter
from functools import partial
from itertools import combinations, product

import pytest
from samples import first_puzzles

import avr_agents
import avr_gym
from avr_gym.core.errors import UserError
from avr_gym.families.arc import fairness, language, proof, rules, scenes, solver, tracing
from avr_gym.families.arc.rules import ASPECTS, Action, Condition, Ref, Rule, Step, Term
from avr_gym.families.arc.scenes import COLORS, Piece, Scene

puzzles = partial(first_puzzles, "Arc-v0", split="test")


def scene_of(grid):
    return tracing.read_scene(grid, tracing.has_key(grid))[0]


def output_of(rule, scene):
    stages = rules.stages(rule, scene)
    return stages and scenes.render(stages[-1])


def cast_of(puzzle):
    grids = [puzzle.test, *(grid for pair in puzzle.examples for grid in pair)]
    shapes = {piece.shape for grid in grids for piece in scene_of(grid).pieces}
    return language.Cast(COLORS, tuple(sorted(shapes)), tracing.has_key(puzzle.test))


def terms_of(cast, length):
    return [Term(test, holds) for test in language.tests(cast, length) for holds in (True, False)]


def test_no_short_rule_that_fits_gives_another_output():
    """Every rule of one step and length 2 is run on the grids, with no traces and no masks."""
    checked = 0
    for puzzle in puzzles(3, difficulty=0) + puzzles(2, difficulty=1):
        cast, examples = cast_of(puzzle), [(scene_of(before), after) for before, after in puzzle.examples]
        short, long = ([one for aspect in ASPECTS for one in language.actions(aspect, cast, n)] for n in (1, 2))
        steps = [Step(Condition(), action) for action in short + long]
        steps += [Step(Condition((term,)), action) for term in terms_of(cast, 1) for action in short]
        tried = [Rule((step,)) for step in steps if step.length <= puzzle.rule.steps[0].length]
        fitting = [rule for rule in tried if all(output_of(rule, scene) == after for scene, after in examples)]
        assert puzzle.rule in fitting
        assert {output_of(rule, scene_of(puzzle.test)) for rule in fitting} == {puzzle.output}
        checked += len(tried)
    assert checked > 10_000


def short_steps(cast, aspect):
    short, long = (language.actions(aspect, cast, length) for length in (1, 2))
    plain = [Step(Condition(), action) for action in short + long]
    return plain + [Step(Condition((term,)), action) for term in terms_of(cast, 1) for action in short]


def fitting_pairs(cast, examples):
    """The rules with a step on colour and one on shape, in either order and each up to length 2, that fit."""
    for aspect, other in (("color", "shape"), ("shape", "color")):
        read, seconds = rules.VALUE_OF[aspect], short_steps(cast, other)
        wanted = [(before, [read(piece) for piece in after.pieces]) for before, after in examples]
        # The second step cannot mend what the first got wrong.
        firsts = [
            step
            for step in short_steps(cast, aspect)
            if all(rules.View(before).results(step) == values for before, values in wanted)
        ]
        halfway = [
            (rules.after(before, aspect, values), after) for (before, values), (_, after) in zip(wanted, examples)
        ]
        seconds = [
            step for step in seconds if all(rules.stages(Rule((step,)), one) == [after] for one, after in halfway)
        ]
        yield from map(Rule, product(firsts, seconds))


def test_the_proof_of_two_steps_misses_no_rule_that_gives_another_output():
    """With all examples no such rule fits. With fewer, the proof must object whenever one does."""
    chosen = [
        one for one in puzzles(60, difficulty=3) if {step.aspect for step in one.rule.steps} == {"color", "shape"}
    ]
    unproved = 0
    for puzzle in chosen[:4]:
        examples, test = [tuple(map(scene_of, pair)) for pair in puzzle.examples], scene_of(puzzle.test)
        evidence = proof.Evidence()
        evidence.set_test(fairness.trial(puzzle.rule, test).fair.trace)
        for count, (before, _) in enumerate(examples, 1):
            evidence.examples.append(fairness.trial(puzzle.rule, before).fair.trace)
            fitting = list(fitting_pairs(cast_of(puzzle), examples[:count]))
            is_open = any(output_of(rule, test) != puzzle.output for rule in fitting)
            assert puzzle.rule in fitting
            assert any(proof.rivals(puzzle.rule, evidence)) or not is_open
            unproved += is_open
        assert not is_open
    assert len(chosen) >= 4
    assert unproved >= 4


def test_the_search_finds_whatever_a_joined_condition_can_do_to_the_test():
    """With two examples many conditions fit. The search must reach each selection that enumeration does."""
    for puzzle in puzzles(3, difficulty=4):
        (true,) = puzzle.rule.steps
        inputs = [scene_of(before) for before, _ in puzzle.examples[:2]]
        traces = [fairness.trial(puzzle.rule, scene).fair.trace for scene in inputs]
        views, test = [rules.View(scene) for scene in inputs], rules.View(scene_of(puzzle.test))
        evidence = proof.Evidence(traces)
        evidence.set_test(fairness.trial(puzzle.rule, test.scene).fair.trace)
        pairs = combinations(terms_of(evidence.cast(), 1), 2)
        steps = (Step(Condition(pair, (join,)), true.action) for pair, join in product(pairs, ("and", "or", "xor")))
        wanted = [view.results(true) for view in views]
        fitting = (step for step in steps if all(view.results(step) == one for view, one in zip(views, wanted)))
        plain = {tuple(test.results(step)) for step in fitting}
        found = [step for step, _ in evidence.fitting(true.aspect, (), true.action.length + 3)]
        assert plain
        assert all([view.results(step) for view in views] == wanted for step in found)
        assert plain <= {tuple(test.results(step)) for step in found}


def test_one_example_proves_little():
    unproved = 0
    for puzzle in puzzles(10, difficulty=2):
        first, test = (
            fairness.trial(puzzle.rule, scene_of(grid)).fair for grid in (puzzle.examples[0][0], puzzle.test)
        )
        evidence = proof.Evidence([first.trace])
        evidence.set_test(test.trace)
        unproved += any(proof.rivals(puzzle.rule, evidence))
    assert unproved >= 7


@pytest.mark.parametrize("difficulty", range(10))
def test_the_solver_is_right_and_each_situation_of_the_test_is_in_two_examples(difficulty):
    for puzzle in puzzles(8 if difficulty < 5 else 1, difficulty=difficulty):
        found = solver.find_rule(puzzle.examples)
        assert solver.apply(found, puzzle.test) == puzzle.output != puzzle.test
        assert sorted(step.length for step in found.steps) == sorted(step.length for step in puzzle.rule.steps)
        *examples, test = (
            fairness.trial(puzzle.rule, scene_of(grid)).fair.situations
            for grid in (*(before for before, _ in puzzle.examples), puzzle.test)
        )
        shown = Counter(situation for situations in examples for situation in situations)
        assert min(shown[situation] for situation in test) >= 2


def test_a_scene_is_unfair_if_the_nearest_object_depends_on_the_measure():
    rule = Rule((Step(Condition((Term(rules.Test("color", 1)),)), Action("recolor", ref=Ref("nearest"))),))

    def is_fair(row, column):
        return fairness.trial(
            rule, Scene(9, 9, (Piece(0, 0, 16, 1), Piece(0, 5, 16, 2), Piece(row, column, 16, 3)))
        ).fair

    assert is_fair(7, 0)
    assert not is_fair(5, 0)
    assert not is_fair(3, 3)


def test_the_regimes_keep_their_rules_for_the_test():
    def has_pair(rule):
        return {"recolor", "slide"} <= {step.action.name for step in rule.steps}

    def has_selector(rule):
        recoloring = (step for step in rule.steps if step.action.name == "recolor")
        return any(term.test.name == "largest" for step in recoloring for term in step.condition.terms)

    for regime, has in (("pair", has_pair), ("selector", has_selector)):
        assert all(has(puzzle.rule) for puzzle in puzzles(10, regime=regime, difficulty=(0, 3)))
        for split in ("train", "val"):
            assert not any(has(puzzle.rule) for puzzle in puzzles(50, split=split, regime=regime, difficulty=3))
    small, large = (puzzles(60, split=split, regime="size", difficulty=0) for split in ("train", "test"))
    assert max(len(puzzle.test) for puzzle in small) < min(len(puzzle.test) for puzzle in large)
    assert not {puzzle.rule for puzzle in small} & {puzzle.rule for puzzle in large}


@pytest.mark.parametrize("agent", ["copy", "blank", "nearest", "guess"])
def test_a_shortcut_earns_little(agent):
    summary = avr_agents.evaluate(agent, "Arc-v0", episodes=30, progress=False, difficulty=3, view="text")
    assert summary["accuracy"] == 0
    assert summary["reward"] <= (0 if agent == "copy" else 0.1)


def test_a_grid_that_is_too_small_is_refused():
    with pytest.raises(UserError, match="set `side` and `objects` together"):
        avr_gym.make("Arc-v0", objects=9)
