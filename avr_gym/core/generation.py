"""Generates the puzzles of a ladder: it picks the level, and tries again until a puzzle is sound and in its split."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from avr_gym.core.errors import UserError
from avr_gym.core.ladder import Ladder, LadderControls
from avr_gym.core.randomness import Draw, Split, pick, split_of, stream

P = TypeVar("P")


class Order(NamedTuple):
    """What one puzzle is to be."""

    id: str
    split: Split
    difficulty: int
    level: Any
    """The row of the ladder, as `LadderControls.played` gave it."""
    controls: Any
    draw: Draw
    """The only source of chance. It goes on from one attempt to the next."""

    def takes(self, content: str | bytes) -> bool:
        """Whether a puzzle with this content belongs to the split. Ask before anything costly is done with it.

        Args:
            content: A part of the puzzle that every copy of it shares, such as its rule with its first panel.
        """
        return split_of(content) == self.split


class LadderGenerator(Generic[P]):
    """A pure function from a puzzle id to a puzzle, for `Task.generator`.

    Args:
        attempt: A function at the top of a module, which returns a puzzle, or None to be called again.
        ladder: The task's.
        split: The split that the puzzles must be in.
        controls: They choose among the levels, each of which is as likely as the others.
        most_attempts: After so many, the settings are taken to allow no puzzle.
    """

    def __init__(
        self,
        attempt: Callable[[Order], P | None],
        ladder: Ladder[Any],
        split: Split,
        controls: LadderControls,
        most_attempts: int = 5000,
    ) -> None:
        self._attempt, self._split, self._controls, self._most_attempts = attempt, split, controls, most_attempts
        self._choices = list(ladder.played(controls, split).items())

    def __call__(self, puzzle_id: str) -> P:
        draw = stream(puzzle_id)
        order = Order(puzzle_id, self._split, *pick(draw, self._choices), self._controls, draw)
        for _ in range(self._most_attempts):
            if (puzzle := self._attempt(order)) is not None:
                return puzzle
        raise UserError(f"no sound puzzle was found for {puzzle_id}; its settings ask for too much at once")
