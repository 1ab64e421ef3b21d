"""Reads the board from the first view, and a mark from a zoom. Pixels that are not ours read as None."""

from functools import lru_cache

from avr_gym.core.boxes import Region
from avr_gym.families.zoom_search.drawing import CLUE, CLUE_MARK, COLORS, sprite
from avr_gym.families.zoom_search.layout import PIXELS
from avr_gym.families.zoom_search.levels import Level
from avr_gym.families.zoom_search.puzzle import Board
from avr_gym.families.zoom_search.rules import DIGITS, LOOKS, Look, Mark
from avr_gym.imaging.images import Image


@lru_cache(maxsize=16)
def _looks_by_pixels(side: int) -> dict[bytes, Look]:
    return {sprite(look, side).tobytes(): look for look in LOOKS}


def _look(image: Image, box: Region) -> Look | None:
    x1, y1, x2, y2 = box
    return _looks_by_pixels(x2 - x1).get(image[y1:y2, x1:x2].tobytes())


def _digit(image: Image, x: float, y: float, side: float, place: int) -> int | None:
    """By the colour of its quarter of the mark, to the left of the numeral."""
    color = tuple(image[int(y + side * (0.26 + place // 2 * 0.48)), int(x + side * (0.085 + place % 2 * 0.485))])
    return COLORS.index(color) if color in COLORS else None


def read_board(image: Image, level: Level) -> Board | None:
    layout, clue = level.layout, _look(image, CLUE)
    looks = tuple(filter(None, (_look(image, layout.box(tile)) for tile in range(layout.tiles))))
    if clue is None or len(looks) < layout.tiles:
        return None
    return Board(level, looks, clue, _digit(image, *CLUE_MARK, 0))


def read_mark(image: Image, level: Level, tile: int, region: Region) -> Mark | None:
    """The mark of a tile in the view of a region that holds it."""
    x1, y1, x2, _ = level.layout.mark_box(tile)
    scale = PIXELS / (region[2] - region[0])
    place = (x1 - region[0]) * scale, (y1 - region[1]) * scale, (x2 - x1) * scale
    mark = tuple(digit for index in range(DIGITS) if (digit := _digit(image, *place, index)) is not None)
    return mark if len(mark) == DIGITS else None
