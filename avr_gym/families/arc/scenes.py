"""The objects that generated grids are made of, and the way from objects to a grid.

A set of cells is one integer with a bit for each cell, and a margin of one cell around the grid.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

Grid = tuple[bytes, ...]
"""Rows of the numbers 0 to 9."""
Mark = tuple[str, int]
"""What is drawn in grey beside an object: "outline", "ray" or "copy", with its direction."""

BLACK, GREY = 0, 5
COLORS = (1, 2, 3, 4, 6, 7, 8, 9)
"""Those that an object may have."""
STRIDE = 32
DIRECTIONS = ((-1, 0), (0, 1), (1, 0), (0, -1))
"""Up, right, down and left. Opposites are two apart."""
_STRIDES = tuple(down * STRIDE + across for down, across in DIRECTIONS)
_ROW, _COLUMN = (1 << STRIDE) - 1, sum(1 << row * STRIDE for row in range(STRIDE))
MARKS: tuple[Mark, ...] = (("outline", 0), *((name, way) for name in ("ray", "copy") for way in range(4)))
KEY_ROWS = 2
MOST_PIECES = 12


# These two are values, and are never changed. Named tuples and frozen classes are much slower to make and to read.
@dataclass(slots=True, order=True, unsafe_hash=True)
class Piece:
    """One object: connected cells of one colour, whose box has sides of 1 or 3, so that it has a middle cell."""

    row: int
    column: int
    shape: int
    """Nine bits, row by row, around the middle cell."""
    color: int
    mark: Mark | None
    cells: int = field(compare=False, repr=False)

    def __init__(self, row: int, column: int, shape: int, color: int, mark: Mark | None = None) -> None:
        self.row, self.column = row, column
        self.shape, self.color, self.mark = shape, color, mark
        place = row * STRIDE + column
        self.cells = CELLS[shape] << place if place >= 0 else 0


@dataclass(slots=True, unsafe_hash=True)
class Scene:
    height: int
    width: int
    pieces: tuple[Piece, ...]
    key: tuple[tuple[int, int], ...] = ()
    """Pairs of colours. They stand in a row of their own above a grey line, which `height` does not count."""


def shape_of(rows: str) -> int:
    """A shape from its three rows, as in ".#. ### .#."."""
    return sum(1 << place for place, sign in enumerate(rows.replace(" ", "")) if sign == "#")


def _shape_at(offsets: Sequence[tuple[int, int]]) -> int:
    return sum(1 << (3 * down + across + 4) for down, across in offsets)


SHAPES = range(512)
OFFSETS = [tuple((place // 3 - 1, place % 3 - 1) for place in range(9) if shape >> place & 1) for shape in SHAPES]
REACH = [(int(bool(shape & 0o707)), int(bool(shape & 0o555))) for shape in SHAPES]
"""How far each shape reaches from its middle, down and across."""
CELLS = [sum(1 << ((down + 1) * STRIDE + across + 1) for down, across in offsets) for offsets in OFFSETS]
"""The cells of each shape with its middle in the top left cell of the grid."""
BLOCK, RING, _AROUND = shape_of("### ### ###"), shape_of("### #.# ###"), shape_of(".#. #.# .#.")
BOXES = [CELLS[((16, 0o070), (0o222, BLOCK))[down][across]] for down, across in REACH]
"""Likewise, those of the box around it."""


def has_hole(shape: int) -> bool:
    return shape & (_AROUND | 16) == _AROUND


@cache
def turned(shape: int, quarters: int) -> int:
    """Turned clockwise."""
    return turned(_shape_at([(across, -down) for down, across in OFFSETS[shape]]), quarters - 1) if quarters else shape


@cache
def mirrored(shape: int, upside_down: int) -> int:
    return _shape_at([(-down, across) if upside_down else (down, -across) for down, across in OFFSETS[shape]])


def cell_at(row: int, column: int) -> int:
    return 1 << ((row + 1) * STRIDE + column + 1)


def places_in(cells: int) -> Iterator[tuple[int, int]]:
    """The row and the column of each cell."""
    while cells:
        row, column = divmod((cells & -cells).bit_length() - 1, STRIDE)
        yield row - 1, column - 1
        cells &= cells - 1


def union(pieces: Sequence[Piece]) -> int:
    cells = 0
    for piece in pieces:
        cells |= piece.cells
    return cells


@cache
def area(height: int, width: int) -> int:
    return sum(((1 << width) - 1) * cell_at(row, 0) for row in range(height))


def with_sides(cells: int) -> int:
    """Cells with those that share a side with them."""
    return cells | cells << 1 | cells >> 1 | cells << STRIDE | cells >> STRIDE


def with_corners(cells: int) -> int:
    """Cells with those that share a side or a corner with them."""
    wide = cells | cells << 1 | cells >> 1
    return wide | wide << STRIDE | wide >> STRIDE


def edge_gaps(piece: Piece, scene: Scene) -> tuple[int, int, int, int]:
    """The rows or columns between an object and the edge in each direction; negative if it sticks out."""
    row, column = piece.row, piece.column
    down, across = REACH[piece.shape]
    return row - down, scene.width - 1 - column - across, scene.height - 1 - row - down, column - across


def free_run(piece: Piece, direction: int, scene: Scene, others: int) -> int:
    """How many cells an object can move before the edge or one of the cells `others` stops it."""
    cells, stride, most = piece.cells, _STRIDES[direction], edge_gaps(piece, scene)[direction]
    for distance in range(most):
        cells = cells << stride if stride > 0 else cells >> -stride
        if cells & others:
            return distance
    return most


def _moved(cells: int, direction: int, distance: int) -> int:
    stride = _STRIDES[direction] * distance
    return cells << stride if stride > 0 else cells >> -stride


def mark_cells(piece: Piece, mark: Mark, scene: Scene, occupied: int) -> int:
    """The cells of a mark, or 0 if there is no room for it. `occupied` holds the cells of all objects."""
    (name, direction), grid = mark, area(scene.height, scene.width)
    if name == "ray":
        line = _ROW << (piece.row + 1) * STRIDE if direction % 2 else _COLUMN << piece.column + 1
        first = _moved(cell_at(piece.row, piece.column), direction, _tip(piece.shape, direction) + 1)
        # It runs from its first cell to a blocked one: through higher bits on the way right or down, else lower ones.
        if direction in (1, 2):
            cells = line & grid & -first
            blocked = cells & occupied
            cells &= (blocked & -blocked) - 1
        else:
            cells = line & grid & 2 * first - 1
            cells &= -1 << (cells & occupied).bit_length()
        return cells if cells.bit_count() > 1 else 0
    if name == "outline":
        cells = with_corners(piece.cells) ^ piece.cells
        return 0 if cells & occupied or cells & grid != cells else cells
    distance = 2 * REACH[piece.shape][direction % 2] + 2
    if edge_gaps(piece, scene)[direction] < distance:
        return 0
    cells = _moved(piece.cells, direction, distance)
    return 0 if cells & occupied else cells


@cache
def _tip(shape: int, direction: int) -> int:
    """How far from the middle a shape's last cell lies, on the straight line in a direction."""
    down, across = DIRECTIONS[direction]
    return max((far for far in (-1, 0, 1) if (down * far, across * far) in OFFSETS[shape]), default=1)


