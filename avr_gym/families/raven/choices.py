"""Wrong choices, the RAVEN-FAIR way: each differs in one attribute from a random earlier one, not from the answer."""

from avr_gym.core.randomness import Draw, pick, pick_distinct
from avr_gym.families.raven import squares, verdict
from avr_gym.families.raven.layouts import ATTRIBUTES, LAYOUTS, Component
from avr_gym.families.raven.panels import Item, Panel, new_item
from avr_gym.families.raven.reading import Part, Readings

CHOICES = 8

Change = tuple[int, str]
"""A component and one of its attributes."""


def fair_choices(draw: Draw, readings: Readings, answer: Panel) -> tuple[tuple[Panel, ...], int]:
    """Eight choices of which only the answer is valid, and the answer's place among them."""
    components = LAYOUTS[answer.layout].components
    members = [(answer, _changeable(components, readings))]
    seen = {squares.appearance(answer)}
    while len(members) < CHOICES:
        parent, unchanged = pick(draw, members)
        if not unchanged:
            continue
        index, attribute = change = pick(draw, unchanged)
        parts = [parent.part(component) for component in components] if len(components) > 1 else [parent.objects]
        parts[index] = _changed(draw, components[index], parts[index], attribute)
        panel = Panel(answer.layout, sum(parts, ()))
        look = squares.appearance(panel)
        if look not in seen and verdict.judge(readings, panel).mistakes:
            seen.add(look)
            members.append((panel, [other for other in unchanged if other != change]))
    choices = tuple([panel for panel, _ in pick_distinct(draw, members, CHOICES)])
    return choices, choices.index(answer)


def _changeable(components: tuple[Component, ...], readings: Readings) -> list[Change]:
    """The attributes that a wrong choice can differ in. Noise is left out, since changing it makes nothing wrong."""
    changes = []
    for index, (component, (reading, *_)) in enumerate(zip(components, readings)):
        if component.is_grid:
            changes.append((index, "number"))
            if reading.positions is not None:
                changes.append((index, "position"))
        for name, fits, scale in zip(ATTRIBUTES, reading.fits, component.scales):
            if fits and len(scale.values) > 1:
                changes.append((index, name))
    return changes


def _changed(draw: Draw, component: Component, part: Part, attribute: str) -> tuple[Item, ...]:
    if attribute in ATTRIBUTES:
        # All objects move by one offset, so a wrong choice is as mixed as the answer and does not stand out.
        index = ATTRIBUTES.index(attribute) + 1
        values = component.scales[index - 1].values
        offset = 1 + int(draw() * (len(values) - 1)) - values[0]
        return tuple(
            [new_item((*o[:index], values[(int(o[index]) + offset) % len(values)], *o[index + 1 :])) for o in part]
        )
    slot_sets, count = component.slot_sets, len(part)
    if attribute == "number":
        count = pick(draw, [other for other in component.counts.values if other != count])
    positions = slot_sets.positions[pick(draw, slot_sets.with_count[count])]
    # Added objects take each value from a random object, so that they are not plain repeats.
    added = [[pick(draw, part)[field] for field in range(5)] for _ in range(count - len(part))]
    objects = pick_distinct(draw, [*part, *added], count)
    return tuple([new_item((position, *values[1:])) for position, values in zip(positions, objects)])
