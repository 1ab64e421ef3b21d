"""What a run on Raven reports: Urgun and Arı's protocol, their error types, and the rules that answers name."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from avr_gym.core.episode import Episode
from avr_gym.core.metrics import Column, Columns, Declaration, ErrorType, Metric, Trait, only
from avr_gym.families.raven import verdict
from avr_gym.families.raven.answers import RuleClaim
from avr_gym.families.raven.controls import ARRANGEMENTS
from avr_gym.families.raven.drawing import draw_panel
from avr_gym.families.raven.layouts import ATTRIBUTES
from avr_gym.families.raven.panels import Panel
from avr_gym.families.raven.puzzle import Label, RavenPuzzle, described
from avr_gym.families.raven.scoring import nearest_by_ssim, right_by_paper
from avr_gym.imaging.images import Image
from avr_gym.imaging.lpips import lpips_distances
from avr_gym.imaging.similarity import ssim

_ONE_STEP = 1.0 + 1e-6


def _drawn_and_stored(episode: Episode) -> tuple[Image, Image]:
    return draw_panel(episode.answer.panel), draw_panel(episode.puzzle.shown_choices[episode.puzzle.target])


def _by_ssim(episode: Episode) -> dict[str, float]:
    if not episode.puzzle.choices:
        return {}
    nearest = nearest_by_ssim(episode.puzzle, episode.answer.panel)
    return {"ssim": ssim(*_drawn_and_stored(episode)), "paper_ssim": nearest}


def _by_lpips(episode: Episode) -> dict[str, float]:
    if not episode.puzzle.choices:
        return {}
    drawn, stored = _drawn_and_stored(episode)
    return {"lpips": lpips_distances(drawn, [stored])[0], "paper": right_by_paper(episode.puzzle, episode.answer.panel)}


def _missed(name: str, episode: Episode) -> dict[str, float]:
    """No answer fails the paper's protocol, where the puzzle has the choices that it needs."""
    return {name: 0.0} if episode.puzzle.choices else {}


def near_misses(puzzle: RavenPuzzle, panel: Panel) -> dict[str, float]:
    """Whether a panel is wrong only in sizes or colours, and whether by a single step of one."""
    numeric = minor = False
    if panel.layout == puzzle.layout:
        judged = verdict.judge(puzzle.readings, panel)
        wrong = {attribute for _, attribute in judged.mistakes}
        if wrong and wrong <= {"size", "color"}:
            pairs = list(zip(judged.panel.objects, judged.reference().objects))
            sizes, colors = (max(abs(given[field] - right[field]) for given, right in pairs) for field in (2, 3))
            numeric = colors > 0 or sizes >= 2 - _ONE_STEP
            minor = len(judged.mistakes) == 1 and max(sizes, colors) <= _ONE_STEP
    return {"numeric_error": float(numeric), "minor_deviation": float(minor)}


def rule_metrics(puzzle: RavenPuzzle, claims: Sequence[RuleClaim] | None) -> dict[str, float]:
    """The share of the puzzle's rules that are named rightly, and whether any named rule does not fit.

    A rule counts only if all that is named for its attribute fits, so listing every rule earns nothing.
    """
    if not claims:
        return {}
    fitting = set(puzzle.rules)
    for index, readings in enumerate(puzzle.readings):
        for reading in readings:
            fitting.add(Label(index, reading.attribute, reading.rule.name))
            if reading.attribute == "position" and reading.rule.name != "arithmetic":
                fitting.add(Label(index, "number", "constant"))
            for name, fits in zip(ATTRIBUTES, reading.fits):
                names = [rule.name for rule in fits] or ["constant", "noise", "none"]
                fitting.update(Label(index, name, rule) for rule in names)
    named = {Label(claim.component, claim.attribute, claim.rule) for claim in claims}
    # That the count stays the same is true of objects that move, but it does not name their rule.
    idle = {Label(r.component, "number", "constant") for r in puzzle.rules if r[1] == "position" and r[2] != "constant"}
    right = {_subject(label) for label in (named & fitting) - idle} - {_subject(label) for label in named - fitting}
    return {"rule_accuracy": len(right) / len(puzzle.rules), "hallucination": float(not named <= fitting)}


def _subject(label: Label) -> tuple[int, str]:
    return label.component, "position" if label.attribute in ARRANGEMENTS else label.attribute


def _near_misses(episode: Episode) -> dict[str, float]:
    return near_misses(episode.puzzle, episode.answer.panel)


