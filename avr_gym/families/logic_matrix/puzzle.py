"""A logic matrix with its rules."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from avr_gym.core.randomness import Split, short_hash
from avr_gym.families.logic_matrix.lattice import names_in
from avr_gym.families.logic_matrix.levels import Level
from avr_gym.families.logic_matrix.rules import Matrix, Rule, operations_in
from avr_gym.families.logic_matrix.wording import formula


class LogicMatrixPuzzle(NamedTuple):
    split: Split
    difficulty: int
    level: Level
    matrix: Matrix
    rules: Mapping[str, Rule]
    """By layer. A layer of the matrix that has none is noise."""

    @property
    def noise(self) -> list[str]:
        return [layer for layer in self.matrix.panels if layer not in self.rules]

    def answer(self) -> dict[str, list[str]]:
        """The members of the missing panel, in each layer that has a rule."""
        matrix = self.matrix
        return {layer: names_in(matrix.answer(rule), layer, matrix.lattice) for layer, rule in self.rules.items()}

    def digest(self) -> str:
        return short_hash(repr((self.matrix.lattice, list(self.matrix.panels.items()))))

    def to_dict(self) -> dict[str, Any]:
        lattice, rows, panels = self.matrix
        return {
            "difficulty": self.difficulty,
            "lattice": lattice,
            "panels": [
                {layer: names_in(masks[place], layer, lattice) for layer, masks in panels.items()}
                for place in range(3 * rows - 1)
            ],
            "rules": {
                layer: {"along": rule.along, "formula": formula(rule.expression)} for layer, rule in self.rules.items()
            },
            "noise": self.noise,
            "answer": self.answer(),
        }

    def traits(self) -> dict[str, list[str]]:
        operations = {layer: sorted(operations_in(rule.expression)) for layer, rule in self.rules.items()}
        return {
            "difficulty": [str(self.difficulty)],
            "layer": list(self.rules),
            "operation": sorted({name for names in operations.values() for name in names}),
            "layer_operation": [f"{layer} {name}" for layer, names in operations.items() for name in names],
            "along": sorted({rule.along for rule in self.rules.values()}),
            "lattice": [str(self.matrix.lattice)],
        }
