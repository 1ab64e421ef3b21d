"""What the page of `avr-gym play` shows of a run, and what it may do to it."""

import secrets
import shlex
import time
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from avr_agents.evaluation.interactive import InteractiveRun
from avr_agents.reports.episodes import replayed
from avr_agents.reports.gallery import Gallery, image_uri
from avr_agents.reports.pages import fill
from avr_agents.reports.text import cells
from avr_agents.runs.reader import Run
from avr_gym.core import kinds
from avr_gym.core.env import DiscreteEnv
from avr_gym.core.episode import Step
from avr_gym.core.kinds import FormField
from avr_gym.core.tools import Reflect, RegionTool
from avr_gym.imaging.images import Image

Json = dict[str, Any]


class Game:
    """Until an episode has ended, `state` holds only what an agent would have seen. Not thread-safe.

    Args:
        run: The run that the person plays into.
    """

    def __init__(self, run: InteractiveRun) -> None:
        self.run, self._task = run, run.env.task
        self._turn = secrets.randbits(40)
        self._shown_index: int | None = None
        self._discrete = isinstance(run.env, DiscreteEnv)
        self._form = self._task.form()
        # A policy's tools take no arguments, and a draft is taken from the form of the answer.
        self._tool_forms = {
            name: [] if self._discrete or issubclass(tool, Reflect) else kinds.form(self._task, tool)
            for name, tool in run.env.tool_types.items()
        }

    def page(self) -> str:
        """The page, with the scripts and styles of the task's own widgets. It holds nothing of a puzzle."""
        settings, folder = self.run.writer.settings, str(self.run.folder)
        data = {
            "env_id": settings["env_id"],
            "agent": settings["agent"],
            "episodes": settings["episodes"],
            "takes_text": not self._discrete,
            "extent": self._task.frame.extent,
            "folder": folder,
            "report": f"avr-gym report {shlex.quote(folder)} OTHER_RUNS...",
        }
        fields = [field for form in (self._form, *self._tool_forms.values()) for field in form]
        files = {path: path.read_text(encoding="utf-8") for field in fields for path in field.widget.files}
        scripts, styles = ([text for path, text in files.items() if path.suffix == end] for end in (".js", ".css"))
        return fill("play/play.html", data=data, scripts=scripts, styles=styles)

    def state(self) -> Json:
        run = self.run
        state: Json = {"turn": self._turn, "index": run.index, "played": run.writer.count, "right": run.writer.correct}
        if run.index is None:
            accuracy, interval, _ = cells(Run(run.folder).summary["figures"]["accuracy"])
            return state | {"finished": {"accuracy": accuracy, "interval": interval}}
        if self._shown_index != run.index:
            self._shown_index, run.shown_at = run.index, time.time()
        episode, gallery = run.session.episode, Gallery()
        options = self._task.form_options(episode.puzzle)
        state |= {
            "prompt": episode.conditions.prompt,
            "statement": self._task.statement(episode.puzzle),
            "picture": gallery.add(self._picture()) if self._task.shows_image else None,
            "form": _fields(self._form, options),
            "tools": self._tools(options),
            "steps": [self._step(step, gallery) for step in episode.steps],
            "steps_left": episode.steps_left,
            "calls_left": episode.calls_left,
        }
        if run.record is not None:
            state["verdict"] = replayed(run.record, episode, gallery)
        return state | {"images": gallery.uris}

    def act(self, turn: int, action: Any) -> None:
        """Take one step.

        Args:
            turn: That of the state which the person saw, so that a double click or an old tab cannot act twice.
            action: Anything that `Session.reply` takes.
        """
        if turn == self._turn and self.run.index is not None and not self.run.session.done:
            self._turn += 1
            self.run.reply(action)

    def advance(self, turn: int) -> None:
        """Go on to the next puzzle, if this one has ended. `turn` is as for `act`."""
        if turn == self._turn and self.run.index is not None and self.run.session.done:
            self.run.advance()
            self._turn += 1

    def preview(self, answer: Json) -> str | None:
        """An answer drawn on its own, as a data URI. None if it is malformed, or if the task draws none."""
        try:
            image = self._task.preview(self._task.answer_type.model_validate(answer))
        except ValidationError:
            return None
        return None if image is None else image_uri(image)

    def _picture(self) -> Image:
        session = self.run.session
        if isinstance(session.env, DiscreteEnv):
            return session.env.task.picture_of(session.observation)
        return session.episode.picture

    def _tools(self, options: Mapping[str, Mapping[str, Any]]) -> list[Json]:
        helps = {schema["function"]["name"]: schema["function"]["description"] for schema in self.run.env.tool_schemas}
        return [
            {
                "name": name,
                "help": helps[name],
                "takes_draft": issubclass(self.run.env.tool_types[name], Reflect),
                "fields": _fields(self._tool_forms[name], options, f"{name}."),
            }
            for name in self.run.session.episode.conditions.limits
        ]

    def _step(self, step: Step, gallery: Gallery) -> Json:
        """With the region that its image shows, so that a box can be drawn on a zoom."""
        shown: Json = {"action": step.action, "status": step.status, "text": step.text}
        if step.image is not None:
            tool, frame = self.run.env.tool_types[step.action], self._task.frame
            region = tool(**step.arguments).region(frame) if issubclass(tool, RegionTool) else frame.whole
            shown |= {"image": gallery.add(step.image), "region": frame.shares(region)}
        return shown


def _fields(form: list[FormField], options: Mapping[str, Mapping[str, Any]], prefix: str = "") -> list[Json]:
    return [
        field._asdict()
        | {"widget": field.widget.name, "options": {**field.widget.options, **options.get(prefix + field.name, {})}}
        for field in form
    ]
