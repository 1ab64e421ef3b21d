"""`multi-agent`: specialists study one attribute each, at the same time, and a master writes the answer."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from avr_agents.backends.base import Chat
from avr_agents.llm import prompts
from avr_agents.llm.base import Deliberator, Draft, together
from avr_agents.llm.settings import Options
from avr_agents.llm.shortening import said
from avr_agents.llm.specialists import specialists
from avr_agents.llm.stage import Stage
from avr_gym.core.settings import as_list


class TeamOptions(Options):
    specialists: Annotated[tuple[str, ...] | None, BeforeValidator(as_list)] = Field(None, min_length=1)
    """Their subjects; by default all of the task's."""


class MultiAgent(Deliberator):
    options_type = TeamOptions

    @classmethod
    def first_chat(cls, stage: Stage, options: TeamOptions, opening: Chat) -> Chat:
        return opening.adding(next(iter(_requests(stage, options).values())))

    @classmethod
    def expected_calls(cls, stage: Stage, options: TeamOptions) -> int:
        return len(_requests(stage, options)) + 1

    async def solve(self, opening: Chat) -> Draft:
        return await self.draft("master", opening, await self.consult(opening))

    async def consult(self, opening: Chat) -> str:
        """The specialists' reports, as the master reads them. One that was refused or cut off has no finding."""
        requests = _requests(self.stage, self.options)
        replies = await together(self.call(f"specialist: {name}", opening, words) for name, words in requests.items())
        findings = (said(reply) if reply.ending == "stop" else "" for reply in replies)
        return prompts.reports(dict(zip(requests, findings)))


def _requests(stage: Stage, options: TeamOptions) -> dict[str, str]:
    team = specialists(stage.answer_fields, options.specialists)
    return {subject: stage.wording.specialist(subject, question) for subject, question in team.items()}
