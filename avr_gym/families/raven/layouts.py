"""The seven layouts: their components, slots and value ranges."""

from typing import NamedTuple

from avr_gym.families.raven.rules import Levels, SlotSets

ATTRIBUTES = ("shape", "size", "color")
SHAPES = ("triangle", "square", "pentagon", "hexagon", "circle")
SIZES = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
GREYS = (255, 224, 196, 168, 140, 112, 84, 56, 28, 0)
ANGLES = (-135, -90, -45, 0, 45, 90, 135, 180)

_SHAPE = Levels(range(len(SHAPES)), zero=None)
_SIZE = Levels(range(len(SIZES)), zero=-1)
_COLOR = Levels(range(len(GREYS)))


class Slot(NamedTuple):
    """A place for one object, in shares of the panel."""

    y: float
    x: float
    width: float


class Component:
    """Slots that follow one set of rules. `first` is the position of its first slot in the panel."""

    def __init__(self, name: str, slots: list[Slot], first: int = 0, size: Levels = _SIZE, color: Levels = _COLOR):
        self.name, self.slots, self.first = name, tuple(slots), first
        self.positions = range(first, first + len(slots))
        self.is_grid = len(slots) > 1
        self.scales = (_SHAPE, size, color)
        self.counts = Levels(range(1, len(slots) + 1))
        self.slot_sets = SlotSets(self.positions)


class Layout:
    def __init__(self, name: str, folder: str, *components: Component) -> None:
        self.name, self.folder, self.components = name, folder, components
        self.slots = tuple(slot for component in components for slot in component.slots)


def _grid(steps: tuple[float, ...], width: float) -> list[Slot]:
    return [Slot(y, x, width) for y in steps for x in steps]


OUTER = Component("outer", [Slot(0.5, 0.5, 1)], size=Levels(range(3, 6), zero=-1), color=Levels(range(1)))
INNER_GRID = Component("inner", _grid((0.42, 0.58), 0.15), first=1, size=Levels(range(2, 6), zero=-1))

LAYOUTS = {
    layout.name: layout
    for layout in (
        Layout("singleton_center", "center_single", Component("", [Slot(0.5, 0.5, 1)])),
        Layout("grid_2x2", "distribute_four", Component("", _grid((0.25, 0.75), 0.5))),
        Layout("grid_3x3", "distribute_nine", Component("", _grid((0.16, 0.5, 0.83), 0.33))),
        Layout(
            "left_right",
            "left_center_single_right_center_single",
            Component("left", [Slot(0.5, 0.25, 0.5)]),
            Component("right", [Slot(0.5, 0.75, 0.5)], first=1),
        ),
        Layout(
            "up_down",
            "up_center_single_down_center_single",
            Component("upper", [Slot(0.25, 0.5, 0.5)]),
            Component("lower", [Slot(0.75, 0.5, 0.5)], first=1),
        ),
        Layout("out_in", "in_center_single_out_center_single", OUTER, Component("inner", [Slot(0.5, 0.5, 0.33)], 1)),
        Layout("out_in_grid", "in_distribute_four_out_center_single", OUTER, INNER_GRID),
    )
}
LAYOUT_OF_FOLDER = {layout.folder: layout.name for layout in LAYOUTS.values()}
