"""Turns an episode into chat messages: for API agents, SFT traces and GRPO alike."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

import PIL.Image

from avr_gym.core.episode import Episode, Turn
from avr_gym.core.images import Image, fresh_rgb
from avr_gym.replies import format_action


def _pil_part(image: Image) -> dict[str, Any]:
    return {"type": "image", "image": PIL.Image.fromarray(fresh_rgb(image))}


def reply_of(message: dict[str, Any]) -> str:
    """An assistant's chat message as a reply. Trainers and APIs cut one into its text and its tool calls."""
    content = message.get("content") or ""
    text = content if isinstance(content, str) else "".join(part.get("text") or "" for part in content)
    return text + "".join(map(format_action, message.get("tool_calls") or ()))


def to_messages(
    episode: Episode | Iterable[Turn],
    *,
    result_role: Literal["user", "tool"] = "user",
    image_part: Callable[[Image], dict[str, Any]] = _pil_part,
) -> list[dict[str, Any]]:
    """The episode so far, in the chat format of transformers.

    Each content is a list of `{"type": "image", "image": PIL image}` and `{"type": "text", "text": str}`. An image
    appears once, where it was new. An agent, which has no episode, passes the turns that it has seen. For an API,
    `image_part` gives its own form of an image.
    """
    messages = []
    for reply, text, image in episode.turns if isinstance(episode, Episode) else episode:
        if reply is not None:
            messages.append({"role": "assistant", "content": [{"type": "text", "text": reply}]})
        content: list[dict[str, Any]] = []
        if image is not None:
            content.append(image_part(image))
        if text:
            content.append({"type": "text", "text": text})
        if content:
            messages.append({"role": "user" if reply is None else result_role, "content": content})
    return messages
