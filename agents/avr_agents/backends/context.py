"""How many tokens a prompt holds: an estimate where the server does not say, and a check where it does."""

import json
from dataclasses import replace

from avr_agents.backends.base import Chat, Counted, Reply
from avr_gym.replies import without_thinking

ESTIMATED = "the server reported no usage, so tokens are estimated"

_CHARACTERS_PER_TOKEN = 4
_PIXELS_PER_TOKEN = 750
# No context is this small. A server that reports less for a whole task does not really count.
_FEWEST_REAL_TOKENS = 256


def with_estimate(reply: Reply, chat: Chat) -> Reply:
    """The reply with an estimate for each count that the server left out, so that a budget still holds."""
    if reply.input_tokens and (reply.output_tokens or not reply.text.strip()):
        return reply
    characters = sum(len(turn.text) + len(without_thinking(turn.reply or "")) for turn in chat.turns)
    characters += len(chat.system or "") + len(json.dumps(chat.tools))
    pixels = sum(turn.image.shape[0] * turn.image.shape[1] for turn in chat.turns if turn.image is not None)
    return replace(
        reply,
        input_tokens=reply.input_tokens or 1 + characters // _CHARACTERS_PER_TOKEN + pixels // _PIXELS_PER_TOKEN,
        output_tokens=reply.output_tokens or 1 + len(reply.text) // _CHARACTERS_PER_TOKEN,
        notes=(*reply.notes, ESTIMATED),
    )


def lost_its_start(now: Counted, before: Counted) -> bool:
    """Whether a conversation grew and the server's count of it did not, which shows that messages were dropped."""
    longer, shorter = now.chat, before.chat
    return (
        before.tokens >= _FEWEST_REAL_TOKENS
        and 0 < now.tokens <= before.tokens
        and len(longer.turns) > len(shorter.turns)
        and (longer.system, longer.tools) == (shorter.system, shorter.tools)
        and all(new.image is old.image and old.text in new.text for new, old in zip(longer.turns, shorter.turns))
    )
