"""The numbers that a run on paper folding reports."""

from avr_gym.answers.drawn import IOU, SSIM
from avr_gym.core.metrics import Declaration, ErrorType, Metric

METRICS: tuple[Declaration, ...] = (
    Metric("holes_found", "holes found", share=True),
    Metric("places_right", "all places right", share=True),
    IOU,
    SSIM,
    ErrorType("only shapes wrong", lambda run: ~run.right & (run.verdict("places_right") == 1)),
    ErrorType("places wrong", lambda run: run.answered & (run.verdict("places_right") == 0)),
)
