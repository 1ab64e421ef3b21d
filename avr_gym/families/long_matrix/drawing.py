"""Draws a matrix as cards with a token for each attribute, which shows a count, a clock hand or a numeral."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import product
from typing import Literal, NamedTuple

from avr_gym.core.boxes import Region
from avr_gym.families.long_matrix.levels import NAMES, ROWS, Level
from avr_gym.families.long_matrix.rules import Values
from avr_gym.imaging import canvas as art
from avr_gym.imaging.canvas import Canvas, Color, Shape
from avr_gym.imaging.images import Image

WIDTH, HEIGHT = 1232, 784
SMALLEST_NUMERAL = 8
"""The height of a digit, in pixels, below which no matrix is drawn."""

_MARGIN = 6
_COLORS = (art.BLUE, art.ORANGE, art.GREEN, art.PINK, art.SKY, art.RED, art.GREY)
_OUTLINES = ((48, 1.0, 0.0), (6, 1.04, 30.0), (4, 1.24, 45.0), (8, 1.05, 22.5))
"""The corners, the radius as a share of the token's, and the turn of each regular polygon that a token can be."""
_DIGIT_WIDTH = art.text_width("0", 1)
_LARGEST_PICTURED_RANGE = 12

Layer = tuple[Shape, int, int, Color]
"""A shape, how far it stands across and down from a token's centre, and its colour."""


