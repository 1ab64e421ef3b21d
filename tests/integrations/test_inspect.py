import math
import os
import subprocess

import pytest
from games import FAMILIES, Model, games
from inspect_ai import eval as inspect_eval
from inspect_ai import score as inspect_score
from inspect_ai.log import list_eval_logs, read_eval_log
from manual import PATH, ROOT, run_page
from servers import Raw, Reply, ScriptedServer

import avr_gym
from avr_agents import evaluate
from avr_agents.runs.reader import Run
from avr_gym.integrations.inspect_ai import verdict

pytestmark = pytest.mark.usefixtures("offline")


@pytest.fixture(autouse=True)
def _local(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    settings = {"INSPECT_EVAL_CTL_SERVER": "false", "INSPECT_DISPLAY": "none", "LOCAL_API_KEY": "none"}
    for name, value in (settings | {"XDG_DATA_HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)


def run(env_id, script, task_args, **options):
    with ScriptedServer(script) as server:
        model = {"model": "openai-api/local/scripted", "model_base_url": server.openai_url}
        [log] = inspect_eval(f"avr_gym/{env_id}", task_args=task_args, max_retries=0, **model, **options)
    assert log.status == "success", log.error
    return read_eval_log(log.location), server.requests


def values(log):
    return [sample.scores["verdict"].value for sample in log.samples]


@pytest.mark.parametrize("env_id", FAMILIES)
def test_games_cost_and_pay_what_they_do_in_gymnasium(env_id):
    played = games(env_id)
    model = Model(played)
    log, requests = run(env_id, model, {"episodes": len(played)})
    model.check()
    assert [sample.metadata["puzzle_id"] for sample in log.samples] == [game.puzzle_id for game in played]
    assert [(value["reward"], value["correct"], value["steps"]) for value in values(log)] == [
        (game.reward, game.correct, len(game.replies)) for game in played
    ]
    means = {score.name: score.metrics["mean"].value for score in log.results.scores}
    assert means["reward"] == pytest.approx(sum(game.reward for game in played) / len(played))
    assert means.keys() == values(log)[0].keys()
    assert {tool["function"]["name"] for tool in requests[0].body["tools"]} > {"submit"}


@pytest.mark.parametrize("env_id", avr_gym.ENV_IDS)
def test_every_id_is_a_task_and_pays_a_right_answer(env_id):
    session = avr_gym.Session(env_id, split="test")
    right = Reply(calls=[("submit", session.env.task.solution(session.episode.puzzle))])
    log, _ = run(env_id, [right], {"episodes": 1})
    assert values(log)[0]["reward"] == 1


def test_the_command_takes_settings_and_plays_the_puzzles_of_eval(tmp_path):
    settings = {"layouts": ["grid_2x2", "left_right"], "view": "text", "max_steps": 2, "tools": []}
    evaluate("random", "RavenFair-v0", episodes=3, out=tmp_path / "ours", **settings)
    given = ["episodes=3", "layouts=grid_2x2,left_right", "view=text", "max_steps=2", "tools=", "native_tools=false"]
    with ScriptedServer(["I do not know."]) as server:
        command = ["inspect", "eval", "avr_gym/RavenFair-v0", "--model", "openai-api/local/scripted"]
        command += ["--model-base-url", server.openai_url, *(word for pair in given for word in ("-T", pair))]
        subprocess.run(command, check=True, env=os.environ | {"PATH": PATH})
    log = read_eval_log(list_eval_logs("logs")[0])
    ours = [record["puzzle_id"] for record in Run(tmp_path / "ours").episodes()]
    assert sorted(sample.metadata["puzzle_id"] for sample in log.samples) == sorted(ours)
    assert len(server.requests) == 6
    assert not any(request.images or request.body.get("tools") for request in server.requests)


def test_an_unknown_setting_is_refused():
    with pytest.raises(avr_gym.UserError, match="dificulty"):
        run("ZoomSearch-v0", [""], {"dificulty": 3})


def test_a_sample_that_inspect_stops_has_no_answer_and_counts():
    played = games("ZoomSearch-v0")[:1]
    log, _ = run("ZoomSearch-v0", Model(played), {"episodes": 1}, message_limit=2)
    assert log.samples[0].limit.type == "message"
    assert [(value["reward"], value["answered"], value["tile"]) for value in values(log)] == [(0, 0, 0)]


def test_a_full_context_leaves_the_episode_unanswered():
    too_long = Raw({"error": {"code": "context_length_exceeded", "message": "The context is full."}}, 400)
    log, _ = run("ZoomSearch-v0", ["I do not know.", too_long], {"episodes": 1})
    assert [(value["reward"], value["steps"]) for value in values(log)] == [(0, 1)]


def test_a_call_that_is_no_json_runs_no_tool():
    call = {"id": "a", "type": "function", "function": {"name": "canny", "arguments": '{"bbox": [1, 2'}}
    choice = {"index": 0, "message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}
    body = {"id": "a", "object": "chat.completion", "created": 0, "model": "scripted", "choices": [choice]}
    log, _ = run("OddOneOut-v0", [Raw(body)], {"episodes": 1, "max_steps": 2})
    assert [(value["steps"], value["tool_calls"]) for value in values(log)] == [(2, 0)]


def test_a_log_is_scored_again_and_epochs_are_averaged():
    played = games("OddOneOut-v0")[:3]
    log, _ = run("OddOneOut-v0", Model(played), {"episodes": 3}, epochs=2)
    again = inspect_score(log, verdict("OddOneOut-v0", {}), action="overwrite", model="mockllm/model")
    assert [value["reward"] for value in values(again)] == [game.reward for game in played] * 2
    assert not any(math.isnan(score.metrics["mean"].value) for score in again.results.scores)


def test_the_page(tmp_path):
    with ScriptedServer(["I do not know."]) as server:
        run_page(ROOT / "docs/integrations/inspect.md", tmp_path, {"http://127.0.0.1:8000/v1": server.openai_url})
    assert server.count
