import json
import os
import subprocess
from itertools import islice

import pytest
from games import FAMILIES, Model, games
from manual import PATH, ROOT, run_page
from servers import ScriptedServer, Status

import avr_gym
from avr_gym.export import export
from avr_gym.integrations.verifiers import PuzzleTaskset, PuzzleTasksetConfig

pytestmark = pytest.mark.usefixtures("offline")
HARNESS = ("--env.agent.harness.id", "avr-verifiers")


def run(folder, env_id, episodes, url, *options):
    """The traces of verifiers' own command, in the order of their puzzles. A key for its platform is at hand."""
    command = ["vf-eval", "avr-verifiers", "--model", "scripted", "--no-rich", "--env.taskset.env-id", env_id]
    command += ["--env.taskset.episodes", str(episodes), *options]
    command += ["--client.base-url", url, "--client.api-key-var", "LOCAL_API_KEY"] if url else []
    environment = os.environ | {"PATH": PATH, "HOME": str(folder), "PRIME_API_KEY": "made-up"}
    del environment["PRIME_RUNS_MODE"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    files = list(folder.glob("outputs/*/traces.jsonl"))
    assert files, done.stdout + done.stderr
    traces = [trace for line in files[0].read_text().splitlines() for trace in json.loads(line)["traces"]]
    return sorted(traces, key=lambda trace: trace["task"]["data"]["idx"])


def reward_of(trace):
    assert trace["ok"], trace["errors"]
    return sum(term["score"] * term["weight"] for term in trace["rewards"].values())


@pytest.mark.parametrize("env_id", FAMILIES)
def test_games_cost_and_pay_what_they_do_in_gymnasium(env_id, tmp_path):
    played = games(env_id)
    model = Model(played)
    with ScriptedServer(model) as server:
        traces = run(tmp_path, env_id, len(played), server.openai_url)
    assert [
        (trace["task"]["data"]["id"], reward_of(trace), trace["metrics"]["correct"], trace["metrics"]["steps"])
        for trace in traces
    ] == [(game.puzzle_id, game.reward, game.correct, len(game.replies)) for game in played]
    model.check()
    assert server.requests[0].body["tools"][-1]["function"]["name"] == "submit"


def test_a_rollout_that_verifiers_stops_has_no_answer_and_counts(tmp_path):
    settings = {"difficulty": 2, "split": "val"}
    played = games("ZoomSearch-v0", native=False, **settings)[:1]
    options = ["--env.agent.max-turns", "1", "--env.taskset.settings", json.dumps(settings)]
    with ScriptedServer(Model(played)) as server:
        options += [*HARNESS, "--env.agent.harness.native-tools", "false"]
        [trace] = run(tmp_path, "ZoomSearch-v0", 1, server.openai_url, *options)
    assert (reward_of(trace), trace["metrics"]["answered"], trace["metrics"]["tool_calls"]) == (0, 0, 1)
    assert [request.body.get("tools") for request in server.requests] == [None]


def test_a_server_that_fails_is_an_error_and_no_score(tmp_path):
    with ScriptedServer([Status(401)]) as server:
        [trace] = run(tmp_path, "ZoomSearch-v0", 1, server.openai_url)
    assert not trace["ok"]
    assert not any(trace["rewards"].values())


def test_a_busy_server_is_asked_again_and_a_full_context_leaves_the_episode_unanswered(tmp_path):
    too_long = Status(400, "This model's maximum context length is 4096 tokens.")
    with ScriptedServer([Status(429, retry_after=0), Status(503), "I do not know.", too_long]) as server:
        [trace] = run(tmp_path, "ZoomSearch-v0", 1, server.openai_url)
    assert (reward_of(trace), trace["metrics"]["steps"], server.count) == (0, 1, 4)


def test_the_hosted_default_is_not_called(tmp_path):
    [trace] = run(tmp_path, "ZoomSearch-v0", 1, None)
    assert "--client.base-url" in trace["errors"][0]["message"]


def ids(count, **config):
    taskset = PuzzleTaskset(PuzzleTasksetConfig(**config))
    return taskset.bounded, [task.data.id for task in islice(taskset, count)]


def test_training_is_endless_and_evaluation_is_fixed(tmp_path):
    train = [avr_gym.Session("OddOneOut-v0", index).puzzle_id for index in range(250)]
    assert ids(250, env_id="OddOneOut-v0", training=True) == (False, train)
    assert ids(250, env_id="OddOneOut-v0") == (True, [name.replace("train", "test") for name in train[:200]])
    export("RavenFair-v0", tmp_path / "set", format="jsonl", size=10)
    stored = {"env_id": "RavenFair-v0", "settings": {"source": str(tmp_path / "set")}}
    trained = set(ids(30, training=True, **stored)[1])
    assert len(trained) == avr_gym.make("RavenFair-v0", source=tmp_path / "set", split="train").num_puzzles


def test_the_page(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with ScriptedServer(["I do not know."]) as server:
        run_page(ROOT / "docs/integrations/verifiers.md", tmp_path, {"http://127.0.0.1:8000/v1": server.openai_url})
    assert server.count == 2 * avr_gym.make("ZoomSearch-v0", difficulty=3).max_steps
