"""Anthropic's Messages API."""

import re
from collections import defaultdict

from avr_agents.backends.base import Chat, Ending, Reply
from avr_agents.backends.dialect import IGNORED, Dialect, Json, as_text, billing, decoded_arguments, refusal_note
from avr_agents.backends.faults import ReportedError
from avr_agents.backends.settings import ModelSettings
from avr_gym.imaging.images import Image
from avr_gym.imaging.png import png_base64

DEFAULT_MAX_TOKENS = 8192
"""The API wants a limit."""

# Thinking counts toward the limit.
_MAX_TOKENS_BY_EFFORT = {"low": 16_000, "medium": 32_000, "high": 64_000, "xhigh": 128_000, "max": 128_000}
_LIMIT_REFUSED = re.compile(r"max_tokens: \d+ > (\d+)")
_ENDINGS: dict[str, Ending] = {
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "schema_enforcement_failed": "cut_off",
    "refusal": "refused",
}
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class AnthropicDialect(Dialect):
    sdk = "anthropic"
    client_name = "AsyncAnthropic"
    path = "/v1/messages"

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self._thinks = settings.thinks
        for_effort = _MAX_TOKENS_BY_EFFORT.get(settings.reasoning_effort or "", _MAX_TOKENS_BY_EFFORT["high"])
        self._max_tokens = settings.max_tokens or (for_effort if self._thinks else DEFAULT_MAX_TOKENS)

    def request(self, chat: Chat) -> Json:
        settings = self.settings
        functions = [tool["function"] for tool in chat.tools]
        tools = [
            {"name": f["name"], "description": f["description"], "input_schema": f["parameters"]} for f in functions
        ]
        body: Json = {
            "model": settings.name,
            "system": chat.system or None,
            "messages": list(self.messages(chat)),
            "tools": tools or None,
            "temperature": settings.temperature,
            "max_tokens": self._max_tokens,
        }
        if settings.reasoning_effort == "none":
            body["thinking"] = {"type": "disabled"}
        elif settings.reasoning_effort or (self._thinks and "claude" in settings.name):
            body["thinking"] = {"type": "adaptive", "display": "summarized"}
            body["output_config"] = {"effort": settings.reasoning_effort} if settings.reasoning_effort else None
        return {name: value for name, value in body.items() if value is not None}

    def adapt(self, complaint: str, sent: Json) -> str | None:
        found = _LIMIT_REFUSED.search(complaint)
        if not found or self.settings.max_tokens or int(found[1]) >= sent["max_tokens"]:
            return None
        self._max_tokens = int(found[1])
        return f"max_tokens was lowered to the model's limit of {self._max_tokens:,}"

    def image_part(self, image: Image) -> Json:
        return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": png_base64(image)}}

    def native_turn(self, native: list[Json], result: list[Json]) -> list[Json]:
        *images, text = result
        ids = [block["id"] for block in native if block["type"] == "tool_use"]
        answers = [IGNORED] * (len(ids) - 1) + [text["text"]]
        results = [{"type": "tool_result", "tool_use_id": id_, "content": answer} for id_, answer in zip(ids, answers)]
        # Results must come first. An image may be inside one, but servers that translate this API lose it there.
        return [{"role": "assistant", "content": native}, {"role": "user", "content": [*results, *images]}]

    def assemble(self, events: list[Json]) -> Json:
        message: Json = {}
        blocks: dict[int, Json] = {}
        pieces: dict[tuple[int, str], list[str]] = defaultdict(list)
        for event in events:
            kind = event.get("type")
            if kind == "content_block_delta":
                for name in ("text", "thinking", "signature", "partial_json"):
                    if name in event["delta"]:
                        pieces[event["index"], name].append(event["delta"][name])
            elif kind == "content_block_start":
                blocks[event["index"]] = event["content_block"]
            elif kind == "message_start":
                message = event["message"]
            elif kind == "message_delta":
                counts = {name: count for name, count in (event.get("usage") or {}).items() if count or name == "cost"}
                message |= event["delta"] | {"usage": (message.get("usage") or {}) | counts}
            elif event.get("error"):
                raise ReportedError(event["error"])
        if not message.get("stop_reason"):
            raise ValueError("the stream broke off")
        for (index, name), texts in pieces.items():
            if name == "partial_json":
                blocks[index]["input"] = decoded_arguments("".join(texts))
            else:
                blocks[index][name] = (blocks[index].get(name) or "") + "".join(texts)
        # llama.cpp opens a call with no input, and sends none if there are no arguments.
        content = [{"input": {}} | block if block["type"] == "tool_use" else block for block in blocks.values()]
        return message | {"content": content}

    def read(self, body: Json) -> Reply:
        # The API may send an empty text block, and refuses to take one back.
        blocks = [block for block in body["content"] if block["type"] != "text" or block["text"].strip()]
        thought, content = ("\n".join(b[kind] for b in blocks if b["type"] == kind) for kind in ("thinking", "text"))
        calls = [(block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"]
        ending = _ENDINGS.get(body.get("stop_reason") or "", "stop")
        usage = body.get("usage") or {}
        category = (body.get("stop_details") or {}).get("category") if ending == "refused" else None
        whole = ending == "stop" and all(isinstance(given, dict) for _, given in calls)
        return Reply(
            as_text(thought, content, calls),
            ending,
            blocks if calls and whole else None,
            input_tokens=sum(usage.get(name) or 0 for name in _INPUT_COUNTS),
            output_tokens=usage.get("output_tokens") or 0,
            model_version=str(body.get("model") or ""),
            notes=(refusal_note(category),) if category else (),
            billing=billing(
                body,
                read=usage.get("cache_read_input_tokens"),
                written=usage.get("cache_creation_input_tokens"),
                written_for_an_hour=(usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens"),
                reasoning=(usage.get("output_tokens_details") or {}).get("thinking_tokens"),
            ),
        )
