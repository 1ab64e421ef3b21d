"""How far each item is from the typical one, feature by feature. 1 is the least difference that counts."""

import math
from typing import NamedTuple

import numpy as np

from avr_gym.families.odd_one_out.perception import Item, Look
from avr_gym.families.odd_one_out.puzzle import GRID

_OUTLIER = 4.5
_JITTER = 0.135
"""How far any item may seem to be from the centre of its cell, in cells."""


class Suspect(NamedTuple):
    item: Item
    contrasts: dict[str, float]

    @property
    def strength(self) -> float:
        return max(self.contrasts.values())

    @property
    def features(self) -> list[str]:
        """Those that count or, if none does, the one that comes nearest."""
        return [name for name, contrast in self.contrasts.items() if contrast >= min(1, self.strength)]


def suspects(items: list[Item], size: int) -> list[Suspect]:
    """The items of a square picture of this size, the oddest first."""
    if not items:
        return []
    looks = {id(item.look): item.look for item in items}
    typical = _typical([item.look for item in items])
    contrasts = {key: _contrasts(look, typical) for key, look in looks.items()}
    names = [*contrasts[id(typical)], "location"]
    table = np.array([list(contrasts[id(item.look)].values()) for item in items])
    # Where the like items vary among themselves, as in a noisy picture, it takes more to stand out.
    table /= np.maximum(_OUTLIER * np.median(np.abs(table), axis=0), 1)
    rows = np.column_stack([table, _shifts(items, size)]).tolist()
    found = [Suspect(item, dict(zip(names, row))) for item, row in zip(items, rows)]
    return sorted(found, key=lambda suspect: -suspect.strength)


def _typical(looks: list[Look]) -> Look:
    """The look that is nearest to the median in all that is measured."""
    turns = np.nan_to_num(np.exp(2j * np.radians([look.angle for look in looks])))
    values = np.array([(*look.color / 4, look.length, 100 * look.marks, 4 * look.softness) for look in looks])
    values = np.column_stack([values, 10 * turns.real, 10 * turns.imag, [look.silhouette.sum() / 10 for look in looks]])
    return looks[np.abs(values - np.median(values, axis=0)).sum(axis=1).argmin()]


def _contrasts(look: Look, typical: Look) -> dict[str, float]:
    """Few pixels, few levels and blur all make an outline less certain, so each widens the tolerances."""
    length, levels = min(look.length, typical.length), float(np.abs(typical.color).max())
    focus = (look.softness - typical.softness) / (0.45 + 3 / length + 2 / levels)
    pattern = (look.marks - typical.marks) / (0.015 + 0.1 / length)
    blur = look.softness - typical.softness if focus >= 1 else 0.0
    doubt = (1 + blur) / length
    change = look.color - typical.color
    if blur or pattern >= 1 or look.length < min(20, 0.9 * typical.length):
        # Such an item may nowhere reach its full colour, so only a change of hue or a gain counts.
        change = change - min(change @ typical.color / (typical.color @ typical.color), 0) * typical.color
    turn = abs((look.angle - typical.angle + 90) % 180 - 90)
    shapes = (
        np.abs(silhouette - typical.silhouette).sum() for silhouette in (look.silhouette, look.silhouette[::-1, ::-1])
    )
    return {
        "color": float(np.abs(change).max()) / 2,
        "orientation": 0.0 if math.isnan(turn) else turn / (3 + 20 * doubt),
        "size": abs(math.log(look.length / typical.length)) / (0.035 + 0.9 * doubt),
        "shape": float(min(shapes) / typical.silhouette.sum()) / (0.03 + 3.2 * doubt),
        "pattern": pattern,
        "focus": focus,
    }


def _shifts(items: list[Item], size: int) -> list[float]:
    """How far each is out of line along both axes, if the items fill the grid of P3."""
    if abs(len(items) - GRID**2) > 2:
        return [0.0] * len(items)
    offsets = np.array([item.centre for item in items]) * GRID / size % 1
    offsets -= offsets.mean(axis=0)
    return ((np.abs(offsets).min(axis=1) - _JITTER).clip(0) / 0.02).tolist()
