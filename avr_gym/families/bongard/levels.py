"""The ladder."""

from typing import NamedTuple

from avr_gym.core.ladder import Ladder

QUERIES = 8
FEWEST_EXAMPLES, MOST_EXAMPLES = 4, 20


class Level(NamedTuple):
    """The dials of one difficulty, which `BongardControls` describes. The first four are its language of rules."""

    atoms: int
    attributes: int
    kinds: int
    detail: int
    least_detail: int
    mixed: bool
    objects: tuple[int, int]
    examples: int
    twins: int
    decoys: int


LADDER = Ladder(
    [
        Level(1, 2, 1, 1, 0, False, (3, 4), 6, 4, 0),
        Level(1, 3, 3, 2, 0, False, (2, 5), 6, 4, 0),
        Level(1, 4, 5, 2, 0, False, (2, 5), 6, 4, 0),
        Level(2, 3, 1, 1, 0, False, (2, 5), 6, 4, 0),
        Level(2, 3, 3, 2, 0, False, (2, 5), 9, 6, 0),
        Level(2, 4, 5, 2, 0, False, (3, 5), 9, 5, 0),
        Level(3, 3, 2, 2, 0, False, (3, 5), 9, 6, 0),
        Level(3, 3, 3, 2, 1, True, (3, 6), 12, 3, 0),
        Level(3, 4, 4, 2, 1, True, (3, 6), 12, 2, 1),
        Level(3, 4, 5, 2, 2, True, (4, 6), 12, 0, 1),
    ]
)
