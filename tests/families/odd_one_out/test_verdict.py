import dataclasses
from types import SimpleNamespace

import numpy as np
import pytest
from samples import first_puzzles

import avr_gym
from avr_gym.core.metrics import LabelF1
from avr_gym.families.odd_one_out import FEATURES, verdict
from avr_gym.families.odd_one_out.answers import BoxAnswer
from avr_gym.families.odd_one_out.features import read_features
from avr_gym.families.odd_one_out.metrics import BOX_METRICS

BOX = [100, 100, 200, 200]


def puzzle_with(*features):
    scene = avr_gym.make("OddOneOut-v0", image_size=1000).catalog.get(0)[1]
    return dataclasses.replace(scene, box=tuple(BOX), features=features)


@pytest.mark.parametrize(
    ("truth", "bbox", "named", "correct", "reward"),
    [
        (["color"], BOX, ["color"], True, 1.0),
        (["color"], [100, 100, 200, 150], ["color"], True, 1.6 / 2.2),
        (["color"], [100, 100, 200, 125], ["color"], False, (0.3 + 0.5) / 2.2 / 2),
        (["color"], BOX, ["size"], False, 1.2 / 2.2 / 2),
        (["color"], BOX, [], False, 1.2 / 2.2 / 2),
        (["color"], BOX, FEATURES, False, 1.2 / 2.2 / 2),
        (["color"], BOX, ["color", "smell"], False, (1.2 + 5 / 9) / 2.2 / 2),
        (["color", "size"], BOX, ["size"], False, (1.2 + 0.4) / 2.2 / 2),
        (["color"], [300, 300, 400, 400], ["color"], False, 0.0),
        (FEATURES, BOX, FEATURES, True, 1.0),
        (FEATURES, BOX, ["color"], False, (1.2 + 0.25) / 2.2 / 2),
    ],
)
def test_rewards_worked_out_by_hand(truth, bbox, named, correct, reward):
    judgement = verdict.judge(puzzle_with(*truth), BoxAnswer(bbox=bbox, features=named))
    assert (judgement.correct, not judgement.mistakes) == (correct, correct)
    assert judgement.reward == pytest.approx(reward)


@pytest.mark.parametrize(
    "given", ["Size, Colour.", ["SIZE", "color", "size"], "colors and size", "color;size", "['color', 'size']"]
)
def test_names_are_read_as_people_write_them(given):
    assert read_features(given) == ("color", "size")


@pytest.mark.parametrize(
    "answer",
    [
        {"bbox": BOX},
        {"features": ["color"]},
        {"bbox": BOX, "features": [1]},
        {"bbox": [200, 100, 100, 200], "features": ["color"]},
        {"bbox": [1000, 0, 1100, 50], "features": ["color"]},
    ],
)
def test_a_malformed_answer_costs_a_step_only(answer):
    env = avr_gym.make("OddOneOut-v0")
    env.reset(seed=0)
    assert env.step({"name": "submit", "arguments": answer})[1:3] == (0.0, False)
    assert env.step(env.task.solution(env.puzzle))[1:3] == (1.0, True)


def test_counts_cover_the_features_of_the_data_set():
    (labels,) = (item for item in BOX_METRICS if isinstance(item, LabelF1))
    answer = SimpleNamespace(features=("size", "focus"))
    counts = labels.counts(SimpleNamespace(puzzle=puzzle_with("color"), answer=answer))
    assert len(counts) == 9
    assert {name for name, count in counts.items() if count} == {"fn/color", "fp/size"}


def test_reflect_blacks_out_the_draft_and_nothing_else():
    env = avr_gym.make("OddOneOut-v0", coordinates="pixels")
    expected = env.reset(seed=0)[0]["image"]
    expected[20:90, 10:40] = 0
    obs, *_ = env.step({"name": "reflect", "arguments": {"draft": {"bbox": [10, 20, 40, 90], "features": "size"}}})
    assert np.array_equal(obs["image"], expected)
    assert env.episode.picture[20:90, 10:40].all()


def test_blind_answers_earn_next_to_nothing():
    puzzles = first_puzzles("OddOneOut-v0", 2000, split="test")
    centres = [(73, 73), (500, 500), (927, 357)]
    boxes = [[0, 0, 1000, 1000], *([x - r, y - r, x + r, y + r] for x, y in centres for r in (30, 55))]
    for bbox in boxes:
        for named in (["color"], ["size"], FEATURES):
            answer = BoxAnswer(bbox=bbox, features=named)
            judged = [verdict.judge(puzzle, answer) for puzzle in puzzles]
            assert np.mean([judgement.reward for judgement in judged]) < 0.015
            assert np.mean([judgement.correct for judgement in judged]) < 0.01


def test_discrete_actions_are_the_cells_then_canny_and_color():
    env = avr_gym.make("OddOneOutDiscrete-v0", features=["color"])
    image = env.reset(seed=3)[0]
    y, x = np.argwhere((image == env.puzzle.content.odd_color).all(axis=2)).mean(axis=0)
    cell = int(y // 16 * 7 + x // 16)
    assert set(np.unique(env.step(49)[0])) == {0, 255}
    assert env.step(50)[4]["new_image"]
    assert [step.action for step in env.episode.steps] == ["canny", "color"]
    assert env.step(cell)[1:3] == (1.0, True)
    env.reset(seed=3)
    assert env.step((cell + 1) % 49)[1:3] == (0.0, True)
