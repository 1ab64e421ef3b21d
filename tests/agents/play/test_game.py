import json

import pytest

import avr_gym
from avr_agents import Run, evaluate
from avr_agents.evaluation.interactive import InteractiveRun
from avr_agents.play.game import Game
from avr_agents.reports.boards import Standings
from avr_agents.runs.writer import RunWriter
from avr_gym import ENV_IDS, UserError
from avr_gym.registry import task_type


def solution(env_id, index):
    env = avr_gym.make(env_id, split="test")
    env.reset(options={"index": index})
    return {"name": "submit", "arguments": env.task.solution(env.puzzle)}


def act(game, action):
    game.act(game.state()["turn"], action)
    return game.state()


def advance(game):
    game.advance(game.state()["turn"])
    return game.state()


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_a_person_is_ranked_with_agents_and_can_stop_and_go_on(env_id, tmp_path):
    for index, episodes in enumerate([2, None]):
        game = Game(InteractiveRun(env_id, name="me", episodes=episodes, out=tmp_path / "me"))
        assert game.state()["index"] == index
        assert act(game, solution(env_id, index))["verdict"]["correct"]
        assert ("finished" in advance(game)) == game.run.close()["finished"] == bool(index)
    evaluate("random", env_id, episodes=2, out=tmp_path / "random", progress=False)
    standings = Standings([Run(tmp_path / "random"), Run(tmp_path / "me")])
    assert [[entry.label for entry in board.entries if entry.rank] for board in standings.boards] == [["me", "random"]]
    assert standings.within[0, 1].puzzles == 2


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_before_the_answer_only_the_pictures_depend_on_the_puzzle(env_id, tmp_path):
    # A level has a prompt and a budget of its own.
    settings = {"difficulty": 0} if task_type(env_id).ladder else {}
    game, seen = Game(InteractiveRun(env_id, settings, out=tmp_path)), []
    for _ in range(3):
        state = act(game, {"name": "canny", "arguments": {}})
        assert len(state.pop("images")) == 1 + ("image" in state["steps"][0])
        # A form may be made for what the picture shows, such as the size of a grid.
        right, form = game.run.env.task.solution(game.run.session.episode.puzzle), json.dumps(state.pop("form"))
        assert not any(json.dumps(part) in form for part in right.values() if len(json.dumps(part)) > 40)
        counters = dict.fromkeys(("turn", "index", "puzzle", "played", "right"))
        seen.append(json.dumps([game.page(), state | counters]))
        act(game, right)
        advance(game)
    game.run.close()
    assert len(set(seen)) == 1


def test_a_puzzle_cannot_be_skipped_or_answered_twice_and_limits_hold(tmp_path):
    game = Game(InteractiveRun("RavenFairChoice-v0", out=tmp_path))
    first, reflect = game.state(), {"name": "reflect", "arguments": {"draft": {"choice": 1}}}
    assert advance(game) == first
    assert [act(game, reflect)["steps"][-1]["status"] for _ in range(3)] == ["tool", "tool", "refused"]
    game.act(first["turn"], {"choice": 1})
    assert "verdict" not in game.state()
    right = solution("RavenFairChoice-v0", 0)
    ended = act(game, {"choice": right["arguments"]["choice"] % 8 + 1})
    assert act(game, right) == ended
    assert game.run.close()["accuracy"] == 0


def test_an_answer_that_the_disk_refused_is_saved_before_the_next_puzzle(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    game = Game(InteractiveRun("RavenFair-v0", out=tmp_path))
    with monkeypatch.context() as patch:
        patch.setattr(RunWriter, "add", full)
        for attempt in (lambda: act(game, solution("RavenFair-v0", 0)), lambda: advance(game)):
            with pytest.raises(OSError, match="No space"):
                attempt()
    assert advance(game)["index"] == 1
    assert game.run.close()["accuracy"] == 1


def test_a_person_cannot_add_to_an_agents_run(tmp_path):
    evaluate("random", "RavenFair-v0", episodes=1, out=tmp_path, progress=False)
    with pytest.raises(UserError, match="other settings"):
        Game(InteractiveRun("RavenFair-v0", name="random", episodes=2, out=tmp_path))
