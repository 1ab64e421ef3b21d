"""What the adapters share: the puzzles that a framework's configuration names, and the figures for its log."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from avr_gym.core.catalog import EVALUATED, evaluated_split
from avr_gym.core.metrics import declared
from avr_gym.datasets import checked_size
from avr_gym.registry import shared_env
from avr_gym.session import Session

ONE_STEP = "A reply is one step. The result of the first call is that of the whole reply."
"""The result of each further call of a reply, since the APIs demand one for each."""


class Puzzles:
    """An environment's puzzles by number, in the order in which `avr-gym eval` plays them.

    Args:
        env_id: The environment.
        settings: Those of `gym.make`.
        training: Which split is meant if the settings name none: train, or else test and all of a source.
    """

    def __init__(self, env_id: str, settings: Mapping[str, Any], *, training: bool = False) -> None:
        split = (settings.get("split") or "train") if training else evaluated_split(settings)
        self.settings = {**settings, "split": split}
        self.env = shared_env(env_id, self.settings)

    def sample(self, size: int | None) -> range:
        """The numbers of a fixed set. With no size it holds all of a source, or 200 generated puzzles."""
        return range(checked_size(self.env, EVALUATED if size is None and self.env.num_puzzles is None else size))

    def endless(self) -> Iterator[int]:
        """The numbers of all generated puzzles, or those of a source again and again."""
        size = self.env.num_puzzles
        return (number if size is None else number % size for number in count())

    def start(self, number: int) -> Session:
        return Session(self.env, self.env.catalog.sampled(number))


def figures(session: Session) -> dict[str, float]:
    """The numbers of an episode, which this ends if it has not ended.

    Every episode of an environment has the same keys. A metric that does not count in this one is NaN.
    """
    episode = session.give_up()
    names = [metric.name for metric in declared(episode.task.metrics) if not (metric.measure or metric.derive)]
    common = {
        "reward": episode.reward,
        "correct": float(episode.correct),
        "answered": float(episode.answer is not None),
        "steps": float(len(episode.steps)),
        "tool_calls": float(sum(step.status == "tool" for step in episode.steps)),
    }
    own = {f"task/{name}" if name in common else name: episode.metrics.get(name, float("nan")) for name in names}
    return common | own
