"""`self-reflection`: the model rates its own answer, and goes back over it while the rating is low."""

import re
from dataclasses import replace

from pydantic import Field

from avr_agents.backends.base import Chat, Reply
from avr_agents.llm import prompts
from avr_agents.llm.base import Deliberator, Draft
from avr_agents.llm.settings import Options
from avr_agents.llm.stage import Stage
from avr_gym.replies import without_thinking

UNRATED = -1.0

_NUMBER = r"(?<![\d.-])(10(?:\.0+)?|\d(?:\.\d+)?)(?!\.?\d)"
# From the form that was asked for to the least sure. A review is full of other numbers, so none is taken bare.
_RATING_FORMS = [
    re.compile(form, re.I)
    for form in (
        rf"<score>\s*{_NUMBER}",
        rf"{_NUMBER}\s*(?:/|out of)\s*10\b",
        rf"\b(?:score|rating|confidence)(?: is)?[\s:=*\"]{{0,8}}{_NUMBER}",
        rf"\A\W{{0,3}}{_NUMBER}\W{{0,3}}\Z",
    )
]


class ReflectionOptions(Options):
    threshold: float = Field(8, ge=0, le=10)
    """The rating from which an answer is submitted."""
    tries: int = Field(3, ge=1)
    """The most answers."""


class SelfReflection(Deliberator):
    options_type = ReflectionOptions

    @classmethod
    def expected_calls(cls, stage: Stage, options: ReflectionOptions) -> int:
        return min(2, options.tries)

    async def solve(self, opening: Chat) -> Draft:
        best, best_rating = None, UNRATED
        chat, words = opening, ""
        for number in range(self.options.tries):
            draft = await self.draft("revisit" if number else "answer", chat, words)
            if draft.answer is None or self.options.tries == 1:
                return best or draft
            # As text, not as a native call: what follows is a request to the model, not the result of a tool.
            chat = chat.adding(words).then(replace(draft.reply, native=None), "")
            review = await self.call("rating", chat, prompts.rating(self.options.cot))
            rating = read_rating(review)
            if rating >= best_rating:
                best, best_rating = draft, rating
            if rating >= self.options.threshold:
                break
            words = prompts.revisit(without_thinking(review.text), self.options.cot)
        return best or draft


def read_rating(review: Reply) -> float:
    """The model's rating from 0 to 10, or UNRATED, which is below every threshold."""
    for form in _RATING_FORMS if review.ending == "stop" else ():
        if found := form.findall(without_thinking(review.text)):
            return float(found[-1])
    return UNRATED
