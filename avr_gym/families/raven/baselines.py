"""The agents `random` and `copy`, which do no reasoning: the floor of every comparison."""

from typing import Any

import numpy as np

from avr_gym.core.agent import Agent
from avr_gym.families.raven.drawing import draw_panels
from avr_gym.families.raven.solver import cells, see
from avr_gym.families.raven.task import random_panel
from avr_gym.imaging.similarity import ink_iou


class RandomPanel(Agent):
    """A random panel in the puzzle's layout, since one in any other is no attempt."""

    env_ids = ("RavenFair-v0",)

    def act(self, obs: Any) -> Any:
        return random_panel(np.random.default_rng(self.briefing.seed), see(obs).context[0].layout).to_dict()


class CopyAgent(Agent):
    """The last panel again, or the choice whose picture is most like it."""

    def act(self, obs: Any) -> Any:
        if isinstance(obs, np.ndarray):
            return _most_alike(cells(obs))
        context, choices, _ = see(obs)
        if choices:
            return {"choice": _most_alike(list(draw_panels([*context, *choices]))) + 1}
        return context[-1].to_dict()


def _most_alike(panels: list[np.ndarray]) -> int:
    return int(np.argmax([ink_iou(panels[7], choice) for choice in panels[8:]]))
