"""What `avr-gym suite` and `avr-gym ablate` do and print. Each of the two functions returns the exit status."""

import sys
from collections.abc import Iterator
from pathlib import Path

from avr_agents.analysis.statistics import Estimate
from avr_agents.evaluation.ablation import Ablation, AblationPlan
from avr_agents.evaluation.budgets import Forecast
from avr_agents.evaluation.suite import Climb, SuitePlan, SuiteResult
from avr_agents.reports import suite as report
from avr_agents.reports.text import cells, one_line
from avr_agents.runs.comparison import Comparison
from avr_cli.evaluating import attempt, estimate, spent_budget
from avr_cli.summaries import align, format_cost


def run_suite(plan: SuitePlan, out: Path | None, dry_run: bool) -> int:
    root = out.expanduser() if out else plan.default_root()
    print(_estimate(*plan.costs(root)), flush=True)
    if dry_run:
        if deviations := plan.deviations():
            print(f"This would not be the preset {plan.preset}: {one_line('; '.join(deviations))}.")
        return 0

    def tell(climb: Climb) -> None:
        print(f"{climb.env_id}, {climb.view}: {report.reach_cells(climb)[0]}", file=sys.stderr)

    def play() -> None:
        result = plan.run(root, on_climb=tell)
        report.write_suite(result, root)
        print("", *_suite_lines(result), f"Open the page: {(root / report.PAGE).absolute().as_uri()}", sep="\n")
        if not result.finished:
            print(spent_budget(plan.options), file=sys.stderr)

    return attempt(play, root)


def run_ablation(plan: AblationPlan, out: Path | None, dry_run: bool) -> int:
    root = out.expanduser() if out else plan.default_root()
    cost = plan.cost(root)
    print(_estimate(cost, cost), flush=True)

    def play() -> None:
        result = plan.run(root)
        print("", *_ablation_lines(result), f"Saved in {root}", sep="\n")
        if not result.finished:
            print(spent_budget(plan.options), file=sys.stderr)

    return 0 if dry_run else attempt(play, root)


def _estimate(least: Forecast, most: Forecast) -> str:
    if not most.episodes:
        return "Nothing to play: this is the stored result. To play it again, name another folder with --out."
    words = estimate(least, most)
    return f"{words}\nAn agent that uses more than two tools an episode makes more calls." if most.calls else words


def _suite_lines(result: SuiteResult) -> Iterator[str]:
    levels = sorted({tally.level for climb in result.climbs for tally in climb.tallies})
    rows = [("% right at level", "view", *map(str, levels), "50% at", "95% interval", "mean")]
    full, probed = result.protocol.counts.episodes, False
    for climb in result.climbs:
        shares = {}
        for level, right, played in climb.tallies:
            shares[level] = f"{100 * right / played:.0f}" if played == full else f"({100 * right / played:.0f})"
            probed |= played != full
        by_level = (shares.get(level, "") for level in levels)
        rows.append((climb.env_id, climb.view, *by_level, *report.reach_cells(climb), _share(climb.score)))
    yield from align(rows)
    if probed:
        yield f"In brackets: above the agent's reach, so only {result.protocol.counts.probes} puzzles were played."
    yield ""
    yield from (f"{title}: {value} ({interval})" for title, value, interval in report.scores(result))
    if result.tokens:
        yield f"Cost: {format_cost(result.dollars, result.priced_by)}, for {result.tokens:,} tokens"
    yield from map(one_line, result.notes)
    yield report.standing(result)


def _ablation_lines(result: Ablation) -> Iterator[str]:
    rows: list[tuple[str, ...]] = [
        ("", "", "", "gain over", "paired", "", "calls an", "right with", "right with", "drafts", "", ""),
        ("", "accuracy", "95% interval", "no tools", "95% interval", "p", "episode", "a call", "no call", "shown",
         "mended", "spoiled"),
    ]  # fmt: skip
    for row in result.conditions.values():
        split = (f"{_share(part)} of {part['n']:,}" if part else "-" for part in (row.with_call, row.without_call))
        drafts = map(str, row.drafts) if row.drafts.shown else ("-", "-", "-")
        rows.append((row.name, *cells(row.accuracy)[:2], *_gain(row.gain), f"{row.calls:.2f}", *split, *drafts))
    yield from align(rows)
    yield ""
    if result.seeing:
        yield "All tools over placebos: {} points ({}), p {}.".format(*_gain(result.seeing))
    yield "Gains are in points, on the same puzzles. Each p is corrected for all of these comparisons (Holm)."
    summaries = {name: row.run.summary for name, row in result.conditions.items()}
    if any(summary["usage"]["input_tokens"] for summary in summaries.values()):
        costs = (f"{name} {format_cost(summary['cost']['per_episode'])}" for name, summary in summaries.items())
        yield f"Cost of an episode: {', '.join(costs)}."
    notes = (note for row in result.conditions.values() for note in row.run.summary["notes"])
    yield from map(one_line, dict.fromkeys(notes))
    if not result.finished:
        yield "UNFINISHED: some rows are missing, or rest on fewer episodes."


def _share(estimate: Estimate | None) -> str:
    return cells(estimate)[0] if estimate else ""


def _gain(test: Comparison | None) -> tuple[str, str, str]:
    if test is None:
        return "", "", ""
    p = "<0.001" if test.adjusted_p < 0.001 else f"{test.adjusted_p:.3f}"
    return f"{100 * test.difference:+.1f}", f"{100 * test.low:+.1f} to {100 * test.high:+.1f}", p
