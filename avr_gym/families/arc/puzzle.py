"""A puzzle: examples of a transformation, and one test input with its output."""

from typing import Any, NamedTuple

from avr_gym.core.randomness import Split, short_hash
from avr_gym.families.arc.rules import Rule
from avr_gym.families.arc.scenes import Grid

Pair = tuple[Grid, Grid]


def as_lists(grid: Grid) -> list[list[int]]:
    return [list(row) for row in grid]


def size_of(grid: Grid) -> tuple[int, int]:
    return len(grid), len(grid[0])


def content_of(pairs: tuple[Pair, ...]) -> bytes:
    return b"|".join(b"/".join(grid) for pair in pairs for grid in pair)


class ArcPuzzle(NamedTuple):
    split: Split
    examples: tuple[Pair, ...]
    test: Grid
    output: Grid
    task: str = ""
    """The name of the task in its data set. A generated puzzle has none."""
    rule: Rule | None = None
    difficulty: int | None = None

    def digest(self) -> str:
        return short_hash(content_of((*self.examples, (self.test, self.output))))

    def to_dict(self) -> dict[str, Any]:
        """A task as in the files of ARC-AGI, with one test."""
        origin = {"task": self.task} if self.rule is None else {"difficulty": self.difficulty}
        return {
            "split": self.split,
            **origin,
            "train": [{"input": as_lists(before), "output": as_lists(after)} for before, after in self.examples],
            "test": [{"input": as_lists(self.test), "output": as_lists(self.output)}],
            "answer": {"grid": as_lists(self.output)},
        }

    def traits(self) -> dict[str, list[str]]:
        traits = {
            "task": [self.task or self.digest()],
            "examples": [str(len(self.examples))],
            "size": ["kept" if size_of(self.test) == size_of(self.output) else "changed"],
        }
        if self.rule is None:
            return traits
        steps = self.rule.steps
        actions = {action.name for step in steps for action in step.actions} | ({"crop"} if self.rule.crops else set())
        return traits | {
            "difficulty": [str(self.difficulty)],
            "action": sorted(actions),
            "selector": sorted({term.test.name for step in steps for term in step.condition.terms}) or ["all"],
        }
