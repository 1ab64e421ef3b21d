"""The question files of Urgun and Arı: eight panels, no answer, sizes 0.1 too small, and grids without slots."""

import json
import re
import warnings
from functools import partial
from pathlib import Path
from typing import Any

from avr_gym.core.errors import DataError
from avr_gym.core.fields import Arguments
from avr_gym.core.limits import MAX_PUZZLE_BYTES, check_size
from avr_gym.core.randomness import Split, stable_hash
from avr_gym.core.sources import Entry
from avr_gym.core.splits import split_of_path
from avr_gym.families.raven import verdict
from avr_gym.families.raven.answers import PanelAnswer
from avr_gym.families.raven.generator import split_of_context
from avr_gym.families.raven.layouts import LAYOUTS
from avr_gym.families.raven.panels import Panel
from avr_gym.families.raven.puzzle import NoArrangementError, RavenPuzzle, checked_readings, labels_of
from avr_gym.runtime.files import blame

_NAME = re.compile(r"(?:^|/)questiontext[^/]*\.json$", re.I)
_CELLS = [f"panel_{cell // 3 + 1}_{cell % 3 + 1}" for cell in range(8)]


class _Question(Arguments):
    matrix: dict[str, Any]


class _Cell(Arguments):
    tool_config: PanelAnswer


def is_named_as_question(name: str) -> bool:
    return _NAME.search(name) is not None


def list_questions(source: Path, root: Path, names: list[str]) -> list[Entry]:
    """Leaves out, with a warning, the questions whose count cannot be told now that their slots are lost."""
    entries, left_out = [], []
    for name in names:
        named = split_of_path(source, name)
        if (puzzle := load(root, name, named)) is None:
            left_out.append(name)
        else:
            fingerprint = stable_hash(repr(puzzle.context))
            entries.append(Entry(name, puzzle.split, partial(load, root, name, named), puzzle.layout, fingerprint))
    if left_out:
        cause = "without the positions in their grids, the number of objects is undetermined"
        if not entries:
            raise DataError(root / left_out[0], f"has no answer: {cause}")
        warnings.warn(
            f"left out {len(left_out)} of {len(names)} questions, since {cause}: {', '.join(left_out)}", stacklevel=1
        )
    return entries


def load(root: Path, name: str, split: Split | None) -> RavenPuzzle | None:
    path = root / name
    with blame(path, "a question of Urgun and Arı"):
        check_size(path, MAX_PUZZLE_BYTES)
        matrix = _Question.model_validate(json.loads(path.read_bytes())).matrix
        if missing := [cell for cell in _CELLS if cell not in matrix]:
            raise DataError(path, f"its matrix lacks {missing[0]}")
        context = tuple(_official_sizes(_Cell.model_validate(matrix[cell]).tool_config.panel) for cell in _CELLS)
        layout = context[0].layout
        packed = any(component.is_grid for component in LAYOUTS[layout].components)
        try:
            readings = checked_readings(context, packed)
        except NoArrangementError:
            return None
        answer = verdict.complete(readings, layout, context[-1])
        split = split or split_of_context(context, readings)
        return RavenPuzzle(name[:-5], split, context, answer, labels_of(readings), ((), -1), packed, None, readings)


def _official_sizes(panel: Panel) -> Panel:
    return Panel(panel.layout, tuple(item._replace(size=item.size + 1) for item in panel.objects))
