"""Shortcuts that read every value without a slip, and never test a rule. They show what that alone earns."""

from typing import Any

from avr_gym.core.agent import Agent
from avr_gym.core.randomness import stream
from avr_gym.families.long_matrix.generator import draw_rules
from avr_gym.families.long_matrix.levels import Level
from avr_gym.families.long_matrix.rules import Values, missing_value
from avr_gym.families.long_matrix.solver import readings


class _Shortcut(Agent):
    def act(self, obs: dict[str, Any]) -> dict[str, Any] | None:
        for level, values in readings(obs):
            return {"values": dict(zip(level.names, self.panel(values, level)))}
        return None

    def panel(self, values: Values, level: Level) -> list[int]:
        raise NotImplementedError


class CopyAgent(_Shortcut):
    """Repeats the panel before the missing one."""

    def panel(self, values: Values, level: Level) -> list[int]:
        return [rows[-1][-2] for rows in values]


class NearestAgent(_Shortcut):
    """For each attribute, takes the last value of the full row that begins most like the last row."""

    def panel(self, values: Values, level: Level) -> list[int]:
        return [
            min(full, key=lambda row: sum(abs(one - other) for one, other in zip(row, last[:-1])))[-1]
            for *full, last in values
        ]


class GuessAgent(_Shortcut):
    """Applies to each attribute a random rule of the level's language."""

    def panel(self, values: Values, level: Level) -> list[int]:
        draw, guesses = stream(f"guess/{self.briefing.seed}"), []
        for attribute in range(len(values)):
            while attribute not in (rules := draw_rules(level, draw)):
                pass
            guesses.append(missing_value(rules[attribute], values, attribute, level) % level.range)
        return guesses