def _named_rules(episode: Episode) -> dict[str, float]:
    known = described(episode.puzzle) if episode.answer.rules else None
    return rule_metrics(known, episode.answer.rules) if known else {}


def _of_answers(name: str, columns: Columns) -> Column:
    return only(columns.answered, columns.measured(name))


def _of_right_answers(name: str, columns: Columns) -> Column:
    return only(columns.right, columns.measured(name))


def _rule_coverage(columns: Columns) -> Column:
    named = ~np.isnan(columns.measured("rule_accuracy"))
    return only(named.any(), named)


def _has_judge(columns: Columns) -> bool:
    return not np.isnan(columns.common("cot_score")).all()


def _hallucination(columns: Columns) -> Column:
    return columns.common("hallucination") if _has_judge(columns) else columns.measured("hallucination")


def _numeric_error(columns: Columns) -> Column:
    return np.fmax(columns.measured("numeric_error"), columns.common("numeric_error"))


def _reasoning(name: str, strong: bool, right: bool) -> Metric:
    """One of the judge's four classes. Without a judge, reasoning is strong if all the rules are named rightly."""

    def derive(columns: Columns) -> Column:
        if _has_judge(columns):
            return columns.common(name)
        grade = columns.measured("rule_accuracy")
        counted = ~np.isnan(grade) & (right | ~columns.right)
        return only(counted, ((grade >= 1) == strong) & (columns.right == right))

    return Metric(name, derive=derive, replaces_common=True)


_PROTOCOL = "Paper's protocol"
_BY_THE_PAPER = (
    Metric(
        "paper",
        "accuracy, paper's protocol",
        share=True,
        unanswered=partial(_missed, "paper"),
        measure=_by_lpips,
        slow=True,
        best_of_n=True,
        leaderboard=_PROTOCOL,
        about="Urgun and Arı's, for drawn panels: right if the stored answer is the nearest of the eight choices. "
        "A valid panel can fail it.",
    ),
    Metric(
        "paper_success_rate",
        "success rate, paper's protocol",
        share=True,
        over="answers",
        slow=True,
        derive=partial(_of_answers, "paper"),
        best_of_n=True,
    ),
    Metric(
        "paper_ssim",
        "accuracy, paper's protocol by SSIM alone",
        share=True,
        unanswered=partial(_missed, "paper_ssim"),
        measure=_by_ssim,
        best_of_n=True,
        leaderboard=_PROTOCOL,
        note="SSIM alone",
    ),
    Metric(
        "paper_ssim_success_rate",
        "success rate, paper's protocol by SSIM alone",
        share=True,
        over="answers",
        derive=partial(_of_answers, "paper_ssim"),
        best_of_n=True,
    ),
)

# The verdict's SSIM and LPIPS are against the nearest valid panel. Summaries give those against the stored answer.
_SIMILARITY = (
    "ssim",
    Metric("ssim", "SSIM", over="right answers", derive=partial(_of_right_answers, "ssim")),
    Metric("lpips", "LPIPS", over="right answers", slow=True, derive=partial(_of_right_answers, "lpips")),
    Metric("iou", "IoU"),
)

CHOICE_METRICS: tuple[Declaration, ...] = (
    Metric(
        "rule_accuracy",
        "rule accuracy",
        share=True,
        unanswered=None,
        over="answers that name rules",
        measure=_named_rules,
        about="The share of a puzzle's rules named rightly, over the answers that name any.",
        chart=True,
    ),
    Metric("rule_coverage", "rule coverage", share=True, derive=_rule_coverage),
    _reasoning("perfect_correct", strong=True, right=True),
    _reasoning("good_correct", strong=False, right=True),
    _reasoning("perfect_wrong", strong=True, right=False),
    _reasoning("poor_wrong", strong=False, right=False),
    Metric("hallucination", derive=_hallucination, replaces_common=True),
    Trait("layout"),
    Trait("rule"),
)

PANEL_METRICS: tuple[Declaration, ...] = (
    *_BY_THE_PAPER,
    *_SIMILARITY,
    *CHOICE_METRICS,
    Metric("numeric_error", derive=_numeric_error, replaces_common=True),
    Metric("minor_deviation", "minor deviation", share=True, unanswered=None, over="answers", measure=_near_misses),
    ErrorType("minor deviation", lambda columns: columns.measured("minor_deviation") == 1),
)

QUESTION_METRICS = tuple(item for item in PANEL_METRICS if item not in _BY_THE_PAPER)
"""For a source whose puzzles have no choices."""
