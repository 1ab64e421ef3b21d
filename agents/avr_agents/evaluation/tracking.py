"""Logs an evaluation to Weights & Biases: its settings as run.json has them, its progress and its summary."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from avr_agents.analysis.summary import Summary
from avr_agents.runs import fingerprints
from avr_agents.runs.redaction import Redactor
from avr_agents.runs.settings import decisive
from avr_agents.runs.writer import RunWriter
from avr_gym.core.errors import UserError, needs_extra

# By default the library also sends the command line, which may hold a key, all that is printed, the state of git, the
# installed packages and the machine's load, and it asks a cloud's metadata service about the machine.
_ONLY_WHAT_WE_LOG = {
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "save_code": False,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
    "quiet": True,
}
_CONFIG = ("env_id", "agent", "model", "episodes", "runs", "seed", "agent_settings", "setup", "avr_gym_version")
_MOST_POINTS = 500


class Tracker:
    """One run at Weights & Biases. It is given numbers and labels, and no prompt of a puzzle, reply or picture."""

    def __init__(self, run: Any, writer: RunWriter) -> None:
        self._run, self._writer = run, writer
        self._every = max(writer.settings["episodes"] * writer.settings["runs"] // _MOST_POINTS, 1)

    def episode_ended(self) -> None:
        count, spent = self._writer.count, self._writer.spent
        if count % self._every == 0:
            point = {"accuracy": self._writer.correct / count, "tokens": spent.tokens, "dollars": spent.dollars}
            known = {f"so_far/{name}": value for name, value in point.items() if value is not None}
            self._run.log({"episodes": count, **known})

    def summarize(self, summary: Summary) -> None:
        numbers: dict[str, Any] = {name: summary[name] for name in ("episodes", "puzzles", "finished")}
        estimates = dict(summary["figures"])
        for trait, groups in summary["breakdowns"].items():
            estimates |= {f"accuracy_by_{trait}/{group}": estimate for group, estimate in groups.items()}
        for key, estimate in estimates.items():
            if estimate:
                numbers |= {key: estimate["value"], f"{key}/low": estimate["low"], f"{key}/high": estimate["high"]}
        numbers |= {f"usage/{name}": count for name, count in summary["usage"].items()}
        cost = summary["cost"]
        if cost["dollars"] is not None:
            numbers |= {"cost/dollars": cost["dollars"], "cost/per_episode": cost["per_episode"]}
            numbers["cost/priced_by"] = ", ".join(cost["priced_by"])
        self._run.summary.update(numbers)


@contextmanager
def tracking(project: str, writer: RunWriter, redactor: Redactor) -> Iterator[Tracker]:
    """Open the run at Weights & Biases that belongs to a folder. One that goes on logs to the same run again.

    Args:
        project: `PROJECT` or `ENTITY/PROJECT`.
        writer: That of the folder.
        redactor: Takes keys out of the settings.
    """
    # The library reports its own errors and use to its makers unless this says no.
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    with needs_extra("wandb"):
        import wandb

    settings, (entity, _, name) = writer.settings, project.rpartition("/")
    try:
        run = wandb.init(
            entity=entity or None,
            project=name,
            name=redactor.text(" ".join(filter(None, [settings["agent"], settings["model"], settings["env_id"]]))),
            id=fingerprints.of_text(repr((settings["created"], sorted(decisive(settings).items()))))[:16],
            resume="allow",
            reinit="create_new",
            job_type="eval",
            config=redactor.texts({key: settings.get(key) for key in _CONFIG}),
            settings=wandb.Settings(**_ONLY_WHAT_WE_LOG),
        )
    except wandb.Error as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise UserError(f"Weights & Biases: {cause}. WANDB_MODE=offline logs with no account") from None
    with run:
        run.define_metric("so_far/*", step_metric="episodes")
        yield Tracker(run, writer)
