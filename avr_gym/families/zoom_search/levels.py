"""The ladder."""

from typing import Literal, NamedTuple

from avr_gym.core.ladder import Ladder
from avr_gym.families.zoom_search.layout import Layout

Link = Literal["step", "seek", "sum"]
SPARE_ZOOMS = 2


class Level(NamedTuple):
    """The dials of one difficulty. `ZoomSearchControls` says what each means."""

    columns: int
    candidates: int
    chain: int
    link: Link
    depth: int

    @property
    def layout(self) -> Layout:
        return Layout(self.columns)

    @property
    def rows(self) -> int:
        """Of the matrix: enough that few wrong rules fit by chance."""
        return 0 if not self.depth else 3 if self.depth <= 4 else 4 if self.depth <= 7 else 5

    @property
    def length(self) -> int:
        """All tiles of the chain, those of the matrix too."""
        return self.chain + 3 * self.rows

    @property
    def need(self) -> int:
        """The zooms of the worst case, in which the start is the last candidate tried. A missing mark takes none."""
        return self.candidates - 1 + self.length - (1 if self.depth else 0)


LADDER = Ladder(
    [
        Level(columns=9, candidates=1, chain=1, link="step", depth=0),
        Level(columns=9, candidates=3, chain=1, link="step", depth=0),
        Level(columns=9, candidates=1, chain=3, link="step", depth=0),
        Level(columns=10, candidates=2, chain=4, link="seek", depth=0),
        Level(columns=12, candidates=3, chain=5, link="sum", depth=0),
        Level(columns=12, candidates=1, chain=0, link="seek", depth=2),
        Level(columns=12, candidates=1, chain=1, link="seek", depth=3),
        Level(columns=14, candidates=1, chain=2, link="sum", depth=4),
        Level(columns=15, candidates=1, chain=1, link="sum", depth=5),
        Level(columns=15, candidates=1, chain=2, link="sum", depth=6),
    ]
)
