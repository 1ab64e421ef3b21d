"""Puts an environment into TRL's `GRPOTrainer`.

TRL runs the tool calls of a rollout, but never shows the environment a turn's text or asks whether the episode is over.
So the tools here only supply observations, and the reward comes from replaying the assistant's turns.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from avr_gym import Episode, Turn, to_messages
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import needs_extra
from avr_gym.core.messages import reply_of
from avr_gym.replies import format_action
from avr_training.puzzles import first_index, training_env
from avr_training.traces.cleaning import replayed

Message = dict[str, Any]


def grpo_inputs(env_id: str, *, size: int = 200_000, seed: int = 0, **settings: Any) -> dict[str, Any]:
    """The `train_dataset`, `environment_factory` and `reward_funcs` of a `GRPOTrainer` that trains on an environment.

    `settings` are those of `gym.make`. The data set has a row for each of `size` generated puzzles, which `seed`
    chooses, or for each puzzle of a source's train split.
    """
    with needs_extra("train"):
        from datasets import Dataset

    env = training_env(env_id, settings)
    indices = np.arange(env.num_puzzles) if env.num_puzzles else first_index("grpo", seed) + np.arange(size)
    # TRL adds what `reset` returns to this message. A text-only model's template takes a string, not blocks.
    prompt = [{"role": "user", "content": [] if env.task.shows_image else ""}]
    opening = lru_cache(maxsize=1)(partial(_opening, env))
    # TRL finds tools as functions of the class, and then takes each from the instance.
    listed = {schema["function"]["name"]: lambda self: None for schema in env.tool_schemas}
    return {
        "train_dataset": Dataset.from_dict({"prompt": [prompt] * len(indices), "index": indices}),
        "environment_factory": partial(type("Rollout", (Rollout,), listed), env, opening),
        "reward_funcs": [EpisodeReward(env)],
    }


class Rollout:
    """One episode at a time, behind the methods that TRL calls. All rollouts share one environment's rules."""

    def __init__(self, env: PuzzleEnv, opening: Callable[[int], tuple[Episode, Any]]) -> None:
        self._env, self._opening = env, opening
        for schema in env.tool_schemas:
            setattr(self, schema["function"]["name"], _Tool(schema, self._play))

    def reset(self, index: int, **_: Any) -> Any:
        first, content = self._opening(index)
        self.episode = self._env.loop.start(first.puzzle_id, first.puzzle)
        self.episode.picture = first.picture
        return content

    def _play(self, action: dict[str, Any]) -> Any:
        if self.episode.done:
            return "The episode is over."
        self._env.loop.play(self.episode, format_action(action))
        step = self.episode.steps[-1]
        return _content(self._env, Turn(None, step.text, step.image))


class _Tool(dict[str, Any]):
    """A tool that is also its own schema, which chat templates take as it is.

    From a plain method, transformers would derive another schema than the one that evaluation shows the model.
    """

    def __init__(self, schema: dict[str, Any], play: Callable[[dict[str, Any]], Any]) -> None:
        super().__init__(schema)
        self.__name__, self._play = schema["function"]["name"], play

    def __call__(self, /, **arguments: Any) -> Any:
        return self._play({"name": self.__name__, "arguments": arguments})


class EpisodeReward:
    """The environment's reward for each rollout. It also logs the reward's terms, the accuracy and the use of tools."""

    __name__ = "episode"

    def __init__(self, env: PuzzleEnv) -> None:
        self._env = env

    def __call__(
        self,
        completions: list[list[Message]],
        index: list[int],
        log_metric: Callable[[str, float], None] = lambda name, value: None,
        **_: Any,
    ) -> list[float]:
        puzzles = {number: self._env.catalog.get(number) for number in set(index)}
        rewards = []
        for completion, number in zip(completions, index, strict=True):
            replies = [reply_of(message) for message in completion if message["role"] == "assistant"]
            episode = replayed(self._env, *puzzles[number], replies).episode
            for name, value in self._figures(episode).items():
                log_metric(name, value)
            rewards.append(episode.reward)
        return rewards

    def _figures(self, episode: Episode) -> dict[str, float]:
        return {
            "episode/accuracy": float(episode.correct),
            "episode/answered": float(episode.answer is not None),
            **{f"episode/{name}": value for name, value in episode.metrics.items()},
            **{f"calls/{tool}": float(episode.calls(tool)) for tool in self._env.loop.toolbox.limits},
            **{f"reward_terms/{name}": value for name, value in episode.reward_terms.items()},
        }


def _opening(env: PuzzleEnv, index: int) -> tuple[Episode, Any]:
    """A puzzle and its first message. A group's rollouts are reset one after another, so they share one drawing."""
    episode = env.loop.start(*env.catalog.get(index))
    return episode, _content(env, episode.turns[0])


def _content(env: PuzzleEnv, turn: Turn) -> Any:
    return to_messages([turn])[0]["content"] if env.task.shows_image else turn.text
