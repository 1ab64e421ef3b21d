"""OpenAI's Chat Completions API, which most other providers and servers speak too."""

import json
import uuid
from collections import defaultdict
from typing import Any, ClassVar

from avr_agents.backends.base import Chat, Ending, Reply
from avr_agents.backends.dialect import (
    BROKEN_CALL,
    DONE,
    IGNORED,
    Dialect,
    Json,
    as_text,
    billing,
    data_url,
    decoded_arguments,
    refusal_note,
)
from avr_agents.backends.faults import HIDDEN_ERROR, ReportedError
from avr_agents.backends.settings import ModelSettings
from avr_gym.imaging.images import Image

READ_FROM_REASONING = "the server put a whole reply among the reasoning, and it was read from there"

_TEXTS = ("content", "reasoning", "reasoning_content", "refusal")
# What providers add to a message and want back with its calls. Gemini's signatures are inside the calls.
_ECHOED = ("content", "reasoning", "reasoning_content", "reasoning_details", "extra_content")


class OpenAIDialect(Dialect):
    sdk = "openai"
    client_name = "AsyncOpenAI"
    path = "/chat/completions"
    streaming: ClassVar[Json] = {"stream": True, "stream_options": {"include_usage": True}}

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        # OpenAI's reasoning models refuse the old name, and several servers ignore the new one without a word.
        official = settings.provider == "openai" and settings.base_url is None
        self._limit_name = "max_completion_tokens" if official else "max_tokens"

    def request(self, chat: Chat) -> Json:
        settings = self.settings
        system = [{"role": "system", "content": chat.system}] if chat.system else []
        body: Json = {
            "model": settings.name,
            "messages": [*system, *self.messages(chat)],
            "tools": list(chat.tools) or None,
            "temperature": settings.temperature,
            self._limit_name: settings.max_tokens,
        }
        if effort := settings.reasoning_effort:
            body |= (
                {"reasoning": {"effort": effort}} if settings.provider == "openrouter" else {"reasoning_effort": effort}
            )
        return {name: value for name, value in body.items() if value is not None}

    def adapt(self, complaint: str, sent: Json) -> str | None:
        if "max_tokens" in sent and "max_completion_tokens" in complaint and "unsupported" in complaint.lower():
            self._limit_name = "max_completion_tokens"
            return "max_tokens was sent as max_completion_tokens"
        return None

    def may_shrink(self, chat: Chat) -> bool:
        # A tool's image comes in a message of the user's.
        thought = any(name.startswith("reasoning") for native in chat.natives for name in native or ())
        return thought and super().may_shrink(chat) and chat.turns[-1].image is None

    def image_part(self, image: Image) -> Json:
        return {"type": "image_url", "image_url": {"url": data_url(image)}}

    def native_turn(self, native: Json, result: list[Json]) -> list[Json]:
        *images, text = result
        answers = [IGNORED] * (len(native["tool_calls"]) - 1) + [text["text"]]
        messages = [native]
        for call, answer in zip(native["tool_calls"], answers):
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": answer})
        if images:
            # A tool message takes text only.
            messages.append({"role": "user", "content": [*images, {"type": "text", "text": "The tool's image."}]})
        return messages

    def assemble(self, events: list[Json]) -> Json:
        body: Json = {}
        choice: Json = {}
        message: Json = {"tool_calls": [], "reasoning_details": []}
        pieces: dict[str, list[str]] = defaultdict(list)
        for event in events:
            body |= {name: value for name, value in event.items() if value}
            for part in event.get("choices") or ():
                if part.get("index"):
                    continue
                choice |= {name: value for name, value in part.items() if value}
                for name, value in (part.get("delta") or {}).items():
                    if not value:
                        continue
                    if name in _TEXTS:
                        pieces[name].append(_text_of(value))
                    elif name == "tool_calls":
                        _add_to_calls(message[name], value)
                    elif name == "reasoning_details":
                        _add_to_details(message[name], value)
                    else:
                        message[name] = value
        groq = body.get("x_groq") or {}
        error = body.pop("error", None) or groq.get("error") or choice.get("error")
        if not (error or choice.get("finish_reason") or DONE in events):
            # Ollama drops an error that comes after the first token, such as a call that it cannot parse.
            if body.get("system_fingerprint") == "fp_ollama":
                raise ReportedError({"code": HIDDEN_ERROR, "message": "the stream ended with no reason given"})
            raise ValueError("the stream broke off")
        message |= {name: "".join(texts) for name, texts in pieces.items()}
        choice |= {"message": message, "error": error}
        return body | {"choices": [choice], "usage": body.get("usage") or groq.get("usage")}

    def read(self, body: Json) -> Reply:
        choice = body["choices"][0]
        reason = choice.get("finish_reason") or ""
        # OpenRouter reports a broken call as an error, and gives the provider's own word for it beside that.
        malformed = "malformed" in f"{reason} {choice.get('native_finish_reason')}".lower()
        filtered = reason.startswith("content_filter")
        if choice.get("error") and not (malformed or filtered):
            raise ReportedError(choice["error"])
        if reason in ("error", "abort") and not malformed:
            raise ValueError("the provider broke off")
        message = (choice.get("message") or {}) if reason else choice["message"]
        content = _text_of(message.get("content") or "")
        thought = message.get("reasoning_content") or message.get("reasoning") or ""
        calls = message.get("tool_calls") or []
        arguments = [decoded_arguments(call["function"].get("arguments")) for call in calls]
        ending: Ending = "stop"
        notes = [refusal_note(reason)] if filtered else []
        if message.get("refusal") or filtered:
            ending, content = "refused", message.get("refusal") or content
        elif reason == "length":
            ending = "cut_off"
        elif malformed and not calls:
            content += BROKEN_CALL
        elif reason == "stop" and thought.strip() and not (content.strip() or calls):
            # vLLM does this where its reasoning parser waits for an end of thinking that the model never writes.
            thought, content = "", thought
            notes.append(READ_FROM_REASONING)
        native = None
        # Servers refuse a history that holds broken JSON, so such a turn goes back as text.
        if calls and ending == "stop" and all(isinstance(given, dict) for given in arguments):
            native = {"role": "assistant", "tool_calls": [_echo(*pair) for pair in zip(calls, arguments)]}
            native |= {name: message[name] for name in _ECHOED if message.get(name)}
        usage = body.get("usage") or {}
        read, written = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
        # Gemini counts its thinking in the total only.
        hidden = max((usage.get("total_tokens") or 0) - read - written, 0)
        cache = usage.get("prompt_tokens_details") or {}
        return Reply(
            as_text(thought, content, [(call["function"]["name"], given) for call, given in zip(calls, arguments)]),
            ending,
            native,
            input_tokens=read,
            output_tokens=written + hidden,
            model_version=str(body.get("model") or ""),
            notes=tuple(notes),
            billing=billing(
                body,
                read=cache.get("cached_tokens"),
                written=cache.get("cache_write_tokens"),
                reasoning=(usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or hidden,
            ),
        )


def _text_of(content: Any) -> str:
    return "".join(part.get("text", "") for part in content) if isinstance(content, list) else content


def _add_to_calls(calls: list[Json], pieces: list[Json]) -> None:
    """A piece goes on with the call of its index. Some servers give all calls one index, and tell them apart by id."""
    for piece in pieces:
        function = piece.get("function") or {}
        call = next((call for call in reversed(calls) if call["index"] == piece.get("index")), None)
        named_again = call and function.get("name") and call["function"]["name"]
        if call is None or (named_again and (piece.get("index") is None or piece.get("id") not in (None, call["id"]))):
            call = {"index": piece.get("index"), "id": None, "function": {"name": "", "arguments": ""}}
            calls.append(call)
        call |= {name: piece[name] for name in ("id", "extra_content") if piece.get(name)}
        call["function"]["name"] = function.get("name") or call["function"]["name"]
        arguments = function.get("arguments") or ""
        call["function"]["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)


def _add_to_details(details: list[Json], pieces: list[Json]) -> None:
    """OpenRouter streams a block of reasoning in pieces, and wants it back whole, with the signature of the last."""
    for piece in pieces:
        name = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
        if name and details and all(details[-1].get(same) == piece.get(same) for same in ("type", "index")):
            text = (details[-1].get(name) or "") + (piece.get(name) or "")
            details[-1] |= {field: value for field, value in piece.items() if value} | {name: text}
        else:
            details.append(piece)


def _echo(call: Json, arguments: Json) -> Json:
    function = {"name": call["function"]["name"], "arguments": json.dumps(arguments)}
    extra = {"extra_content": call["extra_content"]} if call.get("extra_content") else {}
    return {"id": call.get("id") or uuid.uuid4().hex[:9], "type": "function", "function": function, **extra}
