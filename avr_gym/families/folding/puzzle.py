"""A folding puzzle: what is shown of it, and the truth behind that."""

from typing import Any, Literal, NamedTuple

from avr_gym.core.randomness import Split, short_hash
from avr_gym.families.folding.levels import Level, TestSheet
from avr_gym.families.folding.rules import Fold, Holes, Step


class Hidden(NamedTuple):
    """A step of which only the kind is told."""

    kind: Literal["fold", "turn"]


class Evidence(NamedTuple):
    """The test sheet, which went through the same steps and was punched elsewhere."""

    punches: Holes
    holes: Holes
    kind: TestSheet


class Question(NamedTuple):
    """All that an agent is shown."""

    size: int
    steps: tuple[Step | Hidden, ...]
    punches: Holes
    evidence: Evidence | None = None

    def known_steps(self) -> list[Step]:
        """The steps before the first hidden one. The paper's outline is shown only that far."""
        known = []
        for step in self.steps:
            if isinstance(step, Hidden):
                break
            known.append(step)
        return known


class FoldingPuzzle(NamedTuple):
    split: Split
    difficulty: int
    level: Level
    question: Question
    steps: tuple[Step, ...]
    holes: Holes

    def digest(self) -> str:
        return short_hash(repr(self.question))

    def to_dict(self) -> dict[str, Any]:
        question, evidence = self.question, self.question.evidence
        steps = [
            {"kind": type(step).__name__.lower(), **step._asdict(), "hidden": isinstance(shown, Hidden)}
            for step, shown in zip(self.steps, question.steps)
        ]
        test_sheet = evidence and {
            "punches": as_json(evidence.punches),
            "holes": as_json(evidence.holes),
            "kind": evidence.kind,
        }
        return {
            "split": self.split,
            "difficulty": self.difficulty,
            "size": question.size,
            "steps": steps,
            "punches": as_json(question.punches),
            "test_sheet": test_sheet,
            "answer": {"holes": as_json(self.holes)},
        }

    def traits(self) -> dict[str, list[str]]:
        folds, evidence = [step for step in self.steps if isinstance(step, Fold)], self.question.evidence
        return {
            "difficulty": [str(self.difficulty)],
            "folds": [str(len(folds))],
            "diagonal_folds": [str(sum(fold.diagonal for fold in folds))],
            "hidden_folds": [str(self.level.hidden)],
            "test_sheet": ["none" if evidence is None else evidence.kind],
            "shapes": [self.level.shapes],
            "holes": [str(len(self.holes))],
        }


def as_json(holes: Holes) -> list[dict[str, Any]]:
    return [hole._asdict() for hole in holes]
