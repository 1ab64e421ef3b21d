"""Makes quick puzzles several at a time.

Drawing one picture empties the processor's caches, and a generator that starts cold takes up to twice as long. A
puzzle is a pure function of its index, so it is the same whenever it is made.
"""

from collections.abc import Callable, Sequence
from typing import Any

from avr_gym.core.catalog import Generated, Stored


class Lookahead:
    """Looks further ahead each time that it has foreseen all indices, so that a wrong guess wastes little."""

    def __init__(self) -> None:
        self._catalog: Generated | None = None
        self._made: dict[int, tuple[str, Any]] = {}
        self._count, self._expected = 0, -1

    def get(self, catalog: Generated | Stored, index: int, upcoming: Callable[[int], Sequence[int]]) -> tuple[str, Any]:
        """What `catalog.get(index)` gives.

        Args:
            catalog: The puzzles.
            index: The one that is wanted now.
            upcoming: Guesses a given number of the indices that will be wanted next.
        """
        same = catalog is self._catalog
        if same and index in self._made:
            return self._made.pop(index)
        found, most = catalog.get(index), catalog.task.made_ahead
        if most and isinstance(catalog, Generated):
            self._count = min(2 * self._count + 1, most) if same and index == self._expected else 0
            *ahead, self._expected = upcoming(self._count + 1)
            self._catalog, self._made = catalog, {later: catalog.get(later) for later in ahead}
        return found
