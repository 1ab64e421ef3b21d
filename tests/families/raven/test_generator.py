import hashlib
import json
from collections import Counter, defaultdict
from functools import partial

import pytest
import scipy
from samples import first_puzzles

import avr_gym
from avr_gym import UserError
from avr_gym.families.raven import squares, verdict
from avr_gym.families.raven.answers import as_panel
from avr_gym.families.raven.controls import REGIMES
from avr_gym.families.raven.drawing import draw_panels
from avr_gym.families.raven.layouts import LAYOUTS
from avr_gym.families.raven.puzzle import Label
from avr_gym.families.raven.reading import is_ambiguous, read

puzzles = partial(first_puzzles, "RavenFair-v0")


def test_the_puzzles_of_v0_never_change(generated):
    """If this fails, published results no longer refer to the same puzzles: the change needs a -v1."""
    sample = generated[:200] + puzzles(50, difficulty=(2, 3), exclude={"color": ["progression"]})
    described = hashlib.sha256(json.dumps([puzzle.to_dict() for puzzle in sample]).encode())
    drawn = hashlib.sha256(b"".join(draw_panels([*p.context, *p.choices]).tobytes() for p in sample))
    assert (described.hexdigest()[:16], drawn.hexdigest()[:16]) == ("31635a522e0d1c4b", "e74154a625c7cfaf")


def tally(rows):
    """One observation a puzzle in each table, so that the observations in a table are independent."""
    tables = defaultdict(Counter)
    for layout, panels, labels in rows:
        for index, component in enumerate(LAYOUTS[layout].components):
            parts = [panel.part(component) for panel in panels]
            own = labels[4 * index : 4 * index + 4]
            kind = component.name if component.name == "outer" or layout == "out_in_grid" else "any"
            for cell in (0, 4, 8):
                if component.is_grid:
                    tables["count", layout, own[0][1:], cell][len(parts[cell])] += 1
                    tables["slot", layout, cell][parts[cell][0].position] += 1
                for field, label in enumerate(own[1:], 1):
                    tables["value", kind, label[1:], cell][parts[cell][0][field]] += 1
                tables["angle", cell][parts[cell][0].angle] += 1
            for field in range(1, 5) if component.is_grid else ():
                tables["mixed", layout, field][any(len({o[field] for o in part}) > 1 for part in parts)] += 1
            for place, label in enumerate(own):
                tables["rule", layout, index, place][label[1:]] += 1
    return tables


def test_frequencies_match_the_official_ones_within_sampling_error(official):
    rows = []
    for puzzle in official:
        panels = [as_panel(panel) for panel in [*puzzle["context"], puzzle["answer"]]]
        readings = read(panels[:8])
        hidden = puzzle["layout"] == squares.LAYOUT and squares.hides_the_answer(panels[:8], readings[1][0])
        if not is_ambiguous(readings) and not hidden:
            rows.append((puzzle["layout"], panels, [Label(**label) for label in puzzle["rules"]]))
    theirs = tally(rows)
    ours = tally((p.layout, [*p.context, p.answer], p.rules) for p in puzzles(14_000))
    assert theirs.keys() == ours.keys()
    p_values = {}
    for name, counts in theirs.items():
        assert counts.keys() <= ours[name].keys(), name
        if len(ours[name]) > 1:
            p_values[name] = scipy.stats.chi2_contingency(
                [[side[key] for key in ours[name]] for side in (counts, ours[name])]
            ).pvalue
    assert len(p_values) > 150
    assert min(p_values.values()) > 0.01 / len(p_values)
    assert sum(p < 0.05 for p in p_values.values()) < 0.1 * len(p_values)


def test_layouts_and_targets_are_uniform(generated):
    for counts in (Counter(p.layout for p in generated), Counter(p.target for p in generated)):
        assert scipy.stats.chisquare(list(counts.values())).pvalue > 0.001


def test_exactly_one_of_eight_different_choices_is_valid(generated):
    for puzzle in generated:
        readings = read(puzzle.context)
        assert not is_ambiguous(readings)
        assert [i for i, c in enumerate(puzzle.choices) if not verdict.judge(readings, c).mistakes] == [puzzle.target]
        assert len({image.tobytes() for image in draw_panels(puzzle.choices)}) == 8


def test_no_content_is_in_two_splits():
    """With one layout and one rule an attribute, there are so few puzzles that a split which leaked would show."""
    narrow = {"layouts": ["singleton_center"], "rules": {"shape": ["distribute_three"]}, "difficulty": (2, 3)}
    narrow["rules"] |= {"size": ["distribute_three"], "color": ["progression"]}
    train, test = (
        [tuple(panel.objects[0]._replace(angle=0) for panel in p.context) for p in puzzles(10_000, split=s, **narrow)]
        for s in ("train", "test")
    )
    assert len(set(train)) < len(train)
    assert len(set(test)) < len(test)
    assert not set(train) & set(test)


def test_controls_narrow_the_distribution():
    sample = puzzles(200, rules={"Colour": "arithmetic"}, exclude={"size": ["constant", "progression"]}, difficulty=4)
    assert {label.rule for p in sample for label in p.rules if label.attribute == "color"} == {"arithmetic"}
    assert {label.rule for p in sample for label in p.rules if label.attribute == "size"} == {
        "arithmetic",
        "distribute_three",
    }
    assert {p.traits()["difficulty"][0] for p in sample} == {"4"}
    assert {p.layout for p in sample} == {"grid_2x2", "grid_3x3", "left_right", "up_down"}
    assert {p.rules[0][1:] for p in puzzles(50, rules={"number": ["progression"]})} == {("number", "progression")}
    assert {p.traits()["difficulty"][0] for p in puzzles(100, difficulty=range(6, 8))} == {"6"}


@pytest.mark.parametrize("regime", REGIMES)
def test_a_regime_holds_its_rules_out(regime):
    train, test = (
        {
            (label.attribute.replace("number", "position"), label.rule)
            for p in puzzles(80, regime=regime, split=s)
            for label in p.rules
        }
        for s in ("train", "test")
    )
    for attribute, rule in REGIMES[regime].items():
        assert {seen for name, seen in train if name == attribute} == {rule}
        assert (attribute, rule) not in test


@pytest.mark.parametrize(
    "settings",
    [
        {"rules": {"shape": ["arithmetic"]}},
        {"layouts": ["singleton_center"], "difficulty": 4},
        {"layouts": ["out_in"], "rules": {"color": ["progression"]}},
        {"rules": {"size": ["constant"]}, "exclude": {"size": ["constant"]}},
        {"difficulty": 7},
    ],
)
def test_a_request_that_no_puzzle_can_meet_raises(settings):
    with pytest.raises(UserError, match="no Raven puzzle"):
        avr_gym.make("RavenFair-v0", **settings)
