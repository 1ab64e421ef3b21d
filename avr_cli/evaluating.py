"""What `avr-gym eval` and `avr-gym score` do and print. Each function returns the exit status."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from avr_agents.evaluation.dry_run import Preview, preview
from avr_agents.evaluation.plan import Plan
from avr_agents.evaluation.request import Request
from avr_agents.evaluation.rescoring import score_run
from avr_agents.evaluation.runner import carry_out
from avr_agents.reports.text import cells, one_line
from avr_agents.runs.reader import Run
from avr_cli.summaries import align, format_summary
from avr_gym.core.agent import ServiceError

INTERRUPTED = 130
GO_ON = "Run the same command again to go on."


def run_one(request: Request, dry_run: bool) -> int:
    plan = Plan(request)
    folder = request.out or plan.default_folder()
    if dry_run:
        shown = preview(plan, folder)
        print(shown.request, "", *plan.settings["notes"], shown.estimate, sep="\n")
        return 0
    status, remark = _play(plan, folder)
    if status != INTERRUPTED:
        print(*filter(None, [format_summary(Run(folder).stored_summary()), remark, f"Saved in {folder}"]), sep="\n")
    return status


def run_grid(requests: Sequence[Request], dry_run: bool) -> int:
    """Every cell is checked before the first is played, and a failing service holds up only its own cells."""
    plans = [(Plan(request), Path(str(request.out))) for request in requests]
    previews = [preview(plan, folder) for plan, folder in plans]
    if dry_run:
        rows = [(str(folder), *(f"{number:,}" for number in shown[1:])) for (_, folder), shown in zip(plans, previews)]
        total = Preview("", *(sum(numbers) for numbers in list(zip(*previews))[1:]))
        lines = align([("run", "episodes", "calls", "input tokens"), *rows])
        print(previews[0].request, "", *lines, "", total.estimate, sep="\n")
        return 0
    for plan, _ in plans:
        plan.entrant.factory(plan.request.env_id, plan.env_settings)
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


def score(folders: Sequence[Path], **options: Any) -> int:
    for folder in folders:
        if status := _attempt(partial(_score, folder, options), folder):
            return status
    return 0


def _score(folder: Path, options: dict[str, Any]) -> None:
    print(format_summary(score_run(folder, **options)), end="\n\n")


def _play(plan: Plan, folder: Path) -> tuple[int, str]:
    """The exit status, and what is to be said of episodes that were stored before."""
    remark = ""

    def play() -> None:
        nonlocal remark
        result = carry_out(plan, folder)
        remark = result.remark
        if not result.summary["finished"]:
            print("The token budget is spent. Run again with a larger --budget to go on.", file=sys.stderr)

    return _attempt(play, folder), remark


def _attempt(work: Callable[[], None], folder: Path) -> int:
    try:
        work()
    except KeyboardInterrupt:
        print(f"Stopped. What was finished is saved in {folder}. {GO_ON}", file=sys.stderr)
        return INTERRUPTED
    except ServiceError as error:
        print(f"error: {str(error).rstrip('.')}. {GO_ON}", file=sys.stderr)
        return 1
    return 0
