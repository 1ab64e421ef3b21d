"""Finds the places where a text states an action. It decodes nothing, and every search is linear."""

import re
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from avr_gym.replies import lenient_json
from avr_gym.replies.calls import NAME_KEYS, REFLECT
from avr_gym.replies.patterns import lazy

Form = Literal["tag", "elements", "named", "python", "json", "boxed", "fence", "label"]

ANSWER_TAGS = ("answer", "final_answer")
DRAFT_TAGS = ("draft_answer", "draft", REFLECT)
ANSWER_WRAPPERS = ("function_arguments", "answer", "final_answer")
PAPER_TAGS = ("canny", "roi", "color")

_INVOKE = r"<[^<>/=]{0,20}?(?:function|invoke)(?:=|\s++name=)[\"']?(?P<invoked>[^<>\"']{0,80}+)[^<>]{0,40}+>"
_INVOKE_END = r"</[^<>]{0,20}?(?:function|invoke)>"
_TOKEN = r"<[|｜][^<>\n]{1,40}+>|<tool_sep>|\[ARGS\]|\[CALL_ID\]\w*+"
_BEFORE_ANY_NAME = r"\bto=(?!user\b)|\bfunctions\.|\[TOOL_CALLS\]\s?|\bcall:|(?:▁sep|call▁begin)｜>(?!function<)"
_BEFORE_KNOWN_NAME = r"(?:^|>|\b(?:action|tool|function|name|call|calling|use|using|invoke)\b:?)[ \t*`\"]{0,6}+"
_AFTER_NAME = (
    rf"(?:{_TOKEN}|:\d++|[\s:*`\",]{{1,40}}+|(?:json|commentary|analysis|code|with|action input|input|arguments|args"
    r"|parameters)(?![a-z])){0,12}+"
)
_LABEL = (
    r"(?:(?<![^\W_])answer|\b(?:final|correct|right|best|my) (?:choice|option)|(?<![^\n*])(?:choice|final)(?=\**+:))"
    r"[*_ ]{0,4}+(?:[:：=]|(?:is|would be|should be|must be|will be)\b[*_ ]{0,4}+:?)"
    r"|^\#{1,4} (?:final )?answer[ \t]*+$|^\*\*(?:final )?answer\*\*[ \t]*+$"
    r"|\bI(?:'ll| will)? (?:choose|pick|select|go with)\b:?"
    r"|\b(?:best (?:match|fit)|missing \w++) is(?=[ *]++(?:option|choice|panel) \d)"
    r"|\b(?:option|choice)(?= \d++\**+ is (?:the )?correct(?: answer| choice| option)?[*.\s]*+\Z)"
    r"|(?:答案|答え|正解|정답)(?:应该|應該)?(?:[是为為は은][:：]?|\s?[:：])"
    r"|\b(?:respuesta|resposta|réponse|antwort|risposta|ответ)(?: finale?| correct[ae])?(?: ?:| (?:es|é|est|ist|è)\b)"
)
# A statement starts at a word that is not in a list of numbers, at a line that is not empty, or at one of a few marks.
# To say so first saves most of the time.
_MAY_START = r"(?!(?<=[a-z])[a-z ])(?=\b(?!\d[\],]|\d\s\d)\w|^.|[>{▁答正정]|\[TOOL|\\[a-z]|<\|begin|```|answer|call▁)"
_ABOUT_THE_ANSWER = lazy(r"\s?(?:based|consistent|derived|supported|determined|found|obtained|correct|in)\b")


class Statement(NamedTuple):
    form: Form
    start: int
    end: int
    body: str
    name: str = ""
    """The tag, the words of a label, or the name of the tool where that stands outside the body."""
    whole: bool = True
    marked: bool = False
    """Whether tags or special tokens set it apart from the prose."""
    label: int | None = None
    """Where the words start, such as "the answer is", that announce it."""


