"""The numbers that a run on Bongard problems reports."""

from avr_gym.core.metrics import Declaration, ErrorType, Metric, Trait

METRICS: tuple[Declaration, ...] = (
    Metric("labels", "labels right", share=True),
    ErrorType("one or two labels wrong", lambda columns: ~columns.right & (columns.verdict("labels") >= 0.75)),
    ErrorType("three or more labels wrong", lambda columns: columns.answered & (columns.verdict("labels") < 0.75)),
    Trait("form"),
    Trait("atom"),
    Trait("attribute"),
)
