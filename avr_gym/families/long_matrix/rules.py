"""The language of rules, written once for generator, proof, solver and teacher."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from avr_gym.families.long_matrix.levels import ROWS, Level, RuleName

Values = Sequence[Sequence[Sequence[int]]]
"""A matrix, by attribute, row and column. Where the last panel is not known, any number holds its place."""

COPYING = ("constant", "rotation")
"""The rules under which the missing value is one that is shown."""
_AMOUNTS = {"step": (1, 2, -1, -2), "rotation": (1, -1)}


class RowRule(NamedTuple):
    """A rule within the values of one attribute."""

    kind: RuleName
    amount: int = 0
    """What a step adds, or how far a rotation moves to the right."""

    def places(self, level: Level) -> Iterator[tuple[int, int]]:
        """The rows and columns whose values the rule gives, in reading order. The missing panel is the last."""
        if self.kind == "rotation":
            return product(range(1, ROWS), range(level.columns))
        first = 1 if self.kind in ("constant", "step") else level.columns - 1
        return product(range(ROWS), range(first, level.columns))

    def value(self, values: Values, attribute: int, row: int, column: int, level: Level) -> int:
        """What the rule puts in one of its places."""
        rows = values[attribute]
        if self.kind == "rotation":
            return rows[row - 1][(column - self.amount) % level.columns]
        before = rows[row][:column]
        if self.kind == "sum":
            result = sum(before)
        elif self.kind == "difference":
            result = before[0] - sum(before[1:])
        elif self.kind == "alternating":
            result = sum(before[::2]) - sum(before[1::2])
        else:
            result = before[-1] + self.amount
        return result % level.range if level.wrap else result


class Term(NamedTuple):
    back: int
    """How many panels to the left it lies."""
    attribute: int
    sign: int


class Link(NamedTuple):
    """A rule that computes a value from others in its own panel and in the panels before it."""

    terms: tuple[Term, ...]

    @property
    def kind(self) -> str:
        return "link"

    def places(self, level: Level) -> Iterator[tuple[int, int]]:
        return product(range(ROWS), range(level.reach, level.columns))

    def value(self, values: Values, attribute: int, row: int, column: int, level: Level) -> int:
        return sum(sign * values[other][row][column - back] for back, other, sign in self.terms) % level.range


Rule = RowRule | Link


@lru_cache(maxsize=64)
def variants(kinds: tuple[RuleName, ...]) -> tuple[RowRule, ...]:
    """Every row rule of some kinds."""
    return tuple(RowRule(kind, amount) for kind in kinds for amount in _AMOUNTS.get(kind, (0,)))


def possible_rules(kind: RuleName, level: Level) -> list[RowRule]:
    """The rules of a kind that can stay within the range."""
    if kind != "step" or level.wrap:
        return list(variants((kind,)))
    return [rule for rule in variants((kind,)) if abs(rule.amount) * (level.columns - 1) < level.range]


def fits(rule: Rule, values: Values, attribute: int, level: Level) -> bool:
    """Whether a rule holds in every panel that is shown."""
    for row, column in rule.places(level):
        if rule.value(values, attribute, row, column, level) != values[attribute][row][column]:
            return (row, column) == (ROWS - 1, level.columns - 1)
    return True


def missing_value(rule: Rule, values: Values, attribute: int, level: Level) -> int:
    """What a rule puts in the last panel."""
    return rule.value(values, attribute, ROWS - 1, level.columns - 1, level)
