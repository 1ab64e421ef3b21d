import json

import pytest

from avr_gym import scene_rules as r

WORDS = r.Vocabulary(
    {"size": ("small", "large"), "shape": ("circle", "cross")}, relations=("left of",), axes=("left to right",)
)
SMALL, LARGE = (("size", "small"),), (("size", "large"),)
CIRCLE, CROSS = (("shape", "circle"),), (("shape", "cross"),)


class Row(list):
    """Objects side by side."""

    def value(self, index, attribute):
        return self[index][attribute == "shape"]

    def related(self, first, relation, second):
        return first <= second

    def in_line(self, first, second, third):
        return True

    def mirrored(self, axis):
        return self == self[::-1]


SCENE = Row([("small", "circle"), ("large", "circle"), ("small", "cross")])
CASES = [
    (r.Exactly(CIRCLE, 2), True, "there are exactly 2 circles"),
    (r.Exactly(r.ANY, 2), False, "there are exactly 2 objects"),
    (r.AtLeast(CIRCLE + SMALL, 1), True, "there is at least one small circle"),
    (r.Not(r.AtLeast(CROSS, 2)), True, "there are fewer than 2 crosses"),
    (r.Even(CROSS + LARGE), True, "the number of large crosses is even"),
    (r.More(SMALL, CIRCLE), False, "there are more small objects than circles"),
    (r.Every(CROSS, SMALL), True, "every cross is small"),
    (r.Every(SMALL, CROSS), False, "every small object is a cross"),
    (r.Every(CROSS + LARGE, CIRCLE), True, "every large cross is a circle"),
    (r.Related(LARGE, "left of", CROSS), True, "some large object is left of some cross"),
    (r.Related(LARGE, "left of", CIRCLE), False, "some large object is left of some circle"),
    (r.AllEqual(SMALL, "shape"), False, "all small objects have the same shape"),
    (r.AllDifferent(SMALL, "shape"), True, "no two small objects have the same shape"),
    (r.InLine(r.ANY), True, "some three objects lie in a line"),
    (r.InLine(SMALL), False, "some three small objects lie in a line"),
    (r.Mirrored("left to right"), False, "the layout is mirrored left to right"),
    (
        r.Or((r.And((r.Even(CIRCLE), r.Even(CROSS))), r.Not(r.AtLeast(LARGE, 1)))),
        False,
        "(the number of circles is even and the number of crosses is even) or there is no large object",
    ),
]


@pytest.mark.parametrize(("rule", "truth", "words"), CASES)
def test_a_rule_has_its_meaning_its_words_and_its_json(rule, truth, words):
    assert r.holds(rule, SCENE) is truth
    assert r.holds(r.Not(rule), SCENE) is not truth
    assert r.in_words(rule, WORDS) == words
    assert r.rule_from_json(json.loads(json.dumps(r.rule_to_json(rule))), WORDS) == rule


def test_the_size_of_a_rule_is_the_number_of_its_atoms():
    assert [r.size_of(CASES[index][0]) for index in (0, 3, -1)] == [1, 1, 3]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([], "JSON object"),
        ({"and": []}, "list of rules"),
        ({"kind": ["even"]}, '"kind" must be one of'),
        ({"kind": "even"}, "these fields"),
        ({"kind": "even", "of": {"colour": "red"}}, "size, shape"),
        ({"kind": "even", "of": {"size": "huge"}}, "small, large"),
        ({"kind": "exactly", "of": {}, "number": True}, "whole number"),
        (json.loads('{"not":' * 50 + "{}" + "}" * 50), "too deeply"),
    ],
)
def test_what_is_no_rule_is_refused_with_its_cause(data, cause):
    with pytest.raises(ValueError, match=cause):
        r.rule_from_json(data, WORDS)
