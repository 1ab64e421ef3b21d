"""Rules as immutable values: filters that pick objects, atoms that state one thing, and not, and, or, odd."""

from collections.abc import Mapping
from dataclasses import dataclass

Filter = tuple[tuple[str, str], ...]
"""Pairs of an attribute and a value, sorted by attribute. It picks the objects that have all of these values."""

ANY: Filter = ()
"""The filter that picks every object."""


@dataclass(frozen=True)
class Vocabulary:
    """What the rules of one family may speak of.

    Args:
        attributes: The values of each attribute. They are worded in this order, as in "small red circle".
        relations: Names that complete "is ... some object", such as "left of" and "touching".
        axes: The ways in which a layout can be mirrored, such as "left to right".
        noun: What one object is called where no value names it.
        naming: The attribute whose values are nouns.
    """

    attributes: Mapping[str, tuple[str, ...]]
    relations: tuple[str, ...] = ()
    axes: tuple[str, ...] = ()
    noun: str = "object"
    naming: str = "shape"


@dataclass(frozen=True, slots=True)
class Exactly:
    """The filter picks exactly `number` objects."""

    of: Filter
    number: int


@dataclass(frozen=True, slots=True)
class AtLeast:
    """The filter picks `number` objects or more."""

    of: Filter
    number: int


@dataclass(frozen=True, slots=True)
class Even:
    """The filter picks an even number of objects. Zero is even."""

    of: Filter


@dataclass(frozen=True, slots=True)
class More:
    """The filter `of` picks more objects than the filter `than`."""

    of: Filter
    than: Filter


@dataclass(frozen=True, slots=True)
class Every:
    """Every object that `of` picks is also picked by `are`. It holds when `of` picks none."""

    of: Filter
    are: Filter


@dataclass(frozen=True, slots=True)
class Related:
    """Some object that `of` picks stands in the relation to another object, which `to` picks."""

    of: Filter
    relation: str
    to: Filter


@dataclass(frozen=True, slots=True)
class EvenRelated:
    """An even number of the objects that `of` picks stand in the relation to another object, which `to` picks."""

    of: Filter
    relation: str
    to: Filter


@dataclass(frozen=True, slots=True)
class AllEqual:
    """No two of the objects picked differ in the attribute. It holds for one object or none."""

    of: Filter
    attribute: str


@dataclass(frozen=True, slots=True)
class AllDifferent:
    """No two of the objects picked agree in the attribute. It holds for one object or none."""

    of: Filter
    attribute: str


@dataclass(frozen=True, slots=True)
class InLine:
    """Some three of the objects picked lie in a line."""

    of: Filter


@dataclass(frozen=True, slots=True)
class Mirrored:
    """The layout is its own mirror image, as the scene defines it for this axis."""

    axis: str


Atom = Exactly | AtLeast | Even | More | Every | Related | EvenRelated | AllEqual | AllDifferent | InLine | Mirrored


@dataclass(frozen=True, slots=True)
class Not:
    """The rule does not hold."""

    rule: "Rule"


@dataclass(frozen=True, slots=True)
class And:
    """All of the rules hold."""

    rules: tuple["Rule", ...]


@dataclass(frozen=True, slots=True)
class Or:
    """At least one of the rules holds."""

    rules: tuple["Rule", ...]


@dataclass(frozen=True, slots=True)
class Odd:
    """An odd number of the rules hold."""

    rules: tuple["Rule", ...]


Rule = Atom | Not | And | Or | Odd


def atoms_of(rule: Rule) -> tuple[Atom, ...]:
    """The atoms of a rule from left to right, each as often as it occurs.

    Args:
        rule: Any rule.
    """
    if isinstance(rule, Not):
        return atoms_of(rule.rule)
    if isinstance(rule, And | Or | Odd):
        return tuple(atom for part in rule.rules for atom in atoms_of(part))
    return (rule,)


def size_of(rule: Rule) -> int:
    """How long a rule is: the number of its atoms. Negating and joining cost nothing.

    Args:
        rule: Any rule.
    """
    return len(atoms_of(rule))
