"""A summary as text for the terminal."""

import textwrap
from collections.abc import Iterable, Sequence

from avr_agents.analysis.costs import in_dollars
from avr_agents.analysis.summary import Summary
from avr_agents.reports.text import NOT_MEASURED, cells, one_line

_MOST_GROUPS = 12


def format_summary(summary: Summary) -> str:
    who = " ".join(filter(None, [summary["agent"], summary["model"]]))
    title = f"{who} on {summary['env_id']}: {summary['episodes']:,} episodes, {summary['puzzles']:,} puzzles"
    if not summary["finished"]:
        title += f" (UNFINISHED: {summary['planned']:,} are planned)"
    rows, unmeasured = [("", "value", "95% interval", "n")], []
    for name, estimate in summary["figures"].items():
        metric = summary["metrics"][name]
        if estimate is None:
            unmeasured.append(one_line(name))
        else:
            mark = " (model-labelled)" if name in summary["model_labelled"] else ""
            rows.append((one_line(metric["label"]) + mark, *cells(estimate, metric["share"])))
    sections = {f"F1 by {summary['label_noun']}": (summary["f1_by_feature"], False)}
    sections |= {f"accuracy by {kind}": (groups, True) for kind, groups in summary["breakdowns"].items()}
    for heading, (groups, share) in sections.items():
        if 1 < len(groups) <= _MOST_GROUPS:
            rows += [("", "", "", ""), (one_line(heading), "", "", "")]
            rows += [(f"  {one_line(group)}", *cells(estimate, share)) for group, estimate in groups.items()]
    lines = [title, "", *(align(rows) if summary["episodes"] else []), "", *_remarks(summary)]
    if unmeasured and summary["episodes"]:
        lines += textwrap.wrap(f"Not measured: {', '.join(unmeasured)}", 100, subsequent_indent="  ")
    return "\n".join(lines + summary["notes"])


def align(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first column to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows]


def format_cost(dollars: float | None, sources: Iterable[str] = ()) -> str:
    if dollars is None:
        return NOT_MEASURED
    named = one_line(", ".join(sources))
    return f"{in_dollars(dollars)} (from: {named})" if named else in_dollars(dollars)


def _cost_lines(summary: Summary) -> Iterable[str]:
    usage, cost = summary["usage"], summary["cost"]
    parts = {"read from the cache": "cache_read_tokens", "written to the cache": "cache_write_tokens"}
    parts["reasoning"] = "reasoning_tokens"
    if details := ", ".join(f"{usage[key]:,} {words}" for words, key in parts.items() if usage[key]):
        yield f"Of these: {details}"
    if cost["per_episode"] is not None:
        yield f"Cost: {format_cost(cost['dollars'], cost['priced_by'])}, {in_dollars(cost['per_episode'])} an episode"
    elif cost["unpriced_episodes"]:
        yield f"Cost: {NOT_MEASURED}, since {cost['unpriced_episodes']:,} episodes have no price; --price states one"
    if cost["broken_off"]:
        yield f"Attempts that were broken off cost {in_dollars(cost['broken_off'])} more"


def _remarks(summary: Summary) -> Iterable[str]:
    usage, failures, best = summary["usage"], summary["service_failures"], summary["best_of_n"]
    if summary["splits"]:
        yield f"Episodes by split: {_counts(summary['splits'])}"
    if (best["n"] or 0) > 1:
        by_run = ", ".join(f"{value:.1%}" for value in summary["accuracy_by_run"] if value is not None)
        yield f"Best of {best['n']} runs: {best['accuracy']:.1%} (by run: {by_run})"
    if len(curve := summary["pass_at"]) > 2:
        shown = [k for k in curve if int(k).bit_count() == 1 or int(k) == len(curve)]
        yield f"pass@k: {', '.join(f'{cells(curve[k])[0]} at {k}' for k in shown)}"
    if any(summary["unanswered"].values()):
        yield f"Unanswered: {_counts(summary['unanswered'])}"
    if summary["tool_calls"]:
        yield f"Tool calls: {_counts(summary['tool_calls'])}"
    if usage["calls"]:
        yield f"Tokens: {usage['input_tokens']:,} in and {usage['output_tokens']:,} out, in {usage['calls']:,} calls"
    yield from _cost_lines(summary)
    if summary["episodes"]:
        yield f"Time: {usage['seconds'] / summary['episodes']:.3g} s an episode"
    if summary["model_versions"]:
        yield f"Served by: {_counts(summary['model_versions'])}"
    if failures["retried_requests"] or failures["failed_attempts"]:
        yield (
            f"Service failures, none counted as wrong: {failures['retried_requests']:,} requests sent again, "
            f"{failures['failed_attempts']:,} episodes broken off"
        )
    for note, count in summary["usage_notes"].items():
        yield f"In {count:,} of {summary['episodes']:,} episodes: {one_line(note)}"
    if summary["judge"]:
        grades = summary["figures"]["cot_score"]
        judged = grades["n"] if grades else 0
        yield f"Judge: {summary['judge']}, which has labelled {judged:,} of {summary['episodes']:,} episodes"
        yield f"Cost of the judge: {format_cost(summary['cost']['judge'])}"


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} ({count:,})" for name, count in counts.items() if count)
