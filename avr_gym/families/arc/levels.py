"""The ladder."""

from typing import NamedTuple

from avr_gym.core.ladder import Ladder


class Level(NamedTuple):
    """One row of dials. `ArcControls` says what each means."""

    steps: int
    terms: int
    reach: int
    argument: int
    branches: int
    exclusive: int
    chained: int
    objects: int
    side: int
    examples: int


LADDER = Ladder(
    [
        Level(1, 1, 0, 0, 0, 0, 0, objects=3, side=9, examples=3),
        Level(1, 1, 1, 0, 0, 0, 0, objects=4, side=11, examples=3),
        Level(1, 1, 0, 1, 0, 0, 0, objects=4, side=11, examples=3),
        Level(2, 1, 1, 0, 0, 0, 0, objects=4, side=12, examples=3),
        Level(1, 2, 1, 1, 0, 0, 0, objects=5, side=13, examples=4),
        Level(2, 1, 1, 1, 0, 0, 1, objects=5, side=13, examples=4),
        Level(2, 2, 1, 2, 0, 0, 1, objects=5, side=14, examples=5),
        Level(2, 2, 2, 2, 1, 0, 1, objects=5, side=14, examples=5),
        Level(3, 2, 2, 2, 1, 1, 1, objects=5, side=15, examples=6),
        Level(3, 2, 3, 2, 2, 2, 2, objects=5, side=15, examples=6),
    ]
)
