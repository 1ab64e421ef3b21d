"""`self-consistency`: the model answers several times, each time afresh, and the answers vote."""

import random

from pydantic import Field

from avr_agents.analysis.repeats import winners
from avr_agents.backends.base import Chat
from avr_agents.llm.base import Deliberator, Draft, together
from avr_agents.llm.chats import ChatSetup
from avr_agents.llm.settings import Options
from avr_gym.core.agent import Briefing


class ConsistencyOptions(Options):
    tries: int = Field(5, ge=1)
    """How many answers vote."""


class SelfConsistency(Deliberator):
    options_type = ConsistencyOptions

    @classmethod
    def expected_calls(cls, setup: ChatSetup, options: ConsistencyOptions, briefing: Briefing) -> int:
        return options.tries

    async def solve(self, opening: Chat) -> Draft:
        chats = [self.sample(opening, number) for number in range(self.options.tries)]
        drafts = await together(self.draft("answer", chat) for chat in chats)
        elected = winners(self.setup.task, [draft.answer for draft in drafts], self.briefing.level)
        if not elected:
            return drafts[-1]
        chosen = random.Random(self.briefing.seed).choice(elected)
        self.note(f"vote of {len(drafts)}")
        return drafts[chosen]
