"""A language of rules about scenes of objects, for families in which a hidden rule sorts scenes.

A rule is an immutable value. Which attributes and relations it may speak of is a `Vocabulary`, which each
family makes for itself, and `holds` judges a rule on anything that has the methods of `Scene`.
"""

from avr_gym.scene_rules.evaluation import Scene, holds
from avr_gym.scene_rules.notation import rule_from_json, rule_to_json
from avr_gym.scene_rules.rules import (
    ANY,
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
    atoms_of,
    size_of,
)
from avr_gym.scene_rules.wording import in_words

__all__ = [
    "ANY",
    "AllDifferent",
    "AllEqual",
    "And",
    "AtLeast",
    "Atom",
    "Even",
    "EvenRelated",
    "Every",
    "Exactly",
    "Filter",
    "InLine",
    "Mirrored",
    "More",
    "Not",
    "Odd",
    "Or",
    "Related",
    "Rule",
    "Scene",
    "Vocabulary",
    "atoms_of",
    "holds",
    "in_words",
    "rule_from_json",
    "rule_to_json",
    "size_of",
]
