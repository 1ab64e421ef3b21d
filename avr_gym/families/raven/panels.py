"""Panels as small immutable values."""

from functools import partial
from typing import Any, NamedTuple

from avr_gym.families.raven.layouts import SHAPES, SIZES, Component

DRAWN_SHAPES = (*SHAPES, "heptagon", "line")
SIZE_TOLERANCE = 0.001


class Item(NamedTuple):
    """One object. Shape, size and colour are levels; the angle is in degrees.

    A wrong answer may hold a shape past the table, or a size between or beyond its levels, which is then a float.
    """

    position: int
    shape: int
    size: Any
    color: int
    angle: float = 0


class Panel(NamedTuple):
    layout: str
    objects: tuple[Item, ...]
    """In order of position, at most one a slot."""

    def part(self, component: Component) -> tuple[Item, ...]:
        return tuple([item for item in self.objects if item[0] in component.positions])

    def to_dict(self) -> dict[str, Any]:
        return {"config_type": self.layout, "objects": [item_to_dict(item) for item in self.objects]}


# These skip the named tuples' Python-level constructors, which would be a tenth of the time of a reset.
new_item = partial(tuple.__new__, Item)
new_panel = partial(tuple.__new__, Panel)


def size_level(size: float) -> float:
    level = (size - SIZES[0]) * 10
    return round(level) if abs(level - round(level)) <= 10 * SIZE_TOLERANCE + 1e-9 else level


def size_value(level: float) -> float:
    return round(SIZES[0] + level / 10, 9)


def item_to_dict(item: Item) -> dict[str, Any]:
    position, shape, size, color, angle = item
    return {
        "position": position,
        "shape": DRAWN_SHAPES[shape],
        "size": size_value(size),
        "color": color,
        "angle": angle,
    }
