"""The settings that choose which matrices are posed, and the held-out regimes."""

from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import Literal

from pydantic import Field

from avr_gym.core.errors import UserError
from avr_gym.core.ladder import LadderControls
from avr_gym.core.randomness import Split
from avr_gym.families.logic_matrix.lattice import LATTICES, LAYERS
from avr_gym.families.logic_matrix.levels import LADDER, ROWS, Level, Nesting, settled
from avr_gym.families.logic_matrix.rules import Moves, Rule, operations_in

Regime = Literal["layer_operation", "rule_pair", "larger_lattice"]

HELD_OUT_OPERATION = {"dots": "AND", "shapes": "OR", "edges": "MINUS", "lines": "XOR"}
HELD_OUT_PAIR = ("AND", "OR")
_LARGEST_ON_THE_LADDER = max(level.lattice for level in LADDER.rows)


class LogicMatrixControls(LadderControls):
    lattice: int | None = Field(None, ge=LATTICES[0], le=LATTICES[-1], description="the points along a panel's side")
    layers: int | None = Field(None, ge=1, le=len(LAYERS), description="how many of dots, shapes, edges and lines")
    noise: int | None = Field(None, ge=0, lt=len(LAYERS), description="how many of the layers follow no rule")
    operands: int | None = Field(None, ge=2, le=5, description="how many operands a rule has")
    moves: Moves | None = Field(None, description="how an operand may be turned, mirrored and shifted")
    mixing: bool | None = Field(None, description="whether dots and shapes are operands of each other's rules")
    nesting: Nesting | None = Field(None, description="the form of the rules that have three operands or more")
    columns: bool | None = Field(None, description="whether a rule may run along the columns, if there are 3 rows")
    rows: int | None = Field(None, ge=ROWS[0], le=ROWS[-1], description="the fewest rows; the proof may need more")
    regime: Regime | None = Field(None, description="what only the test split has")

    def played(self, level: Level, split: Split) -> Level:
        """With what the regime needs, and as many rows as the proof needs."""
        if self.regime == "rule_pair":
            if level.noise + 2 > len(LAYERS):
                raise UserError("regime=rule_pair needs two layers with a rule; lower noise")
            level = level._replace(layers=max(level.layers, level.noise + 2))
        if self.regime == "larger_lattice":
            if level.lattice == LATTICES[-1]:
                raise UserError(f"regime=larger_lattice needs a lattice below {LATTICES[-1]}")
            if split == "test":
                level = level._replace(lattice=max(level.lattice, _LARGEST_ON_THE_LADDER) + 1)
        return settled(level)


def suits(regime: Regime | None, split: Split, readings: Mapping[str, Sequence[Rule]]) -> bool:
    """Whether rules belong in a split: a test puzzle needs what is held out, and no other can be read as having it.

    Args:
        regime: What is held out.
        split: The puzzle's.
        readings: For each layer with a rule, the ways to write it, such as (a MINUS b) MINUS c and a MINUS (b OR c).
    """
    if regime not in ("layer_operation", "rule_pair"):
        return True

    def has(layer: str, operation: str) -> bool:
        found = [operation in operations_in(rule.expression) for rule in readings[layer]]
        return all(found) if split == "test" else any(found)

    if regime == "layer_operation":
        held_out = any(has(layer, HELD_OUT_OPERATION[layer]) for layer in readings)
    else:
        held_out = any(all(map(has, pair, HELD_OUT_PAIR)) for pair in permutations(readings, 2))
    return held_out == (split == "test")
