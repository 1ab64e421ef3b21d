"""What runs record, and the official figure of ARC-AGI."""

import numpy as np

from avr_gym.answers.drawn import IOU, SSIM
from avr_gym.core.metrics import Column, Columns, Declaration, ErrorType, Metric, Trait, best_attempt, group_means, only

ATTEMPTS = 2


def task_score(columns: Columns) -> Column:
    """One attempt: the mean over each task's tests, and then over tasks."""
    return group_means(columns, "task", columns.right.astype(float))


def two_attempts(columns: Columns) -> Column:
    """As `task_score`, where a test is right if either of the first two runs is. A test with one run is left out."""
    counted = columns.run < ATTEMPTS
    has_both = np.bincount(columns.unit, counted)[columns.unit] == ATTEMPTS
    return group_means(columns, "task", only(counted & has_both, best_attempt(columns, only(counted, columns.right))))


METRICS: tuple[Declaration, ...] = (
    Metric(
        "two_attempts",
        "ARC score, two attempts",
        share=True,
        over="tasks",
        derive=two_attempts,
        leaderboard="two attempts",
        about="The official figure: a test is right if either of two runs is, averaged by task and then over tasks.",
    ),
    Metric("task_score", "ARC score, one attempt", share=True, over="tasks", derive=task_score),
    Metric("changes", "IoU of the changes"),
    Metric("right_size", "right size", share=True),
    IOU,
    SSIM,
    ErrorType("wrong size", lambda columns: columns.answered & (columns.verdict("right_size") == 0)),
    ErrorType("some changes right", lambda columns: ~columns.right & (columns.verdict("changes") > 0)),
    Trait("difficulty"),
    Trait("task", shown=False),
)
