"""The ladder: a row of dials for each difficulty."""

from typing import Literal, NamedTuple, get_args

from avr_gym.core.ladder import Ladder

RuleName = Literal["constant", "step", "rotation", "sum", "difference", "alternating"]
RULE_NAMES: tuple[RuleName, ...] = get_args(RuleName)

ROWS = 3
MOST_COLUMNS = 20
LARGEST_VALUE = 9999
"""In an answer or a file. Generated values are below 1,000."""

_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ"  # I and O would look like digits.
NAMES = (*_LETTERS, *(f"A{letter}" for letter in _LETTERS[:12]))
"""The names of a panel's attributes, of which there are at most this many."""


class Level(NamedTuple):
    """The dials of one difficulty. `LongMatrixControls` describes each."""

    columns: int
    range: int
    attributes: int
    confounders: int
    rules: tuple[RuleName, ...] = RULE_NAMES
    wrap: bool = False
    links: int = 0
    terms: int = 2
    reach: int = 1

    @property
    def names(self) -> tuple[str, ...]:
        """Of all attributes, with a rule or without."""
        return NAMES[: self.attributes + self.confounders]

    @property
    def row_rules(self) -> tuple[RuleName, ...]:
        """The row rules of the level's language, which has none if every rule is a link."""
        return self.rules if self.links < self.attributes else ()


LADDER = Ladder(
    [
        Level(3, 12, 2, 0, RULE_NAMES[:2]),
        Level(4, 12, 3, 0, RULE_NAMES[:4]),
        Level(6, 100, 3, 1, RULE_NAMES[:5]),
        Level(10, 1000, 3, 2),
        Level(7, 100, 3, 2, wrap=True, links=1, terms=2, reach=1),
        Level(6, 101, 3, 3, wrap=True, links=2, terms=2, reach=2),
        Level(5, 101, 3, 3, wrap=True, links=2, terms=3, reach=1),
        Level(5, 211, 3, 4, wrap=True, links=3, terms=3, reach=2),
        Level(5, 499, 3, 6, wrap=True, links=3, terms=4, reach=2),
        Level(5, 997, 4, 11, wrap=True, links=4, terms=4, reach=2),
    ]
)
