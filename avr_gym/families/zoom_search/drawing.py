"""Draws the first view, any region of it, and a draft."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from avr_gym.core.boxes import Region
from avr_gym.families.zoom_search.layout import HEADER, MARK_SIDE, MARK_START, PIXELS, Layout
from avr_gym.families.zoom_search.puzzle import Board, ZoomSearchPuzzle
from avr_gym.families.zoom_search.rules import BASE, Look, Mark
from avr_gym.imaging import canvas as paint
from avr_gym.imaging.canvas import FAINT, GREY, INK, PAPER, WHITE, Canvas, Color, Shape, circle, polygon, regular
from avr_gym.imaging.images import Image

COLORS = (paint.BLUE, paint.ORANGE, paint.GREEN, paint.YELLOW, paint.RED, paint.SKY, paint.PINK)
"""Of the numbers on the tiles, and of the digits in the marks."""
_DIGIT_COLORS = (WHITE, INK, WHITE, INK, WHITE, INK, INK)

CLUE: Region = (130, 2, 238, 110)
CLUE_MARK = (250, 16, 80)
"""The left, the top and the side of the mark that gives the start's first digit."""
_ANSWER_SIDE = 112
_TILE = (232, 234, 238)


@lru_cache(maxsize=512)
def _outline(shape: int, radius: float) -> Shape:
    if shape == 0:
        return circle(0.92 * radius)
    star = zip(regular(5, 1.16).paths[0], regular(5, 0.62, 36).paths[0])
    arm = 0.42
    corners = {
        1: [(0, -1.12), (1.06, 0.72), (-1.06, 0.72)],
        2: [(-0.82, -0.82), (0.82, -0.82), (0.82, 0.82), (-0.82, 0.82)],
        3: [(0, -1.1), (0.88, 0), (0, 1.1), (-0.88, 0)],
        4: [point for pair in star for point in pair],
        5: [
            point
            for x, y in ((0, -1), (1, 0), (0, 1), (-1, 0))
            for point in ((x + arm * y, y - arm * x), (x - arm * y, y + arm * x), (arm * (x - y), arm * (x + y)))
        ],
        6: [(-0.9, -0.95), (0.9, -0.95), (0.36, 0), (0.9, 0.95), (-0.9, 0.95), (-0.36, 0)],
    }[shape]
    return polygon([(x * radius, y * radius) for x, y in corners])


@lru_cache(maxsize=1024)
def _layers(look: Look, side: float) -> tuple[tuple[Shape, float, Color], ...]:
    """The shapes on a tile, each with its offset across and down, and its colour. A grey dot stands for the mark."""
    shape, middle, color = _outline(look.shape, 0.33 * side), 0.44 * side, COLORS[look.number]
    layers = [(shape, middle, color)]
    if color == paint.YELLOW:  # It is as light as the tile.
        layers.append((shape.outlined(0.018 * side), middle, GREY))
    number = paint.lettering(str(look.number), 0.23 * side), middle, _DIGIT_COLORS[look.number]
    return (*layers, number, (circle(0.045 * side), (MARK_START + 0.7 * MARK_SIDE) * side, GREY))


def _draw_tile(canvas: Canvas, look: Look, x: float, y: float, side: float) -> None:
    gap = 0.025 * side
    canvas.box(x + gap, y + gap, x + side - gap, y + side - gap, _TILE)
    for shape, along, color in _layers(look, side):
        canvas.draw(shape, x + along, y + along, color)


def _draw_mark(canvas: Canvas, digits: Sequence[int | None] | None, x: float, y: float, side: float) -> None:
    """Four digits, two above two. A digit that is None is left blank, and a mark that is None is a question mark."""
    canvas.box(x, y, x + side, y + side, INK)
    if digits is None:
        canvas.text("?", x + side / 2, y + side / 2, 0.6 * side, WHITE)
        return
    rim = 0.03 * side
    half = (side - 3 * rim) / 2
    for place, digit in enumerate(digits):
        left, top = x + rim + place % 2 * (half + rim), y + rim + place // 2 * (half + rim)
        canvas.box(left, top, left + half, top + half, WHITE if digit is None else COLORS[digit])
        if digit is not None:
            canvas.text(str(digit), left + half / 2, top + half / 2, 0.66 * half, _DIGIT_COLORS[digit])


def _draw_surround(canvas: Canvas, layout: Layout, with_key: bool) -> None:
    """The header but for its clue, and the names of the rows and columns."""
    if canvas.shows(0, 0, PIXELS, HEADER):
        canvas.box(0, 0, PIXELS, HEADER, PAPER)
        canvas.box(0, HEADER - 1, PIXELS, HEADER, FAINT)
        canvas.text("Clue", 72, HEADER / 2, 22)
        for shape in range(BASE if with_key else 0):
            canvas.draw(_outline(shape, 15), 380 + 43 * shape, 42, GREY)
            canvas.text(str(shape), 380 + 43 * shape, 78, 14)
    (left, top), pitch = layout.box(0)[:2], layout.pitch
    height = min(12, 0.4 * pitch)
    for column, x in enumerate(range(left, left + layout.columns * pitch, pitch)):
        if canvas.shows(x, HEADER, x + pitch, top):
            canvas.text(str(column + 1), x + pitch / 2, top - 9, height)
    for row, y in enumerate(range(top, top + layout.rows * pitch, pitch)):
        if canvas.shows(0, y, left, y + pitch):
            canvas.text(layout.name(row * layout.columns)[0], left - 11, y + pitch / 2, height)


