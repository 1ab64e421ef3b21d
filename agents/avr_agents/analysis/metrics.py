"""The figures of a run. docs/evaluation.md defines each."""

from typing import Any, NamedTuple

import numpy as np

from avr_agents.analysis import statistics
from avr_agents.analysis.scores import Column, Scores
from avr_agents.analysis.statistics import Estimate
from avr_gym.core.catalog import natural_key

STRONG_COT, PRESENT_COT = 8, 5
UNANSWERED = ("refusal", "cut_off", "unparseable", "no_answer")


class Figure(NamedTuple):
    label: str
    over: str
    """The episodes that it is the mean of."""
    share: bool = True
    """Whether it reads best as a percentage."""
    judged: bool = False
    """Whether it rests on the judge's labels, where the run has a judge."""


FIGURES = {
    "accuracy": Figure("accuracy", "all episodes"),
    "reward": Figure("reward", "all episodes", share=False),
    "coverage": Figure("coverage", "all episodes"),
    "first_try_coverage": Figure("coverage at the first try", "all episodes"),
    "success_rate": Figure("success rate", "answers"),
    "paper": Figure("accuracy, paper's protocol", "all episodes"),
    "paper_success_rate": Figure("success rate, paper's protocol", "answers"),
    "paper_ssim": Figure("accuracy, paper's protocol by SSIM alone", "all episodes"),
    "paper_ssim_success_rate": Figure("success rate, paper's protocol by SSIM alone", "answers"),
    "ssim": Figure("SSIM", "right answers", share=False),
    "lpips": Figure("LPIPS", "right answers", share=False),
    "iou": Figure("IoU", "all episodes", share=False),
    "f1": Figure("F1", "all episodes", share=False),
    "macro_f1": Figure("macro F1", "features", share=False),
    "rule_accuracy": Figure("rule accuracy", "answers that name rules"),
    "rule_coverage": Figure("rule coverage", "all episodes"),
    "cot_score": Figure("CoT score", "judged episodes", share=False, judged=True),
    "cot_present": Figure("CoT present", "judged episodes", judged=True),
    "perfect_correct": Figure("strong reasoning, right answer", "graded answers", judged=True),
    "good_correct": Figure("weak reasoning, right answer", "graded answers", judged=True),
    "perfect_wrong": Figure("strong reasoning, wrong answer", "graded wrong answers", judged=True),
    "poor_wrong": Figure("weak reasoning, wrong answer", "graded wrong answers", judged=True),
    "hallucination": Figure("semantic hallucination", "graded answers", judged=True),
    "numeric_error": Figure("numeric misperception", "answers", judged=True),
    "minor_deviation": Figure("minor deviation", "answers"),
    "invalid_format": Figure("invalid format", "all episodes"),
    "unreadable_ratings": Figure("unreadable ratings", "all episodes"),
}

_STATUSES = {
    "perfect_correct": (True, True),
    "good_correct": (False, True),
    "perfect_wrong": (True, False),
    "poor_wrong": (False, False),
}


def column(scores: Scores, name: str) -> Column:
    """What each episode adds to a figure that is a mean; NaN for one that does not count in it."""
    right, answered = scores["accuracy"] == 1, scores["coverage"] == 1
    cot = scores["judge/cot_score"]
    judged = not np.isnan(cot).all()
    match name:
        case "success_rate":
            return _only(answered, right)
        case "paper_success_rate" | "paper_ssim_success_rate":
            return _only(answered, column(scores, name.removesuffix("_success_rate")))
        case "paper" | "lpips" if (np.isnan(scores["paper"]) & ~np.isnan(scores["paper_ssim"])).any():
            # The run has grown since it was scored, or scoring broke off: a part must not pass for the whole.
            return np.full(len(scores), np.nan)
        case "ssim" | "lpips":
            return _only(right, scores[name])
        case "rule_coverage":
            named = ~np.isnan(scores["rule_accuracy"])
            return _only(named.any(), named)
        case "unreadable_ratings":
            unreadable = scores[name] == 1
            return _only(unreadable.any(), unreadable)
        case "cot_score":
            return cot
        case "cot_present":
            return _only(~np.isnan(cot), cot >= PRESENT_COT)
        case "hallucination" if judged:
            return _only(answered, scores["judge/hallucination"])
        case "numeric_error" if judged:
            return _only(answered, np.fmax(scores[name], scores["judge/misquote"]))
        case _ if name in _STATUSES:
            grade, least = (cot, STRONG_COT) if judged else (scores["rule_accuracy"], 1)
            strong, correct = _STATUSES[name]
            counted = answered & ~np.isnan(grade) & (correct | ~right)
            return _only(counted, ((grade >= least) == strong) & (right == correct))
    return scores[name]


