"""Generates a puzzle from its id.

The content of each component is drawn first, and decides the split. Noise (angles, and whatever the rules leave free)
is added only to content of the right split, so no seed can carry a test puzzle into training.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, chain, repeat
from typing import Any

from avr_gym.core.errors import UserError
from avr_gym.core.randomness import Draw, Split, pick, pick_distinct, split_of, stream
from avr_gym.families.raven import squares
from avr_gym.families.raven.controls import RavenControls
from avr_gym.families.raven.layouts import ANGLES, LAYOUTS, Component
from avr_gym.families.raven.panels import Item, Panel, new_item, new_panel
from avr_gym.families.raven.plans import Option, plans_for
from avr_gym.families.raven.puzzle import RavenPuzzle
from avr_gym.families.raven.reading import Reading, Readings, is_ambiguous, read
from avr_gym.families.raven.rules import CONSTANT

UNIFORM_SHARE = 0.25
_MOST_DRAWS = 10_000
_NINE_VALUES = "(%d, %d, %d, %d, %d, %d, %d, %d, %d)"
"""The `repr` of a column, in half the time."""
_plans_for = lru_cache(maxsize=64)(lambda split, query: plans_for(split, RavenControls.from_query(query)))

Content = tuple[bool, list[Any]]
"""Whether a component is uniform, and the columns of its arrangement, shape, size and colour. A column is a tuple of
nine values; or a list with, for each row, the objects' own values; or None for noise."""


class Generator:
    def __init__(self, split: Split, controls: RavenControls) -> None:
        self._split, self._controls = split, controls
        self._plans = _plans_for(split, controls.to_query())

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, (self._split, self._controls)

    @property
    def layouts(self) -> list[str]:
        return [plan.layout.name for plan in self._plans]

    def layout_of(self, puzzle_id: str) -> str:
        """The layout of a puzzle, without the cost of making it."""
        return pick(stream(puzzle_id), self._plans).layout.name

    def __call__(self, puzzle_id: str) -> RavenPuzzle:
        draw = stream(puzzle_id)
        plan = pick(draw, self._plans)
        name, components = plan.layout.name, plan.layout.components
        for _ in range(_MOST_DRAWS):
            options = plan.draw(draw)
            first = [_content(draw, components[0], options[:4])] if len(components) > 1 else []
            prefix = name + _fingerprint(first[0]) if first else name
            for _ in range(_MOST_DRAWS):
                last = _content(draw, components[-1], options[-4:])
                if split_of(prefix + _fingerprint(last)) == self._split:
                    break
            else:
                continue
            objects = _objects(draw, components[-1], options[-4], last)
            if first:
                objects = list(map(tuple.__add__, _objects(draw, components[0], options[0], first[0]), objects))
            *context, answer = map(new_panel, zip(repeat(name), objects))
            readings = read(context)
            if _is_fair(context, readings, last):
                labels = tuple([option.label for option in options])
                return RavenPuzzle(puzzle_id, self._split, tuple(context), answer, labels, known_readings=readings)
        raise UserError(f"every {name} puzzle that meets {self._controls.to_query()} is ambiguous")


def split_of_context(context: Sequence[Panel], readings: Readings) -> Split:
    """The split in which the generator would put this context, so that a puzzle from a file needs no label.

    Args:
        context: The eight panels.
        readings: The rules that fit them, from which the content is read back.
    """
    layout = LAYOUTS[context[0].layout]
    contents = (_read_content(context, component, ways[0]) for component, ways in zip(layout.components, readings))
    return split_of(layout.name + "".join(map(_fingerprint, contents)))


def _read_content(context: Sequence[Panel], component: Component, reading: Reading) -> Content:
    positions, *attributes, _ = zip(*[zip(*panel.part(component)) for panel in context])
    columns: list[Any]
    if not component.is_grid:
        columns = [None]
    elif reading.positions is None:
        columns = [(*map(len, positions), reading.count)]
    else:
        columns = [tuple(component.slot_sets.mask_of[filled] for filled in (*positions, reading.positions))]
    for panels, fits in zip(attributes, reading.fits):
        ninth = next(iter(fits.values()), None)
        if ninth is None:
            columns.append(None)
        elif isinstance(ninth, tuple):
            columns.append(list(panels[::3]))
        else:
            columns.append((*(values[0] for values in panels), ninth))
    return False, columns


