"""A puzzle as an immutable value."""

from typing import Any, NamedTuple

from avr_gym.core.randomness import Split, short_hash, split_of
from avr_gym.families.bongard.levels import Level
from avr_gym.families.bongard.rules import named_by
from avr_gym.families.bongard.scenes import VOCABULARY, Board, Scene
from avr_gym.scene_rules import AllDifferent, AllEqual, And, Not, Or, Related, Rule, atoms_of, in_words, rule_to_json
from avr_gym.scene_rules.notation import KIND_OF


def content_of(rule_in_words: str, first: Scene) -> str:
    """What decides the split of a puzzle: its rule and its first example."""
    return f"{rule_in_words} {[tuple(item) for item in first.items]} {first.contacts}"


class BongardPuzzle(NamedTuple):
    difficulty: int
    level: Level
    rule: Rule
    board: Board
    labels: tuple[bool, ...]
    """Whether each query follows the rule."""

    @property
    def split(self) -> Split:
        return split_of(content_of(in_words(self.rule, VOCABULARY), self.board.positives[0]))

    def digest(self) -> str:
        return short_hash(str([(list(map(tuple, scene.items)), scene.contacts) for scene in self.board.scenes]))

    def to_dict(self) -> dict[str, Any]:
        return {
            "difficulty": self.difficulty,
            "rule": rule_to_json(self.rule),
            "rule_in_words": in_words(self.rule, VOCABULARY),
            **{part: [scene.to_dict() for scene in scenes] for part, scenes in zip(Board._fields, self.board)},
            "answer": {"labels": list(self.labels)},
        }

    def traits(self) -> dict[str, list[str]]:
        atoms = atoms_of(self.rule)
        kinds = {atom.relation if isinstance(atom, Related) else KIND_OF[type(atom)] for atom in atoms}
        attributes = {name for atom in atoms for name, _ in named_by(atom)}
        attributes |= {atom.attribute for atom in atoms if isinstance(atom, AllEqual | AllDifferent)}
        return {
            "difficulty": [str(self.difficulty)],
            "form": [_form(self.rule)],
            "atom": sorted(kind.replace("_", " ") for kind in kinds),
            "attribute": sorted(attributes) or ["none"],
        }


def _form(rule: Rule) -> str:
    if not isinstance(rule, And | Or):
        return "negated atom" if isinstance(rule, Not) else "atom"
    word, other = ("and", "or") if isinstance(rule, And) else ("or", "and")
    if isinstance(rule.rules[0], And | Or):
        return f"(A {other} B) {word} C"
    return f" {word} ".join("ABC"[: len(rule.rules)])
