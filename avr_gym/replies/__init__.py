"""From a model's text to one action. docs/replies.md gives the rules."""

from avr_gym.replies.calls import REFLECT, SUBMIT, Call, format_action
from avr_gym.replies.lenient_json import json_objects
from avr_gym.replies.reader import Parsed, Parser, cut_off
from avr_gym.replies.thoughts import closed, without_thinking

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
