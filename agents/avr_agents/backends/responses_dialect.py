"""OpenAI's Responses API. Nothing is stored at the provider, so each request carries the model's earlier reasoning."""

from avr_agents.backends.base import Chat, Ending, Reply
from avr_agents.backends.dialect import (
    IGNORED,
    Dialect,
    Json,
    as_text,
    billing,
    data_url,
    decoded_arguments,
    refusal_note,
)
from avr_agents.backends.faults import ReportedError
from avr_agents.backends.settings import ModelSettings
from avr_gym.imaging.images import Image

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class ResponsesDialect(Dialect):
    sdk = "openai"
    client_name = "AsyncOpenAI"
    path = "/responses"

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self._thinks = self._summarize = settings.thinks

    def request(self, chat: Chat) -> Json:
        settings = self.settings
        reasoning = {"effort": settings.reasoning_effort, "summary": "auto" if self._summarize else None}
        body: Json = {
            "model": settings.name,
            "instructions": chat.system or None,
            "input": list(self.messages(chat)),
            # In strict mode, which is the default, the model would have to fill every optional argument.
            "tools": [{"type": "function", **tool["function"], "strict": False} for tool in chat.tools] or None,
            "temperature": settings.temperature,
            "max_output_tokens": settings.max_tokens,
            "reasoning": {name: value for name, value in reasoning.items() if value} or None,
            "include": ["reasoning.encrypted_content"] if self._thinks else None,
            "store": False,
        }
        return {name: value for name, value in body.items() if value is not None}

    def adapt(self, complaint: str, sent: Json) -> str | None:
        asked = "summary" in sent.get("reasoning", {}) and "reasoning" not in self.settings.model_args
        if asked and "summar" in complaint:
            self._summarize = False
            return "the service gives no summary of the model's reasoning"
        return None

    def image_part(self, image: Image) -> Json:
        return {"type": "input_image", "image_url": data_url(image), "detail": "auto"}

    def user_message(self, parts: list[Json]) -> Json:
        renamed = [part | {"type": "input_text"} if part["type"] == "text" else part for part in parts]
        return {"role": "user", "content": renamed}

    def takes_back(self, native: list[Json], chat: Chat) -> bool:
        return bool(chat.tools) or not _calls(native)

    def native_turn(self, native: list[Json], result: list[Json]) -> list[Json]:
        calls = _calls(native)
        if not calls:
            return [*native, self.user_message(result)]
        *images, text = result
        answers = [IGNORED] * (len(calls) - 1) + [text["text"]]
        outputs = [
            {"type": "function_call_output", "call_id": call["call_id"], "output": answer}
            for call, answer in zip(calls, answers)
        ]
        # An output may hold an image, but servers that translate this API lose it there.
        shown = [self.user_message([*images, {"type": "text", "text": "The tool's image."}])] if images else []
        return [*native, *outputs, *shown]

    def assemble(self, events: list[Json]) -> Json:
        items = []
        for event in events:
            if event.get("type") == "response.output_item.done":
                items.append(event["item"])
            elif event.get("type") in _LAST_EVENTS:
                response: Json = event["response"]
                return response | {"output": items or response.get("output")}
            elif event.get("type") == "error" or event.get("error"):
                raise ReportedError(event.get("error") or event)
        raise ValueError("the stream broke off")

    def read(self, body: Json) -> Reply:
        status = body.get("status") or "completed"
        if status not in ("completed", "incomplete"):
            raise ValueError("the provider broke off")
        items = body["output"]
        parts = [part for item in items if item["type"] == "message" for part in item["content"]]
        content = "\n".join(part.get("text") or part.get("refusal") or "" for part in parts)
        thoughts = [item.get("content") or item.get("summary") or [] for item in items if item["type"] == "reasoning"]
        thought = "\n".join(part["text"] for pieces in thoughts for part in pieces)
        calls = [(call["name"], decoded_arguments(call.get("arguments"))) for call in _calls(items)]
        filtered = (body.get("incomplete_details") or {}).get("reason") == "content_filter"
        ending: Ending = "stop" if status == "completed" else "cut_off"
        if filtered or any(part["type"] == "refusal" for part in parts):
            ending = "refused"
        whole = ending == "stop" and (content or calls) and all(isinstance(given, dict) for _, given in calls)
        usage = body.get("usage") or {}
        cache = usage.get("input_tokens_details") or {}
        return Reply(
            as_text(thought, content, calls),
            ending,
            _echo(items) if whole else None,
            input_tokens=usage.get("input_tokens") or 0,
            output_tokens=usage.get("output_tokens") or 0,
            model_version=str(body.get("model") or ""),
            notes=(refusal_note("content_filter"),) if filtered else (),
            billing=billing(
                body,
                read=cache.get("cached_tokens"),
                written=cache.get("cache_write_tokens"),
                reasoning=(usage.get("output_tokens_details") or {}).get("reasoning_tokens"),
            ),
        )


def _calls(items: list[Json]) -> list[Json]:
    return [item for item in items if item["type"] == "function_call"]


def _echo(items: list[Json]) -> list[Json]:
    """Reasoning that came as a bare id cannot be looked up, since nothing is stored, and the other ids refer to it."""
    if all(item.get("encrypted_content") or item.get("content") for item in items if item["type"] == "reasoning"):
        return items
    return [{name: item[name] for name in item if name != "id"} for item in items if item["type"] != "reasoning"]
