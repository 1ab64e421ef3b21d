"""Judges eight labels."""

from collections.abc import Sequence

from avr_gym.core.task import Judgement
from avr_gym.families.bongard.levels import QUERIES
from avr_gym.families.bongard.puzzle import BongardPuzzle
from avr_gym.families.bongard.wording import about_query

REWARDS = {0: 1.0, 1: 0.4, 2: 0.15}
"""By the number of wrong labels; more earn nothing. A blind answer earns 0.033 on average."""


def judge(puzzle: BongardPuzzle, labels: Sequence[bool]) -> Judgement:
    """The verdict.

    Args:
        puzzle: The puzzle.
        labels: One for each query.
    """
    wrong = [query for query in range(QUERIES) if labels[query] != puzzle.labels[query]]
    return Judgement(
        not wrong,
        REWARDS.get(len(wrong), 0.0),
        metrics={"labels": 1 - len(wrong) / QUERIES},
        mistakes=tuple(about_query(puzzle, query) for query in wrong),
    )
