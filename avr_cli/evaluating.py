"""What `avr-gym eval` and `avr-gym score` do and print. Each function returns the exit status."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from avr_agents.analysis.costs import in_dollars, stored_prices
from avr_agents.evaluation import budgets
from avr_agents.evaluation.budgets import Forecast
from avr_agents.evaluation.plan import EvalOptions, EvalPlan
from avr_agents.evaluation.playing import episode_seed
from avr_agents.evaluation.rescoring import score_run
from avr_agents.evaluation.resuming import default_folder, settings_for
from avr_agents.evaluation.runner import EvalResult, run_plan
from avr_agents.evaluation.series import SharedBudget
from avr_agents.reports.text import cells, one_line
from avr_agents.runs.reader import SETTINGS, Run, pooled_summary
from avr_agents.runs.redaction import Redactor
from avr_cli.summaries import align, format_cost, format_summary
from avr_gym.core.agent import ServiceError

INTERRUPTED = 130
GO_ON = "Run the same command again to go on."


class Preview(NamedTuple):
    """What `--dry-run` shows: the first request, and what the episodes that are still to be played would cost."""

    request: str
    forecast: Forecast
    measured: float | None
    """Their dollars at the mean of the episodes that are stored."""


def preview(plan: EvalPlan, folder: Path) -> Preview:
    """It makes no call and writes no file."""
    settings, agent, options = settings_for(plan, folder), plan.agent, plan.options
    prices, stored, measured = stored_prices(settings.get("prices")), 0, None
    if (folder / SETTINGS).exists():
        stored = len(Run(folder).scores)
    episodes = max(settings["episodes"] * settings["runs"] - stored, 0)
    if stored and episodes and (dollars := Run(folder).spent(prices).dollars) is not None:
        measured = dollars / stored * episodes
    session = plan.puzzles.start(0)
    obs = session.observation
    if agent.llm is None:
        text = obs["text"] if isinstance(obs, dict) else f"An array of shape {obs.shape}"
        return Preview(text, Forecast(episodes), measured)
    from avr_agents import llm

    briefing = session.briefing(options.env_id, episode_seed(options.seed, (0, 0)))
    first = llm.first_request(agent.name, agent.llm, options.env_id, plan.env_settings, briefing, obs)
    budgets.check_priced(plan, prices)
    each = budgets.forecast_of_episode(plan, prices, first["calls"], first["input_tokens"])
    return Preview(Redactor(options.model_settings()).text(first["text"]), each.times(episodes), measured)


def estimate(least: Forecast, most: Forecast | None = None) -> str:
    """What is left to play, in words. With `most`, each number is a range."""
    most = most or least

    def span(name: str, write: Callable[[Any], str] = "{:,}".format) -> str:
        return " to ".join(dict.fromkeys(write(getattr(forecast, name)) for forecast in (least, most)))

    words = f"{span('episodes')} episodes to play{'' if least == most else ', by how far the agent gets'}"
    if not most.calls:
        return f"{words}."
    words += (
        f": about {span('calls')} calls and {span('input_tokens')} input tokens, if each call is as long as the first."
    )
    if most.unpriced_calls == most.calls:
        return f"{words} Output tokens come on top.\nCost: not estimated, since no price is known; --price states one."
    words += (
        f"\nCost: about {span('input_dollars', in_dollars)} for the input, and {span('output_dollars', in_dollars)} "
        f"more for each {budgets.OUTPUT_TOKENS:,} output tokens a call, thinking included."
    )
    return f"{words} That leaves out {span('unpriced_calls')} calls with no price." if most.unpriced_calls else words


def spent_budget(options: EvalOptions) -> str:
    """What to say when a budget has left episodes unplayed."""
    if options.budget_usd is None:
        return "The token budget is spent. Run again with a larger --budget to go on."
    larger = "--budget-usd" if options.budget is None else "--budget-usd or --budget"
    return f"The budget does not cover another episode. Run again with a larger {larger} to go on."


def run_one(options: EvalOptions, dry_run: bool) -> int:
    plan = EvalPlan(options)
    folder = options.out or default_folder(plan)
    if dry_run:
        shown = preview(plan, folder)
        print(shown.request, "", *plan.settings["notes"], estimate(shown.forecast), sep="\n")
        if shown.measured is not None:
            print(f"At the mean cost of the stored episodes, they would cost {in_dollars(shown.measured)}.")
        return 0
    status, remark = _play(partial(run_plan, plan, folder), folder)
    if status != INTERRUPTED:
        print(*filter(None, [format_summary(Run(folder).stored_summary()), remark, f"Saved in {folder}"]), sep="\n")
    if not status and not Run(folder).stored_summary()["finished"]:
        print(spent_budget(plan.options), file=sys.stderr)
    return status


def run_study(cells_of_study: Sequence[EvalOptions], dry_run: bool) -> int:
    """Every cell is checked before the first is played, and a failing service holds up only its own cells."""
    plans = [(EvalPlan(cell), Path(str(cell.out))) for cell in cells_of_study]
    previews = [preview(plan, folder) for plan, folder in plans]
    if dry_run:
        rows: list[Sequence[str]]
        rows = [("run", "episodes", "calls", "input tokens", "input", f"{budgets.OUTPUT_TOKENS:,} out a call")]
        for (_, folder), (_, forecast, _) in zip(plans, previews):
            priced = forecast.calls and not forecast.unpriced_calls
            dollars = (
                in_dollars(part) if priced else "-" for part in (forecast.input_dollars, forecast.output_dollars)
            )
            rows.append((str(folder), *(f"{number:,}" for number in forecast[:3]), *dollars))
        total = estimate(budgets.total([shown.forecast for shown in previews]))
        print(previews[0].request, "", *align(rows), "", total, sep="\n")
        return 0
    for plan, _ in plans:
        plan.agent.factory(plan.options.env_id, plan.env_settings)
    table: list[Sequence[str]]
    status, table = 0, [("run", "accuracy", "95% interval", "episodes", "coverage", "tokens", "cost", "splits", "")]
    budget, remarks, cut_short = SharedBudget(plans, progress=True, shares_tokens=False), [], None
    for number, (plan, folder) in enumerate(plans, 1):
        print(f"{number} of {len(plans)}: {folder}", file=sys.stderr)
        ended, remark = _play(partial(budget.play, plan, folder), folder)
        status = max(status, ended)
        if status == INTERRUPTED:
            return status
        if not (folder / SETTINGS).exists():
            table.append((folder.name, *[""] * 7, "NOT BEGUN"))
            cut_short = plan.options
            continue
        summary = Run(folder).stored_summary()
        if not (ended or summary["finished"]):
            cut_short = plan.options
        figures, usage = summary["figures"], summary["usage"]
        tokens, state = usage["input_tokens"] + usage["output_tokens"], "" if summary["finished"] else "UNFINISHED"
        splits = ", ".join(f"{count:,} {split}" for split, count in summary["splits"].items())
        shares = *cells(figures["accuracy"]), cells(figures["coverage"])[0]
        cost = format_cost(summary["cost"]["dollars"]) if tokens else "-"
        table.append((folder.name, *shares, f"{tokens:,}", cost, splits, state))
        remarks += [f"{folder.name}: {line}" for line in (remark, *summary["notes"]) if line]
        remarks += [
            f"{folder.name}: in {count:,} episodes: {one_line(note)}" for note, count in summary["usage_notes"].items()
        ]
    print(*align(table), *remarks, f"Saved in {plans[0][1].parent}", sep="\n")
    if cut_short:
        print(spent_budget(cut_short), file=sys.stderr)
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


def _play(run: Callable[[], EvalResult | None], folder: Path) -> tuple[int, str]:
    """The exit status, and what is to be said of episodes that were stored before."""
    remark = ""

    def play() -> None:
        nonlocal remark
        if result := run():
            remark = result.remark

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
