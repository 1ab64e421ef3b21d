"""Shortcuts that make no test. They show what is earned without one."""

from typing import Any

from avr_gym.families.zendo.proof import Survivors, survivors
from avr_gym.families.zendo.solver import SolverAgent


class NoTestsAgent(SolverAgent):
    """Answers with a rule of the level that fits the two first scenes."""

    def _most_tests(self) -> int:
        return 0


class GuessAgent(NoTestsAgent):
    """Answers with a rule of the level, without looking at the scenes."""

    def _start(self, obs: dict[str, Any]) -> Survivors:
        return survivors(self._language(obs["text"]), ())
