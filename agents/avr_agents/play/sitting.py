"""One person at one environment: the episode in hand, and the run folder that it goes into."""

import secrets
import shlex
import time
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from avr_agents.evaluation.plan import EvalOptions, EvalPlan
from avr_agents.evaluation.resuming import default_folder, settings_for
from avr_agents.play.forms import answer_form, tool_buttons
from avr_agents.reports.answers import shares
from avr_agents.reports.episodes import replayed
from avr_agents.reports.gallery import Gallery, image_uri
from avr_agents.reports.text import cells
from avr_agents.runs.reader import Run
from avr_agents.runs.records import Record
from avr_agents.runs.writer import RunWriter, episode_record
from avr_gym import Session, UserError
from avr_gym.core.agent import Agent
from avr_gym.core.env import DiscreteEnv
from avr_gym.core.episode import Step
from avr_gym.core.errors import describe
from avr_gym.core.tools import RegionTool
from avr_gym.families.raven.answers import PanelAnswer
from avr_gym.families.raven.drawing import draw_panel
from avr_gym.imaging.images import Image

DEFAULT_EPISODES = 20


class Sitting:
    """Until an episode has ended, `state` holds only what an agent would have seen. Not thread-safe."""

    _session: Session
    _record: Record | None
    """Of the episode in hand, once it has ended."""
    _started: float | None
    """When the person first saw it."""

    def __init__(
        self,
        env_id: str,
        env_settings: dict[str, Any] | None = None,
        *,
        name: str = "person",
        episodes: int | None = None,
        out: Path | None = None,
    ) -> None:
        plan = EvalPlan(
            EvalOptions(agent=Agent, name=name, env=env_id, env_settings=env_settings or {}, episodes=episodes)
        )
        # No agent's run has this setting, so a person never adds to one by naming its folder.
        plan.settings["agent_settings"] = {"played_by": "a person"}
        plan.settings["episodes"] = episodes or min(DEFAULT_EPISODES, plan.settings["episodes"])
        self.folder = out or default_folder(plan)
        self._writer = RunWriter(self.folder, settings_for(plan, self.folder))
        self._puzzles = plan.puzzles
        self._turn = secrets.randbits(40)
        self._begin()

    def close(self) -> dict[str, Any]:
        """Returns the run's summary."""
        with self._writer:
            return self._writer.summarize()

    def briefing(self) -> dict[str, Any]:
        env, settings = self._puzzles.env, self._writer.settings
        return {
            **{name: settings[name] for name in ("env_id", "agent", "episodes", "prompt")},
            "form": answer_form(env),
            "tools": tool_buttons(env),
            "takes_text": not isinstance(env, DiscreteEnv),
            "extent": env.task.frame.extent,
            "folder": str(self.folder),
            "report": f"avr-gym report {shlex.quote(str(self.folder))} OTHER_RUNS...",
        }

    def state(self) -> dict[str, Any]:
        writer = self._writer
        state: dict[str, Any] = {
            "turn": self._turn,
            "index": self._index,
            "played": writer.count,
            "right": writer.correct,
        }
        if self._index is None:
            accuracy, interval, _ = cells(Run(self.folder).summary["figures"]["accuracy"])
            return state | {"finished": {"accuracy": accuracy, "interval": interval}}
        if self._started is None:
            self._started = time.monotonic()
        env, episode, gallery = self._session.env, self._session.episode, Gallery()
        state |= {
            "statement": env.task.statement(episode.puzzle),
            "picture": gallery.add(self._picture()) if env.task.shows_image else None,
            "steps": [self._shown(step, gallery) for step in episode.steps],
            "steps_left": env.max_steps - len(episode.steps),
            "calls_left": {tool: limit - episode.calls(tool) for tool, limit in env.tools.items()},
        }
        if self._record is not None:
            state["verdict"] = replayed(self._record, episode, gallery)
        return state | {"images": gallery.uris}

    def act(self, turn: int, action: Any) -> None:
        """`turn` is that of the state which the person saw, so a double click or an old tab cannot act twice."""
        if turn != self._turn or self._index is None or self._record is not None:
            return
        self._turn += 1
        self._session.reply(action)
        if self._session.done:
            seconds = time.monotonic() - (self._started or time.monotonic())
            self._record = episode_record(self._session.episode, self._index, seconds=seconds)
            self._save(self._record)

    def advance(self, turn: int) -> None:
        """Go on to the next puzzle. If the disk refused the last episode, this tries again before it lets go of it."""
        if turn == self._turn and self._record is not None:
            self._save(self._record)
            self._turn += 1
            self._begin()

    def _save(self, record: Record) -> None:
        self._writer.add(record)
        self._writer.summarize()

    def _begin(self) -> None:
        index = next((index for _, index in self._writer.missing()), None)
        if index is not None:
            self._session = self._puzzles.start(index)
        self._index, self._record, self._started = index, None, None

    def _picture(self) -> Image:
        """A stack of small panels is laid out as the sheet, with no more detail than a policy gets."""
        if isinstance(self._session.env, DiscreteEnv):
            return self._session.env.task.picture_of(self._session.observation)
        return self._session.episode.picture

    def _shown(self, step: Step, gallery: Gallery) -> dict[str, Any]:
        """With the region that its image shows, so that a box can be drawn on a zoom."""
        shown: dict[str, Any] = {"action": step.action, "status": step.status, "text": step.text}
        if step.image is not None:
            frame, bbox = self._session.env.task.frame, step.arguments.get("bbox")
            regional = bbox and issubclass(self._session.env.loop.toolbox.model(step.action), RegionTool)
            region = frame.around(frame.to_pixels(bbox)) if bbox and regional else frame.whole
            shown |= {"image": gallery.add(step.image), "region": shares(region, frame)}
        return shown


def preview(panel: Any) -> str:
    """The drafted panel on its own. It knows no puzzle: seeing a draft in the matrix is `reflect`, and costs a call."""
    try:
        return image_uri(draw_panel(PanelAnswer.model_validate(panel).panel))
    except ValidationError as error:
        raise UserError(f"not a panel: {describe(error)}") from None
