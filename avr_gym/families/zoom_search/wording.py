"""The prompt, the level read back from it, and the words that explain a puzzle."""

import re

from avr_gym.core.boxes import Frame
from avr_gym.families.zoom_search.levels import Level, Link
from avr_gym.families.zoom_search.puzzle import ZoomSearchPuzzle
from avr_gym.families.zoom_search.rules import SHAPES, STEPS, Mark, Rule, named, sought, stages, written

INSTRUCTIONS = (
    "Each tile shows a shape with a number in it. Its lower right corner holds a mark of four digits 0-6: a b above, "
    "c d below. A mark is a grey dot except in a zoom that holds all of it and is at most 2 tiles wide and high. "
    'A tile is named by its row and column. An answer reads {"tile": "C4", "mark": [a, b, c, d]}.'
)
ASPECTS = {
    "start": "Which tiles look like the clue, and which of them is the start?",
    "chain": "Where does each mark lead, and on which tile does the chain end?",
    "mark": "What is the last tile's mark or, if it is missing, which rule makes it?",
}
PLAIN_WORDS = {
    r" A1 is the bbox \[.*?\], and each further row or column adds [\d.]+\.": "",
    r"(?m)^(?=[a-z]+: .*, .*, )": "- ",
    r"(?<=\w)\*(?=\w)": "·",
    r"\^5": "⁵",
}

_KEY = ", ".join(f"{number} {name}" for number, name in enumerate(SHAPES))
_SEEK = (
    "Go right along the row to the next tile with shape S, and from that one down its column to the next tile with "
    f"number N. Each of the two moves goes at least one tile, and wraps around at the edge. Shapes count {_KEY}."
)
_LINKS: dict[Link, str] = {
    "step": "Go a+b rows down and c+d columns right, wrapping around at the edges.",
    "seek": f"Let S = a and N = b. {_SEEK}",
    "sum": f"Let S = (a + c + this tile's shape) mod 7 and N = (b + d + this tile's number) mod 7. {_SEEK}",
}
_STEPS = "\n".join(f"{step.name}: {step.formula}" for step in STEPS)


def tile_box(level: Level, tile: int, frame: Frame) -> list[int]:
    """The box of a tile in the agent's units."""
    return [round(side) for side in frame.from_pixels(level.layout.box(tile))]


def level_instructions(level: Level, frame: Frame) -> str:
    layout = level.layout
    stride = frame.from_pixels((0, 0, layout.pitch, layout.pitch))[2]
    canvas = (
        f"There are {layout.rows} rows of {layout.columns} tiles. A1 is the bbox {tile_box(level, 0, frame)}, and each "
        f"further row or column adds {round(stride, 1):g}."
    )
    if level.candidates == 1:
        start = "The start is the one tile that looks like the clue above the tiles."
    else:
        start = (
            f"{level.candidates} tiles look like the clue above the tiles. The start is the one whose mark begins "
            "with the digit that is shown beside the clue."
        )
    if level.length == 1:
        return f"{canvas} {start} Give that tile and its mark."
    chain = (
        f"It is the first of a chain of {level.length} tiles, in which each tile's mark leads to the next tile. "
        f"{_LINKS[level.link]}"
    )
    if not level.depth:
        return f"{canvas} {start} {chain} Give the last tile and its mark."
    matrix = (
        f"In their order, the marks of the chain's tiles {level.chain + 1} to {level.length} fill a matrix of "
        f'{level.rows} rows of 3, row by row. The last is missing, and shows "?". One rule makes the third mark of '
        "every row: it starts with the row's first mark as a b c d, and takes steps from the list below in some order, "
        f"at most {level.depth} in all; a step may recur. A step replaces all four digits at once, mod 7. p q r s are "
        f"the digits of the row's second mark, and never change.\n{_STEPS}\n"
        "Find the shortest rule that fits the complete rows. Give the chain's last tile and its missing mark."
    )
    return f"{canvas} {start} {chain}\n\n{matrix}"


def read_level(prompt: str) -> Level | None:
    """The level that a prompt states, or None if it is a user's own and states none."""

    def number(pattern: str, default: int) -> int:
        found = re.search(pattern, prompt)
        return int(found[1]) if found else default

    columns = number(r"rows of ([6-9]|[12]\d|30) tiles\. A1", 0)
    candidates = number(r"(\d\d?) tiles look like the clue", 1)
    links = [link for link, words in _LINKS.items() if words in prompt]
    level = Level(columns, candidates, 0, links[0] if links else "step", number(r"at most ([1-8]) in all; a step", 0))
    chain = number(r"first of a chain of ([1-9]\d?) tiles", 1) - level.length
    return level._replace(chain=chain) if columns and chain >= 0 else None


def lead(puzzle: ZoomSearchPuzzle, place: int) -> str:
    """How the mark at one place of the chain leads on."""
    level, tile = puzzle.level, puzzle.path[place]
    (a, b, c, d), goal = puzzle.marks[tile], level.layout.name(puzzle.path[place + 1])
    if level.link == "step":
        return f"Down {a + b} and right {c + d} is {goal}."
    here = puzzle.board.looks[tile]
    shape, number = sought(level, here, puzzle.marks[tile])
    way = f"Right to the next {SHAPES[shape]} and down to the next {number} is {goal}."
    if level.link == "seek":
        return way
    return f"S = {a}+{c}+{here.shape} = {shape} and N = {b}+{d}+{here.number} = {number}, mod 7. {way}"


def _worked(rule: Rule, first: Mark, second: Mark) -> str:
    return f"With {written(second)}: {' -> '.join(map(written, stages(rule, first, second)))}."


def matrix_lines(puzzle: ZoomSearchPuzzle) -> list[str]:
    """The rule, worked through on each row."""
    rows = [f"Row {number}. {_worked(puzzle.rule, *row[:2])}" for number, row in enumerate(puzzle.matrix, 1)]
    return [f"The rule is: {', then '.join(named(puzzle.rule))}.", *rows] if puzzle.rule else []


def explain(puzzle: ZoomSearchPuzzle) -> list[str]:
    board, name = puzzle.board, puzzle.level.layout.name
    which = "" if board.digit is None else f" whose mark starts with {board.digit}"
    lines = [f"The start is {name(puzzle.path[0])}, the {board.clue}{which}."]
    for place, tile in enumerate(puzzle.path[:-1]):
        lines.append(f"{name(tile)} has the mark {written(puzzle.marks[tile])}. {lead(puzzle, place)}")
    verb = "lacks" if puzzle.rule else "has"
    return [*lines, *matrix_lines(puzzle), f"{name(puzzle.path[-1])} {verb} the mark {written(puzzle.last_mark)}."]