def grey_cells(scene: Scene) -> int:
    occupied, cells = union(scene.pieces), 0
    for piece in scene.pieces:
        if piece.mark:
            cells |= mark_cells(piece, piece.mark, scene, occupied)
    return cells


def shifted(piece: Piece, rows: int, columns: int) -> Piece:
    return Piece(piece.row + rows, piece.column + columns, piece.shape, piece.color, piece.mark)


def cropped(scene: Scene) -> Scene:
    """Cut to the smallest box that holds every object."""
    top, right, bottom, left = map(min, zip(*(edge_gaps(piece, scene) for piece in scene.pieces)))
    pieces = tuple(shifted(piece, -top, -left) for piece in scene.pieces)
    return Scene(scene.height - top - bottom, scene.width - left - right, pieces)


def render(scene: Scene) -> Grid:
    rows = [bytearray(scene.width) for _ in range(scene.height)]
    for row, column in places_in(grey_cells(scene)):
        rows[row][column] = GREY
    for piece in scene.pieces:
        for down, across in OFFSETS[piece.shape]:
            rows[piece.row + down][piece.column + across] = piece.color
    key = b"\0".join(map(bytes, scene.key)).ljust(scene.width, b"\0"), bytes([GREY] * scene.width)
    return (*(key if scene.key else ()), *map(bytes, rows))
