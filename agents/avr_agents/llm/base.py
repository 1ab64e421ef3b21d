"""What the architectures share: asking the model, checking its drafts, and trying again."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, TypeVar

from avr_agents.backends.base import Backend, Chat, Reply
from avr_agents.llm import prompts
from avr_agents.llm.settings import Options
from avr_agents.llm.shortening import sent_back, shortened
from avr_agents.llm.stage import Stage
from avr_gym.core.agent import Agent
from avr_gym.replies import SUBMIT

T = TypeVar("T")

GIVE_UP = None
"""The action of an agent that is out of tries: the episode ends unanswered."""


class Draft(NamedTuple):
    reply: Reply
    answer: dict[str, Any] | None
    """As the environment would accept it; None if it would not."""


def most_central(drafts: list[Draft], closeness: Callable[[int, int], float]) -> Draft:
    """The draft that is closest to the others in sum; the earliest of equals."""
    places = range(len(drafts))
    return drafts[max(places, key=lambda one: round(sum(closeness(one, other) for other in places if other != one), 9))]


class LLMAgent(Agent):
    options_type: ClassVar[type[Options]] = Options
    uses_tools: ClassVar[bool] = True

    def __init__(self, stage: Stage, options: Any, backend: Backend) -> None:
        self.stage, self.options, self.backend = stage, options, backend

    @classmethod
    def helpers(cls, options: Any) -> dict[str, Any]:
        """Further arguments of `__init__`, which all episodes share. Each has an `aclose`."""
        return {}

    @classmethod
    def first_chat(cls, stage: Stage, options: Any, opening: Chat) -> Chat:
        """The first request of an episode."""
        raise NotImplementedError

    @classmethod
    def expected_calls(cls, stage: Stage, options: Any) -> int:
        """The calls of an episode in which every reply is well-formed and no threshold is missed."""
        return 1

    async def call(self, purpose: str, chat: Chat, words: str = "") -> Reply:
        """Ask the model, with the agent's own `words` added to the last message."""
        reply = await self.backend.complete(chat.adding(words), self.usage)
        self.usage.exchanges.append({"purpose": purpose, "prompt": shortened(words), "reply": shortened(reply.text)})
        return reply

    def opening(self, obs: Any) -> Chat:
        """The start of this episode's chat, which differs from run to run for a model with a fixed seed."""
        return replace(self.stage.opening(obs), repeat=self.briefing.run)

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
        draft = await self.solve(self.opening(obs))
        # The environment counts the one malformed reply that it is given.
        self.usage.malformed -= draft.answer is None
        return draft.reply.action

    @classmethod
    def first_chat(cls, stage: Stage, options: Any, opening: Chat) -> Chat:
        return replace(opening, tools=stage.native_tools).adding(stage.wording.answer())

    def sample(self, chat: Chat, number: int) -> Chat:
        """The chat for one of up to `tries` answers that are compared. No two share a seed, in this run or another."""
        return replace(chat, varied=True, repeat=self.briefing.run * self.options.tries + number)

    async def draft(self, purpose: str, chat: Chat, words: str = "") -> Draft:
        """Ask for an answer, and again with the environment's error for as long as it would not be accepted."""
        chat = replace(chat, tools=self.stage.native_tools)
        words = "\n\n".join(filter(None, [words, self.stage.wording.answer()]))
        for _ in range(self.options.retries + 1):
            reply = await self.call(purpose, chat, words)
            step = self.stage.rehearse(reply.action)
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
            purpose, words = "retry", self.stage.wording.retry(error)
        return Draft(reply, None)


async def together(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Like `asyncio.gather`, but one failure cancels the other calls, which would cost tokens for nothing."""
    tasks = [asyncio.ensure_future(call) for call in calls]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
