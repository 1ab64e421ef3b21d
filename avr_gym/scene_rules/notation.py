"""A rule as JSON.

An atom is an object with its `kind` and its fields, such as
`{"kind": "at_least", "of": {"shape": "circle"}, "number": 2}`. Rules are joined as `{"not": rule}`,
`{"and": [rule, ...]}`, `{"or": [rule, ...]}` and `{"odd": [rule, ...]}`.
"""

from collections.abc import Collection
from dataclasses import fields
from typing import Any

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

KINDS: dict[str, type[Atom]] = {
    "exactly": Exactly,
    "at_least": AtLeast,
    "even": Even,
    "more": More,
    "every": Every,
    "related": Related,
    "even_related": EvenRelated,
    "all_equal": AllEqual,
    "all_different": AllDifferent,
    "in_line": InLine,
    "mirrored": Mirrored,
}
KIND_OF = {atom: kind for kind, atom in KINDS.items()}
JOINS: dict[str, type[And | Or | Odd]] = {"and": And, "or": Or, "odd": Odd}
MAX_DEPTH = 12


def rule_to_json(rule: Rule) -> dict[str, Any]:
    """A rule as plain data.

    Args:
        rule: Any rule.
    """
    if isinstance(rule, Not):
        return {"not": rule_to_json(rule.rule)}
    if isinstance(rule, And | Or | Odd):
        return {type(rule).__name__.lower(): [rule_to_json(part) for part in rule.rules]}
    data: dict[str, Any] = {"kind": KIND_OF[type(rule)]}
    for field in fields(rule):
        value = getattr(rule, field.name)
        data[field.name] = dict(value) if isinstance(value, tuple) else value
    return data


def rule_from_json(data: object, vocabulary: Vocabulary, max_depth: int = MAX_DEPTH) -> Rule:
    """The rule that plain data states.

    Args:
        data: A rule as `rule_to_json` writes it.
        vocabulary: What it may speak of.
        max_depth: How deeply it may be nested. An atom has depth 1.

    Raises:
        ValueError: If the data is no rule in this vocabulary. The message names the cause.
    """
    if max_depth < 1:
        raise ValueError("the rule is nested too deeply")
    if not isinstance(data, dict):
        raise ValueError("a rule must be a JSON object")
    if data.keys() == {"not"}:
        return Not(rule_from_json(data["not"], vocabulary, max_depth - 1))
    if len(data) == 1 and data.keys() <= JOINS.keys():
        ((word, listed),) = data.items()
        if not isinstance(listed, list) or not listed:
            raise ValueError(f'"{word}" must hold a list of rules')
        parts = tuple(rule_from_json(part, vocabulary, max_depth - 1) for part in listed)
        return JOINS[word](parts)
    kind = _one_of(data.get("kind"), KINDS, "kind")
    names = [field.name for field in fields(KINDS[kind])]
    if data.keys() != {"kind", *names}:
        raise ValueError(f'an atom of the kind "{kind}" has these fields and no others: {", ".join(names)}')
    return KINDS[kind](*(_field(name, data[name], vocabulary) for name in names))


def _field(name: str, value: object, vocabulary: Vocabulary) -> Any:
    if name == "number":
        if type(value) is not int or value < 0:
            raise ValueError('"number" must be a whole number, 0 or more')
        return value
    choices = {"relation": vocabulary.relations, "attribute": vocabulary.attributes, "axis": vocabulary.axes}
    return _one_of(value, choices[name], name) if name in choices else _filter(name, value, vocabulary)


def _filter(name: str, data: object, vocabulary: Vocabulary) -> Filter:
    if not isinstance(data, dict):
        raise ValueError(f'"{name}" must be a JSON object of attributes and their values')
    for attribute, value in data.items():
        _one_of(value, vocabulary.attributes[_one_of(attribute, vocabulary.attributes, "attribute")], attribute)
    return tuple(sorted(data.items()))


def _one_of(value: object, choices: Collection[str], name: str) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f'"{name}" must be one of: {", ".join(choices)}')
    return value