def _is_fair(context: Sequence[Panel], readings: Readings, last: Content) -> bool:
    if is_ambiguous(readings):
        return False
    reading = readings[-1][0]
    for column, fits in zip(last[1][1:], reading.fits):
        if column is None and fits:
            # Noise that happens to look like a rule.
            return False
    return context[0].layout != squares.LAYOUT or not squares.hides_the_answer(context, reading)


def _carries_objects(arrangement: Option) -> bool:
    return arrangement.label.attribute == "position" and arrangement.rule.name != "arithmetic"


def _content(draw: Draw, component: Component, options: Sequence[Option]) -> Content:
    arrangement, shape, size, color = options
    if not component.is_grid:
        return True, [None, shape.sample(draw), size.sample(draw), color.sample(draw)]
    uniform = draw() < UNIFORM_SHARE
    filled = arrangement.sample(draw)
    columns: list[Any] = [filled]
    for option, scale in zip(options[1:], component.scales):
        if uniform or option.rule != CONSTANT:
            columns.append(option.sample(draw))
        elif _carries_objects(arrangement):
            columns.append([_several(draw, scale.values, mask.bit_count()) for mask in filled[::3]])
        else:
            columns.append(None)
    return uniform, columns


def _several(draw: Draw, values: Sequence[int], count: int) -> list[int]:
    n = len(values)
    return [values[int(draw() * n)] for _ in range(count)]


def _fingerprint(content: Content) -> str:
    """A key that is equal for any two contents that can give the same panels. Its hash decides the split."""
    parts = []
    for column in content[1]:
        if type(column) is list:
            a, b, c = rows = list(map(sorted, column))
            if a[0] == a[-1] and b[0] == b[-1] and c[0] == c[-1]:
                column = (a[0],) * 3 + (b[0],) * 3 + (c[0],) * 3
            else:
                column = rows
        parts.append(_NINE_VALUES % column if type(column) is tuple else repr(column))
    return f"[{', '.join(parts)}]"


def _objects(draw: Draw, component: Component, arrangement: Option, content: Content) -> list[tuple[Item, ...]]:
    """The component's objects in each of the nine panels."""
    uniform, (filled, *columns) = content
    if uniform:
        a, b, c = ANGLES[int(draw() * 8)], ANGLES[int(draw() * 8)], ANGLES[int(draw() * 8)]
        angles: Any = (a, a, a, b, b, b, c, c, c)
        if not component.is_grid:
            return list(zip(map(new_item, zip(repeat(component.first), *columns, angles))))
    elif _carries_objects(arrangement):
        angles = [_several(draw, ANGLES, mask.bit_count()) for mask in filled[::3]]
    else:
        angles = None
    slots = _slots(draw, component, arrangement, filled)
    counts = list(map(len, slots))
    # Each field runs over the objects of all nine panels.
    fields: list[Any] = [chain(*slots)]
    for column, values in zip((*columns, angles), (*[scale.values for scale in component.scales], ANGLES)):
        if column is None:
            fields.append(_several(draw, values, sum(counts)))
        elif type(column) is list:
            a, b, c = column
            fields.append(3 * a + 3 * b + 3 * c)
        else:
            fields.append(chain(*map(repeat, column, counts)))
    items = tuple(map(new_item, zip(*fields)))
    parts = [items[end - count : end] for count, end in zip(counts, accumulate(counts))]
    moves = _carries_objects(arrangement) and arrangement.rule != CONSTANT
    return list(map(tuple, map(sorted, parts))) if moves else parts


def _slots(draw: Draw, component: Component, arrangement: Option, filled: Sequence[int]) -> list[Sequence[int]]:
    """For each panel, the slot of each object. Objects keep their place in these lists along a row."""
    slot_sets, rule = component.slot_sets, arrangement.rule
    if arrangement.label.attribute == "number":
        return [slot_sets.positions[pick(draw, slot_sets.with_count[count])] for count in filled]
    slots: list[Sequence[int]] = [slot_sets.positions[mask] for mask in filled]
    if rule.name == "distribute_three":
        return [pick_distinct(draw, positions, len(positions)) for positions in slots]
    if rule.name == "progression":
        for panel in (1, 2, 4, 5, 7, 8):
            moved = [position - component.first + rule.step for position in slots[panel - 1]]
            slots[panel] = [component.positions[slot % slot_sets.size] for slot in moved]
    return slots
