"""The ways in which an item can be odd, and how their names are read."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from avr_gym.core.errors import ActionError, unknown

Features = tuple[str, ...]

FEATURES: Features = ("color", "orientation", "size", "shape", "pattern", "focus", "location")
P3_FEATURES: Features = FEATURES[:3]

_SPELLINGS = {"colour": "color", "colours": "color"} | {f"{name}s": name for name in FEATURES}
_SEPARATOR = re.compile(r"[,;+|/&\n]|\band\b")
_REMARK = re.compile(r"\([^()]*+\)")
_ORNAMENT = re.compile(r"[*_`\"“”。]|^[-•] ", re.M)
_WORD = re.compile(r"[a-z]++")


def in_order(names: Iterable[str]) -> Features:
    """Each name once: the known ones in the order of `FEATURES`, then the others."""
    distinct = set(names)
    return (*(name for name in FEATURES if name in distinct), *sorted(distinct.difference(FEATURES)))


def read_features(value: Any) -> Features:
    """The names in a list or a separated string, whatever their case and spelling. Unknown names are kept."""
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, (list, tuple, set, frozenset)) or not all(isinstance(text, str) for text in texts):
        raise ValueError("must be a list of feature names")
    text = ",".join(texts)
    return (_split_common if len(text) < 100 else _split)(text)


def _split(text: str) -> Features:
    names = (part.strip().strip(" .'\"[]") for part in _SEPARATOR.split(text.lower()))
    return in_order(_SPELLINGS.get(name, name) for name in names if name)


_split_common = lru_cache(maxsize=512)(_split)


def stated_features(value: Any) -> Features:
    """As `read_features`, for a model's reply, in which a name may have Markdown or a remark in brackets.

    Raises:
        ActionError: If a known name stands among other words, as in "not color" or "size (or shape)".
    """
    names = read_features(value)
    if not names or names[-1] in FEATURES:
        return names
    text = _ORNAMENT.sub(" ", value if isinstance(value, str) else ",".join(value)).lower()
    names = read_features(_REMARK.sub("", text))
    if not {_SPELLINGS.get(word, word) for word in _WORD.findall(text)}.intersection(FEATURES).issubset(names):
        raise ActionError(f"Give each feature by its name alone: {', '.join(FEATURES)}.")
    return names


def known_features(value: Any) -> Features:
    """As `read_features`, for labels and settings, where an unknown name or none at all is a mistake."""
    names = read_features(value)
    if not names:
        raise ValueError("no feature is named")
    if names[-1] not in FEATURES:
        raise unknown("feature", names[-1][:40], FEATURES)
    return names
