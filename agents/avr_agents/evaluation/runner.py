"""Runs an evaluation to its end, its budget or an interrupt."""

import logging
import os
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from avr_agents.evaluation.plan import Plan
from avr_agents.evaluation.playing import Failure, Job, Outcome
from avr_agents.evaluation.progress import progress_bar
from avr_agents.evaluation.request import Request
from avr_agents.evaluation.workers import Play, playing
from avr_agents.runs.redaction import Redactor
from avr_agents.runs.writer import RunWriter
from avr_gym.core.agent import ServiceError
from avr_gym.core.errors import UserError

_PATIENCE = 6
"""After this many failed episodes in a row no more are started, and after as many with no success the run stops."""
_MOST_SUMMARIZED_ON_THE_WAY_OUT = 50_000
"""More would keep Ctrl-C waiting."""
_log = logging.getLogger(__name__)


class Result(NamedTuple):
    summary: dict[str, Any]
    played: int
    """How many of its episodes this call played."""

    @property
    def remark(self) -> str:
        """What keeps stored episodes from being taken for new ones. Empty if there are none."""
        stored, begun = self.summary["episodes"] - self.played, self.summary["created"]
        if not stored:
            return ""
        if self.played:
            return f"Played now: {self.played:,} of these episodes. The rest are from the run begun at {begun}."
        return (
            f"Nothing was played: this is the stored result of the run begun at {begun}. "
            "To play it again, name another folder with --out."
        )


def evaluate(
    agent: Any,
    env_id: str,
    *,
    episodes: int | None = None,
    out: str | os.PathLike[str] | None = None,
    runs: int | None = None,
    model: str | None = None,
    concurrency: int | None = None,
    progress: bool = True,
    **settings: Any,
) -> dict[str, Any]:
    """Play `agent` on `episodes` puzzles, `runs` times, and return the summary.

    `agent` is an `Agent` subclass, a function of the observation, or a name that `avr-gym eval --agent` takes. With
    `out`, each episode is written there at once, and the same call goes on where it stopped. `settings` are the other
    options of `avr-gym eval` (`seed`, `budget`, `workers`, `temperature`, ...) and the settings of `gym.make`.
    """
    options = {name: settings.pop(name) for name in list(settings) if name in Request.model_fields}
    options["env_settings"] = options.get("env_settings", {}) | settings
    options |= {"episodes": episodes, "runs": runs, "model": model, "concurrency": concurrency}
    plan = Plan(Request.read(options | {"agent": agent, "env": env_id}))
    for note in plan.puzzles.notes:
        warnings.warn(note, stacklevel=2)
    if out is not None:
        result = carry_out(plan, Path(out).expanduser(), progress)
        if result.remark:
            _log.warning("%s: %s", out, result.remark)
        return result.summary
    with tempfile.TemporaryDirectory() as scratch:
        return carry_out(plan, Path(scratch), progress).summary


def carry_out(plan: Plan, folder: Path, progress: bool = True) -> Result:
    """Play what the folder lacks, and write its summary."""
    redactor = Redactor(plan.request.model_settings())
    try:
        settings = plan.settings_in(folder)
        with playing(plan) as play, RunWriter(folder, settings) as writer:
            stored = writer.count
            try:
                _Session(writer, plan.request.budget, redactor).run(play, progress)
            except BaseException:
                if writer.count <= _MOST_SUMMARIZED_ON_THE_WAY_OUT:
                    with suppress(OSError):
                        writer.summarize()
                raise
            return Result(writer.summarize(), writer.count - stored)
    except (UserError, ServiceError) as error:
        error.args = tuple(redactor.texts(list(error.args)))
        raise error from None


class _Session:
    """Goes over the missing episodes in passes, so that one whose service failed is played again later."""

    def __init__(self, writer: RunWriter, budget: int | None, redactor: Redactor) -> None:
        self._writer, self._budget, self._redactor = writer, budget, redactor
        self._in_flight = self._failures_in_a_row = 0
        self._last_failure = ""

    def run(self, play: Play, progress: bool) -> None:
        writer = self._writer
        planned, in_vain = writer.settings["episodes"] * writer.settings["runs"], 0
        with progress_bar(writer.settings["agent"], planned, writer.count, progress) as advance:
            while writer.count < planned and self._affordable():
                before, self._failures_in_a_row = writer.count, 0
                with closing(play(self._jobs())) as outcomes:
                    for outcome in outcomes:
                        self._save(outcome)
                        advance(writer.count, writer.correct, writer.tokens)
                in_vain = in_vain + self._failures_in_a_row if writer.count == before else 0
                if in_vain >= _PATIENCE:
                    played = f"{writer.count:,} of {planned:,} episodes played"
                    raise ServiceError(f"the service keeps failing, with {played}: {self._last_failure}")

    def _jobs(self) -> Iterator[Job]:
        for job in self._writer.missing():
            if self._failures_in_a_row >= _PATIENCE or not self._affordable():
                return
            self._in_flight += 1
            yield job

    def _save(self, outcome: Outcome) -> None:
        self._in_flight -= 1
        if isinstance(outcome, Failure):
            message = self._redactor.text(outcome.message)
            if not self._last_failure:
                _log.warning("The service failed, and the episode will be played again: %s", message)
            self._writer.add_failure(*outcome.job, message, outcome.tokens)
            self._failures_in_a_row, self._last_failure = self._failures_in_a_row + 1, message
        else:
            self._writer.add(outcome | {key: self._redactor.texts(outcome[key]) for key in ("steps", "usage")})
            self._failures_in_a_row = 0

    def _affordable(self) -> bool:
        """Episodes in flight count at the mean cost so far. Until that is known, only one is started."""
        writer = self._writer
        if self._budget is None:
            return True
        if self._in_flight and not writer.count:
            return False
        return writer.tokens * (1 + self._in_flight / max(writer.count, 1)) < self._budget
