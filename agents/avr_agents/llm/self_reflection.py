"""`self-reflection`: the model rates its own answer, and goes back over it while the rating is low."""

import re
from dataclasses import replace

from pydantic import Field

from avr_agents.backends.base import Chat, Reply
from avr_agents.llm.base import Deliberator, Draft, said, sent_back
from avr_agents.llm.chats import ChatSetup
from avr_agents.llm.settings import Options
from avr_gym.core.agent import Briefing

_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_MARKUP = re.compile(r"[*_`$\"]|\\(?:text\w*|boxed)\{|[{}\[\]]")
_NUMBER = rf"(?<![\w.,/\u2013-])(10(?:\.0+)?|\d(?:\.\d+)?|{'|'.join(_WORDS)})(?![.,]?\d|\w)"
_OF_TEN = r" ?(?:/|out of) ?(?:10(?:\.0)?|ten)\b"
# The number must end its phrase: "9 out of 10 panels", "4/5", "7 or 8" and "5%" are no rating.
_END = r"(?= ?(?:$|[.,;!()<]|[\u2013\u2014-] ?[a-z]|(?:because|since|as|for|on|in|but|and|that)\b))"
_LABEL = r"\b(?:score|rating|confidence|certainty)(?: level)?(?: ?\([^()\n]{1,20}\))?(?: is| of| would be)?[\s:=]{0,8}"
_VERB = r"\b(?:rate|give|score)(?: it| this| that| myself|(?: this| that| the| my) (?:answer|confidence))(?: at| as)? "
_ASKED_FOR = re.compile(rf"<score>\s*{_NUMBER}(?:{_OF_TEN})?\s*(?:<|\Z)", re.I)
# A review is full of other numbers, so one is taken bare only if it is the whole last line.
_IN_PROSE = re.compile(
    rf"(?:{_LABEL}|{_VERB})(?:an? )?{_NUMBER}(?:{_OF_TEN})?{_END}"
    rf"|(?<!or )(?<!to ){_NUMBER}{_OF_TEN}{_END}"
    rf"|^ ?{_NUMBER}\.?\Z",
    re.I | re.M,
)


class ReflectionOptions(Options):
    threshold: float = Field(8, ge=0, le=10)
    """The rating from which an answer is submitted."""
    tries: int = Field(3, ge=1)
    """The most answers."""


class SelfReflection(Deliberator):
    options_type = ReflectionOptions

    @classmethod
    def expected_calls(cls, setup: ChatSetup, options: ReflectionOptions, briefing: Briefing) -> int:
        return min(2, options.tries)

    async def solve(self, opening: Chat) -> Draft:
        best, best_rating = None, 0.0
        chat, words = opening, ""
        for number in range(self.options.tries):
            draft = await self.draft("revisit" if number else "answer", chat, words)
            if draft.answer is None or self.options.tries == 1:
                break
            # As text, not as a native call: what follows is a request to the model, not the result of a tool.
            chat = chat.adding(words).then(replace(sent_back(draft.reply), native=None), "")
            review = await self.call("rating", chat, self.setup.wording.rating())
            rating = read_rating(review)
            if rating is None:
                # Nothing says that the answer is weak, and further ones could not be ranked.
                self.usage.unreadable_ratings += 1
                self.note("unreadable")
                break
            if rating >= best_rating:
                best, best_rating = draft, rating
            if rating >= self.options.threshold:
                break
            words = self.setup.wording.revisit(said(review))
        return best or draft


def read_rating(review: Reply) -> float | None:
    """The model's last rating from 0 to 10, or None if it gave none. The form that was asked for outranks prose."""
    if review.ending != "stop":
        return None
    text = re.sub(r"[^\S\n]+", " ", _MARKUP.sub("", said(review))).strip()
    found = [*_ASKED_FOR.finditer(text)] or [*_IN_PROSE.finditer(text)]
    if not found:
        return None
    number = "".join(found[-1].groups("")).lower()
    return float(_WORDS.index(number) if number in _WORDS else number)
