"""A puzzle as a small immutable value."""

from typing import Any, NamedTuple

from avr_gym.core.randomness import Split, short_hash
from avr_gym.families.long_matrix.levels import NAMES, ROWS, Level
from avr_gym.families.long_matrix.rules import Link, Rule

Matrix = tuple[tuple[tuple[int, ...], ...], ...]
"""The values by attribute, row and column, with those of the missing panel."""


class LongMatrixPuzzle(NamedTuple):
    split: Split
    difficulty: int | None
    """None for a puzzle from a file of I-RAVEN-X."""
    level: Level
    values: Matrix
    rules: tuple[tuple[int, Rule], ...]
    """Each attribute that follows a rule, with it. A link comes after the attributes that it needs from its panel."""

    @property
    def answer(self) -> dict[str, int]:
        """The missing value of each attribute that follows a rule."""
        return {NAMES[attribute]: self.values[attribute][-1][-1] for attribute in sorted(dict(self.rules))}

    def best_copy(self) -> int:
        """The most values of the answer that one shown panel has."""
        matches = [
            [value == self.values[attribute][-1][-1] for row in self.values[attribute] for value in row][:-1]
            for attribute, _ in self.rules
        ]
        return max(map(sum, zip(*matches)))

    def digest(self) -> str:
        shown = [(*rows[:-1], rows[-1][:-1]) for rows in self.values]
        return short_hash(str((shown, self.answer)))

    def to_dict(self) -> dict[str, Any]:
        return {
            "split": self.split,
            "difficulty": self.difficulty,
            "level": self.level._asdict() | {"rules": list(self.level.rules)},
            "matrix": {name: [list(rows[row]) for row in range(ROWS)] for name, rows in zip(NAMES, self.values)},
            "rules": {NAMES[attribute]: _described(rule) for attribute, rule in self.rules},
            "answer": {"values": self.answer},
        }

    def traits(self) -> dict[str, list[str]]:
        traits = {} if self.difficulty is None else {"difficulty": [str(self.difficulty)]}
        traits["rule"] = sorted({rule.kind for _, rule in self.rules})
        traits |= {dial: [str(getattr(self.level, dial))] for dial in ("columns", "range", "confounders")}
        return traits | {"terms": [str(self.level.terms if self.level.links else 0)]}


def _described(rule: Rule) -> dict[str, Any]:
    if isinstance(rule, Link):
        terms = [{"sign": sign, "attribute": NAMES[other], "back": back} for back, other, sign in rule.terms]
        return {"kind": rule.kind, "terms": terms}
    return rule._asdict()
