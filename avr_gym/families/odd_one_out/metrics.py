"""The numbers that a run on odd-one-out reports."""

from operator import attrgetter

from avr_gym.core.metrics import Declaration, ErrorType, LabelF1, Metric, Trait
from avr_gym.families.odd_one_out.verdict import FOUND_AT_IOU

CELL_METRICS: tuple[Declaration, ...] = (Trait("feature"),)

FEATURE_METRICS: tuple[Declaration, ...] = (
    Metric("f1", "F1"),
    LabelF1("feature", true=attrgetter("features"), named=attrgetter("features"), counted=attrgetter("vocabulary")),
    ErrorType("wrong features", lambda columns: columns.answered & (columns.verdict("f1") < 1)),
    *CELL_METRICS,
)

BOX_METRICS: tuple[Declaration, ...] = (
    Metric("iou", "IoU", leaderboard="IoU"),
    ErrorType("box misses the item", lambda columns: columns.answered & (columns.verdict("iou") < FOUND_AT_IOU)),
    *FEATURE_METRICS,
)
