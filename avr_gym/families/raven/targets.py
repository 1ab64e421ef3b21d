"""A puzzle's rules and attributes as arrays of class numbers, for supervised networks to predict."""

from collections.abc import Sequence

import numpy as np

from avr_gym.core.task import NO_TARGET, Targets
from avr_gym.families.raven.controls import ARRANGEMENTS
from avr_gym.families.raven.layouts import ATTRIBUTES, GREYS, LAYOUTS, SHAPES, SIZES
from avr_gym.families.raven.panels import Panel
from avr_gym.families.raven.puzzle import Label, RavenPuzzle
from avr_gym.families.raven.rules import RULE_NAMES

_COMPONENTS, _SLOTS = 2, 9
_RULED = (*ARRANGEMENTS, *ATTRIBUTES)
_VALUES = {"shape": SHAPES, "size": tuple(map(str, SIZES)), "color": tuple(map(str, range(len(GREYS))))}
_LEVELS = np.array([len(values) for values in _VALUES.values()])

CLASSES = {
    "layout": tuple(LAYOUTS),
    "rule": RULE_NAMES,
    "position": ("empty", "filled"),
    "number": tuple(str(count) for count in range(1, _SLOTS + 1)),
    **_VALUES,
    **{f"object_{name}": values for name, values in _VALUES.items()},
}

_PLACES = {
    name: np.array(
        [number * _SLOTS + slot for number, part in enumerate(layout.components) for slot in range(len(part.slots))]
    )
    for name, layout in LAYOUTS.items()
}
"""For each position of a layout, its place among the nine slots of the first component and the nine of the second."""


def targets_of(puzzle: RavenPuzzle | None, with_choices: bool) -> Targets:
    """The targets that docs/supervised.md lists.

    Args:
        puzzle: None for one whose pixels could not be read, of which nothing is known.
        with_choices: Whether the eight choices follow the context. Otherwise the answer does.
    """
    count = 16 if with_choices else 9
    filled = np.full((count, _COMPONENTS, _SLOTS), NO_TARGET, np.int64)
    objects = np.full((*filled.shape, len(ATTRIBUTES)), NO_TARGET, np.int64)
    if puzzle is not None:
        panels = [*puzzle.context, *(puzzle.choices if with_choices else [puzzle.answer])]
        _enter(panels, filled.reshape(count, -1), objects.reshape(count, -1, len(ATTRIBUTES)))
    present = filled == 1
    number, highest = present.sum(2), objects.max(2)
    alike = ((objects == highest[:, :, None]) | ~present[..., None]).all(2)
    shared = np.where(alike, highest, NO_TARGET)
    if puzzle is not None and puzzle.packed:
        filled[:] = objects[:] = NO_TARGET
    return {
        "layout": np.array(CLASSES["layout"].index(puzzle.layout) if puzzle else NO_TARGET, np.int64),
        "rule": _rules(puzzle.rules if puzzle else ()),
        "position": filled,
        "number": np.where(number > 0, number - 1, NO_TARGET),
        **{name: shared[..., place] for place, name in enumerate(ATTRIBUTES)},
        **{f"object_{name}": objects[..., place] for place, name in enumerate(ATTRIBUTES)},
    }


def _enter(panels: Sequence[Panel], filled: np.ndarray, objects: np.ndarray) -> None:
    """Write each object into its panel's row. A wrong choice in a file may have a value that is no class."""
    places = _PLACES[panels[0].layout]
    items = np.array([(row, *item[:4]) for row, panel in enumerate(panels) for item in panel.objects])
    rows, slots, values = items[:, 0].astype(int), places[items[:, 1].astype(int)], items[:, 2:]
    filled[:, places] = 0
    filled[rows, slots] = 1
    objects[rows, slots] = np.where((values >= 0) & (values < _LEVELS) & (values % 1 == 0), values, NO_TARGET)


def _rules(labels: Sequence[Label]) -> np.ndarray:
    rules = np.full((_COMPONENTS, len(_RULED)), NO_TARGET, np.int64)
    for component, attribute, rule in labels:
        # A constant arrangement keeps both the slots and their number.
        for name in ARRANGEMENTS if attribute in ARRANGEMENTS and rule == "constant" else (attribute,):
            rules[component, _RULED.index(name)] = RULE_NAMES.index(rule)
    return rules
