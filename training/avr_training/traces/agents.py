"""Lets an agent or a model play chosen training puzzles: the weak one that sorts them, or a teacher."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from avr_agents import Run
from avr_agents.evaluation.plan import Plan
from avr_agents.evaluation.playing import Failure
from avr_agents.evaluation.progress import progress_bar
from avr_agents.evaluation.request import Request
from avr_agents.evaluation.workers import playing
from avr_agents.runs.records import Record
from avr_agents.runs.redaction import Redactor
from avr_agents.runs.writer import RunWriter
from avr_gym.core.errors import UserError


def play(options: dict[str, Any], indices: Sequence[int], folder: Path) -> dict[int, Record]:
    """The episodes at these places in the sample of puzzles. `options` are those of `avr-gym eval`.

    They go into an ordinary run folder as they end, so no reply that was paid for is asked for twice.
    """
    if not indices:
        return {}
    plan = Plan(Request.read(options | {"episodes": max(indices) + 1}))
    redactor = Redactor(plan.request.model_settings())
    settings = plan.settings_in(folder)
    with playing(plan) as play_jobs, RunWriter(folder, settings) as writer:
        jobs = [(0, index) for index in indices if not writer.has(0, index)]
        with progress_bar(folder.name, len(jobs), 0, True) as advance:
            for done, outcome in enumerate(play_jobs(jobs), 1):
                if isinstance(outcome, Failure):
                    cause = redactor.text(outcome.message)
                    raise UserError(f"the service failed ({cause}); run the same command again to go on")
                writer.add(outcome | {key: redactor.texts(outcome[key]) for key in ("steps", "usage")})
                advance(done)
    return {record["index"]: record for record in Run(folder).episodes()}
