import copy
import itertools
import random
import re

import numpy as np
import pytest

import avr_gym
from avr_gym import UserError
from avr_gym.families.raven import is_valid, verdict
from avr_gym.families.raven.answers import as_panel
from avr_gym.families.raven.layouts import LAYOUTS, SHAPES, SIZES
from avr_gym.families.raven.panels import Item, Panel
from avr_gym.families.raven.reading import is_ambiguous, read
from avr_gym.families.raven.task import random_panel


def ninth_values(v, legal, arithmetic):
    """The rules for one number a panel, written out apart from the source."""
    rows, found = [v[0:3], v[3:6]], set()
    for step in (0, 1, -1, 2, -2):
        if all(b - a == c - b == step for a, b, c in rows) and v[7] - v[6] == step:
            found.add(v[7] + step)
    for sign in (1, -1) if arithmetic else ():
        if all(c == a + sign * b for a, b, c in rows):
            found.add(v[6] + sign * v[7])
    shifts = [rows[0][k:] + rows[0][:k] for k in (1, 2)]
    if len(set(rows[0])) == 3 and rows[1] in shifts and shifts[1 - shifts.index(rows[1])][:2] == v[6:8]:
        found.add(shifts[1 - shifts.index(rows[1])][2])
    return found & set(legal)


def follows_the_rules(context, panel):
    for slot, given in enumerate(panel["objects"]):
        outer = panel["config_type"] == "out_in" and slot == 0
        for key, level, legal in [
            ("shape", SHAPES.index, range(5)),
            ("size", lambda size: SIZES.index(size) + 1, range(4 if outer else 1, 7)),
            ("color", int, range(1 if outer else 10)),
        ]:
            values = [level(p["objects"][slot][key]) for p in context]
            if level(given[key]) not in ninth_values(values, legal, key != "shape"):
                return False
    return True


def test_official_answers_are_valid_and_only_wrong_choices_that_follow_the_rules_pass(official):
    passing = []
    for puzzle in official:
        readings = read([as_panel(panel) for panel in puzzle["context"]])
        valid = [not verdict.judge(readings, as_panel(choice)).mistakes for choice in puzzle["choices"]]
        assert valid[puzzle["target"]], puzzle["id"]
        passing += [(puzzle, i) for i in range(8) if valid[i] and i != puzzle["target"]]
    assert len(passing) == 6
    assert all(follows_the_rules(puzzle["context"], puzzle["choices"][i]) for puzzle, i in passing)


def test_every_completion_of_a_single_object_is_judged_as_the_plain_rules_do(official):
    puzzles = [puzzle for puzzle in official if puzzle["layout"] == "singleton_center"]
    ambiguous = [puzzle for puzzle in puzzles if is_ambiguous(read([as_panel(p) for p in puzzle["context"]]))]
    for puzzle in puzzles[:15] + ambiguous:
        readings = read([as_panel(panel) for panel in puzzle["context"]])
        for values in itertools.product(range(5), range(6), range(10)):
            panel = Panel("singleton_center", (Item(0, *values),))
            assert (not verdict.judge(readings, panel).mistakes) == follows_the_rules(
                puzzle["context"], panel.to_dict()
            )


def test_what_the_labels_leave_free_may_be_anything(official):
    rng, varied = random.Random(0), 0
    for puzzle in official:
        component = LAYOUTS[puzzle["layout"]].components[-1]
        if not component.is_grid:
            continue
        arrangement, *others = puzzle["rules"][-4:]
        answer = copy.deepcopy(puzzle["answer"])
        objects = answer["objects"][component.first :]
        slots = [o["position"] for o in objects]
        if arrangement["attribute"] == "number":
            slots = rng.sample(component.positions, len(slots))
        elif arrangement["rule"] == "distribute_three":
            rng.shuffle(slots)
        afresh = arrangement["attribute"] == "number" or arrangement["rule"] == "arithmetic"
        for label, legal in zip(others, (SHAPES, SIZES[2 * component.first :], range(10))):
            key = label["attribute"]
            mixed = any(len({o[key] for o in p["objects"][component.first :]}) > 1 for p in puzzle["context"])
            for o in objects if afresh and mixed else ():
                o[key] = rng.choice(legal)
        for o, slot in zip(objects, slots):
            o.update(position=slot, angle=rng.uniform(-400, 400))
        varied += as_panel(answer).objects[-1][:4] != as_panel(puzzle["answer"]).objects[-1][:4]
        assert is_valid(puzzle["context"], answer), puzzle["id"]
    assert varied > 400


