"""Finds the one action in a model's reply. docs/actions.md gives the rules that this follows."""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from avr_gym.core.errors import ActionError
from avr_gym.core.fields import Arguments
from avr_gym.core.limits import MAX_REPLY_CHARS
from avr_gym.replies import lenient_json, spans
from avr_gym.replies.spans import Span

SUBMIT = "submit"
REFLECT = "reflect"

_XML_FUNCTION = re.compile(r"\s*+<function=([^<>]*+)>")
_XML_PARAMETER = re.compile(r"<parameter=([^<>]*+)>(.*?)(</parameter>|\Z)", re.S)
_LEADING_LIST = re.compile(r"\s*+\[[^\]]*+\]?")
_BOXED = re.compile(r"\\boxed\{(\d++)\}")
_ARGUMENT_KEYS = ("arguments", "parameters", "input", "args")
_ANSWER_WRAPPERS = ("function_arguments", "answer")
_CUT_OFF = "The action is cut off, or is not one whole JSON object. Send it again, whole."
_NOT_A_CALL = 'A tool call must be JSON, with "name" and "arguments".'


class Call(NamedTuple):
    """An action as the agent wrote it, before its arguments are validated."""

    name: str
    arguments: Any


class Parsed(NamedTuple):
    """A reply's call or, if it has none, what to fix. `ignored` counts the reply's other actions."""

    call: Call | None
    problem: str = ""
    ignored: int = 0


def format_action(action: Any) -> str:
    """The reply that stands for an action given as a dict. Parsing it gives the action back."""
    if isinstance(action, str):
        return action
    try:
        text = json.dumps(action, default=lambda value: value.tolist())
    except (AttributeError, TypeError, ValueError, RecursionError):
        return ""
    return "<tool_call>" + text.replace("<", "\\u003c") + "</tool_call>"


class Parser:
    """Parses replies for one task. JSON in prose is an action only if it has a call's keys or one of `answer_keys`."""

    def __init__(self, answer_type: type[Arguments], tool_names: Iterable[str]) -> None:
        self._answer_keys = frozenset(answer_type.keys())
        keys = "|".join(map(re.escape, sorted({*self._answer_keys, *_ANSWER_WRAPPERS, "name"})))
        self._action_key = re.compile(rf"""\b(?:{keys})["']?\s*+:""", re.I)

    def parse(self, reply: str) -> Parsed:
        if len(reply) > MAX_REPLY_CHARS:
            return Parsed(None, f"The reply is longer than the limit of {MAX_REPLY_CHARS:,} characters.")
        spoken = spans.without_reasoning(reply)
        ignored = 0
        try:
            tagged, prose = spans.split_tags(spoken)
            loose = self._loose_actions(prose, decisive=not tagged)
            if not tagged and not loose:
                if numbers := [spoken] if spoken.isdecimal() else _BOXED.findall(spoken):
                    return Parsed(Call(SUBMIT, numbers[-1]), "", len(numbers) - 1)
                return Parsed(None, "The reply holds no action. Send one tool call or your answer, as JSON.")
            ignored = len(tagged) + len(loose) - 1
            call = self._tagged_call(tagged[-1]) if tagged else self._call(_read(loose[-1]))
            return Parsed(self._unwrapped(call), "", ignored)
        except ActionError as error:
            return Parsed(None, str(error), ignored)

    def _loose_actions(self, text: str, decisive: bool = True) -> list[Span]:
        try:
            return [span for span in spans.objects(text) if not span.whole or self._action_key.search(span.text)]
        except ActionError:
            if decisive:
                raise
            return []

    def _tagged_call(self, span: Span) -> Call:
        if span.tag in spans.PAPER_TOOL_TAGS:
            box = _LEADING_LIST.match(span.text)
            return Call(span.tag, {"bbox": lenient_json.loads(box[0])} if box else {})
        if function := _XML_FUNCTION.match(span.text):
            return _xml_call(function[1], span.text)
        if found := self._loose_actions(span.text) or spans.objects(span.text):
            call = self._call(_read(found[-1]))
        elif not span.whole or span.tag == "tool_call":
            raise ActionError(_NOT_A_CALL if span.whole else _CUT_OFF)
        else:
            call = Call(SUBMIT, span.text.strip())
        if span.tag == "tool_call" and call.name == SUBMIT and REFLECT in span.text.partition("{")[0]:
            raise ActionError(_NOT_A_CALL)
        if span.tag in ("draft_answer", REFLECT) and call.name != REFLECT:
            named = isinstance(call.arguments, dict) and "draft" in call.arguments
            return Call(REFLECT, call.arguments if named else {"draft": call.arguments})
        return call

    def _call(self, found: dict[str, Any]) -> Call:
        if isinstance(found.get("function"), dict):
            found = found["function"]
        found = {key.lower(): value for key, value in found.items()}
        name = found.get("name")
        if name is None:
            return Call(SUBMIT, found)
        if not isinstance(name, str):
            raise ActionError('"name" must be the name of a tool.')
        arguments = next((found[key] for key in _ARGUMENT_KEYS if key in found), found)
        return Call(_tool_name(name), {} if arguments in (None, "") else _decoded(arguments))

    def _unwrapped(self, call: Call) -> Call:
        given = call.arguments
        if call.name == SUBMIT and isinstance(given, dict) and self._answer_keys.isdisjoint(given):
            return Call(SUBMIT, _decoded(next((given[key] for key in _ANSWER_WRAPPERS if key in given), given)))
        return call


def _tool_name(name: str) -> str:
    return name.strip().lower().removeprefix("functions.")


def _read(span: Span) -> dict[str, Any]:
    if not span.whole:
        raise ActionError(_CUT_OFF)
    return lenient_json.loads(span.text)


def _decoded(value: Any) -> Any:
    """APIs send arguments as a string of JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        return lenient_json.loads(value)
    return value


def _xml_call(name: str, body: str) -> Call:
    parameters = _XML_PARAMETER.findall(body)
    if "</function>" not in body or not all(closed for _, _, closed in parameters):
        raise ActionError(_CUT_OFF)
    return Call(_tool_name(name), {key.strip(): _xml_value(key, text.strip()) for key, text, _ in parameters})


def _xml_value(key: str, text: str) -> Any:
    """The form has nothing but text. What is not JSON stays text, and the field's type decides whether that will do."""
    try:
        return None if text == "null" else text if key == "note" else _decoded(text)
    except ActionError:
        return text
