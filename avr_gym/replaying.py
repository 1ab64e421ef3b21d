"""Plays recorded replies through a fresh episode: how trainers score rollouts, and reports rebuild images."""

import re
import threading
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache
from numbers import Integral
from typing import Any

import gymnasium as gym

from avr_gym.core.env import PuzzleEnv
from avr_gym.core.episode import Episode
from avr_gym.core.errors import UserError, unknown
from avr_gym.core.messages import reply_of
from avr_gym.registry import ENV_IDS, OPEN_ID_OF_TASK
from avr_gym.replies import format_action

_OTHER_ANSWER = re.compile(r'"(?:choice|cell)"\s*:|<answer>\s*\d\s*</answer>')
_FOR_ANOTHER_ID = "is meant for a choice or discrete environment; pass that environment's id as env_id"


def make(env_id: str, /, **settings: Any) -> PuzzleEnv:
    """`gym.make(...).unwrapped`, with one clear line for an id that does not exist."""
    try:
        env = gym.make(env_id, disable_env_checker=True, **settings).unwrapped
    except (gym.error.UnregisteredEnv, gym.error.DeprecatedEnv, ModuleNotFoundError) as error:
        if env_id in ENV_IDS:
            raise
        raise unknown("environment", env_id, ENV_IDS) from error
    if not isinstance(env, PuzzleEnv):
        raise unknown("environment", env_id, ENV_IDS)
    return env


class _Request:
    """A cache key that carries settings which cannot be hashed. Each thread gets an environment of its own."""

    def __init__(self, env_id: str, settings: dict[str, Any], scope: str) -> None:
        self.env_id, self.settings = env_id, settings
        self._key = (env_id, repr(sorted(settings.items())), threading.get_ident(), scope)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Request) and self._key == other._key


@lru_cache(maxsize=32)
def _env_for(request: _Request) -> PuzzleEnv:
    return make(request.env_id, **request.settings)


def shared_env(env_id: str, settings: dict[str, Any], scope: str = "") -> PuzzleEnv:
    """This thread's environment with these settings, made once for each `scope`."""
    return _env_for(_Request(env_id, settings, scope))


def replay(puzzle_id: str, replies: Any, env_id: str | None = None, **settings: Any) -> Episode:
    """The finished episode that these replies give. Replies after its end are ignored; too few leave it unanswered.

    A reply is an action or a chat message; of messages, only the assistant's count. A puzzle's id is the same in every
    environment of its task, so pass the `env_id` if it is not the open one, and the `settings` of `gym.make` that the
    replies were written for, such as `source` and `coordinates`.
    """
    several = isinstance(replies, Iterable) and not isinstance(replies, str | dict)
    actions = list(_actions(replies if several else [replies]))
    env = shared_env(env_id or _open_id(puzzle_id, actions), settings)
    env.reset(options={"puzzle_id": puzzle_id})
    for action in actions:
        if env.step(action)[2]:
            break
    episode = env.give_up()
    if env_id is None and episode.answer is None and any(_OTHER_ANSWER.search(step.reply) for step in episode.steps):
        # A model's text must not stop a trainer, and scoring it as a choice would pay a model that invents choices.
        warnings.warn(f"a reply scored 0, since it {_FOR_ANOTHER_ID}", stacklevel=2)
    return episode


def _actions(replies: Iterable[Any]) -> Iterator[Any]:
    for reply in replies:
        if not (isinstance(reply, dict) and "role" in reply):
            yield reply
        elif reply["role"] == "assistant":
            yield reply_of(reply)


def _open_id(puzzle_id: str, actions: list[Any]) -> str:
    env_id = OPEN_ID_OF_TASK.get(str(puzzle_id).partition("/")[0])
    if env_id is None:
        raise UserError(f"{puzzle_id!r} is not the puzzle id of a built-in task; for your own, pass env_id")
    for action in actions:
        if isinstance(action, Integral) or (isinstance(action, dict) and _OTHER_ANSWER.search(format_action(action))):
            raise UserError(f"an action {_FOR_ANOTHER_ID}")
    return env_id


def score(puzzle_id: str, replies: Any, env_id: str | None = None, **settings: Any) -> float:
    """The reward of replaying these turns, for outside trainers. See `replay` for the arguments."""
    return replay(puzzle_id, replies, env_id, **settings).reward