class Finder:
    """Finds statements for one task.

    Args:
        answer_keys: The keys by which JSON in prose is known for an answer.
        tools: Every name that stands for an action.
    """

    def __init__(self, answer_keys: Collection[str], tools: Collection[str]) -> None:
        names = "|".join(map(re.escape, sorted(tools)))
        keys = "|".join(map(re.escape, sorted({*answer_keys, *ANSWER_WRAPPERS, *NAME_KEYS, "draft"})))
        self._action_key = lazy(rf"""\b(?:{keys})["'”]?\s*+[:：]|\A\{{\s*+"(?:{names})":\s*+\{{""", re.I)
        # In lower case, <color> is more often a word than a call.
        tags = "|".join(map(re.escape, sorted({*ANSWER_TAGS, *DRAFT_TAGS, *tools} - {*PAPER_TAGS, *answer_keys})))
        self._tag = lazy(
            rf"<(?P<tag>(?i:answer|{tags}|tool_call(?!>\s*+<(?:function|invoke)))|CANNY|ROI|COLOR)>|{_INVOKE}"
        )
        self._in_prose = lazy(
            rf"{_MAY_START}(?:"
            rf"(?:{_BEFORE_ANY_NAME})(?P<named>[\w.-]{{1,60}}+){_AFTER_NAME}(?=\{{)"
            rf"|{_BEFORE_KNOWN_NAME}(?P<known>{names}){_AFTER_NAME}(?=\{{)"
            r"|\b(?P<elements>\w{1,60}+)\s*+(?=<\w{0,12}?arg_key>)"
            rf"|\b(?P<python>{names}|\w{{1,60}}+(?=\(\s*+(?:\w++=)?\{{))(?=\(\s*+(?:\w++\s*+=|[\[{{\d)]))"
            r"|(?P<boxed>\\(?:boxed|fbox)\s?(?=\{))|(?P<box><\|begin_of_box\|>)"
            r"|(?P<latex>\\[a-z]++\{(?![\"']))|(?P<fence>```\w*+\n)(?=(?P<fenced>[^`]*+)```)"
            rf"|(?P<json>{lenient_json.OBJECT_START})|(?P<label>{_LABEL}))",
            re.I | re.M,
        )

    def tagged(self, text: str) -> list[Statement]:
        """The statements in tags."""
        found: list[Statement] = []
        closings: dict[str, re.Match[str] | None] = {}
        opening = self._tag.search(text)
        while opening:
            tag, start = (opening["tag"] or "").lower(), opening.end()
            closing = closings.get(tag)
            if tag not in closings or (closing and closing.start() < start):
                closing = closings[tag] = re.compile(f"</{tag}>" if tag else _INVOKE_END, re.I).search(text, start)
            following = self._tag.search(text, start)
            # What stands inside a call or a draft is a part of it, even if it is tagged as an answer.
            while following and closing and following.start() < closing.start() and _can_hold(tag, following):
                following = self._tag.search(text, following.end())
            if closing and not (following and following.start() < closing.start()):
                stop, end, whole = closing.start(), closing.end(), True
            else:
                stop = end = following.start() if following else len(text)
                whole = False
            form: Form = "tag" if tag else "elements"
            name = tag or opening["invoked"]
            found.append(Statement(form, opening.start(), end, text[start:stop], name, whole, marked=True))
            opening = following
        return found

    def in_prose(self, text: str, start: int, stop: int) -> Iterator[Statement]:
        """The statements of a stretch without tags. A label announces the statement that follows it in its sentence,
        and otherwise states the words that follow it."""
        label: Statement | None = None
        for found in self._unlabelled(text, start, stop):
            if label:
                between = text[label.end : found.start]
                if found.form != "label" and not _SENTENCE_ENDED.search(between.lstrip()):
                    found = found._replace(label=label.start)
                else:
                    yield label._replace(body=between)
            label = found if found.form == "label" else None
            if not label:
                yield found
        if label:
            yield label._replace(body=text[label.end : stop])

    def _unlabelled(self, text: str, position: int, stop: int) -> Iterator[Statement]:
        while match := self._in_prose.search(text, position, stop):
            kind, start, position = match.lastgroup, match.start(), match.end()
            if kind in ("named", "known"):
                position, whole = lenient_json.object_end(text, match.end(), stop)
                body = text[match.end() : position]
                yield Statement("named", start, position, body, match[kind], whole, marked=kind == "named")
            elif kind == "elements":
                last = text.rfind("arg_value>", position, stop)
                position = stop if last < 0 or text.find("arg_key>", last, stop) > 0 else last + len("arg_value>")
                yield Statement("elements", start, position, text[match.end() : position], match[kind], marked=True)
            elif kind in ("python", "boxed"):
                position, whole = lenient_json.bracket_end(text, position, stop)
                body = text[match.end() + 1 : position - 1]
                yield Statement("python" if kind == "python" else "boxed", start, position, body, match[kind], whole)
            elif kind == "box":
                body, closing, _ = text[position : _after(text, "<|end_of_box|>", position, stop)].partition("<|end_of")
                position += len(body) + (len("<|end_of_box|>") if closing else 0)
                yield Statement("boxed", start, position, body, whole=bool(closing))
            elif kind == "fenced" and _BARE_IN_FENCE.fullmatch(match[kind]):
                position = match.end(kind) + len("```")
                yield Statement("fence", start, position, match[kind])
            elif kind == "json":
                position, whole = lenient_json.object_end(text, start, stop)
                if not whole or self._action_key.search(text[start:position]):
                    yield Statement("json", start, position, text[start:position], whole=whole)
            elif kind == "label" and not _ABOUT_THE_ANSWER.match(text, position):
                yield Statement("label", start, position, "", match[0], label=start)


_SENTENCE_ENDED = lazy(r"[.!?。](?:\s|\Z)|[^:\s][ \t]*+\n(?<!json\n)(?<!```\n)")
_BARE_IN_FENCE = lazy(r"\s*+(?:\[\s*+(?:[\[\d\"'-].*)|[\d\s,.-]++)", re.S)


def _can_hold(outer: str, inner: re.Match[str]) -> bool:
    tag = (inner["tag"] or "").lower()
    return outer not in ANSWER_TAGS and tag not in (outer, "tool_call", "")


def _after(text: str, needle: str, start: int, stop: int) -> int:
    at = text.find(needle, start, stop)
    return stop if at < 0 else at + len(needle)
