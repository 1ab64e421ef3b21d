"""What the page of `avr-gym play` shows of some episodes, and what it may do to them."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from avr_agents.evaluation.interactive import InteractiveEpisodes, InteractiveRun
from avr_agents.play.wording import for_people
from avr_agents.reports.episodes import replayed
from avr_agents.reports.gallery import Gallery, image_uri
from avr_agents.reports.pages import fill
from avr_agents.reports.text import cells
from avr_agents.runs.reader import Run
from avr_agents.runs.writer import episode_record
from avr_gym.core import kinds
from avr_gym.core.env import DiscreteEnv, PuzzleEnv
from avr_gym.core.episode import Step
from avr_gym.core.kinds import FormField
from avr_gym.core.tools import Reflect, RegionTool
from avr_gym.imaging.images import Image

Json = dict[str, Any]

_MOST_MISTAKES = 6
_BOX = re.compile(r"\[\d+(?:, \d+){3}\]")


class NoSuchRequest(Exception):
    """The page never sends this."""


def page_for(env: PuzzleEnv, title: str, data: Json) -> str:
    """The page, with the scripts and styles of the task's own widgets. It holds nothing of a puzzle.

    Args:
        env: The environment.
        title: The page's heading.
        data: What its script is to know.
    """
    fields = [field for form in (env.task.form(), *_tool_forms(env).values()) for field in form]
    files = {path: path.read_text(encoding="utf-8") for field in fields for path in field.widget.files}
    scripts, styles = ([text for path, text in files.items() if path.suffix == end] for end in (".js", ".css"))
    data = data | {"extent": env.task.frame.extent}
    return fill("play/play.html", title=title, data=data, scripts=scripts, styles=styles)


class GameView:
    """Until an episode has ended, `state` holds only what an agent would have seen. Not thread-safe.

    Args:
        episodes: What the person plays.
        feedback: Whether the tab that ends an episode gets its verdict. Without it, no state depends on one.
    """

    def __init__(self, episodes: InteractiveEpisodes, feedback: bool = True) -> None:
        self.episodes, self._task, self._feedback = episodes, episodes.env.task, feedback
        self._shown_index: int | None = None
        self._ended_by: str | None = None
        self._form, self._tool_forms = self._task.form(), _tool_forms(episodes.env)

    @property
    def turn(self) -> str:
        """Names the state, and survives a restart, so that a request counts exactly if it answers this state."""
        episodes = self.episodes
        return f"{episodes.identity}/{episodes.moves}/{episodes.index is not None and episodes.session.done}"

    def respond(self, route: str, body: Any, tab: str) -> Json:
        """Answer a request of the page.

        Args:
            route: The last part of its address.
            body: Its JSON, or None for a GET.
            tab: A random name that the browser's tab gave itself.
        """
        match route, body:
            case "state", None:
                pass
            case "act", {"turn": str(turn), "action": str() | dict() as action}:
                if not self.act(turn, action, tab):
                    return self.state(tab=None) | {"stale": True}
            case "next", {"turn": str(turn)}:
                self.advance(turn)
            case "preview", dict():
                return {"image": self.preview(body)}
            case _:
                raise NoSuchRequest
        return self.state(tab)

    def state(self, tab: str | None = "") -> Json:
        """What a tab shows. Of an episode that another tab ended, it learns only that it is over."""
        episodes = self.episodes
        state: Json = {"turn": self.turn, "total": len(episodes.order)}
        if episodes.index is None:
            return state | {"finished": True}
        # The place in the order, and not the index, from which the library would give the solution.
        place, episode = episodes.order.index(episodes.index), episodes.session.episode
        state |= {"index": place, "puzzle": f"{episodes.identity}/{place}"}
        if episode.done:
            state["over"] = "here" if tab == self._ended_by else "elsewhere"
            if not (self._feedback and tab == self._ended_by):
                return state
        gallery, options = Gallery(), self._task.form_options(episode.puzzle)
        state |= {
            "prompt": episode.conditions.prompt,
            "rules": for_people(self._task, episodes.env.rules(episode.conditions)),
            "statement": for_people(self._task, self._task.statement(episode.puzzle)),
            "picture": gallery.add(self._picture()) if self._task.shows_image else None,
            "form": _fields(self._form, options),
            "tools": self._tools(options),
            "steps": [self._step(step, gallery) for step in episode.steps],
            "steps_left": episode.steps_left,
            "calls_left": episode.calls_left,
        }
        if episode.done:
            state["verdict"] = self._verdict(gallery)
        elif self._shown_index != episodes.index:
            episodes.start_clock()
            self._shown_index = episodes.index
        return state | {"images": gallery.uris}

    def act(self, turn: str, action: Any, tab: str = "") -> bool:
        """Take one step, and say whether it was taken.

        Args:
            turn: That of the state which the person saw, so that a repeated request or an old tab cannot act twice.
            action: Anything that `Session.reply` takes.
            tab: The tab that sent it.
        """
        episodes = self.episodes
        if turn != self.turn or episodes.index is None or episodes.session.done:
            return False
        if self._shown_index != episodes.index:
            # The page has stayed open through a restart.
            episodes.start_clock()
        self._shown_index, self._ended_by = episodes.index, tab
        episodes.reply(action)
        return True

    def advance(self, turn: str) -> None:
        """Go on to the next puzzle, if this one has ended. `turn` is as for `act`."""
        if turn == self.turn:
            self.episodes.advance()

    def preview(self, answer: Json) -> str | None:
        """An answer drawn on its own, as a data URI. None if it is malformed, or if the task draws none."""
        try:
            image = self._task.preview(self._task.answer_type.model_validate(answer))
        except ValidationError:
            return None
        return None if image is None else image_uri(image)

    def _picture(self) -> Image:
        session = self.episodes.session
        if isinstance(session.env, DiscreteEnv):
            return session.env.task.picture_of(session.observation)
        return session.episode.picture

    def _tools(self, options: Mapping[str, Mapping[str, Any]]) -> list[Json]:
        env = self.episodes.env
        helps = {schema["function"]["name"]: schema["function"]["description"] for schema in env.tool_schemas}
        return [
            {
                "name": name,
                "help": for_people(self._task, helps[name]),
                "takes_draft": issubclass(env.tool_types[name], Reflect),
                "fields": _fields(self._tool_forms[name], options, f"{name}."),
            }
            for name in self.episodes.session.episode.conditions.limits
        ]

    def _step(self, step: Step, gallery: Gallery) -> Json:
        """With the region that its image shows, so that a box can be drawn on a zoom."""
        shown: Json = {"action": step.action, "arguments": step.arguments, "status": step.status, "text": step.text}
        shown["words"] = for_people(self._task, step.text)
        if step.image is not None:
            tool, frame = self.episodes.env.tool_types[step.action], self._task.frame
            region = tool(**step.arguments).region(frame) if issubclass(tool, RegionTool) else frame.whole
            shown |= {"image": gallery.add(step.image), "region": frame.shares(region)}
            if issubclass(tool, RegionTool):
                shown["words"] = _BOX.sub("the whole picture" if region == frame.whole else "a region", shown["words"])
        return shown

    def _verdict(self, gallery: Gallery) -> Json:
        episode = self.episodes.session.episode
        view = replayed(episode_record(episode, 0), episode, gallery)
        feedback = self._task.feedback(episode.puzzle, episode.judgement)
        mistakes, why = ([for_people(self._task, text) for text in texts] for texts in feedback)
        sentences = [f"{text[:1].upper()}{text[1:].removesuffix('.')}." for text in mistakes[:_MOST_MISTAKES]]
        if len(mistakes) > _MOST_MISTAKES:
            sentences.append(f"And {len(mistakes) - _MOST_MISTAKES} more.")
        wanted = ("verdict", "correct", "error", "reward", "picture", "answer", "reference")
        return {name: view[name] for name in wanted} | {"mistakes": sentences, "why": why}


class Game(GameView):
    """One person's own run, with their score.

    Args:
        run: The run that they play into.
    """

    def __init__(self, run: InteractiveRun) -> None:
        super().__init__(run)
        self.run = run

    def page(self) -> str:
        settings, folder = self.run.writer.settings, str(self.run.folder)
        data = {
            "agent": settings["agent"],
            "takes_text": not isinstance(self.run.env, DiscreteEnv),
            "folder": folder,
            "report": f"avr-gym report {shlex.quote(folder)} OTHER_RUNS...",
        }
        return page_for(self.run.env, settings["env_id"], data)

    def state(self, tab: str | None = "") -> Json:
        state = super().state(tab)
        if state.get("over") != "elsewhere":
            state |= {"played": self.run.writer.count, "right": self.run.writer.correct}
        if "finished" in state:
            accuracy, interval, _ = cells(Run(self.run.folder).summary["figures"]["accuracy"])
            state["finished"] = {"accuracy": accuracy, "interval": interval}
        return state


def _tool_forms(env: PuzzleEnv) -> dict[str, list[FormField]]:
    """A policy's tools take no arguments, and a draft is taken from the form of the answer."""
    return {
        name: [] if isinstance(env, DiscreteEnv) or issubclass(tool, Reflect) else kinds.form(env.task, tool)
        for name, tool in env.tool_types.items()
    }


def _fields(form: list[FormField], options: Mapping[str, Mapping[str, Any]], prefix: str = "") -> list[Json]:
    return [
        field._asdict()
        | {"widget": field.widget.name, "options": {**field.widget.options, **options.get(prefix + field.name, {})}}
        for field in form
    ]
