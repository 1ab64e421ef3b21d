"""Lets an agent or a model play chosen training puzzles: the weak one that sorts them, or a teacher."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from avr_agents import Run, ServiceError
from avr_agents.evaluation.plan import EvalOptions, EvalPlan
from avr_agents.evaluation.runner import run_plan
from avr_agents.runs.records import Record
from avr_gym.core.errors import UserError


def play(options: dict[str, Any], indices: Sequence[int], folder: Path) -> dict[int, Record]:
    """The episodes at these places in the sample of puzzles. `options` are those of `avr-gym eval`.

    They go into an ordinary run folder as they end, so no reply that was paid for is asked for twice.
    """
    if not indices:
        return {}
    plan = EvalPlan(EvalOptions.read(options | {"episodes": max(indices) + 1}))
    try:
        run_plan(plan, folder, indices=indices)
    except ServiceError as error:
        raise UserError(f"the service failed ({error}); run the same command again to go on") from None
    return {record["index"]: record for record in Run(folder).episodes()}
