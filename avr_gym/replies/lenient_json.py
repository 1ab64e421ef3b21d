"""JSON as language models write it: single quotes, trailing commas, comments. Nothing missing is ever guessed."""

import json
import re
from typing import Any

from avr_gym.core.errors import ActionError
from avr_gym.core.limits import MAX_JSON_DEPTH

# Possessive, and content with a missing closing quote, so that no input makes a search quadratic.
DOUBLE_QUOTED = r'"(?:[^"\\]++|\\.)*+"?'
SINGLE_QUOTED = r"'(?:[^'\\]++|\\.)*+'?"
TOO_DEEP = f"The JSON is nested more than {MAX_JSON_DEPTH} levels deep."

_LOOSE = re.compile(rf"{DOUBLE_QUOTED}|{SINGLE_QUOTED}|//[^\n]*+|\b(?:True|False|None)\b", re.S)
_TRAILING_COMMA = re.compile(rf"({DOUBLE_QUOTED})|,\s*+(?=[\]}}])", re.S)
_BRACKETS = re.compile(rf"{DOUBLE_QUOTED}|[\[\]{{}}]", re.S)
_QUOTES = re.compile(r'\\.|"', re.S)
_CONSTANTS = {"True": "true", "False": "false", "None": "null"}
_decode = json.JSONDecoder(strict=False).decode


def loads(text: str) -> Any:
    try:
        return _strict(text)
    except ActionError:
        raise
    except ValueError:
        repaired = _TRAILING_COMMA.sub(r"\1", _LOOSE.sub(_respell, text))
    try:
        return _strict(repaired)
    except ActionError:
        raise
    except ValueError:
        raise ActionError("The JSON is malformed. Check its quotes, commas and brackets.") from None


def is_one_object(text: str) -> bool:
    """Whether the text is a strict JSON object and nothing else: the usual reply, which needs no search."""
    try:
        return text.lstrip().startswith("{") and bool(_decode(text))
    except (ValueError, RecursionError):
        return False


def _strict(text: str) -> Any:
    if text.count("[") + text.count("{") > MAX_JSON_DEPTH:
        depth = 0
        for token in _BRACKETS.findall(text):
            depth += (token in "[{") - (token in "]}")
            if depth > MAX_JSON_DEPTH:
                raise ActionError(TOO_DEEP)
    return _decode(text)


def _respell(match: re.Match[str]) -> str:
    token = match[0]
    if token[0] == "'" and len(token) > 1 and token[-1] == "'":
        return '"' + _QUOTES.sub(lambda quote: {'"': '\\"', "\\'": "'"}.get(quote[0], quote[0]), token[1:-1]) + '"'
    return "" if token.startswith("//") else _CONSTANTS.get(token, token)
