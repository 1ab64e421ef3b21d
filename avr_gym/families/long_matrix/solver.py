"""An agent that solves every matrix from its observation alone."""

from collections.abc import Iterator
from typing import Any

from avr_gym.core.agent import Agent
from avr_gym.families.long_matrix.levels import LADDER, NAMES, Level
from avr_gym.families.long_matrix.perception import see_matrix
from avr_gym.families.long_matrix.proof import fitting_links, fitting_row_rules
from avr_gym.families.long_matrix.rules import Link, Rule, Values, missing_value
from avr_gym.families.long_matrix.wording import read_language, read_matrix


class SolverAgent(Agent):
    """Searches the level's language. If a user's own prompt leaves that out, it tries the levels of the ladder."""

    def act(self, obs: dict[str, Any]) -> dict[str, Any] | None:
        for level, values in readings(obs):
            panel = solve(values, level)
            if len(panel) >= level.attributes:
                return {"values": panel}
        return None


def readings(obs: dict[str, Any]) -> Iterator[tuple[Level, Values]]:
    """Each level that an observation can be of, with its values: from the pixels, if it has an image."""
    stated = read_language(obs["text"])
    for level in [stated] if stated else LADDER.rows:
        values = see_matrix(obs["image"], level) if "image" in obs else read_matrix(obs["text"], level)
        if values is not None:
            yield level, values


def solve(shown: Values, level: Level) -> dict[str, int]:
    """The missing value of each attribute that a rule determines."""
    values = [[list(row) for row in rows] for rows in shown]
    fitting: list[tuple[int, Rule]] = [*fitting_row_rules(values, level), *fitting_links(values, level)]
    known: set[int] = set()
    # A link may need values of the missing panel, and each round settles at least one more.
    for _ in range(level.attributes):
        for attribute, rule in fitting:
            needs = {term.attribute for term in rule.terms if term.back == 0} if isinstance(rule, Link) else set()
            if attribute not in known and needs <= known:
                value = missing_value(rule, values, attribute, level)
                if 0 <= value < level.range:
                    values[attribute][-1][-1] = value
                    known.add(attribute)
    return {NAMES[attribute]: values[attribute][-1][-1] for attribute in sorted(known)}
