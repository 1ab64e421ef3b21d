"""For a task whose answer is a picture: its IoU and SSIM against the right one, and the reward `perceptual`."""

from abc import abstractmethod
from typing import Any

import cv2
import numpy as np

from avr_gym.core.episode import Episode
from avr_gym.core.metrics import Metric
from avr_gym.core.rewards import outcome_terms
from avr_gym.core.task import A, Judgement, P, Task
from avr_gym.imaging.images import Image, fit, fresh_rgb
from avr_gym.imaging.lpips import lpips_distances, network
from avr_gym.imaging.similarity import ink_iou, ssim

IOU = Metric("iou", "IoU")
SSIM = Metric("ssim", "SSIM")


def perceptual(episode: Episode) -> dict[str, float]:
    """The default reward, of which a wrong answer keeps only as much as its picture is like the right one by LPIPS."""
    task = episode.task
    assert isinstance(task, DrawnTask)
    distance = 1.0 if episode.answer is None else 0.0
    if episode.answer is not None and not episode.correct:
        drawn, wanted = task.drawings(episode.puzzle, episode.answer)
        distance = lpips_distances(wanted, [drawn])[0]
    episode.metrics["lpips"] = distance
    return outcome_terms(episode, episode.judgement.reward * max(1 - distance, 0) if episode.judgement else 0.0)


class DrawnTask(Task[P, A]):
    """A task that draws its answers. It declares `IOU` and `SSIM`, and its verdict holds `picture_metrics`."""

    rewards = {"perceptual": perceptual}  # noqa: RUF012

    @abstractmethod
    def draw_answer(self, puzzle: P, answer: A) -> Image:
        """An answer alone, on white, at least 32 pixels a side."""

    def drawings(self, puzzle: P, answer: A) -> tuple[Image, Image]:
        """An answer and the right one that is nearest to it, in RGB and at one size."""
        wanted = self.draw_answer(puzzle, self.answer_type.model_validate(self.solution(puzzle, answer)))  # type: ignore[arg-type]
        drawn = fit(self.draw_answer(puzzle, answer), wanted.shape[1], wanted.shape[0])
        return fresh_rgb(drawn), fresh_rgb(wanted)

    def picture_metrics(self, puzzle: P, answer: A, correct: bool) -> dict[str, float]:
        """`iou` of the ink and `ssim` of the greys. A right answer has 1 for both, and is not drawn."""
        if correct:
            return {"iou": 1.0, "ssim": 1.0}
        drawn, wanted = self.drawings(puzzle, answer)
        greys: list[Any] = [np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)) for image in (drawn, wanted)]
        return {"iou": ink_iou(drawn.reshape(len(drawn), -1), wanted.reshape(len(wanted), -1)), "ssim": ssim(*greys)}

    def with_picture_metrics(self, puzzle: P, answer: A, judged: Judgement) -> Judgement:
        """A verdict with `picture_metrics` added to its own."""
        return judged._replace(metrics={**judged.metrics, **self.picture_metrics(puzzle, answer, judged.correct)})

    def check_reward(self, name: str) -> None:
        if name == "perceptual":
            network()
