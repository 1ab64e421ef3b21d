"""A model behind an API."""

import asyncio
import json
from dataclasses import replace
from typing import Literal

from avr_agents.backends.anthropic_dialect import AnthropicDialect
from avr_agents.backends.base import Backend, Chat, Counted, Priced, Reply, cannot_see
from avr_agents.backends.connection import Connection, Patience
from avr_agents.backends.context import lost_its_start, with_estimate
from avr_agents.backends.dialect import BROKEN_CALL, Dialect, Json, refusal_note
from avr_agents.backends.faults import Cause, Fault
from avr_agents.backends.openai_dialect import OpenAIDialect
from avr_agents.backends.pricing import Pricer
from avr_agents.backends.providers import Endpoint, locate
from avr_agents.backends.responses_dialect import ResponsesDialect
from avr_agents.backends.settings import ModelSettings
from avr_gym.core.agent import ServiceError, Usage
from avr_gym.core.errors import UserError

EMPTY_RETRIES = 2
"""An empty reply is the service's fault. After this many more, the episode is left to be played again."""

TOOLS_IN_TEXT = "the server refused native tools, so calls were made in text"
NOT_STREAMED = "streaming did not work with this server, so replies were not streamed"

_OURS_TO_SET = (
    "model",
    "messages",
    "input",
    "tools",
    "temperature",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
)
_ONLY_IN_CHAT = {
    "frequency_penalty",
    "logit_bias",
    "logprobs",
    "n",
    "presence_penalty",
    "response_format",
    "seed",
    "stop",
    "verbosity",
}
"""The parameters of Chat Completions that the Responses API lacks."""


class RemoteOptions(Patience):
    """The `model_args` that are for us. Any other goes into the request."""

    api: Literal["chat", "responses"] | None = None
    stream: bool = True
    native_tools: bool = True
    check_images: bool = True
    check_context: bool = True


def choose_dialect(settings: ModelSettings, endpoint: Endpoint, api: str | None) -> Dialect:
    """The API in which a model is called.

    Args:
        settings: The model's.
        endpoint: Where it is served.
        api: The user's choice between OpenAI's two APIs, if any.
    """
    if endpoint.api == "anthropic":
        if api:
            raise UserError("the model_arg api chooses between OpenAI's two APIs, and anthropic/ speaks neither")
        return AnthropicDialect(settings)
    at_openai = settings.provider == "openai" and settings.base_url is None and endpoint.host == "api.openai.com"
    if api is None and at_openai and _ONLY_IN_CHAT.isdisjoint(settings.model_args):
        api = "responses"
    return ResponsesDialect(settings) if api == "responses" else OpenAIDialect(settings)


