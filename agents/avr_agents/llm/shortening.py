"""Bounds how much of a model's text is sent back to it, and how much is stored. Scoring reads the whole reply."""

from dataclasses import replace

from avr_agents.backends.base import Reply
from avr_gym.core.limits import MAX_REPLY_CHARS
from avr_gym.replies import without_thinking

MOST_CHARS = 100_000

_GAP = "\n[... the middle is left out ...]\n"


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
