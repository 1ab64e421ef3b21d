"""What the architectures share: asking the model, checking its drafts, and trying again."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, TypeVar

from avr_agents.backends.base import Backend, Chat, Reply
from avr_agents.llm import prompts
from avr_agents.llm.chats import ChatSetup
from avr_agents.llm.settings import Options
from avr_gym.core.agent import Agent, Briefing
from avr_gym.core.limits import MAX_REPLY_CHARS
from avr_gym.replies import SUBMIT, without_thinking

T = TypeVar("T")

GIVE_UP = None
"""The action of an agent that is out of tries: the episode ends unanswered."""

MOST_CHARS = 100_000
"""How much of a model's text is sent back to it, or stored with a call. Scoring reads the whole reply."""

_GAP = "\n[... the middle is left out ...]\n"


class Draft(NamedTuple):
    reply: Reply
    answer: dict[str, Any] | None
    """As the environment would accept it; None if it would not."""


def most_central(drafts: list[Draft], closeness: Callable[[int, int], float]) -> Draft:
    """The draft that is closest to the others in sum; the earliest of equals."""
    places = range(len(drafts))
    return drafts[max(places, key=lambda one: round(sum(closeness(one, other) for other in places if other != one), 9))]


class LLMAgent(Agent):
    """The base of every architecture.

    Args:
        setup: What all episodes of the evaluation share.
        options: An instance of `options_type`.
        backend: The model.
    """

    options_type: ClassVar[type[Options]] = Options
    uses_tools: ClassVar[bool] = True

    def __init__(self, setup: ChatSetup, options: Any, backend: Backend) -> None:
        self.setup, self.options, self.backend = setup, options, backend

    @classmethod
    def helpers(cls, options: Any) -> dict[str, Any]:
        """Further arguments of `__init__`, which all episodes share. Each has an `aclose`."""
        return {}

    @classmethod
    def first_chat(cls, setup: ChatSetup, options: Any, briefing: Briefing, opening: Chat) -> Chat:
        """The first request of an episode."""
        raise NotImplementedError

    @classmethod
    def expected_calls(cls, setup: ChatSetup, options: Any, briefing: Briefing) -> int:
        """The calls of an episode in which every reply is well-formed and no threshold is missed."""
        return 1

    async def call(self, purpose: str, chat: Chat, words: str = "") -> Reply:
        """Ask the model, with the agent's own `words` added to the last message."""
        reply = await self.backend.complete(chat.adding(words), self.usage)
        self.usage.exchanges.append({"purpose": purpose, "prompt": shortened(words), "reply": shortened(reply.text)})
        return reply

    def note(self, text: str) -> None:
        """Show in the transcript, beside the latest call, what the next decision rests on."""
        self.usage.exchanges[-1]["purpose"] += f" ({text})"


class Deliberator(LLMAgent):
    """An architecture that uses no tool: it works out an answer from the first observation, and submits it."""

    uses_tools = False
    _submitted = False

    async def solve(self, opening: Chat) -> Draft:
        raise NotImplementedError

    async def act(self, obs: Any) -> Any:
        if self._submitted:
            return GIVE_UP
        self._submitted = True
        draft = await self.solve(self.setup.opening(self.briefing, obs))
        if draft.answer is None:
            # The last malformed reply goes to the environment, which counts it too.
            self.usage.malformed -= 1
        return draft.reply.action

    @classmethod
    def first_chat(cls, setup: ChatSetup, options: Any, briefing: Briefing, opening: Chat) -> Chat:
        return replace(opening, tools=setup.native_tools(briefing)).adding(setup.wording.answer())

    def sample(self, chat: Chat, number: int) -> Chat:
        """The chat for one of up to `tries` answers that are compared. No two share a seed, in this run or another."""
        return replace(chat, varied=True, repeat=self.briefing.run * self.options.tries + number)

    async def draft(self, purpose: str, chat: Chat, words: str = "") -> Draft:
        """Ask for an answer, and again with the environment's error for as long as it would not be accepted."""
        chat = replace(chat, tools=self.setup.native_tools(self.briefing))
        words = "\n\n".join(filter(None, [words, self.setup.wording.answer()]))
        for _ in range(self.options.retries + 1):
            reply = await self.call(purpose, chat, words)
            step = self.briefing.rehearse(reply.action)
            if step.status == "answer":
                return Draft(reply, step.arguments)
            self.usage.malformed += 1
            chat = chat.adding(words).then(sent_back(reply), "")
            if reply.ending == "cut_off":
                error = prompts.CUT_OFF
            elif step.status == "invalid" and step.action in ("", SUBMIT):
                error = step.text
            else:
                error = prompts.NO_TOOLS
            purpose, words = "retry", self.setup.wording.retry(error)
        return Draft(reply, None)


class SingleShot(Deliberator):
    """`single-shot`: one call."""

    async def solve(self, opening: Chat) -> Draft:
        return await self.draft("answer", opening)


async def together(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Like `asyncio.gather`, but one failure cancels the other calls, which would cost tokens for nothing."""
    tasks = [asyncio.ensure_future(call) for call in calls]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


def shortened(text: str) -> str:
    """The text or, if it is longer than `MOST_CHARS`, its start and its end."""
    half = (MOST_CHARS - len(_GAP)) // 2
    return text if len(text) <= MOST_CHARS else text[:half] + _GAP + text[-half:]


def said(reply: Reply) -> str:
    """What a reply says outside its thinking, to be quoted in another request."""
    return shortened(without_thinking(reply.text))


def sent_back(reply: Reply) -> Reply:
    """A reply as later requests hold it. One that is too long loses its thinking first."""
    if len(reply.text) <= MOST_CHARS:
        return reply
    spoken = without_thinking(reply.text)
    # An API signs the thought that goes with a native call, so such a turn goes back whole or not at all.
    keeps_native = len(spoken) <= MOST_CHARS and len(reply.text) <= MAX_REPLY_CHARS
    return replace(reply, text=shortened(spoken), native=reply.native if keeps_native else None)
