"""What differs between the APIs, and the pieces of a request or reply that they share."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

from avr_agents.backends.base import Billing, Chat, Reply
from avr_agents.backends.settings import ModelSettings
from avr_gym.core.messages import to_messages
from avr_gym.imaging.images import Image
from avr_gym.imaging.png import png_base64
from avr_gym.replies import closed, format_action, without_thinking

Json = dict[str, Any]

IGNORED = "Ignored: a turn is one step, and only its last call counts."
BROKEN_CALL = "<tool_call>"
"""Stands for a call that the server could not read and did not pass on. The environment asks for it again."""

DONE: Json = {"type": "done"}
"""Stands for `[DONE]`, the one event of a stream that is not JSON."""


class Dialect(ABC):
    """Writes one API's requests and reads its replies, as plain JSON: the SDKs' typed layers cost more than the rest
    of an episode."""

    sdk: ClassVar[str]
    client_name: ClassVar[str]
    path: ClassVar[str]
    streaming: ClassVar[Json] = {"stream": True}
    """What a request for a stream adds."""

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings

    @abstractmethod
    def request(self, chat: Chat) -> Json: ...

    @abstractmethod
    def assemble(self, events: list[Json]) -> Json:
        """The body that the events of a stream add up to. Any exception says that they are not a whole reply."""

    @abstractmethod
    def read(self, body: Json) -> Reply:
        """Any exception says that the body is not a reply."""

    @abstractmethod
    def image_part(self, image: Image) -> Json: ...

    @abstractmethod
    def native_turn(self, native: Any, result: list[Json]) -> list[Json]:
        """The messages for a turn of native calls, and for `result`, which answers the last of them."""

    def adapt(self, complaint: str, sent: Json) -> str | None:
        """Learn from a refused request. If the next one will differ, return a note that says how."""
        return None

    def takes_back(self, native: Any, chat: Chat) -> bool:
        """Whether a turn can be sent in its native form. APIs refuse calls in a request that offers no tools."""
        return bool(chat.tools)

    def may_shrink(self, chat: Chat) -> bool:
        """Whether the prompt may hold reasoning that the server leaves out once the user has spoken again."""
        return any(chat.natives[-1:])

    def user_message(self, parts: list[Json]) -> Json:
        """Text-only models want a string, not a list of one part."""
        only_text = len(parts) == 1 and parts[0]["type"] == "text"
        return {"role": "user", "content": parts[0]["text"] if only_text else parts}

    def messages(self, chat: Chat) -> Iterator[Json]:
        first, *rest = to_messages(chat.turns, image_part=self.image_part)
        yield self.user_message(first["content"])
        for said, shown, native in zip(rest[::2], rest[1::2], chat.natives, strict=True):
            if native and self.takes_back(native, chat):
                yield from self.native_turn(native, shown["content"])
            else:
                # APIs refuse an empty message.
                yield {"role": "assistant", "content": without_thinking(said["content"][0]["text"]) or "(no reply)"}
                yield self.user_message(shown["content"])


def decoded_arguments(arguments: Any) -> Any:
    """A call's arguments as a value, or as the model wrote them if they are not JSON."""
    try:
        return json.loads(arguments or "{}")
    except (TypeError, ValueError, RecursionError):
        return arguments


def billing(body: Json, *, read: Any, written: Any, reasoning: Any, written_for_an_hour: Any = 0) -> Billing:
    """What a reply says of its price.

    Args:
        body: The reply. In each API its `usage` may hold the provider's own figure, and the tier that served it.
        read: Tokens that were read from the cache. This and the others are as the server gave them.
        written: Tokens that were written to it.
        reasoning: Tokens of thinking.
        written_for_an_hour: Those of `written` that are kept so long.
    """
    usage = body.get("usage") or {}
    dollars = _amount(usage.get("cost"))
    if dollars is not None and usage.get("is_byok"):
        # With the user's own key at the provider behind it, OpenRouter's figure is only its fee.
        upstream = _amount((usage.get("cost_details") or {}).get("upstream_inference_cost"))
        dollars = None if upstream is None else dollars + upstream
    tiers = ((name, body.get(name) or usage.get(name)) for name in ("service_tier", "speed"))
    read, written, written_for_an_hour, reasoning = (
        int(_amount(count) or 0) for count in (read, written, written_for_an_hour, reasoning)
    )
    return Billing(
        read, written, written_for_an_hour, reasoning, dollars, tuple((name, str(tier)) for name, tier in tiers if tier)
    )


def _amount(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < math.inf else None


def refusal_note(category: str) -> str:
    return f"refused: {category}"


def data_url(image: Image) -> str:
    return f"data:image/png;base64,{png_base64(image)}"


def as_text(thought: str, content: str, calls: list[tuple[str, Any]]) -> str:
    """A turn as one string, in which the environment finds the same calls in the same order."""
    parts = [f"<think>{thought}</think>" if thought else "", closed(content) if calls else content]
    parts += [format_action({"name": name, "arguments": arguments}) for name, arguments in calls]
    return "\n".join(filter(None, parts))
