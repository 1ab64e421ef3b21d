"""Stored traces under a recipe's settings: checked against its controls at once, and replayed when they are wanted."""

from functools import cached_property
from pathlib import Path

from avr_gym import Session, make
from avr_gym.core.catalog import Stored
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.episode import Step
from avr_gym.core.errors import DataError
from avr_gym.core.ids import bare_id
from avr_gym.core.teacher import Teacher
from avr_gym.imaging.images import resize
from avr_gym.registry import path_settings
from avr_training.traces.cleaning import Trace, replayed
from avr_training.traces.store import TraceFile


class StoredTraces:
    """Replaying lets one set of traces serve any prompt or image size, and checks it against the recipe's limits."""

    def __init__(self, path: Path, env_id: str, env: PuzzleEnv, teacher: Teacher, name: str = "") -> None:
        self._file, self._env_id, self._env, self._teacher = TraceFile(path, env_id, name), env_id, env, teacher
        for trace in self._file.traces:
            self._check(bare_id(trace.puzzle_id))

    def __len__(self) -> int:
        return len(self._file.traces)

    def __getitem__(self, number: int) -> Trace:
        stored = self._file.traces[number]
        puzzle_id = bare_id(stored.puzzle_id)
        trace = replayed(Session.from_id(puzzle_id, env=self._env), stored.replies, stored.actions)
        if not trace.flaw:
            return trace
        # Each trace was clean when it was stored. If its own settings do not make it so, it is now read otherwise.
        if self._file.format == 1 and replayed(Session.from_id(puzzle_id, env=self._made_in), stored.replies).flaw:
            return self._as_it_was_shown(number, puzzle_id)
        raise DataError(self._file.path, f"the trace of {puzzle_id} {trace.flaw} with the recipe's env_settings")

    def _check(self, puzzle_id: str) -> None:
        """Refuse a puzzle that the recipe holds out, by its split or by a control."""
        task, catalog = self._env.task, self._env.catalog
        wanted = catalog.controls.to_query()
        place, _, rest = puzzle_id.removeprefix(f"{task.name}/").partition("/")
        if place == "file":
            if isinstance(catalog, Stored) and rest.rpartition("#")[0] in self._admitted:
                return
            place = catalog.find(puzzle_id)[1].split
            meets = False
        else:
            meets = wanted in ("", rest.partition("?")[2]) or (
                place == "train" and task.meets(catalog.find(puzzle_id)[1], catalog.controls)
            )
        if place != "train":
            raise DataError(self._file.path, f"{puzzle_id} is not a puzzle of the train split")
        if not meets:
            raise DataError(
                self._file.path,
                f"{puzzle_id} does not meet the recipe's {wanted or 'split'}; make the traces with the same settings",
            )

    @cached_property
    def _admitted(self) -> set[str]:
        assert isinstance(self._env.catalog, Stored)
        return {entry.name for entry in self._env.catalog.entries}

    @cached_property
    def _made_in(self) -> PuzzleEnv:
        """The environment that the traces were made in, with the recipe's source, since theirs may have moved."""
        catalog, own = self._env.catalog, self._env.task.settings
        settings = {
            name: value for name, value in self._file.env_settings.items() if name not in path_settings(self._env_id)
        }
        paths = {name: value for name, value in own if name in path_settings(self._env_id) and value}
        source = catalog.source if isinstance(catalog, Stored) else None
        return make(self._env_id, source=source, **paths, **settings)

    def _as_it_was_shown(self, number: int, puzzle_id: str) -> Trace:
        """A trace from its stored messages and images, after the recipe's own first message. No reply is read."""
        turns = self._file.turns(number)
        env, made_in = self._env, self._made_in
        episode, first = (Session.from_id(puzzle_id, env=place).episode for place in (env, made_in))
        frame, limits = env.task.frame, episode.conditions.limits
        has_the_tools = env.task.shows_image == made_in.task.shows_image and all(
            limits.get(tool, 0) >= limit for tool, limit in first.conditions.limits.items()
        )
        same_boxes = frame.describe() == made_in.task.frame.describe()
        if len(turns) > episode.conditions.max_steps or not same_boxes or (len(turns) > 1 and not has_the_tools):
            raise DataError(
                self._file.path,
                f"the trace of {puzzle_id} can be trained on only with the tools, steps, view and coordinates "
                "that it was made with",
            )
        for place, (reply, text, image) in enumerate(turns, 1):
            shown = None if image is None else resize(image, frame.width, frame.height)
            episode.steps.append(Step(reply or "", "", {}, "answer" if place == len(turns) else "tool", text, shown))
        episode.done = True
        return Trace(episode, "")
