"""The episode loop as a Gymnasium environment."""

import json
import operator
import os
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property, partial
from numbers import Integral
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from avr_gym.core import references
from avr_gym.core.catalog import Draws, Generated, Stored
from avr_gym.core.episode import Conditions, Episode
from avr_gym.core.errors import UserError, unknown
from avr_gym.core.family import default_env_id
from avr_gym.core.ids import bare_id
from avr_gym.core.lookahead import Lookahead
from avr_gym.core.loop import Loop
from avr_gym.core.messages import actions_in
from avr_gym.core.prompts import without_protocol
from avr_gym.core.settings import EpisodeSettings, text_of
from avr_gym.core.spaces import ActionSpace, AnyText, Pixels
from avr_gym.core.task import DiscreteTask, Task
from avr_gym.core.tools import Tool
from avr_gym.imaging.images import Image, fresh_rgb, rgb_view
from avr_gym.replies import SUBMIT, format_action


class PuzzleEnv(gym.Env[Any, Any]):
    """An environment with text actions. docs/actions.md lists its settings.

    Args:
        task: The task's class, or a reference to it. A subclass may name it in `task_type` instead.
        source: A data set to play in place of generated puzzles.
        split: "train", "val" or "test". By default, generated puzzles of the train split, and all of a source.
        render_mode: None or "rgb_array".
        **settings: Those of `EpisodeSettings`, and the task's own settings and controls.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}  # noqa: RUF012
    task_type: type[Task]
    stand_in: Callable[[Episode], Image] | None = None
    """A vector env sets it during its step. Observations then call it instead of `pixels`, so drawing can wait."""
    picture_memory: int | None = None
    """The bytes that the episode's pictures may take between steps. The copies of a vector env share a limit."""
    _spec: EnvSpec | None = None

    def __init__(
        self,
        task: str | type[Task] | None = None,
        *,
        source: str | os.PathLike[str] | None = None,
        split: str | None = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        if task is not None:
            self.task_type = references.load(task) if isinstance(task, str) else task
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise unknown("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        models = EpisodeSettings, self.task_type.settings_type, self.task_type.controls_type
        valid = [name for model in models for name in model.model_fields]
        for name in settings.keys() - valid:
            raise unknown("setting", name, sorted([*valid, "source", "split", "render_mode"]))
        given = [{name: settings[name] for name in model.model_fields if name in settings} for model in models]
        self.settings = EpisodeSettings.read(given[0])
        self.task, controls = self.task_type(models[1].read(given[1])), models[2].read(given[2])
        self.catalog: Generated | Stored
        if source is None:
            self.catalog = Generated(self.task, split, controls)
        elif isinstance(source, str | os.PathLike):
            self.catalog = Stored(self.task, Path(source).expanduser().absolute(), split, controls)
            self.task = self.catalog.task
        else:
            raise UserError(f"source must be a path, not {source!r}")
        self.loop = Loop(self.task, self.settings, self._shown(task))
        self.observation_space, self.action_space = self._spaces()
        self._episode: Episode | None = None
        self._by_catalog: dict[Hashable, tuple[list[Conditions], dict[str, int]]] = {}
        self._draws, self._lookahead = Draws(), Lookahead()

    @property
    def spec(self) -> EnvSpec | None:
        """It names no vector entry point, or `gym.make_vec(env.spec)` would refuse an env that has been wrapped."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and replace(spec, kwargs=dict(spec.kwargs), vector_entry_point=None)

    @property
    def episode(self) -> Episode:
        """The record of the episode in hand."""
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
    def conditions(self) -> list[Conditions]:
        """The prompts and budgets of the levels that can be played, from the lowest, each once."""
        return list(self._of_all_levels()[0])

    def _of_all_levels(self) -> tuple[list[Conditions], dict[str, int]]:
        """`conditions` and `tools`. They are kept, since finding the levels of a source takes a pass over it."""
        key = self.catalog.key
        if key not in self._by_catalog:
            found = [self.loop.conditions(level) for level in self.catalog.levels()]
            found = [conditions for place, conditions in enumerate(found) if conditions not in found[:place]]
            tools = {name: max(level.limits.get(name, 0) for level in found) for name in self.loop.toolbox.tools}
            self._by_catalog[key] = found, tools
        return self._by_catalog[key]

    @property
    def prompt(self) -> str:
        """The part of the first text that is the same for every puzzle of the lowest level."""
        return self.conditions[0].prompt

    @property
    def own_prompt(self) -> str | None:
        """The text of the setting `prompt`."""
        return self.loop.own_prompt

    def rules(self, conditions: Conditions) -> str:
        """What a prompt says of the puzzles, without how to write calls, boxes and replies.

        Args:
            conditions: Those of an episode.
        """
        return without_protocol(self.task, self.loop.toolbox, conditions)

    @property
    def max_steps(self) -> int:
        """The most steps that an episode of any level has."""
        return max(conditions.max_steps for conditions in self.conditions)

    @property
    def tools(self) -> dict[str, int]:
        """The tools that are on, each with the most calls that an episode of any level has."""
        return dict(self._of_all_levels()[1])

    @property
    def tool_types(self) -> dict[str, type[Tool]]:
        """The class of each tool that is on."""
        return dict(self.loop.toolbox.tools)

    @cached_property
    def tool_schemas(self) -> list[dict[str, Any]]:
        """The tools that are on, and `submit`, in OpenAI's function format."""
        return self.loop.toolbox.schemas()

    @property
    def portable_settings(self) -> dict[str, Any]:
        """The settings `tools`, `reward` and `prompt` as JSON. Code that no reference can load is left out."""
        reward = self.settings.reward
        settings = {
            "tools": None if self.settings.tools is None else self.loop.toolbox.to_setting(),
            "reward": reward if isinstance(reward, str) else references.reference_to(reward),
            "prompt": self.own_prompt,
        }
        return {
            name: value
            for name, value in settings.items()
            if value is not None and name in self.settings.model_fields_set
        }

    def tool_type(self, name: str) -> type[Tool]:
        """The class of a tool that is on."""
        return self.loop.toolbox.model(name)

    def shown_id(self, bare_id: str) -> str:
        """A catalog's id of a puzzle, with how this environment shows it."""
        return bare_id + self.loop.id_suffix

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode.

        Args:
            seed: Starts the stream from which puzzles are drawn.
            options: `index` or `puzzle_id` for one puzzle, and any controls, which stay in force until changed.
        """
        if seed is not None:
            super().reset(seed=seed)
            self._draws = Draws()
        self._episode = episode = self.loop.start(*self._choose(options or {}))
        info = {"puzzle_id": episode.puzzle_id, "new_image": self.task.shows_image, "ignored_actions": 0.0}
        return self.observe(episode, episode.prompt), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play one action: a model's reply, a chat message of the model, or a dict."""
        episode = self.episode
        info = {"puzzle_id": episode.puzzle_id, "new_image": False, "ignored_actions": 0.0}
        text, reward = "The episode is over.", 0.0
        if not episode.done:
            step = self.loop.play(episode, self.as_reply(action))
            info["new_image"], info["ignored_actions"] = step.image is not None, float(step.ignored)
            text, reward = step.text, episode.reward
        if episode.done:
            info |= outcome(episode)
        return self.observe(episode, text), reward, episode.done, False, info

    def give_up(self) -> Episode:
        """End the episode where it stands, as when a rollout stops early."""
        if not self.episode.done:
            self.loop.finish(self.episode)
        return self.episode

    def render(self) -> Any:
        return fresh_rgb(self.episode.latest_image) if self.render_mode else None

    def observe(self, episode: Episode, text: str) -> Any:
        if not self.task.shows_image:
            return {"text": text}
        return {"image": (self.stand_in or self.pixels)(episode), "text": text}

    def pixels(self, episode: Episode, out: Image | None = None) -> Image:
        """The picture of an episode's latest observation, in a new array or in `out`."""
        pixels = fresh_rgb(episode.latest_image, out)
        if self.picture_memory is not None:
            episode.save_memory(self.picture_memory)
        return pixels

    def shared_pixels(self, episode: Episode) -> Image:
        """The same, read-only if that saves a copy."""
        return rgb_view(episode.latest_image)

    def actions_in(self, replies: Any) -> list[Any]:
        """The actions in what a program passes, in any of the forms that `step` takes or as a list of them."""
        return list(actions_in(replies))

    def as_reply(self, action: Any) -> str:
        """One action as the text that the loop reads."""
        if not isinstance(action, str | int):
            actions = self.actions_in(action)
            if not actions and isinstance(action, list | tuple) and not any(action):
                return ""  # An API may return a message with no parts.
            if len(actions) != 1:
                raise UserError(f"a step takes one action or one message of the model, and this holds {len(actions)}")
            action = actions[0]
        return self._text_of(action)

    def _text_of(self, action: Any) -> str:
        return format_action(action)

    def _spaces(self) -> tuple[gym.Space[Any], gym.Space[Any]]:
        parts: dict[str, gym.Space[Any]] = {"text": AnyText()}
        if self.task.shows_image:
            parts["image"] = Pixels((self.task.frame.height, self.task.frame.width, 3))
        return gym.spaces.Dict(parts), ActionSpace(self.task, self.loop.toolbox)

    def _shown(self, task: str | type[Task] | None) -> dict[str, str]:
        """What a puzzle's id must say of the environment and the task's settings: whatever is not as registered."""
        spec, settings = registration(type(self) if task is None else self.task_type), self.task.settings
        shown = {"env": spec.id} if spec and spec.id != default_env_id(self.task.name) else {}
        unusual = {*settings.model_dump(mode="json", exclude_defaults=True), *(spec.kwargs if spec else ())}
        for name, value in settings.model_dump(mode="json", include=unusual - {*settings.path_fields()}).items():
            shown[name] = text_of(value)
        return shown

    def _choose(self, options: dict[str, Any]) -> tuple[str, Any]:
        if changes := {name: value for name, value in options.items() if name not in ("index", "puzzle_id")}:
            valid = ["index", "puzzle_id", *self.task.controls_type.model_fields]
            for name in changes.keys() - valid:
                raise unknown("reset option", name, valid)
            controls = self.catalog.controls.changed(changes)
            if controls != self.catalog.controls:
                self.catalog = self.catalog.narrowed(controls)
        index, puzzle_id = options.get("index"), options.get("puzzle_id")
        if puzzle_id is not None:
            if index is not None:
                raise UserError("give index or puzzle_id, not both")
            return self.catalog.find(bare_id(str(puzzle_id)))
        given = index is not None
        index = checked_index(index) if given else self._draws.index(self.catalog, self.np_random)
        if self.stand_in:  # A vector env makes its copies' puzzles in a row anyway.
            return self.catalog.get(index)
        if given:
            return self._lookahead.get(self.catalog, index, lambda count: range(index + 1, index + 1 + count))
        return self._lookahead.get(self.catalog, index, partial(Draws.upcoming, self.np_random))


class DiscreteEnv(PuzzleEnv):
    """The same loop behind a uint8 `Box` and `Discrete` actions, for Stable-Baselines3 and its like."""

    task: DiscreteTask

    def action_for(self, answer: dict[str, Any]) -> int:
        """The number that submits an answer."""
        return self._replies.index(format_action({"name": SUBMIT, "arguments": answer}))

    def observe(self, episode: Episode, text: str) -> Any:
        return (self.stand_in or self.pixels)(episode)

    def pixels(self, episode: Episode, out: Image | None = None) -> Image:
        pixels = self.task.observation(episode)
        if out is None:
            return pixels
        out[...] = pixels
        return out

    def shared_pixels(self, episode: Episode) -> Image:
        return self.pixels(episode)

    def actions_in(self, replies: Any) -> list[Any]:
        """Here a list of numbers is a list of actions."""
        nested = (action if isinstance(action, list | tuple) else [action] for action in actions_in(replies))
        return [action for actions in nested for action in actions]

    def _text_of(self, action: Any) -> str:
        """Text passes through, so that a transcript can be replayed. Bare digits are the number of an action."""
        if isinstance(action, str) and action.strip().isdecimal() and len(action) < 10:
            action = int(action)
        if isinstance(action, str | dict):
            return format_action(action)
        known = isinstance(action, Integral) and not isinstance(action, bool) and 0 <= int(action) < len(self._replies)
        return self._replies[int(action)] if known else ""

    def _spaces(self) -> tuple[gym.Space[Any], gym.Space[Any]]:
        self._replies = [format_action(action) for action in self.task.actions()]
        return gym.spaces.Box(0, 255, self.task.observation_shape(), np.uint8), gym.spaces.Discrete(len(self._replies))


def create(task: str | type[Task], **settings: Any) -> PuzzleEnv:
    """The environment of a task. This is what `gym.make` calls for the ids of every family."""
    task_type = references.load(task) if isinstance(task, str) else task
    return (DiscreteEnv if issubclass(task_type, DiscreteTask) else PuzzleEnv)(task, **settings)


# Gymnasium checks a render mode against the metadata of what it calls.
create.metadata = PuzzleEnv.metadata  # type: ignore[attr-defined]


def outcome(episode: Episode) -> dict[str, Any]:
    """The keys that the last `info` adds."""
    return {
        "correct": episode.correct,
        "is_success": episode.correct,
        "error": episode.error,
        "answer": "" if episode.answer is None else json.dumps(episode.steps[-1].arguments),
        "metrics": dict(episode.metrics),
        "reward_terms": dict(episode.reward_terms),
    }


def checked_index(index: Any) -> int:
    if isinstance(index, bool) or not hasattr(index, "__index__") or index < 0:
        raise UserError(f"index must be a whole number from 0, not {index!r}")
    return operator.index(index)


def registration(code: type) -> EnvSpec | None:
    """The first id that was registered for a task, or for an environment class that names its task itself."""
    for spec in list(gym.registry.values()):
        for named in (spec.entry_point, spec.kwargs.get("task")):
            if named is code or (isinstance(named, str) and references.if_imported(named) is code):
                return spec
    return None
