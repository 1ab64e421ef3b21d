"""Figures for evaluation that no reward needs: the paper's protocol, error types and the rules an answer names."""

from collections.abc import Sequence

from avr_gym.families.raven import verdict
from avr_gym.families.raven.answers import RuleClaim
from avr_gym.families.raven.controls import ARRANGEMENTS
from avr_gym.families.raven.drawing import draw_panel
from avr_gym.families.raven.layouts import ATTRIBUTES
from avr_gym.families.raven.panels import Panel
from avr_gym.families.raven.puzzle import Label, RavenPuzzle
from avr_gym.families.raven.scoring import nearest_by_ssim, right_by_paper
from avr_gym.imaging.lpips import lpips_distances
from avr_gym.imaging.similarity import ssim

_ONE_STEP = 1.0 + 1e-6


def panel_figures(puzzle: RavenPuzzle, panel: Panel, lpips: bool) -> dict[str, float]:
    figures = _error_types(puzzle, panel)
    if puzzle.choices:
        drawn, stored = draw_panel(panel), draw_panel(puzzle.shown_choices[puzzle.target])
        figures |= {"ssim": ssim(drawn, stored), "paper_ssim": float(nearest_by_ssim(puzzle, panel))}
        if lpips:
            figures |= {"lpips": lpips_distances(drawn, [stored])[0], "paper": float(right_by_paper(puzzle, panel))}
    return figures


def _error_types(puzzle: RavenPuzzle, panel: Panel) -> dict[str, float]:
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


def rule_figures(puzzle: RavenPuzzle, claims: Sequence[RuleClaim] | None) -> dict[str, float]:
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


PANEL_METRICS = ("ssim", "iou")
CHOICE_METRICS = ()
