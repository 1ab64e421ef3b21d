"""Replies and shortcuts."""

import json

import pytest

import avr_gym
from avr_gym.families.folding import baselines, verdict, wording
from avr_gym.families.folding.solver import SolverAgent


def session(**settings):
    return avr_gym.Session(avr_gym.make("Folding-v0", split="test", **settings), 0)


@pytest.mark.parametrize(
    "write",
    [
        lambda holes: json.dumps({"holes": [list(hole) for hole in holes]}),
        lambda holes: json.dumps([list(hole) for hole in holes * 2]),
        lambda holes: json.dumps(
            {"holes": [{"row": r, "col": c, "shape": s.title().replace("-", " ")} for r, c, s in holes]}
        ),
        wording.hole_words,
    ],
)
def test_an_answer_is_read_however_it_is_written(write):
    played = session(difficulty=3)
    played.reply(f"<answer>{write(played.episode.puzzle.holes)}</answer>")
    assert played.reward == 1


@pytest.mark.parametrize(
    "holes", [[[1, 1, "up"], [1, 1, "down"]], [[0, 1]], [[1, 17]], [[1, 1, "star"]], [[True, 1]], [[1, 1]] * 65]
)
def test_a_malformed_answer_is_asked_for_again(holes):
    played = session()
    played.reply(f"<answer>{json.dumps({'holes': holes})}</answer>")
    assert not played.done


@pytest.mark.parametrize("holes", [[], [[16, 16]]])
def test_no_holes_and_holes_off_the_sheet_earn_nothing(holes):
    played = session(difficulty=0)
    played.reply(f"<answer>{json.dumps({'holes': holes})}</answer>")
    assert played.done
    assert played.reward == 0


@pytest.mark.parametrize("view", ["image", "text"])
def test_the_solver_needs_neither_our_prompt_nor_tools(view):
    played = session(difficulty=9, view=view, prompt="1. Think.\nHint: none.", tools=[])
    played.reply(SolverAgent().act(played.observation))
    assert played.reward == 1


@pytest.mark.parametrize(("difficulty", "told"), [(0, True), (4, True), (5, False), (7, False), (9, False)])
def test_the_prompt_tells_how_creases_are_drawn_only_where_one_is_shown(difficulty, told):
    assert ("dashed" in session(difficulty=difficulty).observation["text"]) == told


@pytest.mark.parametrize("difficulty", [0, 3, 4, 6])
def test_shortcuts_do_not_pay(difficulty):
    env = avr_gym.make("Folding-v0", split="test", difficulty=difficulty, view="text")
    sessions = [avr_gym.Session(env, index) for index in range(100)]
    for agent in [baselines.CopyAgent(), baselines.NearestAgent(), *([baselines.GuessAgent()] if difficulty else [])]:
        verdicts = []
        for played in sessions:
            agent.briefing, puzzle = played.briefing("Folding-v0"), played.episode.puzzle
            verdicts.append(verdict.judge(puzzle, agent.holes(puzzle.question)))
        assert sum(one.correct for one in verdicts) <= 2
        assert sum(one.reward for one in verdicts) <= 10
