"""What rules do, on grids that are worked out by hand."""

import pytest

from avr_gym.families.arc import rules, solver, wording
from avr_gym.families.arc.rules import TO_EDGE, TOWARDS, Action, Condition, Ref, Rule, Step, Term


def grid(text):
    return tuple(bytes(map(int, row.replace(".", "0"))) for row in text.split())


def where(*tests, joins=()):
    return Condition(tuple(Term(rules.Test(*test)) for test in tests), joins)


SCENE = grid("111...2.. 1.1...2.. 111...222 ......... .3.......")
RED, GREEN, ALL = where(("color", 2)), where(("color", 3)), Condition()


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (Step(RED, Action("turn", 1)), "111...222 1.1...2.. 111...2.. ......... .3......."),
        (Step(RED, Action("mirror")), "111.....2 1.1.....2 111...222 ......... .3......."),
        (Step(ALL, Action("fill")), "111...222 111...222 111...222 ......... .3......."),
        (Step(RED, Action("slide", way=3)), "1112..... 1.12..... 111222... ......... .3......."),
        (Step(GREEN, Action("move", 2, 1)), "111...2.. 1.1...2.. 111...222 ......... ...3....."),
        (Step(GREEN, Action("ray", way=1)), "111...2.. 1.1...2.. 111...222 ......... .35555555"),
        (Step(GREEN, Action("copy", way=1)), "111...2.. 1.1...2.. 111...222 ......... .3.5....."),
        (Step(ALL, Action("recolor", ref=Ref("nearest"))), "333...1.. 3.3...1.. 333...111 ......... .1......."),
        (Step(where(("hole",)), Action("delete")), "......2.. ......2.. ......222 ......... .3......."),
        (
            Step(ALL, Action("recolor", ref=Ref("nearest", rules.Test("larger")))),
            "111...1.. 1.1...1.. 111...111 ......... .1.......",
        ),
        (
            Step(where(("upper",), ("left",), joins=("xor",)), Action("recolor", 4), Action("recolor", 8)),
            "888...4.. 8.8...4.. 888...444 ......... .4.......",
        ),
        (
            Step(GREEN, Action("move", way=1, counted=rules.Test("edge"))),
            "111...2.. 1.1...2.. 111...222 ......... ....3....",
        ),
        (
            Step(GREEN, Action("slide", way=TOWARDS, ref=Ref("largest"))),
            "111...2.. 1.1...2.. 111...222 .3....... .........",
        ),
    ],
    ids=lambda value: value.action.name if isinstance(value, Step) else "",
)
def test_a_step(step, expected):
    assert solver.apply(Rule((step,)), SCENE) == grid(expected)


def test_a_step_reads_what_the_one_before_left():
    fill, paint = Step(RED, Action("fill")), Step(where(("largest",)), Action("recolor", 4))
    assert solver.apply(Rule((fill, paint)), SCENE) == grid("111...444 1.1...444 111...444 ......... .3.......")
    assert solver.apply(Rule((paint, fill)), SCENE) == grid("444...222 4.4...222 444...222 ......... .3.......")


def test_the_key_the_outline_and_cropping():
    translate = Rule((Step(ALL, Action("translate")),))
    assert solver.apply(translate, grid("12.34 55555 1.2.3")) == grid("12.34 55555 2.2.4")
    assert solver.apply(Rule((Step(ALL, Action("outline")),)), grid("... .1. ...")) == grid("555 515 555")
    assert solver.apply(Rule((Step(RED, Action("delete")),), crops=True), SCENE) == grid("111 1.1 111 ... .3.")
    assert solver.apply(Rule((Step(ALL, Action("slide", way=TO_EDGE)),)), grid("... .1. ...")) is None


def test_a_rule_in_words():
    step = Step(where(("hole", 0, Ref("nearest"))), Action("recolor", ref=Ref("largest")), Action("recolor", 2))
    assert wording.describe_rule(Rule((step,))) == [
        "For each object: if the nearest other object has a hole, it takes the colour of the largest object. "
        "Otherwise it turns red."
    ]
