"""The episode loop as a Gymnasium environment."""

import json
import operator
import os
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from avr_gym.core.catalog import Generated, Stored
from avr_gym.core.episode import Episode
from avr_gym.core.errors import UserError, unknown
from avr_gym.core.ids import bare_id, join_id
from avr_gym.core.images import Image, fresh_rgb
from avr_gym.core.loop import Loop
from avr_gym.core.messages import actions_in
from avr_gym.core.rewards import Reward
from avr_gym.core.settings import PATH_SETTINGS
from avr_gym.core.spaces import ActionSpace, AnyText
from avr_gym.core.task import Task
from avr_gym.core.tools import ToolChoice
from avr_gym.registry import OPEN_ID_OF_TASK
from avr_gym.replies import SUBMIT, format_action

_LOOP_SETTINGS = ("source", "split", "tools", "max_steps", "reward", "prompt", "exact_prompt", "render_mode")
_DEFAULT_STEPS = 8
_OWN = "own"
_INDICES = 2**53


class PuzzleEnv(gym.Env[Any, Any]):
    """An environment with text actions. A subclass names its task in `task_type`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}  # noqa: RUF012
    task_type: ClassVar[type[Task]]

    def __init__(
        self,
        *,
        source: str | os.PathLike[str] | None = None,
        split: str | None = None,
        tools: ToolChoice = None,
        max_steps: int = _DEFAULT_STEPS,
        reward: str | Reward = "default",
        prompt: str | Path | None = None,
        exact_prompt: bool = False,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        own, narrowing = self.task_type.settings_type.model_fields, self.task_type.controls_type.model_fields
        for name in settings:
            if name not in own and name not in narrowing:
                raise unknown("setting", name, sorted([*_LOOP_SETTINGS, *own, *narrowing]))
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise unknown("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self.task = self.task_type(self.task_type.settings_type.read({k: settings[k] for k in own if k in settings}))
        controls = self.task.controls_type.read({k: settings[k] for k in narrowing if k in settings})
        self.catalog: Generated | Stored
        if source is None:
            self.catalog = Generated(self.task, split, controls)
        elif isinstance(source, str | os.PathLike):
            self.catalog = Stored(self.task, Path(source).expanduser().absolute(), split, controls)
        else:
            raise UserError(f"source must be a path, not {source!r}")
        self.loop = Loop(self.task, tools, max_steps, reward, prompt, exact_prompt)
        self.loop.id_suffix = join_id("", self._shown(reward))
        self.observation_space, self.action_space = self._spaces()
        self._episode: Episode | None = None
        self._unplayed: list[int] = []

    @property
    def episode(self) -> Episode:
        if self._episode is None:
            raise gym.error.ResetNeeded("call reset() first")
        return self._episode

    @property
    def puzzle(self) -> Any:
        """The puzzle with its answer: for tests and traces, never for an agent under evaluation."""
        return self.episode.puzzle

    @property
    def num_puzzles(self) -> int | None:
        """How many puzzles the source holds with these settings; None if they are generated."""
        return self.catalog.size

    @property
    def prompt(self) -> str:
        """The part of the first text that is the same for every puzzle."""
        return self.loop.prompt

    @property
    def tool_schemas(self) -> list[dict[str, Any]]:
        """The tools that are on, and `submit`, in OpenAI's function format."""
        return self.loop.toolbox.schemas()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            super().reset(seed=seed)
            self._unplayed = []
        self._episode = episode = self.loop.start(*self._choose(options or {}))
        info = {"puzzle_id": episode.puzzle_id, "new_image": self.task.shows_image, "ignored_actions": 0.0}
        return self._observe(episode, episode.prompt), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        episode = self.episode
        info = {"puzzle_id": episode.puzzle_id, "new_image": False, "ignored_actions": 0.0}
        text, reward = "The episode is over.", 0.0
        if not episode.done:
            info["ignored_actions"] = float(self.loop.play(episode, self.as_reply(self._one_action(action))))
            info["new_image"] = episode.steps[-1].image is not None
            text, reward = episode.steps[-1].text, episode.reward
        if episode.done:
            info |= self.loop.outcome(episode)
        return self._observe(episode, text), reward, episode.done, False, info

    def start(self, puzzle_id: str) -> Episode:
        """A new episode on a puzzle, which leaves the environment's own as it is."""
        return self.loop.start(*self.catalog.find(bare_id(puzzle_id)))

    def actions_in(self, replies: Any) -> list[Any]:
        return list(actions_in(replies))

    def as_reply(self, action: Any) -> str:
        return format_action(action)

    def give_up(self) -> Episode:
        """End the episode where it stands, as when a rollout stops early."""
        if not self.episode.done:
            self.loop.finish(self.episode)
        return self.episode

    def render(self) -> Any:
        return fresh_rgb(self.episode.latest_image) if self.render_mode else None

    def _spaces(self) -> tuple[gym.Space[Any], gym.Space[Any]]:
        parts: dict[str, gym.Space[Any]] = {"text": AnyText()}
        if self.task.shows_image:
            parts["image"] = image_space(self.task.frame.height, self.task.frame.width, 3)
        return gym.spaces.Dict(parts), ActionSpace(self.task, self.loop.toolbox)

    def _observe(self, episode: Episode, text: str) -> Any:
        return {"image": fresh_rgb(episode.latest_image), "text": text} if self.task.shows_image else {"text": text}

    def _one_action(self, given: Any) -> Any:
        if isinstance(given, str | int):
            return given
        actions = self.actions_in(given)
        if len(actions) != 1:
            raise UserError(f"step takes one action or one message of the model, and this holds {len(actions)}")
        return actions[0]

    def _shown(self, reward: str | Reward) -> dict[str, str]:
        """What a puzzle's id must say for `score` to pay what `step` does: whatever is not as registered."""
        spec = _spec_of(type(self))
        if spec is None:
            return {}
        settings, toolbox = self.task.settings, self.loop.toolbox
        unusual = settings.model_dump(mode="json", exclude_defaults=True).keys() | spec.kwargs.keys()
        shown = {} if OPEN_ID_OF_TASK.get(self.task.name) == spec.id else {"env": spec.id}
        for name, value in settings.model_dump(mode="json", include=unusual - set(PATH_SETTINGS)).items():
            shown[name] = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
        if "tools" in unusual or toolbox.limits != {name: tool.limit for name, tool in toolbox.offered.items()}:
            shown["tools"] = ",".join(f"{name}:{limit}" for name, limit in toolbox.limits.items()) or "none"
        if "max_steps" in unusual or self.loop.max_steps != _DEFAULT_STEPS:
            shown["max_steps"] = str(self.loop.max_steps)
        if reward != spec.kwargs.get("reward", "default"):
            shown["reward"] = reward if isinstance(reward, str) else _OWN
        return shown

    def _choose(self, options: dict[str, Any]) -> tuple[str, Any]:
        if changes := {name: value for name, value in options.items() if name not in ("index", "puzzle_id")}:
            valid = ["index", "puzzle_id", *self.task.controls_type.model_fields]
            for name in changes.keys() - valid:
                raise unknown("reset option", name, valid)
            controls = self.catalog.controls.changed(changes)
            if controls != self.catalog.controls:
                self.catalog, self._unplayed = self.catalog.narrowed(controls), []
        index, puzzle_id = options.get("index"), options.get("puzzle_id")
        if puzzle_id is not None:
            if index is not None:
                raise UserError("give index or puzzle_id, not both")
            return self.catalog.find(bare_id(str(puzzle_id)))
        if index is None:
            return self.catalog.get(self._draw_index())
        if isinstance(index, bool) or not hasattr(index, "__index__") or index < 0:
            raise UserError(f"index must be a whole number from 0, not {index!r}")
        return self.catalog.get(operator.index(index))

    def _draw_index(self) -> int:
        """Any generated puzzle; or a source's puzzles in shuffled passes, so that none comes twice before all came."""
        if self.catalog.size is None:
            return int(self.np_random.random() * _INDICES)
        if not self._unplayed:
            self._unplayed = self.np_random.permutation(self.catalog.size).tolist()
        return self._unplayed.pop()


