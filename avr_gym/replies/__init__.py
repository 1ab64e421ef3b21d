"""From a model's text to one action."""

from avr_gym.replies.reader import REFLECT, SUBMIT, Call, Parsed, Parser, format_action
from avr_gym.replies.spans import closed, cut_off, json_objects, without_thinking

__all__ = [
    "REFLECT",
    "SUBMIT",
    "Call",
    "Parsed",
    "Parser",
    "closed",
    "cut_off",
    "format_action",
    "json_objects",
    "without_thinking",
]
