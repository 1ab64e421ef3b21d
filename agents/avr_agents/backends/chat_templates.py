"""Writes chats in the form of a local model's chat template, and reads its replies back from that form."""

import re
from contextlib import suppress
from itertools import zip_longest
from typing import Any

import jinja2

from avr_agents.backends.base import Chat
from avr_agents.model_folders import ModelRecord
from avr_gym.core.errors import UserError
from avr_gym.core.messages import reply_of, to_messages
from avr_gym.replies import without_thinking

Message = dict[str, Any]

_LAST_TAG = re.compile(r"(?:<[^<>]+>|\[[A-Z]+\])\w*\s*\Z")
_TAIL_TOKENS = 32
# gpt-oss names the tool before or after its channel, while its template and TRL's parser know only the first.
_HARMONY_CALL = re.compile(
    r"(?:<\|start\|>assistant)?(?:<\|channel\|>\w+)? ?to=functions\.(\w+)(?:<\|channel\|>\w+)? ?(?:<\|constrain\|>)?"
    r"(?:json)?<\|message\|>(.*)",
    re.S,
)
THOUGHT_FIELDS = ("reasoning_content", "thinking", "reasoning")
"""The keys of a message in which chat templates look for its thought."""
_OTHER_CALL = {"name": "other", "arguments": {}}
# A template that is given what it does not expect fails in its own check, or in Python's.
_REFUSALS = (jinja2.TemplateError, TypeError)


