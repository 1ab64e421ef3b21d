"""An episode outside Gymnasium. Evaluation, `play`, `turn`, traces and the trainers all play through this."""

import copy
import warnings
from collections.abc import Iterable
from functools import partial
from typing import Any, Literal, Self

import gymnasium as gym

from avr_gym.core.agent import Briefing
from avr_gym.core.env import DiscreteEnv, PuzzleEnv, checked_index, outcome
from avr_gym.core.episode import Episode, Step
from avr_gym.core.errors import UserError
from avr_gym.core.family import family_of
from avr_gym.core.ids import bare_id, shown_by
from avr_gym.core.messages import Message, json_part, pil_part, to_messages
from avr_gym.core.task import Shown
from avr_gym.registry import env_for, shared_env

_FOR_ANOTHER_ID = "is meant for {}; pass that as env_id, or the puzzle's id as that environment gave it"


class Session:
    """One episode: give it replies, and read chat messages, the tools' schemas and at last the reward.

    It is cheap to make, since sessions with the same settings share one environment, and many can run at once in any
    threads. `Session.from_id(session.puzzle_id, session.replies)` builds it again.

    Args:
        env: An environment's id, or an environment from `avr_gym.make`, which is left as it is.
        index: Which of its puzzles.
        **settings: Those of `gym.make`.

    Examples:
        >>> session = Session("RavenFairChoice-v0", 7, split="test")
        >>> step = session.reply("The answer is 3.")
        >>> session.done, step.arguments
        (True, {'choice': 3})
    """

    def __init__(self, env: str | PuzzleEnv, index: int = 0, **settings: Any) -> None:
        self.env = shared_env(env, settings) if isinstance(env, str) else _made(env, settings)
        self.episode: Episode = self.env.loop.start(*self.env.catalog.get(checked_index(index)))
        """The whole record, with the puzzle and its answer. Never show it to an agent."""

    @classmethod
    def from_id(cls, puzzle_id: str, replies: Any = (), env: str | PuzzleEnv | None = None, **settings: Any) -> Self:
        """Start on the puzzle of an id, and play the replies that were given so far.

        Args:
            puzzle_id: `info["puzzle_id"]`, which says how the puzzle was shown.
            replies: An action or a chat message, or a list of them. Of messages, only the model's count.
            env: Another environment of the puzzle's task than the one that the id names.
            **settings: Those of `gym.make` that an id cannot hold: `source`, and your own `prompt`, `reward` and
                `tools`. Any other outranks the id.
        """
        session = cls.__new__(cls)
        session.env = _made(env, settings) if isinstance(env, gym.Env) else env_for(str(puzzle_id), env, **settings)
        session.episode = session.env.loop.start(*session.env.catalog.find(bare_id(str(puzzle_id))))
        for action in session.env.actions_in(replies):
            if not session.done:
                session.reply(action)
        return session

    def reply(self, action: Any) -> Step:
        """Take one step. After the end of the episode, nothing changes.

        Args:
            action: A model's text, a chat message of the model, or a dict. `avr_gym.replies.cut_off` marks a text that
                is known to have stopped early.
        """
        reply = self.env.as_reply(action)
        if self.episode.done:
            return Step(reply, "", {}, "late", "The episode is over.")
        return self.env.loop.play(self.episode, reply)

    def give_up(self) -> Episode:
        """End the episode where it stands, unless it has ended, and return its record."""
        if not self.episode.done:
            self.env.loop.finish(self.episode)
        return self.episode

    def messages(self, *, json_safe: bool = False, result_role: Literal["user", "tool"] = "user") -> list[Message]:
        """The chat so far. It holds nothing that an agent may not see.

        Args:
            json_safe: Give images as OpenAI's `image_url` parts with PNG data, and not as PIL images.
            result_role: The role of the messages that hold what an action returned.
        """
        return to_messages(self.episode, result_role=result_role, image_part=json_part if json_safe else pil_part)

    @property
    def observation(self) -> Any:
        """What Gymnasium's `reset` or `step` would have returned last."""
        steps = self.episode.steps
        return self.env.observe(self.episode, steps[-1].text if steps else self.episode.prompt)

    @property
    def new_image(self) -> bool:
        """Whether the latest observation holds an image that has not been shown before."""
        steps = self.episode.steps
        return steps[-1].image is not None if steps else self.env.task.shows_image

    @property
    def tool_schemas(self) -> list[dict[str, Any]]:
        """The tools that are on at this puzzle's level, and `submit`, in OpenAI's function format."""
        off = self.env.loop.toolbox.tools.keys() - self.episode.conditions.limits.keys()
        return [schema for schema in self.env.tool_schemas if schema["function"]["name"] not in off]

    @property
    def puzzle_id(self) -> str:
        return self.episode.puzzle_id

    @property
    def replies(self) -> list[str]:
        return [step.reply for step in self.episode.steps]

    @property
    def done(self) -> bool:
        return self.episode.done

    @property
    def reward(self) -> float:
        """0 until the episode is done."""
        return self.episode.reward

    @property
    def reward_terms(self) -> dict[str, float]:
        return dict(self.episode.reward_terms)

    @property
    def outcome(self) -> dict[str, Any]:
        """The keys that Gymnasium's last `info` adds: `correct`, `error`, `answer`, `metrics` and `reward_terms`."""
        return outcome(self.episode)

    def briefing(self, env_id: str, seed: int = 0, run: int = 0) -> Briefing:
        """What an `Agent` may know of this episode.

        Args:
            env_id: The environment's id as the user gave it.
            seed: For an agent that draws at random.
            run: Which of several repeats this is.
        """
        env, conditions = self.env, self.episode.conditions
        action_space = copy.copy(env.action_space)
        action_space.seed(seed)
        return Briefing(
            env_id=env_id,
            tool_schemas=self.tool_schemas,
            observation_space=env.observation_space,
            action_space=action_space,
            frame=env.task.frame,
            max_steps=conditions.max_steps,
            seed=seed,
            run=run,
            limits=conditions.limits,
            text_without_tools=env.loop.text_without_tools(self.episode),
            rehearse=partial(env.loop.rehearse, conditions),
            level=env.task.level(self.episode.puzzle),
        )

    def restarted(self) -> Self:
        """A new session on the same puzzle, which shares this one's drawing of it, and its episode's `details`."""
        twin, first = copy.copy(self), self.episode
        twin.episode = Episode(first.task, first.puzzle, first.puzzle_id, first.conditions, first.prompt)
        if first.task.shows_image:
            twin.episode.picture, twin.episode.details = first.picture, first.details
        return twin

    def retrace(self, steps: Iterable[Step]) -> None:
        """Take stored steps as they were understood when they were played. Their replies are not read again."""
        for step in steps:
            self.env.loop.retrace(self.episode, step)

    def peek(self, tool: str, arguments: dict[str, Any]) -> Shown:
        """What a tool would return, at no cost. It is for rebuilding stored episodes, and never for an agent."""
        return self.env.loop.use(self.episode, tool, arguments)


