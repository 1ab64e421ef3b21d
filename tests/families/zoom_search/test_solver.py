import itertools
import re

import pytest
from zoom_searches import ENV, session_at

import avr_agents
import avr_gym
from avr_gym.core.teacher import Habits
from avr_gym.families.zoom_search.solver import SolverAgent
from avr_gym.families.zoom_search.teacher import ZoomSearchTeacher
from avr_gym.families.zoom_search.wording import read_level
from avr_gym.testing import solver_accuracy


@pytest.mark.parametrize("settings", [{"tools": False}, {"placebo": True}, {"max_steps": 1}, {"prompt": "Find it."}])
def test_a_solver_that_cannot_see_guesses(settings):
    right = 0
    # A prompt that states no level is taken for level 0, which also solves level 1, on the same canvas.
    lowest = 2 if "prompt" in settings else 0
    for difficulty, index in itertools.product(range(lowest, 10), range(4)):
        session, agent = session_at(difficulty, index, **settings), SolverAgent()
        agent.briefing = session.briefing(ENV)
        while not session.done:
            step = session.reply(agent.act(session.observation))
        assert step.status == "answer"
        right += session.episode.correct
    assert right <= 1


def test_the_solver_works_in_pixels_too():
    assert set(solver_accuracy(ENV, 1, coordinates="pixels").values()) == {1}


@pytest.mark.parametrize("difficulty", range(10))
def test_the_prompt_states_the_level(difficulty):
    episode = session_at(difficulty).episode
    assert read_level(episode.prompt) == episode.puzzle.level


@pytest.mark.parametrize(("agent", "difficulty"), [("copy", 2), ("copy", 5), ("guess", 6), ("any-tile", 3)])
def test_shortcuts_fail(agent, difficulty):
    summary = avr_agents.evaluate(agent, ENV, episodes=15, progress=False, difficulty=difficulty)
    assert summary["accuracy"] == 0


@pytest.mark.parametrize("difficulty", [0, 1, 4, 5])
def test_a_trace_names_only_marks_that_it_has_just_seen(difficulty):
    session = session_at(difficulty)
    search, frame, seen, named = session.episode.puzzle, session.env.task.frame, [], 0
    layout = search.level.layout
    for reply in ZoomSearchTeacher(session.env.task, Habits(tools="never")).write(session.episode, False):
        for name, digits in re.findall(r"(\w+) has the mark ([\d ]+)", reply):
            assert [layout.tile(name)] == seen
            assert search.marks[seen[0]] == tuple(map(int, digits.split()))
            named += 1
        step = session.reply(reply)
        seen = layout.legible(frame.around(frame.to_pixels(step.arguments["bbox"]))) if step.action == "zoom" else []
    assert session.episode.correct
    assert named == len(session.replies) - 1 <= search.level.need


def test_the_teacher_writes_no_trace_without_zooms():
    session = session_at(0, tools=False)
    with pytest.raises(avr_gym.UserError, match="zooms"):
        ZoomSearchTeacher(session.env.task, Habits()).write(session.episode, True)
