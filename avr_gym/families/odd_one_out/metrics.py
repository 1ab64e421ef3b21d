"""The numbers that a run on odd-one-out reports."""

from operator import attrgetter

from avr_gym.core.episode import Episode
from avr_gym.core.metrics import Declaration, ErrorType, LabelF1, Metric, Trait
from avr_gym.families.odd_one_out.verdict import FOUND_AT_IOU


def _centre_on_item(episode: Episode) -> dict[str, float]:
    """Whether the agent points at the item, however badly its box fits."""
    puzzle = episode.puzzle
    x1, y1, x2, y2 = puzzle.frame.to_pixels(episode.answer.bbox)
    left, top, right, bottom = puzzle.box
    return {"centre_on_item": left <= (x1 + x2) / 2 <= right and top <= (y1 + y2) / 2 <= bottom}


CELL_METRICS: tuple[Declaration, ...] = (Trait("feature"),)

FEATURE_METRICS: tuple[Declaration, ...] = (
    Metric("f1", "F1"),
    LabelF1("feature", true=attrgetter("features"), named=attrgetter("features"), counted=attrgetter("vocabulary")),
    ErrorType("wrong features", lambda columns: columns.answered & (columns.verdict("f1") < 1)),
    *CELL_METRICS,
)

BOX_METRICS: tuple[Declaration, ...] = (
    Metric("iou", "IoU", leaderboard="IoU"),
    Metric("centre_on_item", "box's centre on the item", share=True, measure=_centre_on_item),
    ErrorType("box misses the item", lambda columns: columns.answered & (columns.verdict("iou") < FOUND_AT_IOU)),
    *FEATURE_METRICS,
)
