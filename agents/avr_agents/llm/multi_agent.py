"""`multi-agent` and `hybrid`: specialists each study one aspect of the puzzle, and a master writes the answer."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from avr_agents.backends.base import Chat
from avr_agents.llm import prompts
from avr_agents.llm.base import Deliberator, Draft, most_central, said, together
from avr_agents.llm.chats import ChatSetup
from avr_agents.llm.settings import Options
from avr_gym.core.agent import Briefing
from avr_gym.core.settings import as_list


class TeamOptions(Options):
    specialists: Annotated[tuple[str, ...] | None, BeforeValidator(as_list)] = Field(None, min_length=1)
    """Their subjects. By default the task's `aspects` or, if it has none, the keys of its answer."""


class MultiAgent(Deliberator):
    """The specialists work at the same time, and one master answers."""

    options_type = TeamOptions

    @classmethod
    def first_chat(cls, setup: ChatSetup, options: TeamOptions, briefing: Briefing, opening: Chat) -> Chat:
        return opening.adding(next(iter(_requests(setup, options).values())))

    @classmethod
    def expected_calls(cls, setup: ChatSetup, options: Any, briefing: Briefing) -> int:
        return len(_requests(setup, options)) + 1

    async def solve(self, opening: Chat) -> Draft:
        return await self.draft("master", opening, await self.consult(opening))

    async def consult(self, opening: Chat) -> str:
        """The specialists' reports, as the master reads them. One that was refused or cut off has no finding."""
        requests = _requests(self.setup, self.options)
        replies = await together(self.call(f"specialist: {name}", opening, words) for name, words in requests.items())
        findings = (said(reply) if reply.ending == "stop" else "" for reply in replies)
        return prompts.reports(dict(zip(requests, findings)))


def _requests(setup: ChatSetup, options: TeamOptions) -> dict[str, str]:
    """What each specialist is asked, by subject."""
    aspects = setup.task.aspects
    subjects = options.specialists or aspects or setup.task.answer_type.parameters()["properties"]
    return {
        subject: setup.wording.specialist(subject, aspects.get(subject, prompts.ANY_ASPECT)) for subject in subjects
    }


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
    """After the specialists, masters are asked until enough of them give the same answer."""

    options_type = HybridOptions

    @classmethod
    def expected_calls(cls, setup: ChatSetup, options: HybridOptions, briefing: Briefing) -> int:
        return super().expected_calls(setup, options, briefing) - 1 + options.agree

    async def solve(self, opening: Chat) -> Draft:
        reports, task = await self.consult(opening), self.setup.task
        samples: list[Draft] = []
        votes = [0]
        # Each round asks for as many answers as could still bring agreement, and no more.
        while (wanted := min(self.options.agree - max(votes), self.options.tries - len(samples))) > 0:
            chats = [self.sample(opening, len(samples) + number) for number in range(wanted)]
            samples += await together(self.draft("master", chat, reports) for chat in chats)
            answers = [task.answer_type.model_validate(answer) for _, answer in samples if answer is not None]
            table = [[task.agreement_at(self.briefing.level, a, b) for b in answers] for a in answers]
            votes = [row.count(1) for row in table] or [0]
        self.note(f"{max(votes)} of {len(samples)} agree")
        drafts = [draft for draft in samples if draft.answer is not None]
        if not drafts:
            return samples[-1]
        # Votes decide. Partial agreement, which sums to less than one vote, breaks a tie.
        return most_central(drafts, lambda a, b: (table[a][b] == 1) + table[a][b] / len(drafts))
