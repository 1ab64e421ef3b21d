"""The agent `random`, which does not look: the floor of every comparison."""

from typing import Any

from avr_gym.core.agent import Agent
from avr_gym.core.spaces import ActionSpace


class RandomAgent(Agent):
    """A random legal answer. A family may declare a `random` of its own in its place."""

    _steps = 0

    def act(self, obs: Any) -> Any:
        space = self.briefing.action_space
        space.seed(self.briefing.seed + self._steps * 2**64)
        self._steps += 1
        if isinstance(space, ActionSpace):
            return {"name": "submit", "arguments": space.sample_answer()}
        return int(space.sample())
