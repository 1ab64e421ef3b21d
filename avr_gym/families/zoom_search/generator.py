"""Draws the board first and the marks on it afterwards, so that the first view knows nothing of them."""

from collections.abc import Sequence

from avr_gym.core.generation import Order
from avr_gym.core.randomness import Draw, pick
from avr_gym.families.zoom_search.levels import Level
from avr_gym.families.zoom_search.proof import is_proved
from avr_gym.families.zoom_search.puzzle import Board, ZoomSearchPuzzle
from avr_gym.families.zoom_search.rules import BASE, LOOKS, MARKS, STEPS, Mark, Rule, next_tile, third

_TRIES_A_MARK = 40
_TRIES_A_BOARD = 20
_MARKS_BY_FIRST_DIGIT = [[mark for mark in MARKS if mark[0] == digit] for digit in range(BASE)]


def attempt(order: Order) -> ZoomSearchPuzzle | None:
    board = draw_board(order.level, order.draw)
    if not order.takes(board.content):
        return None
    tries = (draw_marks(order.id, order.difficulty, board, order.draw) for _ in range(_TRIES_A_BOARD))
    return next(filter(None, tries), None)


def draw_board(level: Level, draw: Draw) -> Board:
    layout, clue = level.layout, pick(draw, LOOKS)
    others = [look for look in LOOKS if look != clue]
    looks = [others[int(draw() * len(others))] for _ in range(layout.tiles)]
    candidates: list[int] = []
    while len(candidates) < level.candidates:
        tile = pick(draw, range(layout.tiles))
        if all(layout.apart(tile, other) for other in candidates):
            candidates.append(tile)
            looks[tile] = clue
    return Board(level, tuple(looks), clue, pick(draw, range(BASE)) if level.candidates > 1 else None)


def draw_rule(depth: int, draw: Draw) -> Rule:
    """A rule that uses the second mark. A deep one couples the digits, and cannot be solved as linear equations."""
    while True:
        rule = tuple(pick(draw, range(len(STEPS))) for _ in range(depth))
        kinds, bent = [STEPS[place].kind for place in rule], sum(not STEPS[place].linear for place in rule)
        if kinds.count("join") >= max(depth // 3, 1) and kinds.count("mix") >= depth // 3 and bent >= depth // 2 - 1:
            return rule


def draw_marks(puzzle_id: str, difficulty: int, board: Board, draw: Draw) -> ZoomSearchPuzzle | None:
    """Put new marks on a board, and with them a new chain. None if it gets stuck, or its matrix is not proved."""
    level, candidates = board.level, board.candidates
    rule = draw_rule(level.depth, draw) if level.depth else ()
    path, along = [pick(draw, candidates)], list[Mark]()
    while len(along) < level.length:
        tries = (_continuation(board, rule, [*candidates, *path], along, draw) for _ in range(_TRIES_A_MARK))
        if not (found := next(filter(None, tries), None)):
            return None
        along += found[0]
        path += found[1]
    if rule and (along[-1] in along[:-1] or not is_proved(along[level.chain : -1], rule)):
        return None
    marks = [pick(draw, MARKS) for _ in board.looks]
    for tile in candidates:
        while marks[tile][0] == board.digit:
            marks[tile] = pick(draw, MARKS)
    for tile, mark in zip(path, along):
        marks[tile] = mark
    return ZoomSearchPuzzle(puzzle_id, difficulty, board, tuple(marks), tuple(path), rule)


def _continuation(
    board: Board, rule: Rule, taken: Sequence[int], along: Sequence[Mark], draw: Draw
) -> tuple[list[Mark], list[int]] | None:
    """The next mark of a chain, which stands on the last tile taken, and the tile that it leads to.

    The second mark of a matrix's row settles the third, so those two come together.
    """
    level, layout = board.level, board.level.layout
    free = MARKS if along or board.digit is None else _MARKS_BY_FIRST_DIGIT[board.digit]
    marks, tiles = [pick(draw, free)], [*taken]
    if len(along) >= level.chain and (len(along) - level.chain) % 3 == 1:
        marks.append(third(rule, along[-1], marks[0]))
    for mark in marks[: level.length - 1 - len(along)]:
        tile = next_tile(level, board.looks, tiles[-1], mark)
        if tile is None or not all(layout.apart(tile, other) for other in tiles):
            return None
        tiles.append(tile)
    return marks, tiles[len(taken) :]
