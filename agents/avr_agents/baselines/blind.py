"""The agents `random` and `copy`, which do no reasoning: the floor of every comparison."""

from typing import Any

from avr_gym.core.agent import Agent
from avr_gym.core.spaces import ActionSpace


class RandomAgent(Agent):
    """A random legal answer. On RavenFair-v0 it has the puzzle's layout, since any other is no attempt."""

    env_ids: tuple[str, ...] | None = None
    _steps = 0

    def act(self, obs: Any) -> Any:
        space = self.briefing.action_space
        space.seed(self.briefing.seed + self._steps * 2**64)
        self._steps += 1
        if isinstance(space, ActionSpace):
            return {"name": "submit", "arguments": space.sample_answer()}
        return int(space.sample())
