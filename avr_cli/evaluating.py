"""What `avr-gym eval` and `avr-gym score` do and print. Each function returns the exit status."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from avr_agents.evaluation.plan import EvalOptions, EvalPlan
from avr_agents.evaluation.playing import episode_seed
from avr_agents.evaluation.rescoring import score_run
from avr_agents.evaluation.resuming import default_folder, settings_for
from avr_agents.evaluation.runner import run_plan
from avr_agents.reports.text import cells, one_line
from avr_agents.runs.reader import SETTINGS, Run, pooled_summary
from avr_agents.runs.redaction import Redactor
from avr_cli.summaries import align, format_summary
from avr_gym.core.agent import ServiceError

INTERRUPTED = 130
GO_ON = "Run the same command again to go on."


class Preview(NamedTuple):
    """What `--dry-run` shows: the first request, and what the episodes that are still to be played would cost."""

    request: str
    episodes: int
    calls: int
    input_tokens: int

    @property
    def estimate(self) -> str:
        if not self.calls:
            return f"{self.episodes:,} episodes to play."
        return (
            f"{self.episodes:,} episodes to play: about {self.calls:,} calls and {self.input_tokens:,} input tokens, "
            "if each call is as long as the first. Output tokens come on top."
        )


def preview(plan: EvalPlan, folder: Path) -> Preview:
    """It makes no call and writes no file."""
    settings, agent, options = settings_for(plan, folder), plan.agent, plan.options
    stored = len(Run(folder).scores) if (folder / SETTINGS).exists() else 0
    episodes = max(settings["episodes"] * settings["runs"] - stored, 0)
    session = plan.puzzles.start(0)
    obs = session.observation
    if agent.llm is None:
        return Preview(obs["text"] if isinstance(obs, dict) else f"An array of shape {obs.shape}", episodes, 0, 0)
    from avr_agents import llm

    briefing = session.briefing(options.env_id, episode_seed(options.seed, (0, 0)))
    first = llm.first_request(agent.name, agent.llm, options.env_id, plan.env_settings, briefing, obs)
    calls = round(first["calls"] * episodes)
    text = Redactor(options.model_settings()).text(first["text"])
    return Preview(text, episodes, calls, calls * first["input_tokens"])


def run_one(options: EvalOptions, dry_run: bool) -> int:
    plan = EvalPlan(options)
    folder = options.out or default_folder(plan)
    if dry_run:
        shown = preview(plan, folder)
        print(shown.request, "", *plan.settings["notes"], shown.estimate, sep="\n")
        return 0
    status, remark = _play(plan, folder)
    if status != INTERRUPTED:
        print(*filter(None, [format_summary(Run(folder).stored_summary()), remark, f"Saved in {folder}"]), sep="\n")
    return status


def run_study(cells_of_study: Sequence[EvalOptions], dry_run: bool) -> int:
    """Every cell is checked before the first is played, and a failing service holds up only its own cells."""
    plans = [(EvalPlan(cell), Path(str(cell.out))) for cell in cells_of_study]
    previews = [preview(plan, folder) for plan, folder in plans]
    if dry_run:
        rows = [(str(folder), *(f"{number:,}" for number in shown[1:])) for (_, folder), shown in zip(plans, previews)]
        total = Preview("", *(sum(numbers) for numbers in list(zip(*previews))[1:]))
        lines = align([("run", "episodes", "calls", "input tokens"), *rows])
        print(previews[0].request, "", *lines, "", total.estimate, sep="\n")
        return 0
    for plan, _ in plans:
        plan.agent.factory(plan.options.env_id, plan.env_settings)
    status, table = 0, [("run", "accuracy", "95% interval", "episodes", "coverage", "tokens", "splits", "")]
    remarks = []
    for number, (plan, folder) in enumerate(plans, 1):
        print(f"{number} of {len(plans)}: {folder}", file=sys.stderr)
        ended, remark = _play(plan, folder)
        status = max(status, ended)
        if status == INTERRUPTED:
            return status
        summary = Run(folder).stored_summary()
        figures, usage = summary["figures"], summary["usage"]
        tokens, state = usage["input_tokens"] + usage["output_tokens"], "" if summary["finished"] else "UNFINISHED"
        splits = ", ".join(f"{count:,} {split}" for split, count in summary["splits"].items())
        table.append(
            (folder.name, *cells(figures["accuracy"]), cells(figures["coverage"])[0], f"{tokens:,}", splits, state)
        )
        remarks += [f"{folder.name}: {line}" for line in (remark, *summary["notes"]) if line]
        remarks += [
            f"{folder.name}: in {count:,} episodes: {one_line(note)}" for note, count in summary["usage_notes"].items()
        ]
    print(*align(table), *remarks, f"Saved in {plans[0][1].parent}", sep="\n")
    return status


def score(folders: Sequence[Path], pool: bool, **options: Any) -> int:
    for folder in folders:
        if status := attempt(partial(_score, folder, options), folder):
            return status
    if pool:
        print("Pooled:", format_summary(pooled_summary([Run(folder.expanduser()) for folder in folders])))
    return 0


def _score(folder: Path, options: dict[str, Any]) -> None:
    print(format_summary(score_run(folder, **options)), end="\n\n")


def _play(plan: EvalPlan, folder: Path) -> tuple[int, str]:
    """The exit status, and what is to be said of episodes that were stored before."""
    remark = ""

    def play() -> None:
        nonlocal remark
        result = run_plan(plan, folder)
        remark = result.remark
        if not result.summary["finished"]:
            print("The token budget is spent. Run again with a larger --budget to go on.", file=sys.stderr)

    return attempt(play, folder), remark


def attempt(work: Callable[[], None], folder: Path) -> int:
    """Do work that saves into a folder. An interrupt or a failing service is told in one line and by the status."""
    try:
        work()
    except KeyboardInterrupt:
        print(f"Stopped. What was finished is saved in {folder}. {GO_ON}", file=sys.stderr)
        return INTERRUPTED
    except ServiceError as error:
        print(f"error: {str(error).rstrip('.')}. {GO_ON}", file=sys.stderr)
        return 1
    return 0
