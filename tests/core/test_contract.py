"""The contract, as a task of another package uses it."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import pytest
from counting import CountControls, CountTask, Level
from hypothesis import given
from hypothesis import strategies as st

import avr_gym
from avr_gym import Family, Session, UserError
from avr_gym.core import references
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.teacher import answer, call

pytestmark = pytest.mark.usefixtures("own_registry")
COUNT = "counting:CountTask"
ZOOM, PEEK = call("zoom", bbox=[0, 0, 500, 500]), call("peek")

words = st.sampled_from(["", "null", "3", "true", "NaN", "a,b", " a", "a&b=c", "@#?+%2C", '"x"', "[1]"]) | st.text()
numbers = st.floats(allow_nan=False, allow_infinity=False)
spans = st.lists(st.integers(-9, 9), min_size=2, max_size=2).map(sorted)
CONTROLS = {
    "black": st.integers(1, 9),
    "noise": numbers,
    "mirrored": st.booleans(),
    "corners": st.sampled_from([3, 4, None]),
    "word": st.none() | words,
    "words": st.none() | st.lists(words, max_size=3),
    "numbers": st.lists(numbers, max_size=3),
    "span": spans,
    "ranges": st.dictionaries(st.sampled_from(["size", "type"]), spans),
}


def solution(session):
    return answer(session.env.task.solution(session.episode.puzzle))


@given(st.fixed_dictionaries({}, optional=CONTROLS), st.none() | words, st.sampled_from([1, 2]))
def test_controls_and_settings_read_back_from_an_id(controls, title, scale):
    read = CountControls.read(controls)
    assert CountControls.from_query(read.to_query()) == read
    session = Session(COUNT, 3, title=title, scale=scale, **controls)
    again = Session.from_id(session.puzzle_id)
    assert (again.puzzle_id, again.episode.puzzle) == (session.puzzle_id, session.episode.puzzle)
    assert again.env.task.settings == session.env.task.settings


def test_a_dial_holds_at_every_level_and_goes_past_the_ladder():
    levels = CountTask.ladder.levels(CountControls.read({"difficulty": "1-2", "black": 9}))
    assert levels == {1: Level(9, 2), 2: Level(9, 3)}
    assert list(CountTask.ladder.levels(CountControls())) == [0, 1]
    assert "There are 9." in Session(COUNT, black=9).observation["text"]
    with pytest.raises(UserError, match="0, 1, 2"):
        avr_gym.make(COUNT, difficulty=3)


def test_the_level_can_change_at_any_reset():
    env, other = avr_gym.make(COUNT), Session(COUNT, difficulty=2)
    assert (env.max_steps, env.tools, len(env.conditions)) == (4, {"zoom": 2, "peek": 2, "reflect": 2}, 2)
    for options, black, steps in [
        ({"difficulty": 1}, 4, 4),
        ({"difficulty": 0}, 3, 2),
        ({"puzzle_id": other.puzzle_id}, 5, 5),
    ]:
        text = env.reset(options=options)[0]["text"]
        assert f"There are {black}." in text
        assert f"You have {steps} steps" in text
        assert [env.step("no")[2] for _ in range(steps)] == [False] * (steps - 1) + [True]


@pytest.mark.parametrize(
    ("settings", "statuses"),
    [
        ({"difficulty": 1}, ["tool", "tool", "refused"]),
        ({"difficulty": 1, "tools": {"zoom": 1, "peek": None}}, ["tool", "tool", "tool"]),
        ({"difficulty": 1, "tools": ["peek"]}, ["refused", "tool", "tool"]),
        ({"difficulty": 0, "max_steps": 4}, ["refused"] * 3),
    ],
)
def test_tools_share_the_calls_of_their_level_unless_the_user_limits_them(settings, statuses):
    session = Session(COUNT, **settings)
    assert [session.reply(reply).status for reply in (ZOOM, PEEK, PEEK)] == statuses
    assert Session.from_id(session.puzzle_id, session.replies).messages(json_safe=True) == session.messages(
        json_safe=True
    )


def test_a_session_offers_only_the_tools_of_its_level():
    low, high = Session(COUNT, difficulty=0), Session(COUNT, difficulty=2)
    assert [schema["function"]["name"] for schema in low.tool_schemas] == ["reflect", "submit"]
    assert low.briefing(COUNT).tool_schemas == low.tool_schemas
    assert "peek" not in low.observation["text"]
    assert "- peek(), at most 3x together with zoom: Tell the first black cell." in high.observation["text"]


def test_a_placebo_takes_its_call_and_tells_nothing():
    real, placebo = Session(COUNT, difficulty=1), Session(COUNT, difficulty=1, placebo=True)
    assert real.reply(ZOOM).text == placebo.reply(ZOOM).text
    assert real.reply(PEEK).text == f"It is {real.episode.puzzle.cells[0]}. 2 steps left."
    assert placebo.reply(PEEK).text == "Done. 2 steps left."
    assert all(step.image.min() == step.image.max() for step in placebo.episode.steps)
    assert placebo.episode.calls_left == real.episode.calls_left
    assert Session.from_id(placebo.puzzle_id).reply(PEEK).text.startswith("Done.")


def test_tools_and_rewards_are_named_by_reference_and_never_by_an_id():
    own = {"tools": ["counting:Shout"], "reward": "counting:brief"}
    session = Session(COUNT, **own)
    assert session.reply(call("shout")).text.startswith("Hello.")
    session.reply(solution(session))
    assert session.reward_terms == {"correct": 1, "steps": -0.25}
    assert session.env.portable_settings == {"tools": {"counting:Shout": None}, "reward": "counting:brief"}
    assert avr_gym.score(session.puzzle_id, session.replies, **session.env.portable_settings) == 0.75
    with pytest.raises(UserError, match="your own"):
        avr_gym.score(session.puzzle_id, session.replies)


@pytest.mark.parametrize(
    "shown",
    [
        "env=unread:Task",
        "env=unread:Id-v0",
        "env=unread.Task",
        "reward=unread:pay",
        "tools=unread:1",
        "task=unread:Task",
    ],
)
def test_an_id_imports_nothing(shown, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "unread.py").write_text("")
    with pytest.raises(UserError):
        avr_gym.score(f"raven-v0/test/0@{shown}", [])
    assert "unread" not in sys.modules


def test_a_task_has_one_id_however_it_is_named():
    task = avr_gym.registry.task_type("RavenFairChoice-v0")
    envs = avr_gym.make("RavenFairChoice-v0"), avr_gym.make(references.reference_to(task)), PuzzleEnv(task)
    assert {Session(env).puzzle_id for env in envs} == {"raven-v0/train/0@env=RavenFairChoice-v0"}


def test_a_file_is_never_taken_for_a_module_of_its_name(tmp_path):
    (tmp_path / "json.py").write_text("def loads(episode): return 1")
    with pytest.raises(UserError, match="another module is called json"):
        references.load(f"{tmp_path}/json.py:loads")


@pytest.mark.parametrize(
    ("name", "env_id", "words"),
    [
        ("export", "A-v0", "cannot be called"),
        ("score", "A-v0", "cannot be called"),
        ("count", "RavenFair-v0", "both use"),
    ],
)
def test_a_family_cannot_take_a_name_that_is_in_use(name, env_id, words):
    with pytest.raises(UserError, match=words):
        avr_gym.register(Family("counting", name, "Count", "count-v0", {env_id: COUNT}))


def test_sessions_run_at_once_and_are_rebuilt_from_their_replies():
    def play(index):
        session = Session(COUNT, index, difficulty=2, view="both")
        for reply in (ZOOM, "", PEEK, solution(session)):
            session.reply(reply)
        return session

    with ThreadPoolExecutor(8) as pool:
        sessions = list(pool.map(play, range(64)))
    for index, session in enumerate(sessions):
        chat = json.loads(json.dumps(session.messages(json_safe=True)))
        assert (session.done, session.reward, session.episode.puzzle) == (True, 1, play(index).episode.puzzle)
        assert Session.from_id(session.puzzle_id, session.replies).messages(json_safe=True) == chat
        assert Session.from_id(session.puzzle_id, chat).reward == 1


def test_a_session_leaves_its_environment_as_it_is():
    env = gym.make("RavenFairChoice-v0")
    env.reset(seed=0)
    Session(env, 1).reply("<answer>1</answer>")
    assert env.unwrapped.episode.steps == []
    with pytest.raises(UserError, match="no settings"):
        Session.from_id(env.unwrapped.episode.puzzle_id, (), env, reward="exact")


PLUG_IN = """
from avr_gym import Family, register
FAMILY = register(Family(__name__, "count", "Count", "count-v0", {"Count-v0": "counting:CountTask"}))
"""
ENTRY_POINTS = """
[avr_gym.families]
count = plug_in:FAMILY
broken = absent_module:FAMILY
[avr_gym.tools]
shout = counting:Shout
[avr_gym.rewards]
brief = counting:brief
[avr_gym.agents]
counter = counting:Counter
"""
USE = """
import avr_agents, avr_gym, plug_in
assert avr_gym.count is plug_in
summary = avr_agents.evaluate("counter", "Count-v0", episodes=2, env_settings={"tools": ["shout"], "reward": "brief"})
session = avr_gym.Session("Count-v0", tools=["shout"], reward="brief")
print(summary["accuracy"], session.env.tools, session.give_up().reward_terms)
"""


@pytest.mark.parametrize("first", ["avr_gym", "plug_in", "counting"])
def test_entry_points_work_whichever_is_imported_first(first, tmp_path):
    (tmp_path / "plug_in.py").write_text(PLUG_IN)
    (info := tmp_path / "plug_in-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: plug-in\nVersion: 1\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    command = [sys.executable, "-c", f"import {first}{USE}"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1:] == ["1.0 {'shout': 1} {'correct': 0.0, 'steps': -0.0}"], done.stderr
    assert "the family broken is left out" in done.stderr
