"""Judges an answer's box and features."""

from avr_gym.core.boxes import iou
from avr_gym.core.task import Judgement
from avr_gym.families.odd_one_out.answers import FeaturesAnswer
from avr_gym.families.odd_one_out.features import FEATURES, Features
from avr_gym.families.odd_one_out.puzzle import OddPuzzle

FOUND_AT_IOU = 0.5
_IOU_WEIGHT = 1.2


def f1(named: Features, truth: Features) -> float:
    return 2 * len(set(named) & set(truth)) / (len(named) + len(truth))


def feature_credit(named: Features, truth: Features) -> float:
    """F1, rescaled so that naming all seven features earns nothing unless all seven are right."""
    blind = f1(FEATURES, truth) if truth != FEATURES else 0.0
    return max(0.0, (f1(named, truth) - blind) / (1 - blind))


def judge(puzzle: OddPuzzle, answer: FeaturesAnswer) -> Judgement:
    named, truth = answer.features, puzzle.features
    mistakes = [f"The item also differs in {name}, which is not named." for name in truth if name not in named]
    mistakes += [f"The item does not differ in {name}." for name in FEATURES if name in named and name not in truth]
    if not set(named) <= set(FEATURES):
        mistakes.append("The answer names something that is not a feature.")
    metrics, quality, overlap = {"f1": f1(named, truth)}, feature_credit(named, truth), 0.0
    if puzzle.box is not None:
        assert answer.bbox is not None
        # Without the rounding, a change of units could put an IoU of exactly a half on either side of the threshold.
        metrics["iou"] = overlap = round(iou(puzzle.frame.to_pixels(answer.bbox), puzzle.box), 9)
        quality = (_IOU_WEIGHT * overlap + quality * min(1.0, overlap / FOUND_AT_IOU)) / (_IOU_WEIGHT + 1)
        if overlap < FOUND_AT_IOU:
            mistakes.insert(0, f"The box has an IoU of {overlap:.3f} with the odd item; it takes {FOUND_AT_IOU}.")
    reward = quality / 2 if mistakes else quality
    return Judgement(not mistakes, reward, overlap, metrics["f1"], metrics, tuple(mistakes))
