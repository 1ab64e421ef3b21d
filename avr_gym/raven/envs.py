"""The three Raven environments."""

from typing import Any

from avr_gym.core.env import DiscreteEnv, PuzzleEnv
from avr_gym.core.episode import Episode
from avr_gym.core.images import Image, resize
from avr_gym.raven.choices import CHOICES
from avr_gym.raven.drawing import draw_panels
from avr_gym.raven.sprites import SIDE
from avr_gym.raven.tasks import RavenChoiceTask, RavenDiscreteTask, RavenTask
from avr_gym.replies import SUBMIT


class RavenFairEnv(PuzzleEnv):
    """The matrix with its last panel missing. The answer is that panel, as JSON. See docs/raven.md."""

    task_type = RavenTask


class RavenFairChoiceEnv(PuzzleEnv):
    """The matrix with eight numbered choices. The answer is a number. See docs/raven-choice.md."""

    task_type = RavenChoiceTask


class RavenFairDiscreteEnv(DiscreteEnv):
    """Sixteen stacked panels, context then choices. The action is a choice, from 0. See docs/raven-discrete.md."""

    task_type = RavenDiscreteTask

    def observation_shape(self) -> tuple[int, ...]:
        return 8 + CHOICES, self.task.settings.image_size, self.task.settings.image_size

    def pixels(self, episode: Episode) -> Image:
        if not episode.steps:
            puzzle, side = episode.puzzle, self.task.settings.image_size
            stack = draw_panels([*puzzle.shown_context, *puzzle.shown_choices])
            self._stack = resize(stack.reshape(-1, SIDE), side, len(stack) * side).reshape(-1, side, side)
        return self._stack.copy()

    def actions(self) -> list[dict[str, Any]]:
        return [{"name": SUBMIT, "arguments": {"choice": choice + 1}} for choice in range(CHOICES)]
