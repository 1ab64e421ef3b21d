"""What each rule means. The generator, the verdict and the solver all go through these definitions."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

RULE_NAMES = ("constant", "progression", "arithmetic", "distribute_three")


class Rule(NamedTuple):
    name: str
    step: int = 0
    """A progression's step, the sign of arithmetic, or how far distribute_three shifts from row to row."""


CONSTANT = Rule("constant")
PROGRESSIONS = tuple(Rule("progression", step) for step in (1, -1, 2, -2))
PLUS, MINUS = Rule("arithmetic", 1), Rule("arithmetic", -1)
DISTRIBUTIONS = (Rule("distribute_three", 1), Rule("distribute_three", -1))
RULES = (CONSTANT, *PROGRESSIONS, PLUS, MINUS, *DISTRIBUTIONS)


def distribute(a: int, b: int, c: int, step: int) -> tuple[int, ...]:
    """The nine values of distribute_three whose first row is a, b, c."""
    return (a, b, c, b, c, a, c, a, b) if step == 1 else (a, b, c, c, a, b, b, c, a)


class Scale:
    """The values that one attribute can take, as whole numbers, and how the rules act on them."""

    values: Sequence[int]

    def __init__(self) -> None:
        self.thirds = lru_cache(maxsize=4096)(self._thirds)

    def shift(self, value: int, step: int) -> int:
        raise NotImplementedError

    def combine(self, first: int, second: int, sign: int) -> int | None:
        raise NotImplementedError

    def _thirds(self, first: int, second: int) -> dict[Rule, int]:
        """Given the first two values of a row, the rules that they fit, each with the third value that it asks for.

        A rule whose third value is out of range is left out. So is distribute_three, which one row cannot tell.
        """
        ends: dict[Rule, int | None] = {CONSTANT: first} if first == second else {}
        for rule in PROGRESSIONS:
            if self.shift(first, rule.step) == second:
                ends[rule] = self.shift(second, rule.step)
        ends[PLUS], ends[MINUS] = self.combine(first, second, 1), self.combine(first, second, -1)
        return {rule: third for rule, third in ends.items() if third is not None and third in self.values}

    def fitting(self, eight: Sequence[int]) -> dict[Rule, int]:
        """The rules that fit the values of the eight context panels, in table order, each with its ninth value."""
        a, b, c, d, e, f, g, h = eight
        thirds, fits = self.thirds, {}
        for rule, third in thirds(a, b).items():
            if third == c and thirds(d, e).get(rule) == f and (ninth := thirds(g, h).get(rule)) is not None:
                fits[rule] = ninth
        if a != b != c != a and d != a:
            rule = DISTRIBUTIONS[d != b]
            nine = distribute(a, b, c, rule.step)
            if nine[3:8] == (d, e, f, g, h):
                fits[rule] = nine[8]
        return fits


class Levels(Scale):
    """Values in order, such as sizes. `zero` is the one that counts as 0 in arithmetic; None if there is none."""

    def __init__(self, values: range, zero: int | None = 0) -> None:
        super().__init__()
        self.values, self._zero = values, zero

    def shift(self, value: int, step: int) -> int:
        return value + step

    def combine(self, first: int, second: int, sign: int) -> int | None:
        return None if self._zero is None else first + sign * (second - self._zero)


class SlotSets(Scale):
    """The sets of filled slots of one component, as bit masks with the first slot lowest."""

    def __init__(self, positions: range) -> None:
        super().__init__()
        self.size = len(positions)
        self.values = range(1, 1 << self.size)
        self.positions = [
            tuple(p for bit, p in enumerate(positions) if mask >> bit & 1) for mask in range(1 << self.size)
        ]
        self.mask_of = {filled: mask for mask, filled in enumerate(self.positions)}
        self.with_count = [[mask for mask in self.values if mask.bit_count() == n] for n in range(self.size + 1)]

    def shift(self, value: int, step: int) -> int:
        moved = value << step % self.size
        return (moved | moved >> self.size) & self.values[-1]

    def combine(self, first: int, second: int, sign: int) -> int:
        return first | second if sign > 0 else first & ~second
