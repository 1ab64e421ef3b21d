"""How much a submitted panel earns. docs/raven.md gives the reasons."""

from functools import cache

from avr_gym.core.task import Judgement
from avr_gym.families.raven import verdict
from avr_gym.families.raven.drawing import DIVIDERS, draw_panel
from avr_gym.families.raven.layouts import LAYOUTS
from avr_gym.families.raven.panels import Panel
from avr_gym.families.raven.puzzle import RavenPuzzle
from avr_gym.imaging.images import Image
from avr_gym.imaging.lpips import lpips_distances
from avr_gym.imaging.similarity import ink_iou, ssim


@cache
def _blank(layout: str) -> Image:
    return draw_panel(Panel(layout, ()))


def _rescaled(value: float, floor: float) -> float:
    """0 for what a panel with no objects gets, 1 for the reference."""
    return min(max((value - floor) / (1 - floor), 0.0), 1.0)


def describe_mistakes(layout: str, mistakes: list[tuple[int, str]]) -> tuple[str, ...]:
    components = LAYOUTS[layout].components
    return tuple([f"{components[index].name} {attribute}".lstrip() for index, attribute in mistakes])


def judge_panel(puzzle: RavenPuzzle, panel: Panel, *, perceptual: bool = False) -> Judgement:
    if panel.layout == puzzle.layout and panel.objects:
        judged = verdict.judge(puzzle.readings, panel)
        mistakes = judged.mistakes
        if not mistakes:
            return Judgement(True, 1.0, 1.0, 1.0, {"ssim": 1.0, "iou": 1.0} | ({"lpips": 0.0} if perceptual else {}))
        reference = judged.reference()
    else:
        mistakes, reference = [], puzzle.answer

    drawn, wanted = draw_panel(panel, divider=False), draw_panel(reference, divider=False)
    iou = ink_iou(drawn, wanted)
    for image, layout in ((drawn, panel.layout), (wanted, puzzle.layout)):
        if layout in DIVIDERS:
            image[DIVIDERS[layout]] = 0
    metrics = {"ssim": ssim(drawn, wanted), "iou": iou}
    blank = _blank(puzzle.layout)
    if perceptual:
        metrics["lpips"], blank_distance = lpips_distances(wanted, [drawn, blank])
    if not mistakes:
        return Judgement(False, 0.0, 0.0, 0.0, metrics, ("layout" if panel.layout != puzzle.layout else "no objects",))

    parts = [_rescaled(metrics["ssim"], ssim(wanted, blank)), metrics["iou"]]
    if perceptual:
        parts.append(_rescaled(1 - metrics["lpips"], 1 - blank_distance))
    similarity = sum(parts) / len(parts)
    reward = (1 + similarity) / 2 ** (len(mistakes) + 1)
    right = 1 - len(mistakes) / (len(verdict.JUDGED) * len(judged.fits))
    return Judgement(False, reward, similarity, right, metrics, describe_mistakes(puzzle.layout, mistakes))


def nearest_by_ssim(puzzle: RavenPuzzle, panel: Panel) -> bool:
    """Half of Urgun and Arı's protocol: the stored answer is the choice nearest to the submission by SSIM.

    The search stops at the first choice that is nearer. A tie goes to the earlier choice.
    """
    drawn, choices, target = draw_panel(panel), puzzle.shown_choices, puzzle.target
    own = -ssim(drawn, draw_panel(choices[target])), target
    return all((-ssim(drawn, draw_panel(choices[i])), i) > own for i in range(len(choices)) if i != target)


def right_by_paper(puzzle: RavenPuzzle, panel: Panel) -> bool:
    """Their whole protocol: it is the nearest by LPIPS too."""
    if not nearest_by_ssim(puzzle, panel):
        return False
    distances = lpips_distances(draw_panel(panel), [draw_panel(choice) for choice in puzzle.shown_choices])
    return distances.index(min(distances)) == puzzle.target
