"""A high level's puzzle can take a second to make, so no command makes one twice."""

from collections import Counter

import pytest

import avr_gym
from avr_agents import Run, evaluate
from avr_gym.core import catalog
from avr_gym.core.generation import LadderGenerator
from avr_gym.core.teacher import Habits
from avr_gym.export import export
from avr_training.traces.pipeline import make_traces

ENV = "LogicMatrix-v0"


@pytest.fixture
def made(monkeypatch):
    """How often each puzzle was made. All count as slow."""
    counts, generate = Counter(), LadderGenerator.__call__
    monkeypatch.setattr(catalog, "_SLOW_SECONDS", -1)
    monkeypatch.setattr(LadderGenerator, "__call__", lambda self, name: counts.update([name]) or generate(self, name))
    return counts


def test_traces_of_one_kind_make_only_their_own_puzzles(made, tmp_path):
    assert make_traces(ENV, {"difficulty": 0}, tmp_path, episodes=20, habits=Habits())["kept"] == 20
    assert list(made.values()) == [1] * 20


def test_repeated_runs_and_their_replays_share_a_puzzle(made, tmp_path):
    evaluate("random", ENV, episodes=2, runs=3, difficulty=0, out=tmp_path, progress=False)
    assert list(made.values()) == [1, 1]
    run = Run(tmp_path)
    for record in run.episodes():
        assert [step.reply for step in run.replay(record).steps] == [step["reply"] for step in record["steps"]]
    assert max(made.values()) <= 2


def test_a_group_of_replies_is_scored_on_one_puzzle(made):
    first, second = (avr_gym.Session(ENV, index, difficulty=0) for index in (70, 71))
    right = [session.env.task.solution(session.episode.puzzle) for session in (first, second)]
    made.clear()
    paid = [avr_gym.score(session.puzzle_id, [given]) == 1 for session in (first, second) for given in right]
    assert paid == [True, False, False, True]
    assert list(made.values()) == [1, 1]


def test_sessions_that_share_details_draw_a_region_once_and_show_the_same(monkeypatch):
    first = avr_gym.Session("ZoomSearch-v0", 3, difficulty=2)
    zooms = [{"name": "zoom", "arguments": {"bbox": [100, 300, side, side + 200]}} for side in (300, 400, 300)]
    alone = [first.restarted().reply(zoom).image for zoom in zooms]
    task, drawn = first.episode.task, []
    detail = task.detail
    monkeypatch.setattr(task, "detail", lambda *given: drawn.append(given[-1]) or detail(*given))
    first.episode.details = {}
    assert all((first.restarted().reply(zoom).image == image).all() for zoom, image in zip(zooms, alone))
    assert len(drawn) == len(set(drawn)) == 2


def test_a_group_of_replies_is_scored_on_one_puzzle_of_a_source(made, tmp_path):
    export(ENV, tmp_path / "p.jsonl", size=2, difficulty=0)
    session = avr_gym.Session(ENV, 1, source=tmp_path / "p.jsonl")
    right = session.env.task.solution(session.episode.puzzle)
    made.clear()
    assert session.env.max_steps == session.episode.conditions.max_steps
    assert [avr_gym.score(session.puzzle_id, given, source=tmp_path / "p.jsonl") for given in (right, "?")] == [1, 0]
    assert made.total() == 1
