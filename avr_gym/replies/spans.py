"""Where in a reply the actions stand: outside its reasoning, in tags or as JSON in prose. Every search is linear."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from avr_gym.core.errors import ActionError
from avr_gym.core.limits import MAX_JSON_DEPTH
from avr_gym.replies import lenient_json

PAPER_TOOL_TAGS = ("canny", "roi", "color")

_THINK_OPEN = re.compile(r"<think(?:ing)?>|\[THINK\]", re.I)
_THINK_CLOSE = re.compile(r"</think(?:ing)?>|\[/THINK\]", re.I)
_VERIFY = re.compile(r"<verify>.*?(?:</verify>|\Z)", re.S | re.I)
_MENTION = re.compile(r"`<\w++>`|<\w++>(?= (?:tags?|blocks?|step)\b)|<(\w++)>\s*+\{?(?:\.\.\.|…)\}?\s*+</\1>")
_TAG = re.compile(r"<((?i:tool_call|answer|draft_answer|reflect)|CANNY|ROI|COLOR)>|(?=<(function)=)")
_OBJECT_START = re.compile(r"""\{\s*+(?:["'/]|\w++\s*+:|\Z)""")
_OBJECT_TOKEN = re.compile(
    rf"""(?P<open>(?P<nested>[\[,]\s*+|(?<=["'])\s*+:\s*+)?\{{)|(?P<close>\}})|{lenient_json.DOUBLE_QUOTED}"""
    rf"""|(?:(?<=\{{)|[\[,:])\s*+{lenient_json.SINGLE_QUOTED}|//[^\n]*+|\s++""",
    re.S,
)
_AS_A_DRAFT = re.compile(r"""(?:reflect\s*+\(|draft\s*+=|(?:["']draft["']|[{,]\s*+draft)\s*+:)(?:\s|//[^\n]*+)*+\Z""")
_LOOK_BEHIND = 200


class Span(NamedTuple):
    text: str
    whole: bool
    """False if it is cut off, or is only a part of a call that is not JSON."""
    tag: str = ""


def without_thinking(reply: str) -> str:
    return _THINK_OPEN.split(_THINK_CLOSE.split(reply)[-1], 1)[0].strip()


def closed(text: str) -> str:
    """A text with the tags closed that would hide an action after it."""
    if _THINK_OPEN.search(_THINK_CLOSE.split(text)[-1]):
        text += "</think>"
    lower = text.lower()
    return text + "</verify>" if lower.rfind("<verify>") > lower.rfind("</verify>") else text


def without_reasoning(reply: str) -> str:
    if "<" not in reply and "THINK]" not in reply:
        return reply.strip()
    return _VERIFY.sub("", _MENTION.sub("", without_thinking(reply))).strip()


def split_tags(text: str) -> tuple[list[Span], str]:
    """The bodies of the action tags, and the text around them."""
    tagged, prose, position = [], [], 0
    never_closed = set()
    while opening := _TAG.search(text, position):
        prose.append(text[position : opening.start()])
        tag, start = (opening[1] or opening[2]).lower(), opening.end()
        closing = None if tag in never_closed else re.compile(f"</{tag}>", re.I).search(text, start)
        if closing:
            # Qwen's XML form is read with its own tags.
            end, position = closing.end() if opening[2] else closing.start(), closing.end()
        else:
            # A stop sequence swallows the closing tag, so whole JSON still counts without it.
            never_closed.add(tag)
            following = _TAG.search(text, start + 1 if opening[2] else start)
            end = position = following.start() if following else len(text)
        tagged.append(Span(text[start:end], closing is not None, tag))
    prose.append(text[position:])
    return tagged, "\n".join(prose)


def objects(text: str) -> list[Span]:
    """The outermost JSON objects in a text, whole or cut off, in one pass.

    A value inside an object that never closes is not an object of its own: the draft of a cut-off `reflect` must not
    be taken for an answer. An object that starts afresh after an abandoned one is.
    """
    if lenient_json.is_one_object(text):
        return [Span(text, True)]
    spans: list[Span] = []
    position = 0
    while start := _OBJECT_START.search(text, position):
        opened: list[tuple[int, bool]] = []
        afresh: list[Span] = []
        for token in _OBJECT_TOKEN.finditer(text, start.start()):
            if token.lastgroup == "open":
                opened.append((token.end() - 1, not token["nested"]))
                if len(opened) > MAX_JSON_DEPTH:
                    raise ActionError(lenient_json.TOO_DEEP)
                if not token["nested"] and _OBJECT_START.match(text, token.end() - 1):
                    afresh.append(Span("", False))
            elif token.lastgroup == "close":
                begin, fresh = opened.pop()
                if not opened:
                    spans.append(_closed(text, position, begin, position := token.end()))
                    break
                if fresh and _OBJECT_START.match(text, begin):
                    afresh[-1] = _closed(text, position, begin, token.end())
        else:
            return spans + afresh
    return spans


def _closed(text: str, earliest: int, begin: int, end: int) -> Span:
    before = text[max(earliest, begin - _LOOK_BEHIND) : begin]
    is_argument = ("draft" in before or "reflect" in before) and _AS_A_DRAFT.search(before)
    return Span(text[begin:end], not is_argument)


def cut_off(text: str) -> str:
    """A reply that is known to have stopped early, marked so that no tentative answer in it is read."""
    return f"{closed(text)}\n<answer>"


def json_objects(text: str) -> list[dict[str, Any]]:
    """The outermost whole JSON objects of a text, thoughts included, decoded and in order."""
    found = []
    with suppress(ActionError):
        for span in objects(text):
            with suppress(ActionError):
                found.append(lenient_json.loads(span.text))
    return found