def _made(env: gym.Env[Any, Any], settings: dict[str, Any]) -> PuzzleEnv:
    if settings:
        raise UserError("an environment that is already made takes no settings")
    if not isinstance(base := getattr(env, "unwrapped", None), PuzzleEnv):
        raise UserError(f"{env!r} is no environment of avr-gym, and no id of one")
    return base


def replay(puzzle_id: str, replies: Any, env_id: str | None = None, **settings: Any) -> Episode:
    """The finished episode that these replies give. Replies after its end are ignored; too few leave it unanswered.

    Args:
        puzzle_id: `info["puzzle_id"]`, which says how the puzzle was shown.
        replies: An action or a chat message, or a list of them. Of messages, only the model's count.
        env_id: Another environment of the puzzle's task than the one that the id names.
        **settings: Those of `gym.make` that an id cannot hold: `source`, and your own `reward` and `tools`. Any other
            outranks the id.
    """
    session = Session.from_id(puzzle_id, (), env_id, **settings)
    actions = session.env.actions_in(replies)
    for action in actions:
        session.reply(action)
    episode = session.give_up()
    if episode.answer is None and env_id is None and not shown_by(episode.puzzle_id).get("env"):
        _check_meant_for(episode, actions)
    return episode


def _check_meant_for(episode: Episode, actions: list[Any]) -> None:
    """An id may have lost the part that names its environment. Then right answers would earn 0 without a word."""
    family = family_of(episode.task.name)
    for other_id in list(family.tasks)[1:] if family else ():
        other = shared_env(other_id, {})
        for action in other.actions_in(actions):
            if isinstance(action, str) and isinstance(other, DiscreteEnv) and action.strip().isdecimal():
                continue
            if other.loop.rehearse(other.conditions[0], other.as_reply(action)).status != "answer":
                continue
            if not isinstance(action, str):
                raise UserError(f"an action {_FOR_ANOTHER_ID.format(other_id)}")
            # A model's text must not stop a trainer, and scoring it there would pay a model that invents choices.
            warnings.warn(f"a reply scored 0, since it {_FOR_ANOTHER_ID.format(other_id)}", stacklevel=3)
            return


def score(puzzle_id: str, replies: Any, env_id: str | None = None, **settings: Any) -> float:
    """What `step` paid, or would pay, for these replies.

    Args:
        puzzle_id: `info["puzzle_id"]`, which says how the puzzle was shown.
        replies: An action or a chat message, or a list of them.
        env_id: As for `replay`.
        **settings: As for `replay`.
    """
    return replay(puzzle_id, replies, env_id, **settings).reward
