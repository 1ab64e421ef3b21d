"""An episode as chat messages for any model, and the replies in the messages that APIs and trainers return."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Number
from typing import Any, Literal

import numpy as np

from avr_gym.core.episode import Episode, Turn
from avr_gym.core.errors import UserError
from avr_gym.core.fields import Arguments
from avr_gym.imaging.images import Image, fresh_rgb
from avr_gym.imaging.png import data_uri, to_png
from avr_gym.replies import closed, cut_off, format_action

Message = dict[str, Any]

_MODEL_ROLES = ("assistant", "model", "ai", "gpt", "chatbot")
_OTHER_ROLES = ("user", "human", "system", "developer", "tool", "function", "ipython")
_TEXT_PARTS = ("text", "output_text")
_CALL_PARTS = ("tool_use", "function_call")
_THOUGHT_PARTS = ("thinking", "redacted_thinking", "reasoning")
_CUT_SHORT = ("length", "max_tokens", "incomplete", "model_context_window_exceeded")
_MEDIA_TOKEN = re.compile(
    r"(?<=[<\[])(?=[|｜]?/?[\w▁]{0,24}?(?:image|img|video|vision|audio)[\w▁]{0,24}[|｜]?[>\]])", re.I
)
_ZERO_WIDTH_SPACE = "\u200b"


def pil_part(image: Image) -> dict[str, Any]:
    import PIL.Image  # It is slow to import, and an environment does not need it.

    return {"type": "image", "image": PIL.Image.fromarray(fresh_rgb(image))}


def json_part(image: Image) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": data_uri(to_png(image))}}


def to_messages(
    episode: Episode | Iterable[Turn],
    *,
    result_role: Literal["user", "tool"] = "user",
    image_part: Callable[[Image], dict[str, Any]] = pil_part,
) -> list[Message]:
    """The episode so far, in the chat format of transformers.

    Each content is a list of `{"type": "image", "image": PIL image}` and `{"type": "text", "text": str}`. An image
    appears once, where it was new. A processor would take `<image>` in a reply for a picture that is missing, so such
    tokens are broken by a space of no width.

    Args:
        episode: An episode. An agent, which has none, passes the turns that it has seen.
        result_role: The role of the messages that hold what an action returned.
        image_part: Writes an image in another form, such as that of an API.
    """
    messages = []
    for reply, text, image in episode.turns if isinstance(episode, Episode) else episode:
        if reply is not None:
            said = _MEDIA_TOKEN.sub(_ZERO_WIDTH_SPACE, reply)
            messages.append({"role": "assistant", "content": [{"type": "text", "text": said}]})
        content: list[dict[str, Any]] = []
        if image is not None:
            content.append(image_part(image))
        if text:
            content.append({"type": "text", "text": text})
        if content:
            messages.append({"role": "user" if reply is None else result_role, "content": content})
    return messages


def actions_in(given: Any) -> Iterator[Any]:
    """The actions in what a program passes to `step` or `score`, each as text, a dict, a number or a list of numbers.

    Lists are flattened, and of chat messages only the model's count. What is none of these is the programmer's
    mistake and not the model's, so it raises and is never scored as a wrong answer.
    """
    given = _plain(given)
    if isinstance(given, Mapping):
        role = _role(given)
        if role in _MODEL_ROLES:
            yield _checked_reply(given)
        elif role is None:
            yield dict(given)
    elif given is None or isinstance(given, str | Number) or _is_numbers(given):
        yield given
    elif not isinstance(given, Iterable):
        raise UserError(f"an action is text, a dict or a chat message, and not a {type(given).__name__}")
    else:
        items = [_plain(item) for item in given]
        if items and all(map(_is_part, items)):
            yield _checked_reply({"content": items})
        else:
            for item in items:
                yield from actions_in(item)


def _checked_reply(message: Mapping[str, Any]) -> str:
    try:
        return reply_of(message)
    except (TypeError, AttributeError) as error:
        raise UserError(f"a chat message has a part of the wrong type: {error}") from error


def reply_of(message: Mapping[str, Any]) -> str:
    """A model's chat message as one reply. Trainers and APIs cut a reply into its text and its tool calls."""
    content = message.get("content") or message.get("parts") or ""
    parts = [_plain(part) for part in ([content] if isinstance(content, str | bytes | Mapping) else content)]
    texts, calls = [], [_plain(call) for call in message.get("tool_calls") or ()]
    for part in [*parts, {"function_call": message.get("function_call")}]:
        if isinstance(part, str):
            texts.append(part)
        elif call := part if part.get("type") in _CALL_PARTS else part.get("function_call") or part.get("functionCall"):
            calls.append(call)
        elif part.get("type") not in _THOUGHT_PARTS and not part.get("thought"):
            texts.append(part.get("text") or "")
    text = "".join(texts)
    if calls:
        text = closed(text) + "".join(format_action(_call(call)) for call in calls)
    stopped_early = any(message.get(key) in _CUT_SHORT for key in ("stop_reason", "finish_reason", "status"))
    return cut_off(text) if stopped_early else text


def _call(call: Mapping[str, Any]) -> dict[str, Any]:
    call = call.get("function") or call
    arguments: Any = next((call[key] for key in ("arguments", "input", "args") if key in call), {})
    return {"name": call.get("name"), "arguments": arguments}


def _plain(value: Any) -> Any:
    """Bytes as text, and the objects of NumPy and of the providers' SDKs as lists and dicts."""
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    if isinstance(value, Arguments):
        return value.to_json()
    if isinstance(value, np.ndarray | np.generic) or hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "model_dump"):
        value = value.model_dump()
    if isinstance(value, Mapping) and (value.keys() >= {"choices", "model"} or value.keys() >= {"output", "model"}):
        raise UserError("this is a whole response of an API; pass the message or the text that it holds")
    return value


def _role(value: Mapping[str, Any]) -> str | None:
    """The role of a chat message; None for any other dict, which is an action."""
    if value.keys().isdisjoint(("content", "parts", "tool_calls")):
        return None
    role = str(value.get("role") or value.get("type")).lower()
    if role in _MODEL_ROLES or role in _OTHER_ROLES:
        return role
    if "role" in value:
        raise UserError(f"a chat message has the role {role[:40]!r}; that of a model is assistant")
    return None


def _is_part(item: Any) -> bool:
    return isinstance(item, Mapping) and item.get("type") in (*_TEXT_PARTS, *_CALL_PARTS, *_THOUGHT_PARTS)


def _is_numbers(value: Any) -> bool:
    """Whether this is data, such as a box or a grid, and not a list of replies."""
    if not isinstance(value, list | tuple) or not value:
        return False
    return all(isinstance(item, Number) or _is_numbers(item) for item in value)
