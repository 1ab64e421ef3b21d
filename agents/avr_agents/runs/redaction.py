"""Keeps credentials out of run folders and messages."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from avr_agents.backends.settings import path_secrets, public_url
from avr_agents.runs.fingerprints import of_text

HIDDEN = "[hidden]"
_LIKE_A_KEY = re.compile(r"(?!<.*>\Z)(.{16}|(?=.*[\d-]).{8})")
"""Other values, such as the "none" or "placeholder" that local servers take for a key, may be words of a reply.

So may a model's special tokens, such as `<|end_of_turn|>`.
"""
_SECRET_NAME = re.compile(r"(^|[-_])(api)?key$|(^|[-_])token$|secret|passw|authorization|credential|cookie", re.I)
"""The name of what may be a secret. It may as well be a setting, such as `sort_key` or `eos_token`."""
_CREDENTIAL_NAME = re.compile(
    r"(api|access|auth|bearer|private|refresh|secret|session|subscription|hf|hub|openai|anthropic|gemini)[-_]?(key|token)$"
    r"|(secret|password|passwd|authorization|credentials?|cookies?)$",
    re.I,
)
_HIDDEN_ALREADY = re.compile(r"\[hidden( [0-9a-f]{8})?\]")
_LARGEST_PLAIN_NUMBER = 1_000_000
_HOLDS_SECRETS = re.compile(r"headers$|query$", re.I)
_URL = re.compile(r"(?P<scheme>\w+://)(?:(?P<user>\S*)@)?(?P<place>[^?\s]*)(?:\?(?P<query>\S*))?\Z")


class Redactor:
    """Knows the keys in the environment, and those that a user has put into these settings."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        found = {value for name, value in os.environ.items() if _SECRET_NAME.search(name)} | set(_secrets(settings))
        self._secrets = sorted(filter(_LIKE_A_KEY.match, found), key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return text

    def texts(self, value: Any) -> Any:
        """Every string in a JSON value."""
        if isinstance(value, dict):
            return {name: self.texts(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.texts(inner) for inner in value]
        return self.text(value) if isinstance(value, str) and self._secrets else value


def public(value: Any, name: str = "") -> Any:
    """Settings as they may be stored.

    A credential is blanked, which also lets a run go on under a new key. What only may be one becomes a short hash, so
    that it reaches no file and another value still makes another run.
    """
    if isinstance(value, Mapping):
        conceal = _concealed if _is_secret(name, value) else public
        return {key: conceal(inner, str(key)) for key, inner in value.items()}
    if _is_secret(name, value):
        return _concealed(value, name)
    if isinstance(value, list | tuple):
        return [public(inner) for inner in value]
    if isinstance(value, str) and (url := _URL.match(value)):
        address = url["scheme"] + url["place"]
        query = [pair.partition("=") for pair in (url["query"] or "").split("&") if pair]
        settings = [(key, text) for key, _, text in query if not _is_credential(key, text)]
        mark = f"/hidden-{of_text(repr(settings))[:12]}" if settings else ""
        return (str(public_url(address)) if address.startswith("http") else address) + mark
    return value


def _concealed(value: Any, name: str) -> Any:
    if isinstance(value, str) and _HIDDEN_ALREADY.fullmatch(value):
        return value
    if _is_credential(name, value):
        return HIDDEN
    if value is None or (isinstance(value, int | float) and abs(value) < _LARGEST_PLAIN_NUMBER):
        return value
    return f"[hidden {of_text(json.dumps(value, default=str))[:8]}]"


def _is_credential(name: str, value: Any) -> bool:
    return bool(_CREDENTIAL_NAME.search(name) or (name.lower() in ("key", "token") and _LIKE_A_KEY.match(str(value))))


def _is_secret(name: str, value: Any) -> bool:
    return bool(_SECRET_NAME.search(name) or (_HOLDS_SECRETS.search(name) and isinstance(value, Mapping)))


def _secrets(value: Any, name: str = "", secret: bool = False) -> Iterator[str]:
    secret = secret or _is_secret(name, value)
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _secrets(inner, str(key), secret)
    elif secret:
        yield str(value).rpartition(" ")[2]
    elif isinstance(value, str) and (url := _URL.match(value)):
        parts = [(url["user"] or "").rpartition(":")[2]]
        parts += [pair.partition("=")[2] for pair in (url["query"] or "").split("&")]
        parts += path_secrets(value) if url["scheme"].startswith("http") else []
        yield from (*parts, *map(unquote, parts))
