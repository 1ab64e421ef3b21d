import json
import random

import pytest
from logic_matrices import ENV, is_right, puzzles

import avr_gym
from avr_gym.families.logic_matrix.answers import PanelAnswer
from avr_gym.families.logic_matrix.lattice import LAYERS, names

TASK = avr_gym.make(ENV).task


def judged(puzzle, answer):
    return TASK.judge(puzzle, PanelAnswer.model_validate(answer))


@pytest.mark.parametrize("difficulty", range(10))
def test_a_plain_judge_agrees_on_right_answers_and_near_misses(difficulty):
    rng = random.Random(difficulty)
    for puzzle in puzzles(8, difficulty=difficulty):
        data = puzzle.to_dict()
        assert judged(puzzle, data["answer"]).reward == 1
        for layer in LAYERS:
            changed = set(data["answer"].get(layer, ())) ^ {rng.choice(names(layer, data["lattice"] + 1))}
            answer = data["answer"] | {layer: sorted(changed)}
            verdict = judged(puzzle, answer)
            assert verdict.correct == is_right(data, answer) == (layer in data["noise"])
            assert verdict.correct or (verdict.reward < 0.5 and verdict.metrics["iou"] < 1)


def test_a_wrong_answer_earns_for_its_whole_layers_and_is_explained():
    puzzle = puzzles(8, difficulty=5)[0]
    dots = puzzle.answer()["dots"]
    verdict = judged(puzzle, puzzle.answer() | {"dots": [*dots[1:], "g7"]})
    assert (verdict.reward, verdict.metrics["dots"], verdict.metrics["shapes"]) == (0.25, 0, 1)
    assert verdict.mistakes == (f"dots: {dots[0]} missing; g7 should not be there",)


def test_noise_changes_no_score():
    puzzle = puzzles(8, difficulty=4)[0]
    (noise,), wrong = puzzle.noise, {layer: given[1:] for layer, given in puzzle.answer().items()}
    assert judged(puzzle, wrong) == judged(puzzle, wrong | {noise: names(noise, 4)})


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ({"Dots": "B2, a1 a1"}, {"dots": ("a1", "b2")}),
        ({"diamonds": ["**c3**"], "dots": None, "lines": "none"}, {"shapes": ("c3",)}),
        ({"edge": ["b1 – a1", "a2a1"]}, {"edges": ("a1-b1", "a1-a2")}),
        ({"lines": ["row 2", 3, "Column A"]}, {"lines": ("a", "2", "3")}),
        ({"dots": []}, {}),
    ],
)
def test_an_answer_is_read_however_it_is_spelled(given, read):
    session = avr_gym.Session(ENV, 0)
    session.reply(f"<answer>{json.dumps(given)}</answer>")
    assert session.episode.answer.layers() == read


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"panel": 3},
        {"dots": [[1, 2]]},
        {"dots": ["h1"]},
        {"dots": ["a1-c1"]},
        {"dots": "a1 " * 1000},
        {"dots": ["a1"], "dot": ["a2"]},
        {"edges": ["a1-c1"]},
        {"lines": [True]},
    ],
)
def test_a_malformed_answer_does_not_end_the_episode(given):
    session = avr_gym.Session(ENV, 0)
    session.reply(f"<answer>{json.dumps(given)}</answer>")
    assert not session.done


def test_two_different_answers_in_one_reply_are_not_taken_for_one():
    session = avr_gym.Session(ENV, 0)
    session.reply('Answer: {"dots": ["a1"]}\nHmm. {"dots": ["b2"]}')
    assert not session.done
    assert '"dots", "shapes"' in session.reply("<answer>[1, 2]</answer>").text
