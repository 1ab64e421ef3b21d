"""What every back end takes and gives."""

import importlib.util
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

from avr_gym.core.agent import Usage
from avr_gym.core.episode import Turn
from avr_gym.core.errors import UserError, needs_extra
from avr_gym.imaging.images import Image
from avr_gym.replies import cut_off, without_thinking

Ending = Literal["stop", "cut_off", "refused"]


class Counted(NamedTuple):
    """A chat as it was sent, and the tokens that the server found in it."""

    chat: "Chat"
    tokens: int


class Priced(NamedTuple):
    source: str
    dollars: float


class Billing(NamedTuple):
    """What the price of a call depends on, beside its tokens in and out. Each count is a part of one of those."""

    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    """Those of `cache_write_tokens` that are kept for an hour, which costs more."""
    reasoning_tokens: int = 0
    dollars: float | None = None
    """The provider's own figure."""
    tiers: tuple[tuple[str, str], ...] = ()
    """Such as ("service_tier", "flex")."""


@dataclass(frozen=True)
class Reply:
    """One turn of a model."""

    text: str
    """All of it as the environment reads it: reasoning inside <think>, native calls inside <tool_call>."""
    ending: Ending = "stop"
    native: Any = None
    """The turn in the API's own form, if it holds what must be sent back: native calls, or encrypted reasoning."""
    input_tokens: int = 0
    output_tokens: int = 0
    model_version: str = ""
    notes: tuple[str, ...] = ()
    """What a reader of the score must know. They go into `Usage.notes`."""
    counted: Counted | None = field(default=None, compare=False, repr=False)
    """The count that the next prompt of this conversation must exceed."""
    billing: Billing = field(default_factory=Billing)

    @property
    def action(self) -> str:
        """What the environment is given. A reply that stopped early may hold a tentative answer, which is not the
        model's last word, so it ends in an empty tag: the environment then reports it as cut off."""
        return self.text if self.ending == "stop" else cut_off(self.text)


@dataclass(frozen=True)
class Chat:
    """A conversation that waits for the model's next turn."""

    turns: tuple[Turn, ...]
    natives: tuple[Any, ...] = ()
    """`Reply.native` for each turn after the first."""
    system: str | None = None
    tools: tuple[dict[str, Any], ...] = ()
    """Offered as native calls where the model has them. The text must describe them too."""
    varied: bool = False
    """Replies to this chat are compared with each other, so a model that is greedy by default must sample."""
    repeat: int = 0
    """Tells this request from earlier ones for the same chat. A fixed seed moves by it, so that the replies differ."""
    counted: Counted | None = field(default=None, compare=False, repr=False)
    """`Reply.counted` of the last reply."""

    def then(self, reply: Reply, text: str, image: Image | None = None) -> Self:
        """The chat after the model's reply and what it is shown next."""
        turns = (*self.turns, Turn(reply.text, text, image))
        return replace(self, turns=turns, natives=(*self.natives, reply.native), counted=reply.counted)

    def adding(self, words: str) -> Self:
        """The chat with a paragraph added to its last message."""
        *earlier, last = self.turns
        return replace(self, turns=(*earlier, last._replace(text="\n\n".join(filter(None, [last.text, words])))))

    @property
    def has_images(self) -> bool:
        return any(turn.image is not None for turn in self.turns)


class Backend(ABC):
    """One model, shared by the episodes of one event loop."""

    async def complete(self, chat: Chat, usage: Usage) -> Reply:
        """The model's next turn, whose cost is added to `usage`.

        Raises `ServiceError` if the service keeps failing, and `UserError` if the settings cannot work.
        """
        reply = await self._complete(chat, usage)
        usage.calls += 1
        self._charge(reply, usage)
        usage.cut_off += reply.ending == "cut_off"
        usage.refusals += reply.ending == "refused"
        usage.model_version = reply.model_version or usage.model_version
        usage.notes += [note for note in dict.fromkeys(reply.notes) if note not in usage.notes]
        return reply

    async def ask(self, text: str, usage: Usage | None = None) -> str:
        """The answer to one question, without the model's thinking. Empty if it was refused or cut off."""
        reply = await self.complete(Chat((Turn(None, text),)), usage or Usage())
        return without_thinking(reply.text) if reply.ending == "stop" else ""

    def _charge(self, reply: Reply, usage: Usage) -> None:
        """Add the tokens and the price of one call, whether or not its reply is used."""
        usage.input_tokens += reply.input_tokens
        usage.output_tokens += reply.output_tokens
        usage.cache_read_tokens += reply.billing.cache_read_tokens
        usage.cache_write_tokens += reply.billing.cache_write_tokens
        usage.reasoning_tokens += reply.billing.reasoning_tokens
        if priced := self._price(reply):
            usage.add_dollars(priced.dollars, priced.source)
        elif reply.input_tokens or reply.output_tokens:
            usage.unpriced_calls += 1

    def _price(self, reply: Reply) -> Priced | None:
        return None

    @abstractmethod
    async def _complete(self, chat: Chat, usage: Usage) -> Reply: ...

    @abstractmethod
    async def aclose(self) -> None:
        """Release connections and stop work. The back end opens them again if it is used after this."""


def cannot_see(model: str) -> UserError:
    return UserError(f"{model} does not take images; use a vision model or, if the task has it, --set view=text")


def check_installed(module: str, extra: str) -> None:
    """Say at once that a library is missing, without the seconds that importing it takes."""
    with needs_extra(extra):
        if importlib.util.find_spec(module) is None:
            raise ModuleNotFoundError(name=module)
