"""In the inner grid, squares of size 0.6 and 0.7 have the same pixels. These functions allow for that."""

from collections.abc import Iterator, Sequence
from itertools import product

from avr_gym.families.raven.layouts import INNER_GRID, SHAPES
from avr_gym.families.raven.panels import Item, Panel
from avr_gym.families.raven.reading import Reading, read

LAYOUT = "out_in_grid"
TWIN_SIZES = (2, 3)
_SQUARE = SHAPES.index("square")
_MOST_TO_TRY = 12


def _is_twin(item: Item) -> bool:
    return item[1] == _SQUARE and item[2] in TWIN_SIZES and item[0] > 0


def _resized(panel: Panel, sizes: Iterator[int]) -> Panel:
    return Panel(LAYOUT, tuple([item._replace(size=next(sizes)) if _is_twin(item) else item for item in panel.objects]))


def _count_twins(panel: Panel) -> int:
    return sum(map(_is_twin, panel.objects)) if panel.layout == LAYOUT else 0


def lookalikes(panel: Panel) -> list[Panel]:
    """The panel itself, and then every other panel that has the same pixels."""
    twins = _count_twins(panel)
    others = [_resized(panel, iter(sizes)) for sizes in product(TWIN_SIZES, repeat=twins)] if twins else []
    return [panel, *(other for other in others if other != panel)]


def appearance(panel: Panel) -> tuple[tuple[int, ...], ...]:
    """Equal for panels that look alike but for their angles."""
    if _count_twins(panel):
        panel = _resized(panel, iter(TWIN_SIZES[:1] * len(panel.objects)))
    return tuple([item[:4] for item in panel.objects])


def hides_the_answer(context: Sequence[Panel], inner: Reading) -> bool:
    """Whether the picture of an unambiguous context also fits a size rule that asks for another picture."""
    shape_fits, size_fits, _ = inner.fits
    asked = next(iter(size_fits.values()), None)
    if not isinstance(asked, int):
        # Noise allows any size, and an object's own size shows in whichever panel it is not a square.
        return False
    options = [TWIN_SIZES if all(map(_is_twin, panel.objects[1:])) else (panel.objects[1].size,) for panel in context]
    shape = next(iter(shape_fits.values()), None)
    only_squares = shape == _SQUARE or (isinstance(shape, tuple) and set(shape) == {_SQUARE})
    alike = TWIN_SIZES if only_squares and asked in TWIN_SIZES else (asked,)
    fitting = INNER_GRID.scales[1].fitting
    return any(ninth not in alike for sizes in product(*options) for ninth in fitting(sizes).values())


def resolve(context: Sequence[Panel]) -> Sequence[Panel]:
    """Pixels leave the size of these squares open. Choose sizes under which a rule fits, if there are any."""
    counts = [_count_twins(panel) for panel in context]
    if not any(counts):
        return context
    choices = product(*[[(size,) * count for size in TWIN_SIZES] if count else [()] for count in counts])
    guesses = [[size for sizes in choice for size in sizes] for choice in choices]
    carried = any(r.attribute == "position" and r.rule.name != "arithmetic" for r in read(context)[1])
    if carried and sum(counts) <= _MOST_TO_TRY:
        guesses += map(list, product(TWIN_SIZES, repeat=sum(counts)))
    for guess in guesses:
        sizes = iter(guess)
        candidate = [_resized(panel, sizes) for panel in context]
        if any(reading.fits[1] for reading in read(candidate)[1]):
            return candidate
    return context
