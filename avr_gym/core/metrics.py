"""The numbers that a task declares. Runs record these, and tables show these and no others."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from avr_gym.core.episode import Episode

Column = NDArray[np.float64]
Measure = Callable[["Episode"], Mapping[str, float]]


class Columns(Protocol):
    """The numbers of a run, with a row for each episode and NaN where an episode has no such number."""

    def __getitem__(self, name: str) -> Column: ...

    def __len__(self) -> int: ...


@dataclass(frozen=True)
class Metric:
    """A number of each episode, whose mean a run reports with its interval.

    Attributes:
        name: Its key in `Judgement.metrics` and in summaries.
        label: What tables call it; by default its name.
        share: Whether it reads best as a percentage.
        unanswered: Its value for an episode with no answer, so that silence never pays. None leaves those episodes out.
        over: The episodes that it is the mean of, in words.
        measure: For a number that no reward needs and `step` should not wait for: a function of the answered episode
            that evaluation calls. It returns numbers by name, so several metrics may share one.
    """

    name: str
    label: str = ""
    share: bool = False
    unanswered: float | None = 0.0
    over: str = "all episodes"
    measure: Measure | None = None


def declared(metrics: Sequence[Metric | str]) -> list[Metric]:
    """A name alone stands for a metric with the defaults."""
    return [Metric(metric) if isinstance(metric, str) else metric for metric in metrics]


def of_no_answer(metrics: Sequence[Metric | str]) -> dict[str, float]:
    """`info["metrics"]` of an episode that ended with no answer."""
    return {m.name: m.unanswered for m in declared(metrics) if m.measure is None and m.unanswered is not None}
