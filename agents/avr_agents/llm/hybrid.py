"""`hybrid`: the specialists of `multi-agent`, then masters until enough of them give the same answer."""

from typing import Self

from pydantic import Field, model_validator

from avr_agents.backends.base import Chat
from avr_agents.llm.agreement import agreement
from avr_agents.llm.base import Draft, most_central, together
from avr_agents.llm.multi_agent import MultiAgent, TeamOptions
from avr_agents.llm.stage import Stage


class HybridOptions(TeamOptions):
    agree: int = Field(2, ge=1)
    """How many answers must be the same."""
    tries: int = Field(5, ge=1)
    """The most answers."""

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.agree > self.tries:
            raise ValueError(f"agree={self.agree} is more than tries={self.tries}")
        return self


class Hybrid(MultiAgent):
    options_type = HybridOptions

    @classmethod
    def expected_calls(cls, stage: Stage, options: HybridOptions) -> int:  # type: ignore[override]
        return super().expected_calls(stage, options) - 1 + options.agree

    async def solve(self, opening: Chat) -> Draft:
        reports = await self.consult(opening)
        samples: list[Draft] = []
        votes = [0]
        # Each round asks for as many answers as could still bring agreement, and no more.
        while (wanted := min(self.options.agree - max(votes), self.options.tries - len(samples))) > 0:
            chats = [self.sample(opening, len(samples) + number) for number in range(wanted)]
            samples += await together(self.draft("master", chat, reports) for chat in chats)
            answers = [draft.answer for draft in samples if draft.answer is not None]
            table = [[agreement(a, b) for b in answers] for a in answers]
            votes = [row.count(1) for row in table] or [0]
        self.note(f"{max(votes)} of {len(samples)} agree")
        drafts = [draft for draft in samples if draft.answer is not None]
        if not drafts:
            return samples[-1]
        # Votes decide. Partial agreement, which sums to less than one vote, breaks a tie.
        return most_central(drafts, lambda a, b: (table[a][b] == 1) + table[a][b] / len(drafts))
