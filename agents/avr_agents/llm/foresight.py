"""`foresight`: the model plays the episode itself, with the visual tools and `reflect`."""

from dataclasses import replace
from typing import Any

from pydantic import Field

from avr_agents.backends.base import Backend, Chat, Reply
from avr_agents.llm import prompts
from avr_agents.llm.base import GIVE_UP, LLMAgent, sent_back
from avr_agents.llm.chats import ChatSetup
from avr_agents.llm.settings import Options
from avr_gym.core.agent import Briefing
from avr_gym.replies import REFLECT, SUBMIT, format_action


class Foresight(LLMAgent):
    def __init__(self, setup: ChatSetup, options: Options, backend: Backend) -> None:
        super().__init__(setup, options, backend)
        self._history: tuple[Chat, Reply] | None = None
        self._steps = 0
        self._failures = 0
        self._submit_draft: str | None = None

    @classmethod
    def first_chat(cls, setup: ChatSetup, options: Options, briefing: Briefing, opening: Chat) -> Chat:
        return replace(opening, tools=cls._tools(setup, briefing)).adding(cls._guidance(setup, briefing))

    @classmethod
    def expected_calls(cls, setup: ChatSetup, options: Options, briefing: Briefing) -> int:
        return min(briefing.max_steps, len(briefing.limits) + 1, 3)

    @classmethod
    def _guidance(cls, setup: ChatSetup, briefing: Briefing) -> str:
        return setup.wording.foresight(list(briefing.limits))

    @classmethod
    def _tools(cls, setup: ChatSetup, briefing: Briefing) -> tuple[dict[str, Any], ...]:
        return setup.native_tools(briefing)

    async def act(self, obs: Any) -> Any:
        if self._failures > self.options.retries:
            return self._submit_draft or GIVE_UP
        if self._history is None:
            chat = replace(self.setup.opening(self.briefing, obs), tools=self._tools(self.setup, self.briefing))
            words = self._guidance(self.setup, self.briefing)
        else:
            chat, reply = self._history
            chat, words = chat.then(reply, obs["text"], obs.get("image") if self.new_image else None), self._hint(reply)
        reply = await self.call("step", chat, words)
        self._history, self._steps = (chat.adding(words), self._sent_back(reply)), self._steps + 1

        step = self.briefing.rehearse(reply.action)
        self._failures = self._failures + 1 if step.status == "invalid" else 0
        if step.action == REFLECT and step.arguments:
            self._keep(step.arguments["draft"])
        if self._steps == self.briefing.max_steps and step.status != "answer" and self._submit_draft:
            self.usage.malformed += 1
            return self._submit_draft
        return reply.action

    def _hint(self, reply: Reply) -> str:
        return prompts.CUT_OFF if reply.ending == "cut_off" else ""

    def _sent_back(self, reply: Reply) -> Reply:
        return sent_back(reply)

    def _keep(self, draft: dict[str, Any]) -> None:
        """The model's latest well-formed draft is submitted for it if it runs out of steps or tries."""
        submit = format_action({"name": SUBMIT, "arguments": draft})
        if self.briefing.rehearse(submit).status == "answer":
            self._submit_draft = submit


class TrainedOptions(Options):
    retries: int = Field(1, ge=0)


class Trained(Foresight):
    """Stands in for `single-shot` and `foresight` on a folder that `avr-gym train` wrote.

    It adds no word and submits no draft, so that the model meets the tokens and the rewards of its training.
    """

    options_type = TrainedOptions

    @classmethod
    def _guidance(cls, setup: ChatSetup, briefing: Briefing) -> str:
        return ""

    @classmethod
    def _tools(cls, setup: ChatSetup, briefing: Briefing) -> tuple[dict[str, Any], ...]:
        """All of them: the folder's record says whether its chat template is given any."""
        return tuple(briefing.tool_schemas)

    def _hint(self, reply: Reply) -> str:
        return ""

    def _sent_back(self, reply: Reply) -> Reply:
        return reply

    def _keep(self, draft: dict[str, Any]) -> None:
        pass
