"""Invents a rule for a level, with the colours and shapes that it acts on."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import TypeVar

from avr_gym.core.randomness import Draw, pick, pick_distinct
from avr_gym.families.arc import language, rules, scenes
from avr_gym.families.arc.language import Cast
from avr_gym.families.arc.levels import Level
from avr_gym.families.arc.rules import ASPECTS, EXTREMES, Action, Condition, Ref, Rule, Step, Term, Test
from avr_gym.families.arc.scenes import COLORS, shape_of

_Named = TypeVar("_Named", Test, Action)

_HOLED = tuple(map(shape_of, ("### #.# ###", "##. #.# ###")))
_SMALL = tuple(map(shape_of, ("... .#. ...", "... ### ...")))
_EVEN = tuple(map(shape_of, ("### ### ###", "### ### ###", ".#. ### .#.", "#.# ### #.#")))
_UNEVEN = tuple(
    map(shape_of, ("### .#. .#.", "#.. #.. ###", "#.# #.# ###", "##. .#. .##", "#.. ##. ###", "##. ### .#."))
)
_KEYED_SHARE = 0.25
_ONLY_ALONE = (*EXTREMES, "shape", "touches", "upper", "left")
"""Joined to another test, these are too seldom true, or too seldom clear, for a few examples to show them."""
_OFTEN_NONE = ("same color", "same shape", "larger", "smaller")
"""A condition is asked of every object, and some object often has no other of these kinds."""
_READS = {
    "color": ("color", "same color", "other color", "only color", "commonest", "keyed"),
    "shape": ("shape", "same shape", "only shape", "hole", "symmetric", "cells", "larger", "smaller", *EXTREMES[:2]),
    "place": ("nearest", "farthest", "edge", "upper", "left", "faces", "higher", "further left", *EXTREMES[2:]),
    "presence": ("nearest", "farthest", "only color", "only shape", "commonest", "faces", *EXTREMES),
}
"""For each aspect, the words of a rule whose meaning may change with it."""

HELD_OUT_PAIR = ("recolor", "slide")
HELD_OUT_SELECTOR = Term(Test("largest"))
"""It is held out with the action `recolor`."""


def draw_cast(draw: Draw, level: Level) -> Cast:
    """No two of its shapes are the same when turned or mirrored."""
    shapes = [pick(draw, _HOLED), pick(draw, _SMALL), pick(draw, _EVEN), *pick_distinct(draw, _UNEVEN, 2)]
    colors = sorted(pick_distinct(draw, COLORS, 4 if level.objects > 3 else 3))
    keyed = level.argument > 0 and draw() < _KEYED_SHARE
    return Cast(tuple(colors), tuple(scenes.turned(shape, pick(draw, range(4))) for shape in shapes), keyed)


def words_in(step: Step) -> list[str]:
    """The names of all tests and references in a step."""
    parts = [term.test for term in step.condition.terms]
    others = [part for action in step.actions for part in (action.ref, action.counted)]
    return [word for part in (*parts, *others) for word in _words(part)]


def _words(part: Test | Ref | None) -> Iterator[str]:
    while part:
        yield part.name
        part = part.ref if isinstance(part, Test) else part.among


def has_held_out(rule: Rule, regime: str) -> bool:
    """Whether a rule has what a regime keeps for the split test."""
    if regime == "pair":
        return {action.name for step in rule.steps for action in step.actions}.issuperset(HELD_OUT_PAIR)
    return regime == "selector" and any(
        term.test == HELD_OUT_SELECTOR.test and action.name == "recolor"
        for step in rule.steps
        for term in step.condition.terms
        for action in step.actions
    )


def draw_rule(draw: Draw, level: Level, cast: Cast, held_out: str = "") -> Rule | None:
    """A rule, or None if the one that was drawn is not worth trying.

    Args:
        draw: The source of chance.
        level: Its dials.
        cast: What the inputs hold.
        held_out: The regime whose pair or selector the rule must have, if any.
    """
    required = {"pair": HELD_OUT_PAIR, "selector": ("recolor",)}.get(held_out, ())
    forced = {rules.ASPECT_OF[name]: name for name in required}
    # Deleting has no argument, so it would make a level with deep arguments easier.
    pool = ASPECTS if level.argument < 2 or level.steps > 4 else ASPECTS[1:]
    free = pick_distinct(draw, [one for one in pool if one not in forced], max(level.steps - len(forced), 0))
    aspects = pick_distinct(draw, [*forced, *free], len(forced) + len(free))
    aspects.sort(key=lambda aspect: (aspect == "mark") - (aspect == "presence"))
    may_branch = [aspect for aspect in aspects if aspect in ("color", "shape")]
    branching = pick_distinct(draw, may_branch, min(level.branches, len(may_branch)))
    exclusive = pick_distinct(draw, aspects, min(level.exclusive, len(aspects)))
    steps: list[Step] = []
    for number, aspect in enumerate(aspects):
        condition = _draw_condition(draw, level, cast, aspect in exclusive)
        if held_out == "selector" and aspect == "color":
            condition = condition._replace(terms=(*condition.terms[:-1], HELD_OUT_SELECTOR))
        elif level.terms == 1 and level.reach == 0 and aspect not in (*branching, "presence") and draw() < 0.25:
            condition = Condition()
        # Moves and marks need room as well, which few scenes have if their direction is hard to get too.
        depth = level.argument if aspect in ("color", "shape") else min(level.argument, 1)
        action = _draw_action(draw, aspect, cast, depth, forced.get(aspect))
        otherwise = _draw_action(draw, aspect, cast, max(depth - 1, 0)) if aspect in branching else None
        step = Step(condition, action, otherwise)
        if action == otherwise or not _may_follow(step, steps, number >= max(len(aspects) - level.chained, 1)):
            return None
        if cast.keyed and _needs_the_top(step):
            return None
        steps.append(step)
    may_crop = aspects[0] == "presence" and not cast.keyed and not {"place", "mark"} & set(aspects)
    return Rule(tuple(steps), may_crop and level.argument > 0 and draw() < 0.6)


def _needs_the_top(step: Step) -> bool:
    """Under a key, people disagree on where the top edge is."""
    return bool({"edge", "upper"} & {*words_in(step)}) or any(action.way == rules.TO_EDGE for action in step.actions)


def _may_follow(step: Step, earlier: Sequence[Step], chained: bool) -> bool:
    if not earlier:
        return not chained
    words = set(words_in(step))
    turned = any(action.name in ("turn", "mirror") for before in earlier for action in before.actions)
    # People disagree on whether a turned object still has its shape.
    if turned and words & {"shape", "same shape", "only shape"}:
        return False
    read = [before.aspect for before in earlier if not (turned and before.aspect == "shape")]
    return not chained or any(words.intersection(_READS[aspect]) for aspect in read)


def _by_name(options: Iterable[_Named]) -> dict[str, list[_Named]]:
    """A name is drawn first, so that each is as likely as any other, however many values it has."""
    groups: dict[str, list[_Named]] = {}
    for option in options:
        groups.setdefault(option.name, []).append(option)
    return groups


@lru_cache(maxsize=1024)
def _tests(colors: tuple[int, ...], shapes: int, keyed: bool, reach: int) -> dict[str, list[Test]]:
    """Those that a condition may have. Few casts share their shapes, so a shape is given by its number in the cast."""
    cast = Cast(colors, tuple(range(shapes)), keyed)
    tests = language.tests(cast, reach) if reach else language.own_tests(cast)
    return _by_name(test for test in tests if not (test.ref and test.ref.among and test.ref.among.name in _OFTEN_NONE))


def _draw_condition(draw: Draw, level: Level, cast: Cast, exclusive: bool) -> Condition:
    size = 2 if exclusive else level.terms
    terms: list[Term] = []
    taken: tuple[str, ...] = _ONLY_ALONE if size > 1 else () if level.reach else ("edge",)
    for reach in (level.reach, *[min(level.reach, 1)] * (size - 1)):
        tests = _tests(cast.colors, len(cast.shapes), cast.keyed, reach)
        test = pick(draw, tests[pick(draw, [name for name in tests if name not in taken])])
        taken += _akin_to(test.name)
        if test.name == "shape":
            test = Test("shape", cast.shapes[test.value], test.ref)
        terms.append(Term(test, exclusive or draw() < (0.7 if size > 1 else 0.85)))
    joins = ("xor",) if exclusive else tuple(pick_distinct(draw, ("and", "or"), size - 1))
    return Condition(tuple(terms), joins)


@cache
def _akin_to(name: str) -> tuple[str, ...]:
    """Two tests of one property mostly say what a single one does."""
    return next((_READS[aspect] for aspect in ("color", "shape") if name in _READS[aspect]), (name,))


def _draw_action(draw: Draw, aspect: str, cast: Cast, depth: int, name: str | None = None) -> Action:
    # Most lists do not depend on the whole cast, and so are shared by many.
    if depth or aspect != "shape":
        cast = Cast(cast.colors if depth else COLORS, (), cast.keyed)
    actions = _actions(aspect, cast, 1 if aspect == "presence" else depth + 1)
    return pick(draw, actions[pick(draw, [name] if name else list(actions))])


@lru_cache(maxsize=2048)
def _actions(aspect: str, cast: Cast, length: int) -> dict[str, list[Action]]:
    return _by_name(action for action in language.actions(aspect, cast, length) if _is_worthwhile(action, cast))


def _is_worthwhile(action: Action, cast: Cast) -> bool:
    if action.name in ("turn", "mirror", "fill", "hollow"):
        return any(rules.reshaped(shape, action) != shape for shape in cast.shapes)
    among = action.ref.among.name if action.ref and action.ref.among else ""
    if action.name in ("recolor", "translate"):
        return among not in ("color", "same color")
    if action.name == "reshape":
        return among != "same shape"
    return action.value < (3 if action.way >= rules.TO_EDGE else 4)