class DiscreteEnv(PuzzleEnv):
    """The same loop behind a uint8 `Box` and `Discrete` actions, for Stable-Baselines3 and its like."""

    def observation_shape(self) -> tuple[int, ...]:
        return self.task.frame.height, self.task.frame.width, 3

    def pixels(self, episode: Episode) -> Image:
        """The observation, as a fresh array."""
        return fresh_rgb(episode.latest_image)

    def actions(self) -> list[dict[str, Any]]:
        """The action that each number stands for."""
        raise NotImplementedError

    def action_for(self, answer: dict[str, Any]) -> int:
        """The number that submits an answer."""
        return self._replies.index(format_action({"name": SUBMIT, "arguments": answer}))

    def _spaces(self) -> tuple[gym.Space[Any], gym.Space[Any]]:
        self._replies = [format_action(action) for action in self.actions()]
        return image_space(*self.observation_shape()), gym.spaces.Discrete(len(self._replies))

    def _observe(self, episode: Episode, text: str) -> Any:
        return self.pixels(episode)

    def actions_in(self, replies: Any) -> list[Any]:
        """Here a list of numbers is a list of actions."""
        nested = (action if isinstance(action, list | tuple) else [action] for action in actions_in(replies))
        return [action for actions in nested for action in actions]

    def as_reply(self, action: Any) -> str:
        """Text passes through, so that a transcript can be replayed. Bare digits do not: choices count from 1."""
        if isinstance(action, str) and action.strip().isdecimal() and len(action) < 10:
            action = int(action)
        if isinstance(action, str | dict):
            return format_action(action)
        known = isinstance(action, Integral) and not isinstance(action, bool) and 0 <= int(action) < len(self._replies)
        return self._replies[int(action)] if known else ""


