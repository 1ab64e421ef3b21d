"""How a mark leads to the next tile, and the language of a matrix's rules. Generator, proof and solver share them."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from avr_gym.families.zoom_search.levels import Level

BASE = 7
DIGITS = 4
SHAPES = ("circle", "triangle", "square", "diamond", "star", "cross", "hourglass")

Mark = tuple[int, ...]
Rule = tuple[int, ...]
"""Places in `STEPS`, in the order in which they are applied."""


class Look(NamedTuple):
    """What every view shows of a tile. Each number has a colour of its own."""

    shape: int
    number: int

    def __str__(self) -> str:
        return f"{SHAPES[self.shape]} {self.number}"


LOOKS = tuple(Look(shape, number) for shape in range(BASE) for number in range(BASE))
MARKS: tuple[Mark, ...] = tuple((*first, *second) for first in LOOKS for second in LOOKS)


def written(mark: Mark) -> str:
    return " ".join(map(str, mark))


def sought(level: Level, here: Look, mark: Mark) -> Look:
    """The shape to find along the row, and the number to find down the column, for the links that seek."""
    a, b, c, d = mark
    if level.link == "seek":
        return Look(a, b)
    return Look((a + c + here.shape) % BASE, (b + d + here.number) % BASE)


def next_tile(level: Level, looks: Sequence[Look], tile: int, mark: Mark) -> int | None:
    """Where a mark on a tile leads, or None if what it seeks is not there."""
    columns, tiles = level.columns, len(looks)
    first, column = tile - tile % columns, tile % columns
    if level.link == "step":
        a, b, c, d = mark
        return (first + (a + b) * columns + (column + c + d) % columns) % tiles
    shape, number = sought(level, looks[tile], mark)
    along = (first + (column + ahead) % columns for ahead in range(1, columns))
    corner = next((other for other in along if looks[other].shape == shape), None)
    if corner is None:
        return None
    below = ((corner + ahead) % tiles for ahead in range(columns, tiles, columns))
    return next((other for other in below if looks[other].number == number), None)


class Step(NamedTuple):
    """One step of a rule. Whatever the second mark is, it can be undone, which the proof relies on."""

    name: str
    formula: str
    """As the prompt gives it."""
    kind: Literal["move", "map", "mix", "join"]
    """It reorders the digits, changes each alone, combines them, or brings in the second mark."""
    linear: bool
    apply: Callable[..., tuple[Any, ...]]
    """From a, b, c, d and, for a join, p, q, r, s to the new digits before the modulus. Arrays work too."""


STEPS = (
    Step("rotate", "b, c, d, a", "move", True, lambda a, b, c, d: (b, c, d, a)),
    Step("reverse", "d, c, b, a", "move", True, lambda a, b, c, d: (d, c, b, a)),
    Step("swap", "b, a, c, d", "move", True, lambda a, b, c, d: (b, a, c, d)),
    Step("raise", "a+1, b+2, c+3, d+4", "map", True, lambda a, b, c, d: (a + 1, b + 2, c + 3, d + 4)),
    Step("triple", "3*a, 3*b, 3*c, 3*d", "map", True, lambda a, b, c, d: (3 * a, 3 * b, 3 * c, 3 * d)),
    Step("power", "a^5, b^5, c^5, d^5", "map", False, lambda a, b, c, d: (a**5, b**5, c**5, d**5)),
    Step("total", "a, a+b, a+b+c, a+b+c+d", "mix", True, lambda a, b, c, d: (a, a + b, a + b + c, a + b + c + d)),
    Step("fold", "a+d, b+c, b-c, a-d", "mix", True, lambda a, b, c, d: (a + d, b + c, b - c, a - d)),
    Step(
        "others",
        "b+c+d, a+c+d, a+b+d, a+b+c",
        "mix",
        True,
        lambda a, b, c, d: (b + c + d, a + c + d, a + b + d, a + b + c),
    ),
    Step("product", "a, b, c+a*b, d+b*c", "mix", False, lambda a, b, c, d: (a, b, c + a * b, d + b * c)),
    Step("square", "a+b*b, b+c*c, c+d*d, d", "mix", False, lambda a, b, c, d: (a + b * b, b + c * c, c + d * d, d)),
    Step("add", "a+p, b+q, c+r, d+s", "join", True, lambda a, b, c, d, p, q, r, s: (a + p, b + q, c + r, d + s)),
    Step("take", "p-a, q-b, r-c, s-d", "join", True, lambda a, b, c, d, p, q, r, s: (p - a, q - b, r - c, s - d)),
    Step("mirror", "a+s, b+r, c+q, d+p", "join", True, lambda a, b, c, d, p, q, r, s: (a + s, b + r, c + q, d + p)),
    Step(
        "pairs",
        "a+p*q, b+q*r, c+r*s, d+s*p",
        "join",
        False,
        lambda a, b, c, d, p, q, r, s: (a + p * q, b + q * r, c + r * s, d + s * p),
    ),
    Step(
        "weave",
        "a+p, b+a*q, c+b*r, d+c*s",
        "join",
        False,
        lambda a, b, c, d, p, q, r, s: (a + p, b + a * q, c + b * r, d + c * s),
    ),
)


def stages(rule: Rule, first: Mark, second: Mark) -> list[Mark]:
    """The first mark of a row, and what each step of a rule makes of it."""
    marks = [first]
    for step in (STEPS[place] for place in rule):
        digits = step.apply(*marks[-1], *second) if step.kind == "join" else step.apply(*marks[-1])
        marks.append(tuple(digit % BASE for digit in digits))
    return marks


def third(rule: Rule, first: Mark, second: Mark) -> Mark:
    return stages(rule, first, second)[-1]


def named(rule: Rule) -> list[str]:
    return [STEPS[place].name for place in rule]