def _has_key(board: Board) -> bool:
    """Whether the links name shapes by their numbers."""
    return board.level.length > 1 and board.level.link != "step"


@lru_cache(maxsize=16)
def _surround(layout: Layout, with_key: bool) -> Image:
    canvas = Canvas(PIXELS, PIXELS)
    _draw_surround(canvas, layout, with_key)
    return canvas.image


@lru_cache(maxsize=1024)
def sprite(look: Look, side: int) -> Image:
    """A tile as the first view has it."""
    canvas = Canvas(side, side)
    _draw_tile(canvas, look, 0, 0, side)
    return canvas.image


def draw_board(board: Board) -> Image:
    """The first view. It is not given the marks, so it cannot depend on them."""
    layout = board.level.layout
    image, pitch = _surround(layout, _has_key(board)).copy(), layout.pitch
    left, top = layout.box(0)[:2]
    for tile, look in enumerate(board.looks):
        y, x = top + tile // layout.columns * pitch, left + tile % layout.columns * pitch
        image[y : y + pitch, x : x + pitch] = sprite(look, pitch)
    x1, y1, x2, y2 = CLUE
    image[y1:y2, x1:x2] = sprite(board.clue, x2 - x1)
    if board.digit is not None:
        _paste_mark(image, (board.digit, None, None, None), *CLUE_MARK)
    return image


def _paste_mark(image: Image, digits: Sequence[int | None], x: int, y: int, side: int) -> None:
    canvas = Canvas(side, side)
    _draw_mark(canvas, digits, 0, 0, side)
    image[y : y + side, x : x + side] = canvas.image


def draw_region(puzzle: ZoomSearchPuzzle, region: Region) -> Image:
    """A region at the size of the whole picture, with the marks that are legible in it."""
    board, layout = puzzle.board, puzzle.level.layout
    close, pitch = layout.is_close(region), layout.pitch
    # A close view has only large shapes, which are slow to draw and lose nothing at half the size.
    side = PIXELS // 2 if close else PIXELS
    canvas = Canvas(side, side, region)
    _draw_surround(canvas, layout, _has_key(board))
    if canvas.shows(0, 0, PIXELS, HEADER):
        _draw_tile(canvas, board.clue, CLUE[0], CLUE[1], CLUE[2] - CLUE[0])
        if board.digit is not None:
            _draw_mark(canvas, (board.digit, None, None, None), *CLUE_MARK)
    for tile in layout.within(region):
        x, y = layout.box(tile)[:2]
        _draw_tile(canvas, board.looks[tile], x, y, pitch)
        if close:
            canvas.text(layout.name(tile), x + 0.07 * pitch, y + 0.88 * pitch, 0.09 * pitch, align="left")
    for tile in layout.legible(region):
        _draw_mark(canvas, puzzle.shown_mark(tile), *layout.mark_box(tile)[:2], MARK_SIDE * pitch)
    return doubled(canvas.image) if close else canvas.image


def doubled(image: Image) -> Image:
    """What `cv2.INTER_LINEAR_EXACT` gives at twice the size, in less time."""
    blocks = cv2.resize(image, None, fx=2, fy=1, interpolation=cv2.INTER_NEAREST).repeat(2, axis=0)
    return np.asarray(cv2.GaussianBlur(blocks, (3, 3), 0, borderType=cv2.BORDER_REPLICATE))


def draw_draft(board: Board, tile: int | None, mark: Mark) -> Image:
    """The first view with a frame around the drafted tile, and the drafted mark in the header."""
    canvas = Canvas(PIXELS, PIXELS)
    canvas.image = draw_board(board)
    if tile is not None:
        canvas.border(*board.level.layout.box(tile), INK, 3)
    canvas.box(345, 0, PIXELS, HEADER - 1, PAPER)
    canvas.text("Draft", 490, HEADER / 2, 22)
    _draw_mark(canvas, mark, 560, 16, 80)
    return canvas.image


def draw_answer(mark: Mark) -> Image:
    """The digits of a mark on white. With its coloured ground, any two marks would share all their ink."""
    canvas, half = Canvas(_ANSWER_SIDE, _ANSWER_SIDE), _ANSWER_SIDE // 2
    for place, digit in enumerate(mark):
        canvas.text(str(digit), (place % 2 + 0.5) * half, (place // 2 + 0.5) * half, 0.66 * half)
    return canvas.image
