"""Whose fault an API's error is. The status does not tell: a model's own broken call comes back as 400 or as 500."""

import json
import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

HIDDEN_ERROR = "hidden_by_stream"
"""Our own code for an error that a server tells only in a reply that is not streamed."""

_MESSAGE_CHARS = 400
_KEY_PIECE = 8


class Cause(Enum):
    SERVICE = auto()
    """It may pass."""
    KEY = auto()
    CREDIT = auto()
    BROKEN_CALL = auto()
    REFUSAL = auto()
    TOO_LONG = auto()
    TOO_MANY_IMAGES = auto()
    NO_IMAGES = auto()
    NO_STREAM = auto()
    NO_TOOLS = auto()
    REQUEST = auto()
    """Anything else that the service will not take."""


_LACKS = r"(not support|n't support|unsupported|no endpoints found)[^.]{0,60}"
_IS_LACKING = r"[^.]{0,40} (is|are) (not|only) supported"
_WORDINGS = {
    Cause.KEY: r"api key (not valid|expired)|valid api key|api_key_invalid",
    Cause.CREDIT: (
        r"insufficient_quota|credit.balance.(is too low|exhausted)|spend_limit_(reached|exceeded)|billing_error"
        r"|reached your specified \w* ?API usage limits"
    ),
    Cause.BROKEN_CALL: (
        r"tool_use_failed|output_parse_failed|failed to parse input at pos|could not parse (region|after dialect)"
        r"|(failed to|could not|error) pars\w+ [\w' ]{0,12}(tool|function)[ _]call|malformed (tool|function)[ _]call"
        # Ollama passes on the bare words of Go's XML and JSON readers. A `<` is a gateway that met a page of HTML.
        r"|xml syntax error|failed to parse xml|expected element type <|unexpected end of json input"
        r"|invalid character '[^<]{1,6}' (looking for|after|in) "
    ),
    Cause.REFUSAL: r"content_filter|(content|bio)_policy|invalid_prompt|content filtering policy|requires moderation",
    Cause.TOO_LONG: r"context[ _](length|size|window)|prompt is too long|maximum (model length|number of tokens)",
    Cause.TOO_MANY_IMAGES: (
        r"too many images|(at most|up to|more than|maximum of) [1-9]\d* image|number of images[^.]{0,40}(exceed|limit)"
    ),
    Cause.NO_IMAGES: (
        rf"{_LACKS}(image|vision|multimodal)|(image|vision){_IS_LACKING}"
        r"|at most 0 image|not a multi-?modal|content must be a string|unknown variant .image_url"
    ),
    Cause.NO_STREAM: (
        rf"{_LACKS}\bstream|\bstream(ing)?\b{_IS_LACKING}|stream_options|tools with stream|verified to stream"
        rf"|{HIDDEN_ERROR}"
    ),
    Cause.NO_TOOLS: (
        rf"{_LACKS}\b(tools?|function.calling)\b|\b(tools?|function.calling)\b{_IS_LACKING}"
        r"|enable-auto-tool-choice|requires --jinja"
    ),
}
# llama.cpp answers with 500 where others do with 400.
_WORDINGS_OF_500 = (Cause.BROKEN_CALL, Cause.TOO_MANY_IMAGES, Cause.NO_IMAGES, Cause.NO_STREAM, Cause.NO_TOOLS)
_STATUS_OF_TYPE = {"invalid_request_error": 400, "authentication_error": 401, "permission_error": 403}


class Fault(NamedTuple):
    cause: Cause
    status: int
    message: str
    """The service's words, on one line."""
    generation: str = ""
    """What the model wrote, if the service tells."""


class ReportedError(Exception):
    """An error in a response whose status was 200. Its argument is the error, as the service gave it."""


def diagnose(status: int, body: str, key: str, path_secrets: Sequence[str] = ()) -> Fault:
    """What an error means.

    Args:
        status: The response's status. With 200, the error's own code decides.
        body: The response's text.
        key: Taken out of the message.
        path_secrets: The parts of the server's path that are taken out too.
    """
    error = _error_in(body)
    generation = error.pop("failed_generation", "")
    message = str(error.get("message") or error.get("detail") or body)
    metadata = error.get("metadata", "")
    if isinstance(metadata, dict) and metadata.get("raw"):
        # OpenRouter's own message is only "Provider returned error".
        raw = metadata["raw"] if isinstance(metadata["raw"], str) else json.dumps(metadata["raw"])
        message += f": {_error_in(raw).get('message') or raw}"
    words = f"{error.get('code')} {error.get('type')} {error.get('details', '')} {message} {metadata}"[:4000]
    for secret in path_secrets:
        message = (
            message.replace(secret, "[hidden]")
            if len(secret) >= _KEY_PIECE
            else message.replace(f"/{secret}", "/[hidden]")
        )
    line = " ".join(without_key(message[:4000], key).split())[:_MESSAGE_CHARS]
    return Fault(_cause(_status_in(error) if status < 300 else status, words), status, line, str(generation))


def _status_in(error: dict[str, Any]) -> int | None:
    for name in ("code", "status_code"):
        if re.fullmatch(r"[45]\d\d", str(error.get(name))):
            return int(error[name])
    return _STATUS_OF_TYPE.get(str(error.get("type")))


def without_key(message: str, key: str) -> str:
    """Servers echo a key whole, cut short, or with its middle starred out."""
    if not key:
        return message
    pieces = {key[start : start + _KEY_PIECE] for start in range(max(1, len(key) - _KEY_PIECE + 1))}
    words = message.split(" ")
    return " ".join("[key]" if "***" in word or any(piece in word for piece in pieces) else word for word in words)


def _cause(status: int | None, words: str) -> Cause:
    if status in (401, 402):
        return Cause.KEY if status == 401 else Cause.CREDIT
    if "MALFORMED_FUNCTION_CALL" in words:
        return Cause.BROKEN_CALL
    passing = status is None or status in (408, 409, 429) or status >= 500
    likely = _WORDINGS_OF_500 if status == 500 else (Cause.CREDIT,) if passing and status else _WORDINGS
    for cause in likely:
        if re.search(_WORDINGS[cause], words, re.I):
            return cause
    return Cause.SERVICE if passing else Cause.REQUEST


def _error_in(body: str) -> dict[str, Any]:
    try:
        found = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    if isinstance(found, list) and found:
        found = found[0]
    if not isinstance(found, dict):
        return {}
    error = found.get("error", found)
    return error if isinstance(error, dict) else {"message": error}
