"""A puzzle: a hidden rule, one scene that follows it and one that does not."""

from typing import Any, NamedTuple

from avr_gym.core.randomness import Split, short_hash, split_of
from avr_gym.families.zendo.board import Scene, deal
from avr_gym.families.zendo.levels import Level
from avr_gym.families.zendo.proof import Example
from avr_gym.scene_rules import And, Odd, Or, Rule, atoms_of, rule_to_json
from avr_gym.scene_rules.notation import KIND_OF


def shown(positive: Scene, negative: Scene) -> bytes:
    """What decides the split, so that no picture is in two."""
    return bytes(positive.cells + negative.cells)


class ZendoPuzzle(NamedTuple):
    difficulty: int
    level: Level
    rule: Rule
    positive: Scene
    negative: Scene

    @property
    def split(self) -> Split:
        return split_of(shown(self.positive, self.negative))

    @property
    def examples(self) -> tuple[Example, Example]:
        return Example(self.positive, True), Example(self.negative, False)

    def dealt(self, tests: int) -> Scene:
        """The pieces that the board puts into the next test, after so many."""
        return deal(self.level.given, self.positive, self.negative, tests)

    def digest(self) -> str:
        return short_hash(shown(self.positive, self.negative) + repr(rule_to_json(self.rule)).encode())

    def to_dict(self) -> dict[str, Any]:
        return {
            "difficulty": self.difficulty,
            "level": self.level._asdict(),
            "positive": self.positive.to_json(),
            "negative": self.negative.to_json(),
            "answer": {"rule": rule_to_json(self.rule)},
        }

    def traits(self) -> dict[str, list[str]]:
        atoms = atoms_of(self.rule)
        form = "one atom"
        if isinstance(self.rule, And | Or | Odd):
            form = "mixed" if len(self.rule.rules) < len(atoms) else type(self.rule).__name__.lower()
        return {
            "difficulty": [str(self.difficulty)],
            "form": [form],
            "atom": sorted({KIND_OF[type(atom)] for atom in atoms}),
        }