class ChatTemplate:
    """A model's own form of turns, calls and thoughts.

    Args:
        model: Its name, for messages.
        processor: Its processor or, if it reads text only, its tokenizer.
        variables: Settings of the template, such as `enable_thinking`.
        pass_tools: Whether the template is given the tools. One that has no place for them ignores them.
        record: What `avr-gym train` recorded, if it wrote the model. Its turns then stay as it wrote them, as in
            training, unless the template has no place for such text.
    """

    def __init__(
        self, model: str, processor: Any, variables: dict[str, Any], pass_tools: bool, record: ModelRecord | None
    ) -> None:
        self._model, self._processor, self._variables = model, processor, variables
        self._pass_tools, self._record = pass_tools, record
        self._tokenizer = getattr(processor, "tokenizer", processor)
        self._sees = self._tokenizer is not processor
        self._has_own_parser = getattr(self._tokenizer, "response_template", None) is not None
        self._parses = record is None or (record.format > 1 and record.pass_tools)
        if self._parses and not self._has_own_parser:
            from trl.chat_template_utils import add_response_schema

            with suppress(ValueError):  # TRL does not know the template.
                add_response_schema(processor)

    def encode(self, chats: list[Chat]) -> Any:
        """The model's inputs for chats that agree in their tools."""
        padding = {"processor_kwargs": {"padding": True}} if self._sees else {"padding": True}
        conversations = [self._messages(chat) for chat in chats]
        try:
            return self._apply(conversations, chats[0], tokenize=True, return_dict=True, return_tensors="pt", **padding)
        except _REFUSALS as error:
            raise UserError(f"the chat template of {self._model} refuses the messages: {error}") from None

    def read(self, chat: Chat, prompt: list[int], tokens: list[int], finished: bool) -> tuple[str, Message | None]:
        """A reply's text, and the reply as a chat message if it holds calls in the template's own form.

        Args:
            chat: What the model replied to.
            prompt: The tokens of that chat.
            tokens: The tokens of the reply, without the one that stopped it.
            finished: False if it was cut off. A parser would complete such a reply by guessing.
        """
        text = self._decode(tokens)
        # A placeholder that the model wrote itself would have no image in its next prompt, and fail the whole batch.
        for name in ("image_token", "video_token"):
            if placeholder := getattr(self._processor, name, None):
                text = text.replace(str(placeholder), "")
        raw = self._opened_thought(prompt) + text
        # Some parsers take a thought that never closes for the reply.
        message = self._parse(chat, prompt, text) if finished and without_thinking(raw) else None
        if message is None:
            return raw, None
        native = message if message.get("tool_calls") else None
        if self._record or not self._has_own_parser:
            # TRL's parsers serve only to hand calls back: they are looser than the environment's reader.
            return raw, native
        thought = "".join(message.get(field) or "" for field in THOUGHT_FIELDS)
        return (f"<think>{thought}</think>" if thought else "") + reply_of(message), native

    def _decode(self, tokens: list[int]) -> str:
        return self._tokenizer.decode(tokens, skip_special_tokens=False, clean_up_tokenization_spaces=False)

    def _opened_thought(self, prompt: list[int]) -> str:
        """The tag with which the prompt ends, if what follows it is a thought."""
        tag = _LAST_TAG.search(self._decode(prompt[-_TAIL_TOKENS:]))
        return tag[0] if tag and "Hm." not in without_thinking(f"{tag[0]} Hm.") else ""

    def _parse(self, chat: Chat, prompt: list[int], text: str) -> Message | None:
        """None if there is no parser or it cannot make sense of the reply, which the environment then reads raw."""
        if not self._parses or getattr(self._tokenizer, "response_template", None) is None:
            return None
        text = _HARMONY_CALL.sub(r"<|start|>assistant to=functions.\1<|channel|>commentary json<|message|>\2", text)
        try:
            message = self._tokenizer.parse_response(text, prefix=self._decode(prompt), tools=list(chat.tools))
        except (KeyError, TypeError, ValueError):
            return None
        offered = [tool["function"]["name"] for tool in chat.tools]
        calls = [call.get("function") for call in message.get("tool_calls") or ()]
        for call in calls:
            if not (isinstance(call, dict) and call.get("name") in offered and isinstance(call.get("arguments"), dict)):
                return None
        return message if calls or message.get("content") else None

    def _messages(self, chat: Chat) -> list[Message]:
        if self._record:
            messages = self._finished(chat, to_messages(chat.turns, result_role=self._record.result_role))
            if not self._parses or self._shows_results(chat, messages):
                return messages
        if self._pass_tools and chat.tools and any(chat.natives):
            messages = self._with_calls(chat)
            with suppress(*_REFUSALS):
                if self._renders_whole(chat, messages):
                    return messages
        return self._with_calls(chat, as_text=True)

    def _shows_results(self, chat: Chat, messages: list[Message]) -> bool:
        """Some templates drop or refuse a result unless a call, given as a call, comes before it."""
        with suppress(*_REFUSALS):
            whole = self._apply(messages, chat, tokenize=False)
            return all(turn.text.strip() in whole for turn in chat.turns[1:])
        return False

    def _with_calls(self, chat: Chat, as_text: bool = False) -> list[Message]:
        """The chat with calls as calls and their results in the role `tool`, or `as_text` with every turn as text."""
        messages = to_messages(chat.turns[:1])
        for number, (turn, native) in enumerate(zip_longest(chat.turns[1:], chat.natives)):
            said, *shown = to_messages([turn._replace(reply=_as_content(turn.reply or ""))])
            if native and shown and not as_text:
                # Only a turn's last call counts. Mistral's templates want an id of nine characters.
                call = native["tool_calls"][-1] | {"id": f"call{number:05}"}
                content = [{"type": "text", "text": native.get("content") or ""}]
                said = native | {"role": "assistant", "content": content, "tool_calls": [call]}
                shown[0] |= {"role": "tool", "name": call["function"]["name"], "tool_call_id": call["id"]}
            messages += [said, *shown]
        return self._finished(chat, messages)

    def _finished(self, chat: Chat, messages: list[Message]) -> list[Message]:
        """With the system prompt, and for a model that reads text only with each content as one string."""
        if chat.system:
            messages = [{"role": "system", "content": [{"type": "text", "text": chat.system}]}, *messages]
        if self._sees:
            return messages
        return [message | {"content": "".join(part["text"] for part in message["content"])} for message in messages]

    def _renders_whole(self, chat: Chat, messages: list[Message]) -> bool:
        """Some templates drop a call, or the image of its result, without a word: changing it changes nothing."""
        whole = self._apply(messages, chat, tokenize=False)
        for place, message in enumerate(messages):
            if "tool_calls" in message:
                changed = message | {"tool_calls": [message["tool_calls"][0] | {"function": _OTHER_CALL}]}
            elif self._sees and message["role"] == "tool" and message["content"][0]["type"] == "image":
                changed = message | {"content": message["content"][1:]}
            else:
                continue
            if self._apply([*messages[:place], changed, *messages[place + 1 :]], chat, tokenize=False) == whole:
                return False
        return True

    def _apply(self, messages: list[Any], chat: Chat, **options: Any) -> Any:
        tools = list(chat.tools) if self._pass_tools and chat.tools else None
        return self._processor.apply_chat_template(
            messages, tools=tools, add_generation_prompt=True, **options, **self._variables
        )


def _as_content(reply: str) -> str:
    """A reply as the text of a message: with no thought, and no header that would begin another message inside it."""
    return _HARMONY_CALL.sub(r'<tool_call>{"name": "\1", "arguments": \2}</tool_call>', without_thinking(reply))
