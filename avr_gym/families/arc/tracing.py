"""Reads objects from a grid, and works out what became of each in an example. No rule is needed for that."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice, product
from typing import NamedTuple

from avr_gym.families.arc import scenes
from avr_gym.families.arc.scenes import BLACK, GREY, KEY_ROWS, MARKS, MOST_PIECES, STRIDE, Grid, Mark, Piece, Scene

LONGEST_SIDE = STRIDE - 2
_MARK_REACH = 5


class Trace(NamedTuple):
    """An input, and what each of its objects is in the output; None for one that is deleted."""

    before: Scene
    after: tuple[Piece | None, ...]


def read_scene(grid: Grid, keyed: bool) -> tuple[Scene, int] | None:
    """The objects of a grid and its grey cells, or None if it holds anything that no generated grid does."""
    key = tuple((left, right) for left, right in zip(grid[0][::3], grid[0][1::3]) if left) if keyed else ()
    rows = grid[KEY_ROWS:] if keyed else grid
    if not rows or max(len(rows), len(rows[0])) > LONGEST_SIDE:
        return None
    layers = [0] * 10
    for row, line in enumerate(rows):
        for column, color in enumerate(line):
            layers[color] |= scenes.cell_at(row, column)
    pieces: list[Piece] = []
    for color, layer in enumerate(layers):
        while layer and color not in (BLACK, GREY):
            cells = layer & -layer
            while (grown := scenes.with_sides(cells) & layer) != cells:
                cells = grown
            layer &= ~cells
            piece = _piece(cells, color)
            if piece is None or len(pieces) == MOST_PIECES:
                return None
            pieces.append(piece)
    return (Scene(len(rows), len(rows[0]), tuple(sorted(pieces)), key), layers[GREY]) if pieces else None


def _piece(cells: int, color: int) -> Piece | None:
    rows, columns = zip(*scenes.places_in(cells))
    if {max(rows) - min(rows), max(columns) - min(columns)} - {0, 2}:
        return None
    row, column = (max(rows) + min(rows)) // 2, (max(columns) + min(columns)) // 2
    return Piece(row, column, sum(1 << (3 * (r - row) + c - column + 4) for r, c in zip(rows, columns)), color)


def has_key(grid: Grid) -> bool:
    return len(grid) > KEY_ROWS and set(grid[1]) == {GREY}


def trace(before: Scene, output: Scene, grey: int) -> Trace | None:
    """What became of each object, or None unless there is exactly one way to tell it.

    An object that has the middle cell of one of the input is that one. Any other came along its row or its column.

    Args:
        before: The input.
        output: The objects of the output, without their marks. If it is smaller, it was cropped, and nothing moved.
        grey: The grey cells of the output.
    """
    pieces = _with_marks(output, grey) if grey else output.pieces
    if pieces is None:
        return None
    same_size = (output.height, output.width) == (before.height, before.width)
    ways = list(islice(_matchings(before, pieces) if same_size else _uncroppings(before, output), 2))
    return Trace(before, tuple(map(ways[0].get, range(len(before.pieces))))) if len(ways) == 1 else None


def _with_marks(scene: Scene, grey: int) -> list[Piece] | None:
    occupied, explained, pieces = scenes.union(scene.pieces), 0, []
    for piece in scene.pieces:
        around, found = grey << _MARK_REACH * (STRIDE + 1) >> piece.row * STRIDE + piece.column, piece
        for mark, telltale in _telltales(piece.shape):
            cells = around & telltale and scenes.mark_cells(piece, mark, scene, occupied)
            if cells and cells & grey == cells:
                if found.mark or cells & explained:
                    return None
                explained |= cells
                found = Piece(piece.row, piece.column, piece.shape, piece.color, mark)
        pieces.append(found)
    return pieces if explained == grey else None


@cache
def _telltales(shape: int) -> list[tuple[Mark, int]]:
    """For each mark of a shape, the cell nearest to its middle. That one is grey however the mark is cut short."""
    middle = _MARK_REACH
    piece, found = Piece(middle, middle, shape, BLACK), []
    for mark in MARKS:
        places = scenes.places_in(scenes.mark_cells(piece, mark, Scene(2 * middle + 1, 2 * middle + 1, (piece,)), 0))
        found.append((mark, scenes.cell_at(*min(places, key=lambda at: abs(at[0] - middle) + abs(at[1] - middle)))))
    return found


def _matchings(before: Scene, pieces: Sequence[Piece]) -> Iterable[dict[int, Piece]]:
    at = {(piece.row, piece.column): index for index, piece in enumerate(before.pieces)}
    stayed, moved = {}, []
    for piece in pieces:
        index = at.get((piece.row, piece.column))
        if index in stayed:
            return []
        if index is None:
            moved.append(piece)
        else:
            stayed[index] = piece
    return _origins(before, stayed, moved) if moved else [stayed]


def _origins(before: Scene, matched: dict[int, Piece], moved: list[Piece]) -> Iterator[dict[int, Piece]]:
    """Each way to match the objects that moved with those of the input that are left."""
    if not moved:
        yield matched
        return
    for index, source in enumerate(before.pieces):
        if index not in matched and (source.row == moved[0].row or source.column == moved[0].column):
            yield from _origins(before, matched | {index: moved[0]}, moved[1:])


def _uncroppings(before: Scene, output: Scene) -> Iterator[dict[int, Piece]]:
    at = {(piece.row, piece.column): index for index, piece in enumerate(before.pieces)}
    for top, left in product(range(before.height - output.height + 1), range(before.width - output.width + 1)):
        if all((piece.row + top, piece.column + left) in at for piece in output.pieces):
            put_back = [scenes.shifted(piece, top, left) for piece in output.pieces]
            yield {at[piece.row, piece.column]: piece for piece in put_back}