def image_space(*shape: int) -> gym.spaces.Box:
    return gym.spaces.Box(0, 255, shape, np.uint8)


def _spec_of(env_type: type) -> EnvSpec | None:
    """The first registration of a class or, if it has none, of its nearest base."""
    for base in env_type.__mro__:
        for spec in gym.registry.values():
            if spec.entry_point in (base, f"{base.__module__}:{base.__name__}"):
                return spec
    return None


def settings_of_id(env_id: str, shown: dict[str, str], given: dict[str, Any]) -> dict[str, Any]:
    """The settings of `gym.make` that an id holds. Anyone may have written the id, so none names a file or a module."""
    entry_point = gym.spec(env_id).entry_point
    env_type = load_env_creator(entry_point) if isinstance(entry_point, str) else entry_point
    if not (isinstance(env_type, type) and issubclass(env_type, PuzzleEnv)):
        raise UserError(f"{env_id} is not an environment of avr-gym")
    valid = [*(env_type.task_type.settings_type.model_fields.keys() - PATH_SETTINGS), "tools", "max_steps", "reward"]
    settings: dict[str, Any] = {}
    for name, text in shown.items():
        if name not in valid:
            raise unknown("setting in a puzzle id:", name, sorted(valid))
        if name in given:
            continue
        try:
            if name == "tools":
                pairs = (pair.split(":") for pair in text.split(",") if pair != "none")
                settings[name] = {tool: int(limit) for tool, limit in pairs}
            else:
                settings[name] = json.loads(text) if name == "max_steps" or text[0] in "[{" else text
        except (ValueError, RecursionError):
            raise UserError(f"the value of {name} in the puzzle id is damaged") from None
    declared = {tool if isinstance(tool, str) else tool.name for tool in env_type.task_type.tools}
    if settings.get("reward") == _OWN or not declared.issuperset(settings.get("tools", ())):
        own = "reward" if settings.get("reward") == _OWN else "tools"
        raise UserError(f"this puzzle was played with your own {own}, so pass {own}= as you did to gym.make")
    return settings