class RemoteBackend(Backend):
    def __init__(self, settings: ModelSettings) -> None:
        given = settings.model_args
        if taken := [name for name in given if name in _OURS_TO_SET]:
            raise UserError(f"model_args cannot set {taken[0]}; temperature and max_tokens are settings of their own")
        options = RemoteOptions.read({name: given[name] for name in given if name in RemoteOptions.model_fields})
        endpoint = locate(settings)
        self._settings = settings
        self._extra = {name: given[name] for name in given if name not in RemoteOptions.model_fields}
        self._dialect = choose_dialect(settings, endpoint, options.api)
        self._connection = Connection(endpoint, type(self._dialect), options)
        self._pricer = Pricer(settings)
        self._native_tools, self._stream = options.native_tools, options.stream
        # The providers' own services refuse an image that they cannot use, and a prompt that is too long.
        self._sees: bool | None = None if options.check_images and not endpoint.hosted else True
        self._check_context = options.check_context and not endpoint.hosted
        self._sight_check = asyncio.Lock()
        self._has_worked = False
        # A fallback holds for the rest of the run, so each later episode notes it too.
        self._fallbacks: tuple[str, ...] = ()

    async def aclose(self) -> None:
        await self._connection.aclose()
        self._sight_check = asyncio.Lock()

    async def _complete(self, chat: Chat, usage: Usage) -> Reply:
        for _ in range(1 + EMPTY_RETRIES):
            sent, reply = await self._send(chat, usage)
            if reply.text.strip() or reply.ending != "stop":
                break
            usage.service_errors += 1
            self._charge(with_estimate(reply, sent), usage)
        else:
            raise ServiceError(f"{self._connection.endpoint.host} sent {1 + EMPTY_RETRIES} empty replies in a row")
        if refusal_note("reasoning_extraction") in reply.notes:
            raise UserError(
                f"{self._settings.model} refuses to write out its reasoning (reasoning_extraction); give it a "
                "--reasoning-effort or --agent-arg cot=false, and ask for no reasoning in a prompt of your own"
            )
        counted = self._checked_count(sent, reply)
        if chat.has_images and not self._sees:
            await self._check_sight(sent, reply, usage)
        # A request that was turned down has cost nothing.
        if reply.text or reply.input_tokens:
            reply = with_estimate(reply, sent)
        return replace(reply, notes=(*reply.notes, *self._fallbacks), counted=counted)

    def _price(self, reply: Reply) -> Priced | None:
        # A request that was turned down has no tokens, and no fee for a request is due.
        return self._pricer.price(reply) if reply.input_tokens or reply.output_tokens else None

    async def _send(self, chat: Chat, usage: Usage) -> tuple[Chat, Reply]:
        """The chat as the server took it, and the reply."""
        dialect = self._dialect
        while True:
            chat = chat if self._native_tools else replace(chat, tools=())
            body = self._request(chat)
            outcome = await self._connection.post(dialect.path, body, dialect.read, usage, dialect.assemble)
            if isinstance(outcome, Reply):
                self._has_worked = True
                return chat, outcome
            note = self._fall_back(outcome, body)
            if note is None:
                return chat, self._reply_for(outcome, chat, usage)
            if note not in self._fallbacks:
                self._fallbacks += (note,)

    def _request(self, chat: Chat) -> Json:
        body = self._dialect.request(chat) | (self._dialect.streaming if self._stream else {}) | self._extra
        # llama.cpp takes -1 for a random seed.
        if isinstance(body.get("seed"), int) and body["seed"] >= 0:
            body["seed"] += chat.repeat
        return body

    def _fall_back(self, fault: Fault, sent: Json) -> str | None:
        """Do without what the server refused, if that is possible, and return a note that says so."""
        if fault.cause is Cause.NO_STREAM and "stream" in sent:
            self._stream = False
            return NOT_STREAMED
        if fault.cause is Cause.NO_TOOLS and "tools" in sent:
            self._native_tools = False
            return TOOLS_IN_TEXT
        return self._dialect.adapt(fault.message, sent)

    def _checked_count(self, chat: Chat, reply: Reply) -> Counted | None:
        """Ollama answers a prompt that is too long, after it has dropped the oldest messages and so the puzzle."""
        now, before = Counted(chat, reply.input_tokens), chat.counted
        if self._check_context and before and lost_its_start(now, before):
            raise UserError(
                f"{self._connection.endpoint.host} drops the start of a long conversation, and so the puzzle: it "
                f"counted {before.tokens:,} tokens, then {now.tokens:,} in a longer one. Give it a larger context "
                "(for Ollama, OLLAMA_CONTEXT_LENGTH=32768), or --model-arg check_context=false if its counts are wrong"
            )
        return now if now.tokens and not self._dialect.may_shrink(chat) else before

    def _reply_for(self, fault: Fault, chat: Chat, usage: Usage) -> Reply:
        """A fault of the model's making is its reply, and is scored. Any other is raised."""
        if fault.cause is Cause.BROKEN_CALL:
            return Reply(fault.generation or BROKEN_CALL)
        if fault.cause is Cause.REFUSAL:
            return Reply("", "refused", notes=(refusal_note("content_filter"),))
        if fault.cause is Cause.TOO_LONG and usage.calls:
            return Reply("", "cut_off")
        if fault.cause is Cause.NO_IMAGES and chat.has_images:
            raise cannot_see(self._settings.model)
        message = f"{self._settings.model}: {self._connection.describe(fault)}"
        if fault.cause is Cause.TOO_MANY_IMAGES:
            # To play such an episode again until it happens to look less would bias the sample.
            raise UserError(
                f"{message}; each look adds an image, so raise the server's limit (for vLLM, --limit-mm-per-prompt) "
                "or start a run with a lower --set max_steps or fewer --shots"
            )
        # Once the same settings have worked, one refused request is no reason to stop a run.
        raise ServiceError(message) if self._has_worked else UserError(message)

    async def _check_sight(self, chat: Chat, reply: Reply, usage: Usage) -> None:
        """Some servers drop a text-only model's images without a word. The count of tokens then does not hold them.

        If the first count could be that of the text alone, send the text alone and compare.
        """
        async with self._sight_check:
            if self._sees is None and reply.input_tokens:
                characters = sum(len(turn.text) + len(turn.reply or "") for turn in chat.turns)
                most = characters + len(chat.system or "") + len(json.dumps(chat.tools))
                if characters / 8 < reply.input_tokens < most / 2:
                    blind = replace(chat, turns=tuple(turn._replace(image=None) for turn in chat.turns))
                    _, probe = await self._send(blind, usage)
                    self._charge(probe, usage)
                    self._sees = probe.input_tokens != reply.input_tokens
                else:
                    self._sees = True
        if self._sees is False:
            hint = "its server counts the same tokens with and without them (--model-arg check_images=false to go on)"
            raise UserError(f"{cannot_see(self._settings.model)}: {hint}")
