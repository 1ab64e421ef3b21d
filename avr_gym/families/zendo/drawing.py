"""The pictures: the two first scenes side by side, and a tested scene beside the next deal."""

from functools import cache

from avr_gym.core.boxes import Region
from avr_gym.families.zendo.board import NO_PIECES, PIECES, SIDE, Scene
from avr_gym.imaging import canvas as paint
from avr_gym.imaging.canvas import Canvas, Shape
from avr_gym.imaging.images import Image

WIDTH, HEIGHT = 560, 336
CELL = 80
TOP = 80
POSITIVE_LEFT, NEGATIVE_LEFT, ALONE_LEFT = 28, 304, 160
# The palette's red is a vermilion, which people and models take for orange.
COLORS = {"red": (208, 28, 36), "blue": paint.BLUE, "yellow": paint.YELLOW}

_RADIUS = {"small": 15, "large": 31}
_TICK = paint.line([(-9, 0), (-3, 7), (9, -8)], 4)
_CROSS = Shape((((-7, -7), (7, 7)), ((-7, 7), (7, -7))), 4)

_CAPTIONS = {True: "follows the rule", False: "breaks the rule", None: "dealt for the next test"}

Place = tuple[int, bool | None]
"""A board's left edge, and whether its scene follows the rule. A deal has no label."""


def corner(left: int, cell: int) -> tuple[int, int]:
    return left + cell % SIDE * CELL, TOP + cell // SIDE * CELL


def draw_examples(positive: Scene, negative: Scene, region: Region | None = None) -> Image:
    return _draw({(POSITIVE_LEFT, True): positive, (NEGATIVE_LEFT, False): negative}, region)


def draw_tested(scene: Scene, follows: bool, dealt: Scene = NO_PIECES) -> Image:
    if len(dealt):
        return _draw({(POSITIVE_LEFT, follows): scene, (NEGATIVE_LEFT, None): dealt})
    return _draw({(ALONE_LEFT, follows): scene})


def _draw(scenes: dict[Place, Scene], region: Region | None = None) -> Image:
    canvas = Canvas(WIDTH, HEIGHT, region)
    if region is None:
        canvas.image[:] = _empty(tuple(scenes))
    else:
        _draw_boards(canvas, tuple(scenes))
    for (left, _), scene in scenes.items():
        for cell in scene.taken:
            piece, (x, y) = PIECES[scene.cells[cell]], corner(left, cell)
            if canvas.shows(x, y, x + CELL, y + CELL):
                face, edge = _shapes(piece["shape"], piece["size"])
                canvas.draw(face, x + CELL / 2, y + CELL / 2, COLORS[piece["color"]])
                canvas.draw(edge, x + CELL / 2, y + CELL / 2, paint.INK)
    return canvas.image


@cache
def _empty(places: tuple[Place, ...]) -> Image:
    canvas = Canvas(WIDTH, HEIGHT)
    _draw_boards(canvas, places)
    return canvas.image


def _draw_boards(canvas: Canvas, places: tuple[Place, ...]) -> None:
    for left, follows in places:
        caption, mark_width = _CAPTIONS[follows], 0 if follows is None else 28
        start = left + (SIDE * CELL - paint.text_width(caption, 15) - mark_width) / 2
        if follows is not None:
            canvas.draw(_TICK if follows else _CROSS, start + 9, 28, paint.GREEN if follows else paint.INK)
        canvas.text(caption, start + mark_width, 28, 15, paint.GREY if follows is None else paint.INK, align="left")
        right, bottom = left + SIDE * CELL, TOP + SIDE * CELL
        canvas.box(left - 1, TOP - 1, right + 2, bottom + 2, paint.GREY)
        canvas.box(left + 1, TOP + 1, right, bottom, paint.PAPER)
        for step in range(CELL, SIDE * CELL, CELL):
            canvas.box(left + step, TOP + 1, left + step + 1, bottom, paint.FAINT)
            canvas.box(left + 1, TOP + step, right, TOP + step + 1, paint.FAINT)
        for place in range(SIDE):
            if canvas.shows(left, TOP - 30, right, TOP):
                canvas.text("abc"[place], left + (place + 0.5) * CELL, TOP - 15, 12, paint.GREY)
            if canvas.shows(left - 26, TOP, left, bottom):
                canvas.text("123"[place], left - 13, TOP + (place + 0.5) * CELL, 12, paint.GREY)


@cache
def _shapes(shape: str, size: str) -> tuple[Shape, Shape]:
    """A piece's face and its edge."""
    radius = _RADIUS[size]
    face = paint.circle(radius)
    if shape == "square":
        face = paint.regular(4, radius * 1.27, 45)
    if shape == "triangle":
        face = paint.polygon([(0, -radius * 0.95), (radius * 1.05, radius * 0.9), (-radius * 1.05, radius * 0.9)])
    return face, face.outlined(2)
