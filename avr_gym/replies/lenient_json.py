"""JSON as language models write it, and where it stands in a text. Nothing missing is ever guessed."""

import json
import re
from contextlib import suppress
from typing import Any

from avr_gym.core.errors import ActionError
from avr_gym.core.limits import MAX_ACTION_CHARS, MAX_JSON_DEPTH
from avr_gym.replies.patterns import lazy

# Possessive, and content with a missing closing quote, so that no input makes a search quadratic.
_DOUBLE_QUOTED = r'"(?:[^"\\]++|\\.)*+"?'
_SINGLE_QUOTED = r"'(?:[^'\\]++|\\.)*+'?"
_TOKEN_QUOTED = r'(?:<\|"\|>|<escape>)(?P<text>.*?)(?:<\|"\|>|<escape>|\Z)'
_COMMENT = r"//[^\n]*+|\#[^\n]*+|/\*.*?(?:\*/|\Z)"
OBJECT_START = r"""\{(?=\s*+(?:["'“/]|\#\s|\w++\s*+:|\Z))"""

_LOOSE = lazy(
    rf"{_TOKEN_QUOTED}|{_DOUBLE_QUOTED}|{_SINGLE_QUOTED}|[“”](?P<curly>[^“”]*+)[“”]|(?P<comment>{_COMMENT})"
    r"|<\|(?:begin_of_box|end_of_box|box_start|box_end)\|>|</?box>|[()，：]"
    r"|\b(?P<key>[A-Za-z_]\w*+)\s*+[:=]|\b(?:True|False|None)\b",
    re.S,
)
_SPELLINGS = {"True": "true", "False": "false", "None": "null", "(": "[", ")": "]", "，": ",", "：": ":"}
_TRAILING_COMMA = lazy(rf"({_DOUBLE_QUOTED})|,\s*+(?=[\]}}])", re.S)
_BRACKETS = lazy(rf"{_DOUBLE_QUOTED}|[\[\]{{}}]", re.S)
_QUOTES = lazy(r'\\.|"', re.S)
_OBJECT_START = lazy(OBJECT_START)
_STRING = rf"{_TOKEN_QUOTED}|{_DOUBLE_QUOTED}|(?<!\w){_SINGLE_QUOTED}"
_OBJECT_TOKEN = lazy(
    r"""(?P<nested>(?:[\[,]|(?<=["'”])\s*+:|(?:(?<=\{)|,)\s*+\w++\s*+:)(?:\s++|//[^\n{]{0,200}+)*+\{)"""
    rf"|(?P<open>\{{)|(?P<close>\}})|{_STRING}|//[^\n]*+|\#\s[^\n}}]*+|/\*.*?(?:\*/|\Z)|\s++",
    re.S,
)
_BRACKET_TOKEN = lazy(rf"(?P<open>[(\[{{])|(?P<close>[)\]}}])|{_STRING}", re.S)


def _one_value_a_key(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs) and any(found[key] != value for key, value in pairs):
        raise ActionError("The JSON gives one key two values.")
    return found


_decode = json.JSONDecoder(strict=False, object_pairs_hook=_one_value_a_key).decode


def loads(text: str) -> Any:
    """Decode JSON that may have comments, trailing commas, bare keys, other quotes or Python's spellings.

    Raises:
        ActionError: If it is malformed even so, or too long.
    """
    check_length(text)
    try:
        return strict_loads(text)
    except ActionError:
        raise
    except ValueError:
        repaired = _TRAILING_COMMA.sub(r"\1", _LOOSE.sub(_respell, text))
    try:
        return strict_loads(repaired)
    except ActionError:
        raise
    except ValueError:
        raise ActionError("The JSON is malformed. Check its quotes, commas and brackets.") from None


def check_length(action: str) -> None:
    """Checking an action takes many times its size in memory, above all one with a fault in every item."""
    if len(action) > MAX_ACTION_CHARS:
        raise ActionError(f"The action is longer than the limit of {MAX_ACTION_CHARS:,} characters.")


def strict_loads(text: str) -> Any:
    """Decode plain JSON within the limit on depth, or raise `ValueError`."""
    if text.count("[") + text.count("{") > MAX_JSON_DEPTH:
        depth = 0
        for token in _BRACKETS.findall(text):
            depth += (token in "[{") - (token in "]}")
            if depth > MAX_JSON_DEPTH:
                raise ActionError(f"The JSON is nested more than {MAX_JSON_DEPTH} levels deep.")
    return _decode(text)


def _respell(match: re.Match[str]) -> str:
    token = match[0]
    if match.lastgroup == "comment":
        return " "
    if match.lastgroup:
        return json.dumps(match[match.lastgroup]) + (":" if match.lastgroup == "key" else "")
    if token[0] == "'" and len(token) > 1 and token[-1] == "'":
        return '"' + _QUOTES.sub(lambda quote: {'"': '\\"', "\\'": "'"}.get(quote[0], quote[0]), token[1:-1]) + '"'
    return " " if token[0] == "<" else _SPELLINGS.get(token, token)


def object_end(text: str, start: int, stop: int) -> tuple[int, bool]:
    """Where the object that opens at `start` ends, at `stop` at the latest, and whether it is whole.

    A value inside an object that never closes is a part of it: the draft of a cut-off `reflect` must not be taken for
    an answer. An object that starts afresh, where no value can stand, ends the abandoned one.
    """
    depth = 1
    for token in _OBJECT_TOKEN.finditer(text, start + 1, stop):
        if token.lastgroup == "close":
            depth -= 1
            if not depth:
                return token.end(), True
        elif token.lastgroup == "open" and _OBJECT_START.match(text, token.start(), stop):
            return token.start(), False
        elif token.lastgroup in ("open", "nested"):
            depth += 1
    return stop, False


def bracket_end(text: str, start: int, stop: int) -> tuple[int, bool]:
    """Where the bracket of any kind that opens at `start` ends, at `stop` at the latest, and whether it is closed."""
    depth = 0
    for token in _BRACKET_TOKEN.finditer(text, start, stop):
        depth += (token.lastgroup == "open") - (token.lastgroup == "close")
        if not depth:
            return token.end(), True
    return stop, False


def json_objects(text: str) -> list[dict[str, Any]]:
    """The outermost whole JSON objects of a text, thoughts included, decoded and in order."""
    found, position = [], 0
    while opening := _OBJECT_START.search(text, position):
        position, whole = object_end(text, opening.start(), len(text))
        if whole:
            with suppress(ActionError):
                found.append(loads(text[opening.start() : position]))
    return found
