"""Separates what a model thought from what it said, by the markers of every model family that we know."""

import re
from typing import NamedTuple

from avr_gym.replies.patterns import lazy

_NAME = r"(?:\w{1,12}:)?(?:think(?:ing)?|thoughts?|reason(?:ing)?|analysis|scratch_?pad|reflection|inner_monologue)"
_OPENS = (
    rf"<{_NAME}>(?!`| (?:tags?|blocks?)\b)|\[THINK\]|◁think▷|<\|channel>thought|<unused94>"
    r"|<\|channel\|>analysis(?! to=(?!assistant|self))|<(?<=to=self<)\|message\|>"
    r"|<\|(?:think|START_THINKING|content_thinking|begin_of_thought|inner_prefix)\|>"
)
_CLOSES = (
    rf"</{_NAME}>|\[/THINK\]|◁/think▷|<channel\|>|<unused95>|<\|channel\|>final(?:<\|message\|>)?"
    r"|<\|(?:/think|END_THINKING|end_of_thought|inner_suffix)\|>|\[BEGIN FINAL RESPONSE\]"
)
# These end a message of any kind, so they close a thought only if one is open.
_MESSAGE_ENDS = ("<|end|>", "<|eom|>", "<|end_message|>", "<|start|>")
# To name the first characters saves trying every marker at every place.
_MARKER = lazy(rf"(?=[<\[◁])(?:{_OPENS}|{_CLOSES}|{'|'.join(map(re.escape, _MESSAGE_ENDS))})", re.I)
_CLOSER = lazy(_CLOSES, re.I)
# Granite marks its thought in words, and so do gpt-oss and Gemma once a server has dropped their special tokens.
_OPENS_IN_WORDS = lazy(r"\s*+(?:analysis(?![a-z :,])|thought\n|Here (?:is|are) my (?:thought|reasoning) \w++:)")
_CLOSES_IN_WORDS = lazy(r"assistantfinal|assistant(?=commentary| to=|analysis to=)|Here is my response:")
_ASIDE = lazy(
    r"<verify>(?!`| (?:tags?|blocks?|step)\b).*?(?:</verify>|\Z)"
    r"|`<\w++>`|<\w++>(?= (?:tags?|blocks?|step)\b)|<(\w++)>\s*+\{?(?:\.\.\.|…|and)?\}?\s*+</\1>(?=[ ,.]\s*+\w)"
    r"|<(\w++)>\s*+\{?(?:\.\.\.|…)\}?\s*+</\2>",
    re.S | re.I,
)


class Speech(NamedTuple):
    said: str
    """What follows the last thought that was closed."""
    unsettled: str = ""
    """What follows that and may be a thought, as only one of its two markers is there."""


def split(reply: str) -> Speech:
    start, opened, unsettled = 0, None, ""
    if in_words := _OPENS_IN_WORDS.match(reply):
        opened = in_words
    if in_words or "assistantfinal" in reply:
        for closer in _CLOSES_IN_WORDS.finditer(reply):
            start, opened = closer.end(), None
    for marker in _MARKER.finditer(reply, start):
        if marker[0].lower() in _MESSAGE_ENDS:
            if opened and opened[0].startswith("<|"):
                start, opened = marker.end(), None
        elif _CLOSER.match(marker[0]):
            unsettled = reply[start : marker.start()] if start and not opened else ""
            start, opened = marker.end(), None
        elif not opened:
            opened = marker
    if opened:
        return Speech(reply[start : opened.start()], reply[opened.end() :] or " ")
    said = reply[start:]
    return Speech(said) if said.strip() else Speech("", unsettled)


def without_thinking(reply: str) -> str:
    """What a reply says after its last thought, and before any thought that it leaves open."""
    return split(reply).said.strip()


def without_asides(text: str) -> str:
    """The text with spaces in place of `<verify>` blocks and of tags that are only talked about."""
    return _ASIDE.sub(lambda aside: " " * len(aside[0]), text) if "<" in text else text


def closed(text: str) -> str:
    """A text with the tags closed that would hide an action after it."""
    if split(text + " .").unsettled:
        text += "</think>"
    lower = text.lower()
    return text + "</verify>" if lower.rfind("<verify>") > lower.rfind("</verify>") else text
