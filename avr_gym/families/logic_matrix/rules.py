"""The language of rules, and what a rule gives. The generator, the proof and the solver all use this."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any, Literal, NamedTuple

from avr_gym.families.logic_matrix.lattice import ON_POINTS, SYMMETRIES, Move, moved

Moves = Literal["none", "mirrors", "turns", "turns_or_steps", "turns_and_steps", "turns_and_shifts"]
Along = Literal["rows", "columns"]

OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "OR": operator.or_,
    "AND": operator.and_,
    "XOR": operator.xor,
    "MINUS": lambda left, right: left & ~right,
}
"""They take masks, or arrays of them."""
MOST_OPERANDS_OF_LINES = 2
"""A panel has so few lines that longer rules would fit by chance."""
_STEPS = ((0, 1), (0, -1), (1, 0), (-1, 0))


class Operand(NamedTuple):
    layer: str
    panel: int
    """0 for the first panel of a row or column, which is called A, and 1 for the second, B."""
    move: Move = Move()


class Join(NamedTuple):
    operation: str
    left: "Expression"
    right: "Expression"


Expression = Operand | Join


class Rule(NamedTuple):
    along: Along
    expression: Expression


class Matrix(NamedTuple):
    """What is shown."""

    lattice: int
    rows: int
    panels: Mapping[str, Sequence[int]]
    """For each layer that occurs, its mask in each panel, row by row. The last panel is left out."""

    def triples(self, along: Along) -> list[range]:
        """The places of the panels of each row or column. The last ends in the missing panel."""
        if along == "rows":
            return [range(3 * row, 3 * row + 3) for row in range(self.rows)]
        return [range(column, 9, 3) for column in range(3)]

    def value(self, expression: Expression, triple: Sequence[int]) -> int:
        """What an expression gives in one row or column."""
        if isinstance(expression, Operand):
            layer, panel, move = expression
            return moved(self.panels[layer][triple[panel]], move, layer, self.lattice)
        operation, left, right = expression
        return OPERATIONS[operation](self.value(left, triple), self.value(right, triple))

    def follows(self, layer: str, rule: Rule) -> bool:
        examples = self.triples(rule.along)[:-1]
        return all(self.value(rule.expression, triple) == self.panels[layer][triple[2]] for triple in examples)

    def answer(self, rule: Rule) -> int:
        return self.value(rule.expression, self.triples(rule.along)[-1])


class Language(NamedTuple):
    """All expressions up to a number of operands, with any operations and brackets."""

    operands: int
    moves: Moves
    mixing: bool
    columns: bool

    @property
    def directions(self) -> tuple[Along, ...]:
        return ("rows", "columns") if self.columns else ("rows",)

    def most_operands(self, layer: str) -> int:
        return min(self.operands, MOST_OPERANDS_OF_LINES) if layer == "lines" else self.operands

    def sources(self, layer: str) -> tuple[str, ...]:
        """The layers that the operands of a layer's rule come from."""
        return ON_POINTS if self.mixing and layer in ON_POINTS else (layer,)


@cache
def moves_of(moves: Moves, layer: str, lattice: int) -> tuple[Move, ...]:
    """Every move that a layer's operands may make. The first leaves them as they are."""
    symmetries = range({"none": 1, "mirrors": 3}.get(moves, len(SYMMETRIES)))
    unshifted = [Move(symmetry) for symmetry in symmetries]
    if layer not in ON_POINTS or moves in ("none", "mirrors", "turns"):
        return tuple(unshifted)
    offsets = range(-((lattice - 1) // 2), lattice // 2 + 1)
    shifts = list(filter(any, product(offsets, offsets))) if moves == "turns_and_shifts" else _STEPS
    before = [0] if moves == "turns_or_steps" else symmetries
    return (*unshifted, *(Move(symmetry, *shift) for symmetry in before for shift in shifts))


@cache
def operands_of(language: Language, layer: str, lattice: int) -> tuple[Operand, ...]:
    """Every operand that a layer's rule may have."""
    choices = product(language.sources(layer), (0, 1), moves_of(language.moves, layer, lattice))
    return tuple(Operand(*choice) for choice in choices)


def parts(expression: Expression) -> Iterator[Expression]:
    """An expression and all that it holds, in the order of working them out."""
    if isinstance(expression, Join):
        yield from parts(expression.left)
        yield from parts(expression.right)
    yield expression


def operands_in(expression: Expression) -> list[Operand]:
    return [part for part in parts(expression) if isinstance(part, Operand)]


def operations_in(expression: Expression) -> set[str]:
    return {part.operation for part in parts(expression) if isinstance(part, Join)}
