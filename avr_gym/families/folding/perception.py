"""Reads a puzzle from its pixels."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from avr_gym.families.folding import drawing
from avr_gym.families.folding.drawing import Panel
from avr_gym.families.folding.levels import MOST_FOLDS, MOST_HIDDEN, MOST_TURNS, SIZES
from avr_gym.families.folding.puzzle import Evidence, Hidden, Question
from avr_gym.families.folding.rules import DIRECTIONS, LETTERS, SHAPES, Fold, Hole, Holes, Step, all_cells, all_folds
from avr_gym.imaging.canvas import Canvas, Color
from avr_gym.imaging.images import Image

_MARKS = SHAPES + LETTERS


def see(image: Image) -> Question | None:
    """What a picture shows, or None if it is no puzzle."""
    frames = next((frames for frames in _layouts() if _is_laid_out(image, frames)), None)
    if frames is None:
        return None
    *steps, punched, _ = frames
    evidence = None
    for kind, words in drawing.TEST_OPENED.items():
        if _says(image, frames[-3], words):
            evidence = Evidence(_holes(image, frames[-4]), _holes(image, frames[-3]), kind)
            del steps[-2:]
    read = tuple(_step(image, panel, number) for number, panel in enumerate(steps, 1))
    return Question(punched.size, read, _holes(image, punched), evidence)


def _layouts() -> Iterator[tuple[Panel, ...]]:
    for size in SIZES:
        yield from (drawing.panels(count, size) for count in range(3, MOST_FOLDS + MOST_TURNS + 5))
        yield from (drawing.panels_under_hidden_steps(steps, size) for steps in range(1, MOST_HIDDEN + 2))


def _is_laid_out(image: Image, frames: tuple[Panel, ...]) -> bool:
    first_captions = (f"1. {words}" for words in drawing.STEP_CAPTIONS.values())
    return _is_answer_frame(image, frames[-1]) and any(_says(image, frames[0], words) for words in first_captions)


def _is_answer_frame(image: Image, panel: Panel) -> bool:
    lines = np.flatnonzero(_colored(image[panel.top + 2, panel.x : panel.x + panel.span], drawing.GRID)) + panel.x
    wanted = range(panel.left + panel.cell, panel.left + panel.side, panel.cell)
    return lines.tolist() == list(wanted) and _says(image, panel, drawing.OPENED)


def _colored(pixels: Image, color: Color) -> NDArray[np.bool_]:
    return (pixels[..., 0] == color[0]) & (pixels[..., 1] == color[1]) & (pixels[..., 2] == color[2])


def _says(image: Image, panel: Panel, words: str) -> bool:
    wanted = drawing.caption_strip(panel.span, words)
    return np.array_equal(image[panel.y : panel.y + len(wanted), panel.x : panel.x + panel.span], wanted)


def _step(image: Image, panel: Panel, number: int) -> Step | Hidden:
    for step, words in drawing.STEP_CAPTIONS.items():
        if step is not None and _says(image, panel, f"{number}. {words}"):
            return step
    crease, arrow = (_points(image, panel, color) for color in (drawing.CREASE, drawing.ARROW))

    def past(fold: Fold, points: NDArray[np.float64]) -> NDArray[np.float64]:
        return 2 * points @ DIRECTIONS[fold.direction] - fold.offset

    # Two folds share each crease. The arrow's head has more ink than its tail, and lies where the flap goes.
    both_ways = sorted(all_folds(panel.size), key=lambda fold: np.abs(past(fold, crease)).mean())[:2]
    return max(both_ways, key=lambda fold: past(fold, arrow).mean())


def _points(image: Image, panel: Panel, color: Color) -> NDArray[np.float64]:
    """The pixels of one colour in a frame, as rows and columns of its table."""
    pixels = np.argwhere(_colored(image[panel.y : panel.y + panel.span, panel.x : panel.x + panel.span], color))
    return (pixels + 0.5 - (panel.top - panel.y, panel.left - panel.x)) / panel.cell + 0.5


def _holes(image: Image, panel: Panel) -> Holes:
    table = _colored(image[panel.top : panel.top + panel.side, panel.left : panel.left + panel.side], drawing.HOLE)
    cells = table.reshape(panel.size, panel.cell, panel.size, panel.cell).swapaxes(1, 2).reshape(panel.size**2, -1)
    return tuple(
        Hole(*cell, _MARKS[int((_stencils(panel.cell) != ink).sum(axis=1).argmin())])
        for cell, ink in zip(all_cells(panel.size), cells)
        if ink.any()
    )


@cache
def _stencils(cell: int) -> NDArray[np.bool_]:
    stencils = []
    for shape in _MARKS:
        canvas = Canvas(cell, cell)
        drawing.draw_hole(canvas, shape, cell, cell / 2, cell / 2)
        stencils.append(_colored(canvas.image, drawing.HOLE).ravel())
    return np.array(stencils)
