"""Finds the rules that fit eight context panels, and what each asks of the ninth. It never sees the labels."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from avr_gym.families.raven.layouts import LAYOUTS, Component
from avr_gym.families.raven.panels import Item, Panel
from avr_gym.families.raven.rules import CONSTANT, Rule

Fits = dict[Rule, Any]
"""The rules that fit one attribute, each with what it asks for: one level for all objects, or a tuple of their own.
If it is empty, the attribute is noise."""

Part = Sequence[Item]
_NEIGHBOURS = ((0, 1), (1, 2), (3, 4), (4, 5), (6, 7))


class Reading(NamedTuple):
    """One way to read a component: an arrangement rule that fits, and what then fits shape, size and colour."""

    attribute: str
    """What the arrangement rule governs: "position" or "number"."""
    rule: Rule
    count: int  # type: ignore[assignment]
    positions: tuple[int, ...] | None
    """The slots to fill; None if any will do."""
    fits: Sequence[Fits]
    loose: bool = False
    """Whether objects with values of their own may take any of the slots. If not, the values are in slot order."""


Readings = Sequence[Sequence[Reading]]
"""For each component, its readings in the order of the rule table."""


def read(context: Sequence[Panel], packed: bool = False) -> Readings:
    """Read a context whose panels have one layout and no empty component. `packed` grids have lost their slots."""
    components = LAYOUTS[context[0].layout].components
    panels = [panel.objects for panel in context]
    readings = []
    for component in components:
        if component.is_grid:
            parts = [objects[component.first :] for objects in panels] if component.first else panels
            readings.append(_read_grid(component, parts, packed))
        else:
            _, shapes, sizes, colors, _ = zip(*map(itemgetter(component.first), panels))
            shape, size, color = component.scales
            fits = shape.fitting(shapes), size.fitting(sizes), color.fitting(colors)
            readings.append([Reading("position", CONSTANT, 1, (component.first,), fits)])
    return readings


def is_ambiguous(readings: Readings) -> bool:
    """Whether two rules fit that ask for different things, or one binds what another leaves free."""
    for first, *others in readings:
        for fits in first.fits:
            if len(fits) > 1 and len(set(fits.values())) > 1:
                return True
        for other in others:
            if (other.count, other.positions, other.fits) != (first.count, first.positions, first.fits):
                return True
            if other.loose != first.loose and any(isinstance(fits.get(CONSTANT), tuple) for fits in first.fits):
                return True
    return False


def _read_grid(component: Component, parts: Sequence[Part], packed: bool) -> list[Reading]:
    positions, *columns, _ = zip(*[zip(*part) for part in parts])
    shared: list[Fits] = []
    mixed = []
    for index, column in enumerate(columns):
        for values in column:
            if values.count(values[0]) < len(values):
                mixed.append(index)
                shared.append({})
                break
        else:
            shared.append(component.scales[index].fitting([values[0] for values in column]))

    slot_sets = component.slot_sets
    by_slot = {} if packed else slot_sets.fitting([slot_sets.mask_of[filled] for filled in positions])
    if CONSTANT in by_slot:
        # Unchanging slots also fit a union, and a full grid also fits a shift. Neither counts as a second rule.
        by_slot = {CONSTANT: by_slot[CONSTANT]}
    readings = []
    for rule, mask in by_slot.items():
        loose = rule.name == "distribute_three"
        fits = shared
        if mixed and loose:
            fits = _kept_together(columns, mixed, shared)
        elif mixed and rule.name != "arithmetic":
            fits = _moved_along(component, positions, columns, mixed, shared, rule.step)
        readings.append(Reading("position", rule, mask.bit_count(), slot_sets.positions[mask], fits, loose))
    for rule, count in component.counts.fitting(list(map(len, positions))).items():
        if rule != CONSTANT:
            readings.append(Reading("number", rule, count, None, shared))
        elif packed:
            readings.append(Reading("number", rule, count, None, _kept_together(columns, mixed, shared), True))
    return readings


def _moved_along(
    component: Component, positions: Any, columns: Any, mixed: list[int], shared: list[Fits], step: int
) -> list[Fits]:
    """Where objects differ in an attribute, adds `constant` if each keeps its value as it moves `step` slots."""
    # A cyclic shift of the slots rotates a list in slot order by the number of objects that wrap around.
    limit = component.positions.stop - step if step >= 0 else component.first - step
    cuts = [sum([position < limit for position in filled]) for filled in positions] if step else [0] * 8
    fits = list(shared)
    for index in mixed:
        column = columns[index]
        moved = [values[cut:] + values[:cut] for values, cut in zip(column, cuts)] if step else column
        if all([moved[left] == column[right] for left, right in _NEIGHBOURS]):
            fits[index] = {CONSTANT: moved[7]}
    return fits


def _kept_together(columns: Any, mixed: list[int], shared: list[Fits]) -> list[Fits]:
    """Where objects differ in an attribute, adds `constant` if the same objects come again, in whichever slots."""

    def together(indices: list[int]) -> bool:
        objects = [sorted(zip(*panel)) for panel in zip(*[columns[index] for index in indices])]
        return all([objects[left] == objects[right] for left, right in _NEIGHBOURS])

    kept = mixed
    if mixed and not together(mixed):
        kept = []
        for index in mixed:
            kept += [index] if together([*kept, index]) else []
    return [{CONSTANT: columns[index][7]} if index in kept else fits for index, fits in enumerate(shared)]
