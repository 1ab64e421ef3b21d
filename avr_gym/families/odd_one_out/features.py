"""The ways in which an item can be odd, and how their names are read."""

from typing import Any

from avr_gym.answers import Labels
from avr_gym.core.errors import unknown

Features = tuple[str, ...]

FEATURES: Features = ("color", "orientation", "size", "shape", "pattern", "focus", "location")
P3_FEATURES: Features = FEATURES[:3]

FEATURE_LABELS = Labels(
    FEATURES,
    spellings={"colour": "color", "colours": "color"} | {f"{name}s": name for name in FEATURES},
    noun="feature",
    hint="Tick every feature in which the odd item differs, and no more.",
)
in_order = FEATURE_LABELS.in_order
read_features = FEATURE_LABELS.read


def known_features(value: Any) -> Features:
    """The features that a label or a setting names, where an unknown name or none at all is a mistake."""
    names = read_features(value)
    if not names:
        raise ValueError("no feature is named")
    if names[-1] not in FEATURES:
        raise unknown("feature", names[-1][:40], FEATURES)
    return names
