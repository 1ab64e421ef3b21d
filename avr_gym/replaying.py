"""Plays recorded replies through a fresh episode: how trainers score rollouts."""

import re
import threading
import warnings
from collections import OrderedDict
from collections.abc import Hashable, Mapping
from numbers import Integral
from typing import Any

import gymnasium as gym

from avr_gym.core.env import PuzzleEnv, settings_of_id
from avr_gym.core.episode import Episode
from avr_gym.core.errors import UserError, unknown
from avr_gym.core.ids import shown_by
from avr_gym.registry import ENV_IDS, OPEN_ID_OF_TASK
from avr_gym.replies import format_action

_OTHER_ANSWER = re.compile(r'"(?:choice|cell)"\s*:|<answer>\s*\d\s*</answer>')
_FOR_ANOTHER_ID = "is meant for a choice or discrete environment; pass that environment's id as env_id"
_MOST_KEPT = 64

_kept: OrderedDict[Hashable, PuzzleEnv] = OrderedDict()
_keeping = threading.RLock()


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


def shared_env(env_id: str, settings: dict[str, Any], scope: str = "") -> PuzzleEnv:
    """The environment with these settings, made once for each `scope` and shared by all threads: never `reset` it."""
    key = env_id, _hashable(settings), scope
    with _keeping:
        if key not in _kept:
            _kept[key] = make(env_id, **settings)
            if len(_kept) > _MOST_KEPT:
                _kept.popitem(last=False)
        _kept.move_to_end(key)
        return _kept[key]


def _hashable(value: Any) -> Hashable:
    if isinstance(value, Mapping):
        return "mapping", *((key, _hashable(inner)) for key, inner in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(_hashable, value))
    return (type(value), value) if isinstance(value, Hashable) else repr(value)


def env_for(puzzle_id: str, env_id: str | None = None, **settings: Any) -> PuzzleEnv:
    """The shared environment that showed a puzzle as its id says. `env_id` and `settings` outrank the id."""
    shown = shown_by(puzzle_id)
    named = shown.pop("env", None) or OPEN_ID_OF_TASK.get(puzzle_id.partition("/")[0])
    if env_id is not None and env_id.rpartition(":")[2] != named:
        return shared_env(env_id, settings)
    # Gymnasium imports the module of an id that names one, so only what is registered already is looked up.
    if named not in gym.registry:
        raise UserError(f"{puzzle_id!r} is not the puzzle id of a registered task; import its package, or pass env_id")
    if shown:
        settings = settings_of_id(named, shown, settings) | settings
    return shared_env(named, settings)


def replay(puzzle_id: str, replies: Any, env_id: str | None = None, **settings: Any) -> Episode:
    """The finished episode that these replies give. Replies after its end are ignored; too few leave it unanswered.

    Args:
        puzzle_id: `info["puzzle_id"]`, which says how the puzzle was shown.
        replies: An action or a chat message, or a list of them. Of messages, only the model's count.
        env_id: Another environment of the puzzle's task than the one that the id names.
        **settings: Those of `gym.make` that an id cannot hold: `source`, and your own `reward` and `tools`. Any
            other outranks the id.
    """
    puzzle_id = str(puzzle_id)
    env = env_for(puzzle_id, env_id, **settings)
    episode, guessed_env = env.start(puzzle_id), env_id is None and "env" not in shown_by(puzzle_id)
    for action in env.actions_in(replies):
        if guessed_env and _is_for_another_id(action):
            raise UserError(f"an action {_FOR_ANOTHER_ID}")
        if not episode.done:
            env.loop.play(episode, env.as_reply(action))
    if not episode.done:
        env.loop.finish(episode)
    if guessed_env and episode.answer is None and any(_OTHER_ANSWER.search(step.reply) for step in episode.steps):
        # A model's text must not stop a trainer, and scoring it as a choice would pay a model that invents choices.
        warnings.warn(f"a reply scored 0, since it {_FOR_ANOTHER_ID}", stacklevel=2)
    return episode


def _is_for_another_id(action: Any) -> bool:
    if isinstance(action, list):
        return all(isinstance(number, Integral) for number in action)
    return isinstance(action, Integral) or (
        isinstance(action, dict) and bool(_OTHER_ANSWER.search(format_action(action)))
    )


def score(puzzle_id: str, replies: Any, env_id: str | None = None, **settings: Any) -> float:
    """What `step` paid, or would pay, for these replies. The arguments are those of `replay`."""
    return replay(puzzle_id, replies, env_id, **settings).reward
