"""Runs an evaluation to its end, its budget or an interrupt."""

import logging
import os
import tempfile
import warnings
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from avr_agents.analysis.costs import Spending, stored_prices
from avr_agents.analysis.summary import Summary
from avr_agents.evaluation.budgets import Budget, check_priced
from avr_agents.evaluation.plan import EvalOptions, EvalPlan
from avr_agents.evaluation.playing import Failure, Job, Outcome, Play, playing
from avr_agents.evaluation.progress import progress_bar
from avr_agents.evaluation.resuming import settings_for
from avr_agents.evaluation.tracking import Tracker, tracking
from avr_agents.runs.redaction import Redactor
from avr_agents.runs.writer import RunWriter
from avr_gym.core.agent import ServiceError, Usage
from avr_gym.core.errors import UserError
from avr_gym.core.task import Task

_PATIENCE = 6
"""After this many failed episodes in a row no more are started, and after as many with no success the run stops."""
_MOST_SUMMARIZED_ON_THE_WAY_OUT = 50_000
"""More would keep Ctrl-C waiting."""
_log = logging.getLogger(__name__)


class EvalResult(NamedTuple):
    summary: Summary
    played: int
    """How many of its episodes this call played."""
    spent: Spending
    """By the folder in all, with the attempts that were broken off."""

    @property
    def remark(self) -> str:
        """A sentence that says how many episodes were played earlier. It is empty if all are new."""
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
    env_id: str | type[Task],
    *,
    episodes: int | None = None,
    out: str | os.PathLike[str] | None = None,
    runs: int | None = None,
    model: str | None = None,
    concurrency: int | None = None,
    progress: bool = True,
    **settings: Any,
) -> Summary:
    """Play `agent` on `episodes` puzzles, `runs` times, and return the summary.

    Args:
        agent: An `Agent` subclass, a function of the observation, or a name that `avr-gym eval --agent` takes.
        env_id: An environment's id, a task as `my_module:MyTask`, or the class of a task.
        episodes: How many puzzles. By default 200, or all of a source.
        out: The run folder. Each episode is written there at once, and the same call goes on where it stopped. With
            none, nothing is saved.
        runs: How often each puzzle is played.
        model: The model of an LLM architecture or of `policy`.
        concurrency: Episodes at once in each process. By default 16 for an async agent, 64 for `policy`, and else 1.
        progress: Show a bar, in a terminal or a notebook.
        **settings: The other options of `avr-gym eval` (`seed`, `budget_usd`, `prices`, `temperature`, ...), and
            the settings of `gym.make`.
    """
    if isinstance(env_id, type):
        env_id = f"{env_id.__module__}:{env_id.__name__}"
    options = {name: settings.pop(name) for name in list(settings) if name in EvalOptions.model_fields}
    options["env_settings"] = options.get("env_settings", {}) | settings
    options |= {"episodes": episodes, "runs": runs, "model": model, "concurrency": concurrency}
    plan = EvalPlan(EvalOptions.read(options | {"agent": agent, "env": env_id}))
    for note in plan.puzzles.notes:
        warnings.warn(note, stacklevel=2)
    if out is not None:
        result = run_plan(plan, Path(out).expanduser(), progress=progress)
        if result.remark:
            _log.warning("%s: %s", out, result.remark)
        return result.summary
    with tempfile.TemporaryDirectory() as scratch:
        return run_plan(plan, Path(scratch), progress=progress).summary


def run_plan(
    plan: EvalPlan,
    folder: Path,
    *,
    indices: Collection[int] | None = None,
    budget: Budget | None = None,
    progress: bool = True,
) -> EvalResult:
    """Play the episodes that a folder lacks, and write its summary.

    Args:
        plan: The agent, the puzzles and the settings.
        folder: A new folder, an empty one, or that of this run.
        indices: Play only these of the plan's puzzles.
        budget: In place of the plan's own.
        progress: Show a bar, in a terminal or a notebook.
    """
    redactor = Redactor(plan.options.model_settings())
    try:
        settings = settings_for(plan, folder)
        check_priced(plan, stored_prices(settings.get("prices")))
        under_way: dict[Job, Usage] = {}
        with playing(plan, under_way) as play, RunWriter(folder, settings) as writer, ExitStack() as stack:
            stored, project = writer.count, plan.options.wandb
            tracker = stack.enter_context(tracking(project, writer, redactor)) if project else None
            runner = _Runner(writer, indices, budget or Budget.of(plan), redactor, under_way)
            try:
                runner.run(play, progress, tracker)
            except BaseException:
                with suppress(OSError):
                    runner.abandon()
                    if writer.count <= _MOST_SUMMARIZED_ON_THE_WAY_OUT:
                        writer.summarize()
                raise
            summary = writer.summarize()
            if tracker:
                tracker.summarize(summary)
            return EvalResult(summary, writer.count - stored, writer.spent)
    except (UserError, ServiceError) as error:
        error.args = tuple(redactor.texts(list(error.args)))
        raise error from None


class _Runner:
    """Goes over the missing episodes in passes, so that one whose service failed is played again later."""

    def __init__(
        self,
        writer: RunWriter,
        indices: Collection[int] | None,
        budget: Budget,
        redactor: Redactor,
        under_way: dict[Job, Usage],
    ) -> None:
        self._under_way = under_way
        self._indices = None if indices is None else set(indices)
        self._writer, self._budget, self._redactor = writer, budget, redactor
        self._in_flight = self._failures_in_a_row = 0
        self._last_failure = ""

    def run(self, play: Play, progress: bool, tracker: Tracker | None) -> None:
        writer = self._writer
        planned, in_vain = writer.count + sum(1 for _ in writer.missing(self._indices)), 0
        with progress_bar(writer.settings["agent"], planned, writer.count, progress) as advance:
            while writer.count < planned and self._affordable():
                before, self._failures_in_a_row = writer.count, 0
                with closing(play(self._jobs())) as outcomes:
                    for outcome in outcomes:
                        self._save(outcome)
                        advance(writer.count, writer.correct, writer.spent)
                        if tracker and not isinstance(outcome, Failure):
                            tracker.episode_ended()
                in_vain = in_vain + self._failures_in_a_row if writer.count == before else 0
                if in_vain >= _PATIENCE:
                    played = f"{writer.count:,} of {planned:,} episodes played"
                    raise ServiceError(f"the service keeps failing, with {played}: {self._last_failure}")

    def abandon(self) -> None:
        """Write down what the episodes in flight have spent, so that a budget still counts it when the run goes on."""
        for job, usage in list(self._under_way.items()):
            if (usage.input_tokens or usage.output_tokens or usage.dollars) and not self._writer.has(*job):
                self._writer.add_failure(*job, "the run was stopped", usage, interrupted=True)

    def _jobs(self) -> Iterator[Job]:
        for job in self._writer.missing(self._indices):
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
            self._writer.add_failure(*outcome.job, message, outcome.usage)
            self._under_way.pop(outcome.job, None)
            self._failures_in_a_row, self._last_failure = self._failures_in_a_row + 1, message
        else:
            outcome["steps"], outcome["usage"] = self._redactor.texts([outcome["steps"], outcome["usage"]])
            self._writer.add(outcome)
            self._under_way.pop((outcome["run"], outcome["index"]), None)
            self._failures_in_a_row = 0

    def _affordable(self) -> bool:
        return self._budget.allows_another(self._writer.spent, self._writer.count, self._in_flight)
