"""The ladder, and what its dials need of each other."""

from functools import cache
from typing import Literal, NamedTuple

from avr_gym.core.errors import UserError
from avr_gym.core.ladder import Ladder
from avr_gym.families.logic_matrix.lattice import LAYERS, members
from avr_gym.families.logic_matrix.rules import Language, Moves, operands_of

Nesting = Literal["any", "xor", "xor_of_pairs"]
ROWS = range(3, 6)

_FORMS = {2: 3, 3: 13, 4: 79, 5: 547}
"""By the number of operands, about how many rules there are for each sequence of operands."""
_MOST_HALVES = 5_000_000
"""The proof goes through each sequence of operands of the longer half of a rule."""


class Level(NamedTuple):
    """The dials of one difficulty. `LogicMatrixControls` describes each."""

    lattice: int
    layers: int
    noise: int
    operands: int
    moves: Moves
    mixing: bool
    nesting: Nesting
    columns: bool = True
    rows: int = 3

    @property
    def language(self) -> Language:
        return Language(self.operands, self.moves, self.mixing, self.columns)


LADDER = Ladder(
    [
        Level(3, 1, 0, 2, "none", False, "any", columns=False),
        Level(3, 2, 0, 2, "none", False, "any"),
        Level(4, 3, 1, 2, "none", False, "any"),
        Level(4, 2, 0, 2, "turns", False, "any"),
        Level(4, 4, 1, 2, "turns", True, "any"),
        Level(4, 2, 0, 3, "mirrors", True, "any"),
        Level(5, 3, 1, 3, "turns", True, "any"),
        Level(5, 3, 0, 3, "turns_or_steps", True, "xor"),
        Level(5, 3, 0, 4, "turns_or_steps", True, "xor"),
        Level(5, 3, 0, 4, "turns_and_steps", True, "xor_of_pairs"),
    ]
)


@cache
def settled(level: Level) -> Level:
    """A level with as many rows as its proof needs, and without what its other dials rule out.

    Raises:
        UserError: If no puzzle can have these dials.
    """
    if level.noise >= level.layers:
        raise UserError(f"noise={level.noise} leaves none of {level.layers} layers with a rule; raise layers")
    level = level._replace(mixing=level.mixing and level.layers > 1)
    if len(operands_of(level.language, "dots", level.lattice)) ** ((level.operands + 1) // 2) > _MOST_HALVES:
        raise UserError(f"operands={level.operands} with moves={level.moves} is more than the proof can search")
    for rows in range(level.rows, ROWS.stop):
        longer = level._replace(rows=rows, columns=level.columns and rows == 3)
        if all(_has_evidence(longer, layer) for layer in LAYERS):
            return longer
    raise UserError(f"lattice={level.lattice} is too small to single out one of so many rules; raise lattice")


def _has_evidence(level: Level, layer: str) -> bool:
    """Whether the examples hold a fifth more bits than it takes to name a rule, so that few rules fit by chance."""
    language, size = level.language, level.language.most_operands(layer)
    rules = len(language.directions) * _FORMS[size] * len(operands_of(language, layer, level.lattice)) ** size
    return 5 * (level.rows - 1) * len(members(layer, level.lattice)) >= 6 * rules.bit_length()
