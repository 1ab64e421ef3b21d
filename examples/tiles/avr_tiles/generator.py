"""Which walls there are: the ladder, the controls, and the function from an id to a wall."""

from pydantic import Field

from avr_gym.core.ladder import Ladder, LadderControls
from avr_gym.core.randomness import Split, pick, stream
from avr_tiles.puzzle import HOLE, SIDE, Level, Wall, smallest_size

LADDER = Ladder([Level(2, 5), Level(3, 5), Level(4, 4), Level(5, 3), Level(6, 2)], default=(0, 2))


class TilesControls(LadderControls):
    largest: int | None = Field(None, ge=2, le=6, description="the side of the largest tile, at every level")
    colors: int | None = Field(None, ge=2, le=5, description="how many colours a tile may have, at every level")


def generate(split: Split, levels: dict[int, Level], puzzle_id: str) -> Wall:
    draw = stream(puzzle_id)  # The only source of chance, so that a puzzle is a pure function of its id.
    difficulty, level = pick(draw, list(levels.items()))
    size, places = pick(draw, range(max(level.largest - 1, 2), level.largest + 1)), range(SIDE - HOLE + 1)
    while True:
        tile = tuple(tuple(pick(draw, range(level.colors)) for _ in range(size)) for _ in range(size))
        wall = Wall(difficulty, level, tile, (pick(draw, places), pick(draw, places)))
        # The proof that there is one answer: no smaller tile fits what is shown.
        if wall.split == split and smallest_size(wall.cells) == size:
            return wall
