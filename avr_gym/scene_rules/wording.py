"""A rule in plain words."""

from typing import assert_never

from avr_gym.scene_rules.rules import (
    AllDifferent,
    AllEqual,
    And,
    AtLeast,
    Atom,
    Even,
    EvenRelated,
    Every,
    Exactly,
    Filter,
    InLine,
    Mirrored,
    More,
    Not,
    Odd,
    Or,
    Related,
    Rule,
    Vocabulary,
)


def in_words(rule: Rule, vocabulary: Vocabulary) -> str:
    """A rule as one clause, in lower case and with no full stop. Brackets show how nested parts are grouped.

    Args:
        rule: Any rule.
        vocabulary: The vocabulary that it is written in.
    """
    if isinstance(rule, Odd):
        return f"an odd number of these hold: [{'; '.join(in_words(part, vocabulary) for part in rule.rules)}]"
    if isinstance(rule, And | Or):
        parts = [
            f"({in_words(part, vocabulary)})" if isinstance(part, And | Or) else in_words(part, vocabulary)
            for part in rule.rules
        ]
        return (" and " if isinstance(rule, And) else " or ").join(parts)
    if not isinstance(rule, Not):
        return _both_ways(rule, vocabulary)[0]
    if isinstance(rule.rule, Not | And | Or | Odd):
        return f"it is false that ({in_words(rule.rule, vocabulary)})"
    return _both_ways(rule.rule, vocabulary)[1]


def name_of(wanted: Filter, vocabulary: Vocabulary, *, plural: bool = False) -> str:
    """What the objects that a filter picks are called, such as "small circle" or "red objects".

    Args:
        wanted: The filter.
        vocabulary: The vocabulary that it is written in.
        plural: Whether several are meant.
    """
    values = dict(wanted)
    noun = values.pop(vocabulary.naming, vocabulary.noun)
    if plural:
        noun += "es" if noun.endswith(("s", "x", "ch", "sh")) else "s"
    return " ".join([*(values[name] for name in vocabulary.attributes if name in values), noun])


def _both_ways(atom: Atom, vocabulary: Vocabulary) -> tuple[str, str]:
    """The words for an atom, and those for its negation."""
    if isinstance(atom, Mirrored):
        return f"the layout is mirrored {atom.axis}", f"the layout is not mirrored {atom.axis}"
    one, many = name_of(atom.of, vocabulary), name_of(atom.of, vocabulary, plural=True)
    match atom:
        case Exactly(_, 0):
            return f"there is no {one}", f"there is at least one {one}"
        case Exactly(_, 1):
            return f"there is exactly one {one}", f"the number of {many} is not 1"
        case Exactly(_, number):
            return f"there are exactly {number} {many}", f"the number of {many} is not {number}"
        case AtLeast(_, 1):
            return f"there is at least one {one}", f"there is no {one}"
        case AtLeast(_, number):
            return f"there are at least {number} {many}", f"there are fewer than {number} {many}"
        case Even():
            return f"the number of {many} is even", f"the number of {many} is odd"
        case More(_, than):
            others = name_of(than, vocabulary, plural=True)
            return f"there are more {many} than {others}", f"there are no more {many} than {others}"
        case Every(_, are):
            quality = _quality(are, vocabulary)
            return f"every {one} is {quality}", f"some {one} is not {quality}"
        case Related(_, relation, to):
            other = name_of(to, vocabulary)
            return f"some {one} is {relation} some {other}", f"no {one} is {relation} any {other}"
        case EvenRelated(_, relation, to):
            counted = f"the number of {many} that are {relation} some other {name_of(to, vocabulary)}"
            return f"{counted} is even", f"{counted} is odd"
        case AllEqual(_, attribute):
            return f"all {many} have the same {attribute}", f"some two {many} differ in {attribute}"
        case AllDifferent(_, attribute):
            return f"no two {many} have the same {attribute}", f"some two {many} have the same {attribute}"
        case InLine():
            return f"some three {many} lie in a line", f"no three {many} lie in a line"
        case _:
            assert_never(atom)


def _quality(wanted: Filter, vocabulary: Vocabulary) -> str:
    """What follows "is": "small", or "a small circle"."""
    if len(wanted) == 1 and wanted[0][0] != vocabulary.naming:
        return wanted[0][1]
    name = name_of(wanted, vocabulary)
    return f"an {name}" if name[0] in "aeiou" else f"a {name}"