def grid(*objects):
    return Panel("grid_2x2", tuple(sorted(Item(position, shape, 3, color) for position, shape, color in objects)))


def test_own_values_stay_in_their_slot_under_a_constant_arrangement():
    context = [grid((0, 0, 1), (3, 1, 2))] * 8
    assert is_valid(context, context[0])
    assert not is_valid(context, grid((0, 1, 2), (3, 0, 1)))


@pytest.mark.parametrize("step", [1, -1])
def test_own_values_move_with_their_object_under_progression(step):
    row = [grid(((2 + step * k) % 4, 0, 1), ((3 + step * k) % 4, 1, 2)) for k in range(3)]
    context = (row * 3)[:8]
    assert is_valid(context, row[2])
    assert not is_valid(context, grid((0, 1, 2), (1, 0, 1)))


def test_own_values_stay_together_in_any_slot_under_distribute_three():
    a, b, c = (grid((x, 0, 1), (y, 1, 2)) for x, y in [(0, 1), (3, 1), (2, 0)])
    context = [a, b, c, b, c, a, c, a]
    assert is_valid(context, grid((1, 0, 1), (3, 1, 2)))
    assert is_valid(context, grid((3, 0, 1), (1, 1, 2)))
    assert not is_valid(context, grid((1, 0, 2), (3, 1, 1)))


def test_inner_squares_of_the_two_sizes_that_draw_alike_are_both_valid():
    def panel(shape, size):
        return Panel("out_in_grid", (Item(0, 4, 5, 0), Item(1, shape, size, 4)))

    assert is_valid([panel(1, 2)] * 8, panel(1, 3))
    assert not is_valid([panel(1, 2)] * 8, panel(1, 4))
    assert not is_valid([panel(1, 2)] * 8, panel(1, 2.4))
    assert not is_valid([panel(0, 2)] * 8, panel(0, 3))


def test_the_reference_of_any_panel_is_valid(generated):
    rng = np.random.default_rng(0)
    for puzzle in generated:
        scrambled = [
            Item(o.position, int(rng.integers(7)), [-2, 0, 2, 3, 4.5][rng.integers(5)], int(rng.integers(10)), 17)
            for o in random_panel(rng, puzzle.layout).objects
            if rng.random() < 0.8
        ]
        for panel in (Panel(puzzle.layout, tuple(scrambled)), puzzle.context[7], puzzle.choices[0]):
            assert not verdict.judge(puzzle.readings, verdict.judge(puzzle.readings, panel).reference()).mistakes


def test_a_malformed_panel_is_not_valid_and_a_broken_context_is_refused(generated):
    context = generated[0].context
    assert not is_valid(context, {"config_type": "nonsense"})
    with pytest.raises(UserError, match="8 panels"):
        is_valid(context[:7], context[0])


def test_the_words_for_people_name_the_values_of_a_right_panel():
    env = avr_gym.make("RavenFair-v0")
    for index in range(60):
        puzzle = env.catalog.get(index)[1]
        text = " ".join(env.task.feedback(puzzle, None)[1])
        objects = env.task.solution(puzzle)["objects"]
        for name, lead in (("shape", "is a"), ("size", "has size"), ("color", "has grey")):
            told = re.findall(rf"the answer {lead} (\S+)\.", text)
            assert set(told) <= {str(item[name]) for item in objects}, text
        assert "the answer" in text or "keeps its own" in text
