"""A family's levels as data: a row of dials for each difficulty."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import Field

from avr_gym.core.errors import UserError
from avr_gym.core.randomness import Split
from avr_gym.core.settings import Controls, Span

L = TypeVar("L")


class LadderControls(Controls):
    """The controls of a task with a ladder. A field that is named after a dial sets that dial at every level."""

    difficulty: Span | None = Field(None, description="a level of the ladder, or a range of levels")

    def played(self, level: Any, split: Split) -> Any:
        """A level as it is played. Override it if a held-out regime changes dials, or one dial depends on another.

        Raise `UserError` if the dials allow no puzzle, so that they are refused when the environment is made.

        Args:
            level: A row of the ladder, with the dials that these controls set.
            split: The split that is played.
        """
        return level


@dataclass(frozen=True)
class Ladder(Generic[L]):
    """The levels of a task, from the easiest.

    Attributes:
        rows: For each difficulty from 0, its dials as a named tuple.
        default: The lowest and the highest difficulty that is played if none is asked for.
    """

    rows: Sequence[L]
    default: tuple[int, int] = (0, 4)

    def levels(self, controls: LadderControls) -> dict[int, L]:
        """The dials of each difficulty that the controls allow, changed where the controls set one."""
        lowest, highest = controls.difficulty or self.default
        if controls.difficulty and (lowest < 0 or highest >= len(self.rows)):
            raise UserError(f"difficulty: the valid values are {', '.join(map(str, range(len(self.rows))))}")
        given = {name: value for name, value in controls if value is not None and name != "difficulty"}
        rows: Sequence[Any] = self.rows
        return {
            difficulty: row._replace(**{name: given[name] for name in row._fields if name in given})
            for difficulty, row in enumerate(rows)
            if lowest <= difficulty <= highest
        }

    def played(self, controls: LadderControls, split: Split) -> dict[int, L]:
        """The same, as `LadderControls.played` has them in a split. Puzzles are made with these."""
        return {difficulty: controls.played(level, split) for difficulty, level in self.levels(controls).items()}