class Layout(NamedTuple):
    """Where the cards and the tokens of a level lie, in whole pixels."""

    style: Literal["pictures", "tokens", "bare"]
    """Counts and clock hands; numerals on tokens; or, where tokens have no room, numerals with a key card."""
    columns: int
    tokens: int
    range: int
    card: tuple[int, int]
    gap: int
    across: int
    """The tokens in one line of a card."""
    pitch: tuple[int, int]
    radius: int
    numeral: int
    """The height of a digit."""

    def corner(self, row: int, column: int) -> tuple[int, int]:
        """The top left of a card. The key card is column -1."""
        keys = int(self.style == "bare")
        (width, height), gap = self.card, self.gap
        left = (WIDTH - (self.columns + keys) * (width + gap) + gap) // 2
        return left + (column + keys) * (width + gap), _MARGIN + row * (height + 2 * _MARGIN + 2)

    def offset(self, attribute: int) -> tuple[int, int]:
        """The centre of a token on its card. A last line that is not full is centred."""
        line, place = divmod(attribute, self.across)
        lines, in_line = -(-self.tokens // self.across), min(self.across, self.tokens - line * self.across)
        x = self.card[0] + (2 * place + 1 - in_line) * self.pitch[0]
        return x // 2, (self.card[1] + (2 * line + 1 - lines) * self.pitch[1]) // 2

    def window(self) -> Region:
        """The part of a token that depends on its value, around its centre."""
        if self.style == "pictures":
            half = int(self.radius * 0.9)
            return -half, -half, half, half
        across, down = (len(str(self.range - 1)) * self.advance + 1) // 2, (self.numeral + 3) // 2
        return -across, self.drop - down, across, self.drop + down

    def digits(self, value: int) -> Iterator[tuple[str, int]]:
        """Each digit of a numeral, with the left of its cell, from the token's centre."""
        digits = str(value)
        return ((digit, (2 * place - len(digits)) * self.advance // 2) for place, digit in enumerate(digits))

    @property
    def advance(self) -> int:
        """The width of a digit's cell."""
        return round(self.numeral * _DIGIT_WIDTH)

    @property
    def reach(self) -> tuple[int, int]:
        """How far across and down from its centre a token or its value can have ink."""
        return self.pitch if self.style == "bare" else (self.radius + self.radius // 8,) * 2

    @property
    def drop(self) -> int:
        """How far a numeral stands below the centre, to leave room for the attribute's letter."""
        return self.radius // 8 if self.style == "tokens" else 0


@lru_cache(maxsize=256)
def layout_of(level: Level) -> Layout:
    """The layout with the largest marks."""
    count, digits = len(level.names), len(str(level.range - 1))

    def arranged(style: Literal["tokens", "bare"], across: int) -> Layout:
        cards = level.columns + (style == "bare")
        gap = 10 if cards <= 8 else 6 if cards <= 14 else 3
        card = (WIDTH - 2 * _MARGIN + gap) // cards - gap, (HEIGHT - 4) // ROWS - 2 * _MARGIN
        rim = 2 if style == "bare" else 8
        pitch = (card[0] - rim) // across, (card[1] - rim) // -(-count // across)
        radius = int(min(pitch) * 0.465)
        if style == "bare":
            numeral = min((pitch[0] - 5) / (max(digits, 2) * _DIGIT_WIDTH), pitch[1] - 5, 16)
        else:
            numeral = min(1.26 * radius / (digits * _DIGIT_WIDTH), 0.54 * radius)
            pitch = min(pitch[0], int(2.5 * radius)), min(pitch[1], int(2.5 * radius))
        return Layout(style, level.columns, count, level.range, card, gap, across, pitch, radius, int(numeral))

    tokens = max((arranged("tokens", across) for across in range(1, count + 1)), key=lambda one: one.radius)
    if level.range <= _LARGEST_PICTURED_RANGE and tokens.radius >= 40:
        return tokens._replace(style="pictures")
    if tokens.radius >= 22 and tokens.numeral >= 10:
        return tokens
    return max((arranged("bare", across) for across in range(1, count + 1)), key=lambda one: one.numeral)


def draw_matrix(values: Values, level: Level, region: Region | None = None) -> Image:
    """The puzzle, or a region of it enlarged."""
    layout = layout_of(level)
    if region is not None:
        return _draw_cards(layout, region, values).image
    # The same pixels as above, put together from parts that are kept.
    image, (x1, y1, x2, y2) = empty_matrix(layout).copy(), layout.window()
    faces = [faces_of(layout, attribute) for attribute in range(layout.tokens)]
    for attribute, row, column, x, y in shown_tokens(layout):
        image[y + y1 : y + y2, x + x1 : x + x2] = faces[attribute][values[attribute][row][column]]
    return image


def draw_draft(picture: Image, level: Level, draft: Mapping[str, int]) -> Image:
    """The puzzle with a draft in its missing panel. Attributes that the draft leaves out keep their question mark."""
    layout = layout_of(level)
    (left, top), (width, height) = layout.corner(ROWS - 1, layout.columns - 1), layout.card
    canvas = Canvas(width, height)
    _draw_card(canvas, layout, 0, 0, [draft.get(name) for name in level.names], missing=True)
    image = picture.copy()
    image[top : top + height, left : left + width] = canvas.image
    return image


def draw_values(level: Level, panel: Mapping[str, int]) -> Image:
    """Some values of a panel alone, each in its place, on white."""
    layout = layout_of(level)
    canvas = Canvas(*layout.card)
    for name, value in panel.items():
        _draw_value(canvas, layout, NAMES.index(name), value, *layout.offset(NAMES.index(name)))
    return canvas.image


@lru_cache(maxsize=32)
def shown_tokens(layout: Layout) -> list[tuple[int, int, int, int, int]]:
    """The attribute, row, column and centre of each token outside the missing panel, in reading order."""
    return [
        (attribute, row, column, left + x, top + y)
        for row, column, left, top in _cards(layout)[:-1]
        for attribute, (x, y) in enumerate(_offsets(layout))
    ]


@lru_cache(maxsize=12)
def empty_matrix(layout: Layout) -> Image:
    """The picture with no values. It is shared, so copy it before you draw."""
    return _draw_cards(layout, None).image


class Faces(dict[int, Image]):
    """The pixels in a token's window for each value, drawn when they are first asked for."""

    def __init__(self, layout: Layout, attribute: int) -> None:
        self._layout, self._attribute = layout, attribute

    def __missing__(self, value: int) -> Image:
        layout = self._layout
        x1, y1, x2, y2 = layout.window()
        canvas = Canvas(x2 - x1, y2 - y1, ground=art.PAPER if layout.style == "pictures" else art.WHITE)
        if layout.style == "pictures":
            _draw_token(canvas, layout, self._attribute, -x1, -y1)
        if layout.style == "pictures" or value < 10:
            _draw_value(canvas, layout, self._attribute, value, -x1, -y1)
        else:
            # A longer numeral is copied together from single digits, which is much quicker than drawing it.
            ((_, middle),) = layout.digits(0)
            for digit, left in layout.digits(value):
                cell = self[int(digit)][:, middle - x1 : middle - x1 + layout.advance]
                canvas.image[:, left - x1 : left - x1 + layout.advance] = cell
        self[value] = canvas.image
        return canvas.image


_shared_faces = lru_cache(maxsize=48)(Faces)


def faces_of(layout: Layout, attribute: int) -> Faces:
    """Numerals look the same on every attribute's token, so they are kept once."""
    return _shared_faces(layout, attribute if layout.style == "pictures" else 0)


@lru_cache(maxsize=32)
def _cards(layout: Layout) -> list[tuple[int, int, int, int]]:
    return [(row, column, *layout.corner(row, column)) for row, column in product(range(ROWS), range(layout.columns))]


@lru_cache(maxsize=32)
def _offsets(layout: Layout) -> list[tuple[int, int]]:
    return [layout.offset(attribute) for attribute in range(layout.tokens)]


def _draw_cards(layout: Layout, region: Region | None, values: Values = ()) -> Canvas:
    canvas, (width, height) = Canvas(WIDTH, HEIGHT, region), layout.card
    *cards, (_, _, last_left, last_top) = _cards(layout)
    for row, column, left, top in cards:
        if canvas.shows(left, top, left + width, top + height):
            _draw_card(canvas, layout, left, top, [matrix[row][column] for matrix in values], missing=False)
    if canvas.shows(last_left, last_top, last_left + width, last_top + height):
        _draw_card(canvas, layout, last_left, last_top, [None] * layout.tokens, missing=True)
    if layout.style == "bare":
        for left, top in (layout.corner(row, -1) for row in range(ROWS)):
            for name, (x, y) in zip(NAMES, _offsets(layout)):
                canvas.text(name, left + x, top + y, layout.numeral, art.BLUE)
    return canvas


def _draw_card(canvas: Canvas, layout: Layout, left: int, top: int, values: list[int | None], missing: bool) -> None:
    """A card and its tokens. `values` has one value for each attribute, or is empty to leave the tokens blank."""
    box, (wide, high) = (left, top, left + layout.card[0], top + layout.card[1]), layout.reach
    if layout.style == "bare":
        canvas.border(*box, art.RED if missing else art.GREY)
    else:
        canvas.box(*box, art.WHITE if missing else art.PAPER)
        canvas.border(*box, art.INK if missing else art.FAINT, 2)
    for attribute, (across, down) in enumerate(_offsets(layout)):
        x, y = left + across, top + down
        if canvas.shows(x - wide, y - high, x + wide, y + high):
            if layout.style != "bare":
                _draw_token(canvas, layout, attribute, x, y)
            if values:
                _draw_value(canvas, layout, attribute, values[attribute], x, y)


def _is_clock(attribute: int) -> bool:
    return attribute % 2 == 1


def _draw_token(canvas: Canvas, layout: Layout, attribute: int, x: int, y: int) -> None:
    for shape, across, down, color in _token(layout, attribute):
        canvas.draw(shape, x + across, y + down, color)


def _draw_value(canvas: Canvas, layout: Layout, attribute: int, value: int | None, x: int, y: int) -> None:
    for shape, across, down, color in _value(layout, attribute if layout.style == "pictures" else 0, value):
        canvas.draw(shape, x + across, y + down, color)


@lru_cache(maxsize=512)
def _token(layout: Layout, attribute: int) -> list[Layer]:
    """An attribute's outline and letter, with the dial of a clock."""
    radius, color, name = layout.radius, _COLORS[attribute % len(_COLORS)], NAMES[attribute]
    if layout.style == "tokens":
        corners, share, turn = _OUTLINES[attribute % len(_OUTLINES)]
    else:
        corners, share, turn = _OUTLINES[0 if _is_clock(attribute) else 2]
    layers = [
        (art.regular(corners, radius * share, turn), 0, 0, color),
        (art.regular(corners, radius * share * 0.92, turn), 0, 0, art.WHITE),
    ]
    if layout.style == "tokens":
        return [*layers, (art.lettering(name, max(8, round(0.3 * radius))), 0, -round(0.52 * radius), art.GREY)]
    if _is_clock(attribute):
        height = max(8, round(0.15 * radius))
        for value, (across, down) in enumerate(_dial(layout.range, 0.75 * radius)):
            layers.append((art.lettering(str(value), height), round(across), round(down), art.GREY))
    corner = -round(0.8 * radius)
    badge, letter = art.circle(0.2 * radius), art.lettering(name, round(0.2 * radius))
    return [*layers, (badge, corner, corner, art.INK), (letter, corner, corner, art.WHITE)]


@lru_cache(maxsize=4096)
def _value(layout: Layout, attribute: int, value: int | None) -> list[Layer]:
    """A value on its token: a question mark for None, and a cross for a draft's value that is out of range."""
    if value is None or value >= layout.range:
        return [(art.lettering("?" if value is None else "×", layout.numeral), 0, layout.drop, art.RED)]
    if layout.style != "pictures":
        middle, drop, digits = layout.advance // 2, layout.drop, layout.digits(value)
        return [(art.lettering(digit, layout.numeral), left + middle, drop, art.INK) for digit, left in digits]
    if _is_clock(attribute):
        hand, hub = _hand(layout.range, layout.radius, value), art.circle(0.1 * layout.radius)
        return [(hand, 0, 0, art.INK), (hub, 0, 0, art.INK)]
    step, color = round(0.37 * layout.radius), _COLORS[attribute % len(_COLORS)]
    mark = art.circle(0.4 * step) if attribute % 4 == 0 else art.regular(4, 0.47 * step)
    spots = (divmod(number, 4) for number in range(value))
    return [(mark, place * step - 3 * step // 2, (line - 1) * (step + step // 6), color) for line, place in spots]


def _dial(marks: int, radius: float) -> art.Path:
    return art.regular(marks, radius).paths[0]


def _hand(marks: int, radius: int, value: int) -> Shape:
    x, y = _dial(marks, 0.63 * radius)[value]
    return art.polygon([(x, y), (-y * 0.15, x * 0.15), (y * 0.15, -x * 0.15)])
