import random

import numpy as np
import pytest
from skimage.metrics import structural_similarity

import avr_gym
from avr_gym.families.raven.answers import PanelAnswer
from avr_gym.families.raven.choices import _changeable, _changed
from avr_gym.families.raven.drawing import draw_panel
from avr_gym.families.raven.layouts import LAYOUTS
from avr_gym.families.raven.metrics import near_misses, rule_metrics
from avr_gym.families.raven.panels import Item, Panel
from avr_gym.families.raven.puzzle import Label, RavenPuzzle
from avr_gym.families.raven.scoring import judge_panel, nearest_by_ssim


def halves(left, right):
    return Panel("left_right", (Item(0, *left), Item(1, *right)))


STILL = halves((0, 3, 4), (4, 2, 7))
LABELS = tuple(Label(c, name, "constant") for c in (0, 1) for name in ("position", "shape", "size", "color"))
PUZZLE = RavenPuzzle("still", "test", (STILL,) * 8, STILL, LABELS)


def test_the_reward_is_the_documented_formula():
    given, reference = halves((1, 3, 4, 45), (4, 2, 5)), halves((0, 3, 4, 45), (4, 2, 7))
    a, b, blank = (draw_panel(panel) for panel in (given, reference, Panel("left_right", ())))
    ssim, floor = (structural_similarity(image, b, data_range=255) for image in (a, blank))
    inks = 255 - np.delete([a, b], 80, axis=2).astype(float)
    iou = inks.min(axis=0).sum() / inks.max(axis=0).sum()
    judged = judge_panel(PUZZLE, given)
    assert judged.mistakes == ("left shape", "right color")
    assert judged.metrics == pytest.approx({"ssim": ssim, "iou": iou}, abs=1e-6)
    assert judged.reward == pytest.approx((1 + ((ssim - floor) / (1 - floor) + iou) / 2) / 8, abs=1e-6)
    assert judged.attributes == 6 / 8


def test_a_blank_or_another_layout_earns_nothing_and_an_empty_component_is_four_mistakes():
    assert judge_panel(PUZZLE, Panel("left_right", ())).reward == 0
    assert judge_panel(PUZZLE, STILL._replace(layout="up_down")).reward == 0
    assert len(judge_panel(PUZZLE, Panel("left_right", STILL.objects[:1])).mistakes) == 4


def test_more_mistakes_never_earn_more(generated):
    rng = random.Random(0)
    for puzzle in generated[:700]:
        components = LAYOUTS[puzzle.layout].components
        changes = [change for change in _changeable(components, puzzle.readings) if change[1] != "number"]
        panel, earned = puzzle.answer, []
        for index, attribute in rng.sample(changes, len(changes)):
            parts = [panel.part(component) for component in components]
            parts[index] = _changed(rng.random, components[index], parts[index], attribute)
            panel = Panel(puzzle.layout, sum(parts, ()))
            judged = judge_panel(puzzle, panel)
            assert judged.reward == 1 if judged.correct else 0 < judged.reward <= 0.5
            earned.append((len(judged.mistakes), judged.reward))
        assert all(worse[1] <= better[1] for better in earned for worse in earned if worse[0] > better[0])
        assert judge_panel(puzzle, puzzle.answer).reward == 1


def test_objects_with_their_own_values_are_paired_by_slot_and_then_in_order():
    def grid(*slots):
        return Panel("grid_2x2", tuple(Item(slot, k, k, k) for k, slot in enumerate(slots)))

    puzzle = RavenPuzzle("mixed", "test", (grid(0, 1),) * 8, grid(0, 1), ())
    assert judge_panel(puzzle, grid(2, 3)).mistakes == ("arrangement",)
    assert judge_panel(puzzle, grid(0)).mistakes == ("arrangement",)
    swapped = Panel("grid_2x2", (Item(0, 1, 1, 1), Item(1, 0, 0, 0)))
    assert judge_panel(puzzle, swapped).mistakes == ("shape", "size", "color")
    assert len(judge_panel(puzzle, swapped._replace(objects=swapped.objects[:1])).mistakes) == 4


@pytest.mark.parametrize(
    ("left", "numeric", "minor"),
    [
        ((0, 3, 4), 0, 0),
        ((0, 3, 5), 1, 1),
        ((0, 4, 4), 1, 1),
        ((0, 3.4, 4), 0, 1),
        ((0, 3, 6), 1, 0),
        ((1, 3, 5), 0, 0),
    ],
)
def test_error_types(left, numeric, minor):
    figures = near_misses(PUZZLE, halves(left, (4, 2, 7)))
    assert (figures["numeric_error"], figures["minor_deviation"]) == (numeric, minor)


def named(puzzle, labels):
    answer = PanelAnswer.model_validate(puzzle.answer.to_dict() | {"rules": [label._asdict() for label in labels]})
    return rule_metrics(puzzle, answer.rules)


def test_rule_accuracy(generated):
    assert all(named(p, p.rules) == {"rule_accuracy": 1, "hallucination": 0} for p in generated[:200])
    assert named(PUZZLE, []) == {}
    assert named(PUZZLE, LABELS[:2]) == {"rule_accuracy": 0.25, "hallucination": 0}
    assert named(PUZZLE, [*LABELS[:2], Label(0, "shape", "progression")]) == {
        "rule_accuracy": 0.125,
        "hallucination": 1,
    }


def test_the_papers_protocol_by_ssim_accepts_the_answer_and_no_other_choice(generated):
    for puzzle in generated[:14]:
        found = [nearest_by_ssim(puzzle, choice) for choice in puzzle.choices]
        assert found == [float(i == puzzle.target) for i in range(8)]


@pytest.mark.extras
@pytest.mark.xdist_group("torch")
def test_the_rewards_that_use_lpips():
    pytest.importorskip("lpips")
    env = avr_gym.make("RavenFair-v0")
    puzzle_id = env.reset(options={"index": 0})[1]["puzzle_id"]
    right, wrong = env.puzzle.answer.to_dict(), env.puzzle.choices[env.puzzle.target - 1].to_dict()
    assert [avr_gym.score(puzzle_id, answer, reward="paper") for answer in (right, wrong)] == [1, 0]
    assert avr_gym.score(puzzle_id, right, reward="perceptual") == 1
    episode = avr_gym.replay(puzzle_id, wrong, reward="perceptual")
    assert 0 < episode.reward <= 0.5
    assert episode.reward != avr_gym.score(puzzle_id, wrong)
    assert 0 < episode.metrics["lpips"] < 1