def _only(counted: Any, values: Any) -> Column:
    return np.where(counted, values, np.nan)


def summarize(scores: Scores) -> dict[str, Any]:
    """Every figure of these episodes. One with nothing to go on is None, which is shown as "not measured"."""
    of_the_task = [name for name in scores.names if "/" not in name and name not in FIGURES]
    figures = {name: statistics.mean(column(scores, name), scores.unit) for name in [*FIGURES, *of_the_task]}
    hits = {name.removeprefix("tp/"): _hits(scores, name) for name in scores.names if name.startswith("tp/")}
    figures["macro_f1"] = statistics.macro_f1(list(hits.values()), scores.unit)
    totals, judged = scores.totals, figures["cot_score"] is not None
    return {
        "episodes": len(scores),
        "puzzles": len(scores.puzzles),
        "splits": dict(sorted(scores.splits.items())),
        **{name: (found := figures[name]) and found["value"] for name in ("accuracy", "coverage", "reward")},
        "figures": figures,
        "model_labelled": [name for name, figure in FIGURES.items() if figure.judged and judged],
        "f1_by_feature": {feature: statistics.f1(values, scores.unit) for feature, values in hits.items()},
        **_repeats(scores),
        "breakdowns": _breakdowns(scores),
        "format_failures": int(np.nansum(scores["invalid_format"])),
        "unanswered": {cause: scores.unanswered[cause] for cause in UNANSWERED},
        "usage": {
            **{name: totals[name] for name in ("input_tokens", "output_tokens", "calls", "steps")},
            **{name: totals[name] for name in ("refusals", "cut_off", "malformed", "unreadable_ratings")},
            "seconds": round(totals["seconds"], 3),
        },
        "usage_notes": dict(sorted(scores.usage_notes.items())),
        "tool_calls": dict(sorted(scores.tool_calls.items())),
        "model_versions": dict(sorted(scores.model_versions.items())),
    }


def _hits(scores: Scores, name: str) -> Column:
    feature = name.removeprefix("tp/")
    return _only(scores[name] + scores[f"fp/{feature}"] + scores[f"fn/{feature}"] > 0, scores[name])


def _repeats(scores: Scores) -> dict[str, Any]:
    """Each run's accuracy, and the best of those that are whole: a run cut short could be best by luck."""
    right, counts = scores["accuracy"], np.bincount(scores.run)
    whole = np.flatnonzero(counts == len(scores.puzzles))
    by_run = [float(right[scores.run == run].mean()) if count else None for run, count in enumerate(counts)]
    best: dict[str, Any] = {"n": len(whole)}
    for name in ("accuracy", "paper", "paper_success_rate", "paper_ssim", "paper_ssim_success_rate"):
        values = column(scores, name)
        parts = [values[(scores.run == run) & ~np.isnan(values)] for run in whole]
        best[name] = max((float(part.mean()) for part in parts if len(part)), default=None)
    return {"accuracy_by_run": by_run, "best_of_n": best}


def _breakdowns(scores: Scores) -> dict[str, dict[str, Estimate | None]]:
    right = scores["accuracy"]
    breakdowns: dict[str, dict[str, Estimate | None]] = {}
    for kind, group in sorted(scores.groups, key=lambda key: (key[0], natural_key(str(key[1])))):
        rows = np.asarray(scores.groups[kind, group])
        breakdowns.setdefault(kind, {})[str(group)] = statistics.mean(right[rows], scores.unit[rows])
    return breakdowns
