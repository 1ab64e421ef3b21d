"""Puzzles of every level of an environment, and one picture of them all."""

import json
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from avr_gym.core.episode import Episode
from avr_gym.core.errors import UserError
from avr_gym.imaging.png import to_png
from avr_gym.registry import task_type
from avr_gym.session import Session

_GAP, _FONT_SIZE, _LINE_HEIGHT, _CAPTION_LINES = 16, 15, 19, 3


def level_examples(env_id: str, count: int, settings: dict[str, Any]) -> dict[int, list[Episode]]:
    """The first puzzles of each difficulty, from the train split unless the settings say otherwise.

    Args:
        env_id: An environment's id.
        count: Puzzles a level.
        settings: Those of `gym.make`. With `difficulty`, only those levels are shown.
    """
    task = task_type(env_id)
    levels: dict[int, dict[str, Any]] = {0: {}}
    if task.ladder:
        wanted: Any = task.controls_type.read(
            {"difficulty": settings.get("difficulty", (0, len(task.ladder.rows) - 1))}
        )
        levels = {difficulty: {"difficulty": difficulty} for difficulty in task.ladder.levels(wanted)}
    return {
        difficulty: [Session(env_id, index, **settings | level).episode for index in range(count)]
        for difficulty, level in levels.items()
    }


def write_sheet(examples: dict[int, list[Episode]], path: Path) -> None:
    """Save the puzzles at their own size, each above its answer. A level's puzzles stand side by side.

    Args:
        examples: From `level_examples`.
        path: A file that ends in .png.
    """
    if path.suffix.lower() != ".png":
        raise UserError(f"{path} must end in .png")
    cells = [(difficulty, episode) for difficulty, episodes in examples.items() for episode in episodes]
    per_level, frame = len(cells) // len(examples), cells[0][1].task.frame
    columns = min(len(cells), per_level if per_level > 1 else 4)
    width = max(frame.width, 240) + _GAP
    height = frame.height + (1 + _CAPTION_LINES) * _LINE_HEIGHT + 2 * _GAP
    sheet = Image.new("RGB", (_GAP + columns * width, _GAP + -(-len(cells) // columns) * height), (226, 229, 234))
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(_FONT_SIZE)
    for place, (difficulty, episode) in enumerate(cells):
        x, y = _GAP + place % columns * width, _GAP + place // columns * height
        sheet.paste(Image.fromarray(episode.picture), (x, y))
        answer = json.dumps(episode.task.solution(episode.puzzle))
        lines = textwrap.wrap(answer, (width - _GAP) // 8, max_lines=_CAPTION_LINES, placeholder=" ...")
        for number, line in enumerate([f"difficulty {difficulty}, index {place % per_level}", *lines]):
            pen.text((x, y + frame.height + 6 + number * _LINE_HEIGHT), line, "black", font)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(to_png(np.asarray(sheet)))
