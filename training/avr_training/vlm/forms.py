"""An episode as the text of a rollout, with each call and thought in the form that the model's chat template writes."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import jinja2
from trl.chat_template_utils import get_training_chat_template

from avr_agents.backends.chat_templates import THOUGHT_FIELDS
from avr_gym import Episode, to_messages
from avr_gym.core.episode import Step
from avr_gym.core.errors import UserError
from avr_gym.core.messages import Message
from avr_gym.core.teacher import answer, think
from avr_gym.replies import SUBMIT, without_thinking
from avr_training.vlm import templates

_THOUGHT = re.compile(r"\s*(?:<think>)?(.*)</think>", re.S)
_ACTION = re.compile(r"<(tool_call|draft_answer|answer)>(.*?)(?:</\1>|\Z)", re.S)
_THOUGHT_TAGS = re.compile(r"(?:<think>|<\|channel>thought(?:\s*<channel\|>)?)\s*\Z")
_EMPTY_THOUGHT = re.compile(r"\A\s*(?:<think>)?\s*</think>")
_CLOSERS = {"<think>": "</think>", "<|channel>thought": "<channel|>"}
_SAID = "Said."
# Mistral's templates want an id of nine characters.
_CALL_ID = "call00000"

Function = dict[str, Any]
"""The `name` and the `arguments` of a call."""


class ChatForm:
    """Joins the turns as GRPO does: each is written when it is the last one, and then stays as it is.

    Given a whole chat, many templates would drop the earlier thoughts, which the model had to write.

    Args:
        processor: The model's processor or, if it reads text only, its tokenizer.
        stops: The tokens at which the model stops, besides the tokenizer's own.
        **variables: Settings of the template, such as `enable_thinking`.
    """

    def __init__(self, processor: Any, stops: Collection[int] = (), **variables: Any) -> None:
        self._processor, self._variables, self._template = processor, variables, None
        tokenizer = getattr(processor, "tokenizer", processor)
        self._sees = tokenizer is not processor
        self._stops = (tokenizer.eos_token, *(tokenizer.decode([stop]) for stop in stops))
        self._is_ours = processor.chat_template in (templates.SCRATCH, templates.SMOLVLM)
        with suppress(ValueError):  # TRL has no mended version of the template.
            self._template = get_training_chat_template(processor, require_prefix_preservation=False)

    def pieces(self, episode: Episode, tools: list[dict[str, Any]] | None = None) -> list[str]:
        """By turns, what the model is shown and what it writes, up to the token at which it stops."""
        turns = episode.turns
        pieces = [self._render(to_messages(turns[:1]), prompt=True, tools=tools)]
        before = [_message("user", "Look.")]
        for turn, step in zip(turns[1:], episode.steps, strict=True):
            said, *shown = to_messages([turn])
            reply = said["content"][0]["text"]
            function = _function(step) if shown and not self._is_ours else None
            ways = [(said, "")] if self._is_ours else _ways(reply, function, step)
            written = self._written(before, ways)
            after, before = self._after(function, shown[0] if shown else _message("user", "Go on."))
            # GLM stops at the token that opens the next message.
            stop = next((stop for stop in self._stops if after.startswith(stop)), "")
            if not written.endswith(self._stops):
                written += stop
            pieces += [written, after.removeprefix(stop)]
        return pieces[:-1]

    def shows_images_of_results(self) -> bool:
        """Some templates drop them without a word."""
        result, function = _message("user", "Here."), {"name": "look", "arguments": {}}
        with_image = result | {"content": [{"type": "image"}, *result["content"]]}
        return self._after(function, with_image)[0] != self._after(function, result)[0]

    def _written(self, before: list[Message], ways: Sequence[tuple[Message, str]]) -> str:
        """A turn, in the first of its ways that goes on from the prompt and has the thought before the call."""
        prompt = self._render(before, prompt=True)
        for message, thought in ways:
            with suppress(jinja2.TemplateError, TypeError):
                whole = self._render([*before, message])
                written = whole.removeprefix(prompt).rstrip()
                name = message["tool_calls"][0]["function"]["name"] if "tool_calls" in message else ""
                if whole.startswith(prompt) and 0 <= written.find(thought) <= written.rfind(name) - len(thought):
                    return written
        # The prompt ends with the tags of a thought, which the template leaves out of a finished turn.
        whole = self._render([*before, ways[-1][0]])
        tags = _THOUGHT_TAGS.search(prompt)
        if tags is None or not whole.startswith(prompt[: tags.start()]):
            raise UserError("model: its chat template writes a finished turn otherwise than it prompts for it")
        written = _EMPTY_THOUGHT.sub("", whole[tags.start() :]).rstrip()
        closer = _CLOSERS.get(tags[0].strip())
        return ways[0][1] + closer + written if closer else written

    def _after(self, function: Function | None, shown: Message) -> tuple[str, list[Message]]:
        """What stands between a turn and the next, and a short chat that ends like it."""
        first = _message("user", "Look.")
        if function is None:
            chat = [first, _message("assistant", _SAID), shown]
            return self._render(chat, prompt=True).partition(_SAID)[2], chat
        result = shown | {"role": "tool", "name": function["name"], "tool_call_id": _CALL_ID}
        chat = [first, _message("assistant", "", function | {"arguments": {}}), result]
        start, whole = self._render(chat[:2]).rstrip(), self._render(chat, prompt=True)
        if not whole.startswith(start):
            raise UserError("model: its chat template writes a call otherwise once the result follows")
        return whole.removeprefix(start), chat

    def _render(self, messages: list[Message], prompt: bool = False, tools: Any = None) -> str:
        if not self._sees:
            messages = [turn | {"content": "".join(part["text"] for part in turn["content"])} for turn in messages]
        return self._processor.apply_chat_template(
            messages,
            chat_template=self._template,
            tools=tools,
            add_generation_prompt=prompt,
            tokenize=False,
            **self._variables,
        )


def _message(role: str, text: str, function: Function | None = None) -> Message:
    calls = {"tool_calls": [{"type": "function", "function": function, "id": _CALL_ID}]} if function else {}
    return {"role": role, "content": [{"type": "text", "text": text}], **calls}


def _function(step: Step) -> Function | None:
    """A step's call, as it was written if that is the plain form, so that no default is spelled out.

    A trace of format 1 that is not replayed has only its text, which may hold none.
    """
    with suppress(ValueError, LookupError, TypeError):
        called = json.loads(_ACTION.findall(step.reply)[-1][1])
        name, arguments = called["name"], dict(called["arguments"])
        if not step.action or (name == step.action and arguments.keys() <= step.arguments.keys()):
            return {"name": name, "arguments": arguments}
    return {"name": step.action, "arguments": step.arguments} if step.action else None


def _ways(reply: str, function: Function | None, step: Step) -> list[tuple[Message, str]]:
    """A reply as messages, each with the thought that it holds: in a field, in the text with tags or bare, or none."""
    thought, text = found[1].strip() if (found := _THOUGHT.match(reply)) else "", without_thinking(reply)
    if function:
        # Few templates have room for text beside a call.
        thought, text = f"{thought}\n{_ACTION.sub('', text)}".strip(), ""
    elif step.action == SUBMIT and "<answer>" not in text:
        # In TRL, a call of `submit` would not end the rollout.
        text = _ACTION.sub("", text) + answer(step.arguments)
    plain = _message("assistant", text, function)
    if not thought:
        return [(plain, "")]
    ways = [plain | {field: thought} for field in THOUGHT_FIELDS]
    ways += [_message("assistant", with_it, function) for with_it in (think(thought) + text, f"{thought}\n{text}")]
    return [*((way, thought) for way in ways), (plain, "")]
