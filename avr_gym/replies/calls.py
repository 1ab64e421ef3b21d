"""The forms in which models write a call: JSON, XML elements and Python."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

from avr_gym.core.errors import ActionError
from avr_gym.replies import lenient_json
from avr_gym.replies.patterns import lazy

SUBMIT = "submit"
REFLECT = "reflect"
CUT_OFF = "The action is cut off, or is not one whole JSON object. Send it again, whole."
NOT_A_CALL = 'A tool call must be JSON, with "name" and "arguments".'

NAME_KEYS = ("name", "tool_name", "tool", "function", "function_name", "recipient_name", "action")
_ARGUMENT_KEYS = ("arguments", "parameters", "input", "args", "params", "action_input", "tool_input")
_ENVELOPES = ("function", "function_call", "functionCall", "tool_call", "tool_calls", "tool_use", "action")
KEYS = frozenset({*NAME_KEYS, *_ARGUMENT_KEYS, *_ENVELOPES, "type"})
_ELEMENT = lazy(
    r"<[^<>/=]{0,20}?param(?:eter)?(?:=|\s++name=)[\"']?(?P<key>\w++)[^<>]{0,60}+>"
    r"|<\w{0,12}?arg_key>\s*+(?P<glm_key>\w++)\s*+</\w++>\s*+<\w++>"
)
_ELEMENT_END = lazy(r"</[^<>]{0,20}?(?:param|parameter|arg_value)>")
_KEYWORD = lazy(r"\s*+(?:\w++\s*+[=:]|\Z)")


class Call(NamedTuple):
    """An action as the agent wrote it, before its arguments are validated."""

    name: str
    arguments: Any


def format_action(action: Any) -> str:
    """The reply that stands for an action given as a dict. Parsing it gives the action back."""
    if isinstance(action, str):
        return action
    try:
        text = json.dumps(action, default=lambda value: value.tolist())
    except (AttributeError, TypeError, ValueError, RecursionError):
        return ""
    return "<tool_call>" + text.replace("<", "\\u003c") + "</tool_call>"


def tool_name(name: str) -> str:
    """A name without its namespace, and without the id or the token that some models join to it."""
    return name.partition("<")[0].partition(":")[0].rpartition(".")[2].strip().lower()


def decoded(value: Any) -> Any:
    """APIs send arguments as a string of JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        return lenient_json.loads(value)
    return value


def from_json(found: dict[str, Any], tools: Collection[str], answer_keys: Collection[str]) -> Call:
    """The call that a JSON object stands for. One that names no tool is an answer.

    Args:
        found: The object.
        tools: Every name that stands for an action.
        answer_keys: The keys of the answer's fields, which may be spelled like the keys of a call.
    """
    for key in _ENVELOPES:
        if key in found and key not in answer_keys:
            inner = found[key][-1] if isinstance(found[key], list) and found[key] else found[key]
            if isinstance(inner, dict):
                return from_json(inner, tools, answer_keys)
    found = {key if key in answer_keys else key.lower(): value for key, value in found.items()}
    holder = next((key for key in _ARGUMENT_KEYS if key in found), None)
    wrapped = holder is not None and holder not in answer_keys
    for key in (*NAME_KEYS, "type"):
        if not isinstance(found.get(key), str):
            continue
        name = tool_name(found[key])
        if key in answer_keys:
            is_call = wrapped or (name in tools and holder is not None and isinstance(found[holder], dict))
        elif key == "type":
            is_call = name == REFLECT
        else:
            is_call = name in tools or wrapped or "draft" in name or found.keys().isdisjoint(answer_keys)
        if is_call:
            arguments = found[holder] if holder else found
            return Call(name, {} if arguments in (None, "") else decoded(arguments))
    if found.keys().isdisjoint(answer_keys):
        if found.get("name") is not None:
            raise ActionError('"name" must be the name of a tool.')
        if "draft" in found:
            return Call(REFLECT, found)
        if len(found) == 1 and (name := next(iter(found))) in tools:
            return Call(name, found[name])
    return Call(SUBMIT, found)


def unwrapped(arguments: Any, own_keys: Collection[str]) -> Any:
    """Arguments without a second `{"arguments": ...}` around them."""
    while isinstance(arguments, dict) and len(arguments) == 1:
        (key,) = arguments
        if key not in ("arguments", "parameters") or key in own_keys:
            break
        arguments = decoded(arguments[key])
    return arguments


def from_elements(name: str, body: str) -> Call:
    """A call whose body is one XML element for each argument, or else JSON."""
    lenient_json.check_length(body)
    arguments, position = {}, 0
    while element := _ELEMENT.search(body, position):
        end = _ELEMENT_END.search(body, element.end())
        if not end:
            raise ActionError(CUT_OFF)
        key = element["key"] or element["glm_key"]
        arguments[key], position = _element_value(key, body[element.end() : end.start()].strip()), end.end()
    if "arg_key>" in body[position:]:
        raise ActionError(CUT_OFF)
    return Call(tool_name(name), lenient_json.loads(body) if body.strip() and not arguments else arguments)


def _element_value(key: str, text: str) -> Any:
    """The form has nothing but text. What is not JSON stays text, and the field's type decides whether that will do."""
    text = text.removeprefix("<![CDATA[").removesuffix("]]>") if text.startswith("<![CDATA[") else text
    try:
        return None if text in ("null", "None") else text if key == "note" else decoded(text)
    except ActionError:
        return text


def from_python(name: str, inside: str) -> Call:
    """A call written as `name(inside)`. Only an answer or a draft can be given by position."""
    if _KEYWORD.match(inside):
        return Call(tool_name(name), lenient_json.loads(f"{{{inside}}}"))
    given = lenient_json.loads(f"[{inside}]")
    if len(given) != 1 or not (isinstance(given[0], dict) or tool_name(name) in (SUBMIT, REFLECT)):
        raise ActionError(NOT_A_CALL)
    return Call(tool_name(name), given[0])
