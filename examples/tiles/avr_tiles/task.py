"""What an agent is shown, what it can do, and how its answer is judged."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from avr_gym import ActionError, Episode
from avr_gym.answers import Grid
from avr_gym.core.boxes import Frame, Region
from avr_gym.core.fields import Arguments, Whole
from avr_gym.core.metrics import Metric
from avr_gym.core.randomness import Split
from avr_gym.core.settings import ViewSettings
from avr_gym.core.task import Budget, Judgement, Shown, Task
from avr_gym.core.tools import Tool
from avr_gym.imaging.images import Image
from avr_tiles import drawing
from avr_tiles.generator import LADDER, TilesControls, generate
from avr_tiles.puzzle import HOLE, SIDE, Level, Rows, Wall, clashes, missing


class Patch(Arguments):
    """Submit the colours of the missing cells, row by row."""

    grid: Annotated[Rows, Grid([f"#{bytes(color).hex()}" for color in drawing.PALETTE], longest=HOLE)]


class Overlay(Tool):
    """Cut the wall into squares of a size, lay them over each other, and count the colours that clash."""

    name = "overlay"
    needs_image = False
    size: Whole = Field(ge=1, le=SIDE)

    def run(self, episode: Episode) -> Shown:
        return Shown(f"Clashes at size {self.size}: {clashes(episode.puzzle.cells, self.size)}.")

    @classmethod
    def sample(cls, task: Task, rng: np.random.Generator) -> dict[str, Any]:
        return {"size": int(rng.integers(2, 7))}


class TilesTask(Task[Wall, Patch]):
    """Fill the hole in a wall that repeats one square tile."""

    name = "tiles-v0"
    answer_type = Patch
    settings_type = ViewSettings
    controls_type = TilesControls
    ladder = LADDER
    frame = Frame(drawing.PIXELS, drawing.PIXELS)
    tools = ("zoom", Overlay, "reflect")
    metrics = (Metric("cells", "cells right", share=True),)

    def generator(self, split: Split, controls: TilesControls) -> Callable[[str], Wall]:
        return partial(generate, split, LADDER.levels(controls))

    def level(self, puzzle: Wall) -> Level:
        return puzzle.level

    def level_instructions(self, level: Level | None) -> str:
        return f"The side of the tile is at most {level.largest} cells." if level else ""

    def budget(self, level: Level | None) -> Budget:
        """Enough calls to try every size of the level, one draft, and the answer."""
        looks = (level or LADDER.rows[-1]).largest - 1
        return Budget(steps=looks + 2, calls={("zoom", "overlay"): looks, "reflect": 1})

    def instructions(self) -> str:
        colors = ", ".join(f"{digit} {name}" for digit, name in enumerate(drawing.COLOR_NAMES))
        return (
            f"A wall repeats one square tile, and {HOLE} by {HOLE} of its cells are missing. Find the smallest tile "
            f"that fits, and give the missing cells. The colours are {colors}. "
            'An answer reads {"grid": [[0, 1, 2], [3, 4, 0], [1, 2, 3]]}.'
        )

    def statement(self, puzzle: Wall) -> str:
        return drawing.write(puzzle.cells) if self.shows_text else ""

    def picture(self, puzzle: Wall) -> Image:
        return drawing.draw(puzzle.cells)

    def detail(self, puzzle: Wall, picture: Image, region: Region) -> Image:
        return drawing.draw(puzzle.cells, region)

    def show_draft(self, puzzle: Wall, picture: Image, draft: Patch) -> Shown:
        top, left = puzzle.hole
        drafted = {(top + down, left + across): draft.grid[down][across] for down, across in np.ndindex(HOLE, HOLE)}
        return Shown("The wall with your draft in its hole.", drawing.draw(puzzle.cells | drafted))

    def check(self, answer: Patch) -> None:
        if np.shape(answer.grid) != (HOLE, HOLE):
            raise ActionError(f"The grid must have {HOLE} rows of {HOLE} cells.")

    def judge(self, puzzle: Wall, answer: Patch) -> Judgement:
        right = np.equal(answer.grid, missing(puzzle.cells))
        mistakes = tuple(f"row {row + 1}, column {column + 1} is wrong" for row, column in np.argwhere(~right))
        return Judgement(not mistakes, float(not mistakes), metrics={"cells": right.mean()}, mistakes=mistakes)

    def solution(self, puzzle: Wall, near: Patch | None = None) -> dict[str, Any]:
        return {"grid": missing(puzzle.cells)}

    def explain(self, puzzle: Wall) -> list[str]:
        return [f"The wall repeats every {len(puzzle.tile)} cells, across and down."]

    def sample_answer(self, rng: np.random.Generator) -> dict[str, Any]:
        return {"grid": rng.integers(len(drawing.PALETTE), size=(HOLE, HOLE)).tolist()}
