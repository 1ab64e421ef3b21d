"""Whether a panel continues a context, what is wrong with it if not, and the valid panel nearest to it."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

from avr_gym.families.raven import squares
from avr_gym.families.raven.layouts import ATTRIBUTES, LAYOUTS, Component
from avr_gym.families.raven.panels import Item, Panel
from avr_gym.families.raven.reading import Part, Reading, Readings

ARRANGEMENT = "arrangement"
JUDGED = (ARRANGEMENT, *ATTRIBUTES)


class _Fit(NamedTuple):
    """One component of a submitted panel, compared with what one reading of the context asks for."""

    wrong: tuple[str, ...]
    reading: Reading
    asked: list[Any]
    """For shape, size and colour: the level, the objects' own levels, or None for noise."""


class Verdict(NamedTuple):
    panel: Panel
    fits: list[_Fit]

    @property
    def mistakes(self) -> list[tuple[int, str]]:
        """(component, attribute) for each wrong attribute. The panel is valid if there are none."""
        return [(index, attribute) for index, fit in enumerate(self.fits) for attribute in fit.wrong]

    def reference(self) -> Panel:
        """The valid panel that repairing the submission gives."""
        items: list[Item] = []
        for component, fit in zip(LAYOUTS[self.panel.layout].components, self.fits):
            part = self.panel.part(component)
            items += _repair(component, part, fit) if fit.wrong else part
        return Panel(self.panel.layout, tuple(items))


def judge(readings: Readings, panel: Panel) -> Verdict:
    """Judge a panel of the context's layout by the fitting rules that leave the fewest wrong attributes."""
    components = LAYOUTS[panel.layout].components
    verdicts = []
    for lookalike in squares.lookalikes(panel):
        fits = []
        for component, ways in zip(components, readings):
            part = lookalike.part(component)
            tried = [_fit(component, part, reading) for reading in ways]
            fits.append(min(tried, key=lambda fit: len(fit.wrong)) if len(tried) > 1 else tried[0])
        verdicts.append(Verdict(lookalike, fits))
    return min(verdicts, key=lambda verdict: len(verdict.mistakes)) if len(verdicts) > 1 else verdicts[0]


def complete(readings: Readings, layout: str, like: Panel | None = None) -> Panel:
    """A valid ninth panel, which takes what the rules leave free from `like`."""
    return judge(readings, like if like and like.layout == layout else Panel(layout, ())).reference()


def _fit(component: Component, part: Part, reading: Reading) -> _Fit:
    if not part:
        return _Fit(JUDGED, reading, [next(iter(fits.values()), None) for fits in reading.fits])
    positions, *columns, _ = zip(*part)
    arranged = len(part) == reading.count and reading.positions in (None, positions)
    wrong, asked, own = set() if arranged else {ARRANGEMENT}, [], []
    for index, (values, fits) in enumerate(zip(columns, reading.fits)):
        options = list(fits.values()) or [None]
        asked.append(values[0] if values[0] in options else options[0])
        if isinstance(asked[index], tuple):
            own.append(index)
        elif asked[index] is None:
            if not all([value in component.scales[index].values for value in values]):
                wrong.add(ATTRIBUTES[index])
        elif values.count(asked[index]) < len(values):
            wrong.add(ATTRIBUTES[index])
    if own:
        right = _right_together(columns, asked, own) if reading.loose else _right_in_place(part, reading, asked, own)
        wrong.update(ATTRIBUTES[index] for index in own if index not in right)
    return _Fit(tuple([name for name in JUDGED if name in wrong]) if wrong else (), reading, asked)


def _partners(part: Part, positions: Sequence[int]) -> list[Item | None]:
    """Pairs each slot of the reference with a submitted object: the one in that slot, or else the next spare one."""
    by_slot = {item.position: item for item in part}
    spare = (item for item in part if item.position not in positions)
    return [by_slot.get(position) or next(spare, None) for position in positions]


def _right_in_place(part: Part, reading: Reading, asked: list[Any], own: list[int]) -> Sequence[int]:
    """The attributes in which every object has its slot's value. An extra object must repeat one of the values."""
    partners = _partners(part, reading.positions or ())
    return [
        index
        for index in own
        if all([partner is None or partner[1 + index] == value for partner, value in zip(partners, asked[index])])
        and all([item[1 + index] in asked[index] for item in part])
    ]


def _right_together(columns: Sequence[Any], asked: list[Any], own: list[int]) -> Sequence[int]:
    """The most attributes on which the objects are the ones asked for, wherever they stand.

    An object too few, or one repeated, is a mistake of arrangement and is not counted again here.
    """
    for size in range(len(own), 0, -1):
        for indices in combinations(own, size):
            given, wanted = (Counter(zip(*[source[index] for index in indices])) for source in (columns, asked))
            if given <= wanted or (wanted <= given and given.keys() == wanted.keys()):
                return indices
    return ()


def _repair(component: Component, part: Part, fit: _Fit) -> list[Item]:
    positions = fit.reading.positions
    if positions is None:
        filled = [item.position for item in part]
        preferred = [*filled, *(position for position in component.positions if position not in filled)]
        positions = tuple(sorted(preferred[: fit.reading.count]))
    stand_in = part[0] if part else Item(0, *[scale.values[len(scale.values) // 2] for scale in component.scales])
    partners = [partner or stand_in for partner in _partners(part, positions)]
    order = _assign(partners, fit) if fit.reading.loose else range(len(positions))
    items = []
    for position, partner, place in zip(positions, partners, order):
        values = []
        for value, asked, scale in zip(partner[1:4], fit.asked, component.scales):
            if asked is None:
                values.append(min(max(round(value), scale.values[0]), scale.values[-1]))
            else:
                values.append(asked[place] if isinstance(asked, tuple) else asked)
        items.append(Item(position, values[0], values[1], values[2], partner.angle))
    return items


def _assign(partners: list[Item], fit: _Fit) -> list[int]:
    """Where objects may stand in any slot, gives each submitted object the most similar one that is still free."""
    own = [(index, asked) for index, asked in enumerate(fit.asked) if isinstance(asked, tuple)]
    weights = [1 if name in fit.wrong else len(ATTRIBUTES) for name in ATTRIBUTES]
    pairs = sorted(
        (-sum([weights[index] for index, asked in own if asked[place] == partner[1 + index]]), slot, place)
        for slot, partner in enumerate(partners)
        for place in range(len(partners))
    )
    order: dict[int, int] = {}
    for _, slot, place in pairs:
        if slot not in order and place not in order.values():
            order[slot] = place
    return [order[slot] for slot in range(len(partners))]
