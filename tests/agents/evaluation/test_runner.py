import asyncio
import gc
import json
import threading
import tracemalloc
import types
from collections import Counter

import pytest
from evaluations import lines, played

import avr_gym
from avr_agents import Agent, Run, ServiceError, evaluate
from avr_gym.core.task import Task

ENV = "RavenFairChoice-v0"


def choose(obs):
    return {"choice": int(obs["image"].sum()) % 8 + 1}


async def choose_later(obs):
    await asyncio.sleep(0)
    return choose(obs)


class Chooser(Agent):
    def act(self, obs):
        return choose(obs)


class LateChooser(Agent):
    async def act(self, obs):
        return await choose_later(obs)


def with_a_loop_of_its_own(obs):
    return asyncio.run(choose_later(obs))


@pytest.fixture(scope="module")
def expected():
    env, outcomes = avr_gym.make(ENV, split="test"), []
    for index in range(24):
        outcomes.append(env.step(choose(env.reset(options={"index": index})[0]))[4]["correct"])
    assert any(outcomes)
    return outcomes


@pytest.mark.parametrize("concurrency", [1, 5])
@pytest.mark.parametrize(
    "agent",
    [
        choose,
        choose_later,
        Chooser,
        LateChooser,
        with_a_loop_of_its_own,
        lambda obs: choose_later(obs),
        lambda: Chooser(),
    ],
)
def test_every_kind_of_agent_scores_as_in_a_plain_loop(tmp_path, expected, agent, concurrency):
    evaluate(agent, ENV, episodes=24, concurrency=concurrency, out=tmp_path)
    assert [line["correct"] for line in played(tmp_path)] == expected


@pytest.mark.parametrize("agent", [choose, choose_later])
def test_it_works_inside_a_running_loop(expected, agent):
    async def cell():
        return evaluate(agent, ENV, episodes=24)

    assert asyncio.run(cell())["accuracy"] == sum(expected) / 24


@pytest.mark.parametrize("env_id", avr_gym.ENV_IDS)
def test_every_id_is_played_the_same_at_any_concurrency(tmp_path, env_id):
    for concurrency in (1, 4):
        summary = evaluate("random", env_id, episodes=6, concurrency=concurrency, out=tmp_path / str(concurrency))
        assert summary["coverage"] == 1
    assert played(tmp_path / "1") == played(tmp_path / "4")


def test_sync_episodes_overlap_up_to_the_concurrency():
    together = threading.Barrier(4, timeout=60)
    assert evaluate(lambda obs: str(together.wait() + 1), ENV, episodes=8, concurrency=4)["coverage"] == 1


def test_async_episodes_overlap_up_to_the_concurrency():
    waiting = Counter()

    async def agent(obs):
        waiting["now"] += 1
        waiting["most"] = max(waiting["most"], waiting["now"])
        async with asyncio.timeout(60):
            while waiting["most"] < 16:
                await asyncio.sleep(0.001)
        waiting["now"] -= 1

    evaluate(agent, ENV, episodes=40)
    assert waiting["most"] == 16


def test_an_agent_can_reach_no_environment_episode_or_puzzle():
    reached = set()

    class Curious(Agent):
        def act(self, obs):
            seen, frontier = set(), [self, obs]
            while frontier:
                thing = frontier.pop()
                if id(thing) not in seen and not isinstance(thing, type | types.ModuleType | types.FunctionType):
                    seen.add(id(thing))
                    reached.add("Task" if isinstance(thing, Task) else type(thing).__name__)
                    frontier += gc.get_referents(thing)

    evaluate(Curious, ENV, episodes=2)
    assert {"Briefing", "Task"} <= reached
    assert not [name for name in reached if name.endswith(("Env", "Episode", "Puzzle", "Entry", "Generated"))]


def test_an_agent_is_told_which_images_are_new():
    told = []

    class Looker(Agent):
        def act(self, obs):
            told.append(self.new_image)
            return [{"name": "canny"}, "hm", None][len(told) - 1]

    assert evaluate(Looker, ENV, episodes=1)["usage"]["steps"] == 2
    assert told == [True, True, False]


def test_an_agent_that_always_refuses():
    summary = evaluate(lambda obs: "I cannot help with that.", "RavenFair-v0", episodes=100, view="text")
    assert (summary["accuracy"], summary["coverage"], summary["format_failures"]) == (0, 0, 100)
    assert (summary["figures"]["paper_ssim"]["value"], summary["figures"]["success_rate"]) == (0, None)


def test_silence_misses_the_true_features(tmp_path):
    summary = evaluate(lambda obs: None, "OddOneOut-v0", episodes=4, features=["color"], out=tmp_path)
    assert [line["figures"]["fn/color"] for line in lines(tmp_path)] == [1] * 4
    assert (summary["figures"]["macro_f1"]["value"], summary["unanswered"]["no_answer"]) == (0, 4)


@pytest.mark.parametrize("concurrency", [1, 3])
@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt, SystemExit])
def test_an_agents_error_stops_the_run_and_is_no_wrong_answer(tmp_path, expected, concurrency, error):
    calls = iter(range(100))

    async def fragile(obs):
        if next(calls) == 7:
            raise error
        return choose(obs)

    with pytest.raises(error):
        evaluate(fragile, ENV, episodes=24, concurrency=concurrency, out=tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["finished"], summary["coverage"]) == (False, 1)
    evaluate(fragile, ENV, concurrency=concurrency, out=tmp_path)
    assert [line["correct"] for line in played(tmp_path)] == expected


@pytest.mark.parametrize("concurrency", [1, 8])
def test_a_service_failure_is_counted_apart_and_played_again(tmp_path, expected, concurrency):
    tries = Counter()

    class Unlucky(Agent):
        async def act(self, obs):
            self.usage.input_tokens = 10
            tries[self.briefing.seed] += 1
            if self.briefing.seed % 2 and tries[self.briefing.seed] == 1:
                raise ServiceError("busy")
            return choose(obs)

    summary = evaluate(Unlucky, ENV, episodes=24, concurrency=concurrency, out=tmp_path)
    assert [line["correct"] for line in played(tmp_path)] == expected
    failed = tries.total() - 24
    assert failed
    assert summary["service_failures"] == {"retried_requests": 0, "failed_attempts": failed, "tokens": 10 * failed}


def test_a_service_that_stays_down_stops_the_run_early(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("MY_API_KEY", "sk-telltale-words")

    def down(obs):
        raise ServiceError("no route for sk-telltale-words")

    with pytest.raises(ServiceError, match=r"0 of 500 episodes played: no route for \[hidden\]"):
        evaluate(down, ENV, episodes=500, out=tmp_path)
    summary = Run(tmp_path).summary
    assert (summary["accuracy"], summary["service_failures"]["failed_attempts"]) == (None, 6)
    assert "telltale" not in (tmp_path / "service_failures.jsonl").read_text() + caplog.text


@pytest.mark.parametrize("concurrency", [1, 4])
def test_no_transcript_stays_in_memory(tmp_path, concurrency):
    class Wordy(Agent):
        async def act(self, obs):
            self.usage.exchanges.append({"purpose": "thought", "prompt": "", "reply": "so " * 70_000 + obs["text"]})

    options = {"episodes": 100, "concurrency": concurrency, "view": "text"}
    evaluate(Wordy, ENV, **options)
    tracemalloc.start()
    evaluate(Wordy, ENV, out=tmp_path, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "episodes.jsonl").stat().st_size / 4


class Spender(LateChooser):
    async def act(self, obs):
        self.usage.input_tokens, self.usage.output_tokens = 70, 30
        return await super().act(obs)


@pytest.mark.parametrize("concurrency", [1, 64])
def test_the_budget_holds_at_any_concurrency_and_over_restarts(tmp_path, concurrency):
    def spend(budget):
        summary = evaluate(Spender, ENV, episodes=30, budget=budget, concurrency=concurrency, out=tmp_path)
        return summary["episodes"], summary["finished"]

    assert [spend(budget) for budget in (1000, 1000, 1450, None)] == [(10, False), (10, False), (15, False), (30, True)]


def test_a_key_in_an_agents_settings_or_replies_is_not_saved(tmp_path):
    def leaky(obs, api_key, url, headers):
        return f"{api_key} {url} {headers} <answer>1</answer>"

    secret = {
        "api_key": "sk-first-1",
        "url": "http://me:second-22@127.0.0.1/?key=third-333",
        "headers": {"X": "fourth-4"},
    }
    evaluate(leaky, ENV, episodes=1, agent_args=secret, out=tmp_path)
    saved = "".join(path.read_text() for path in tmp_path.iterdir())
    assert "127.0.0.1" in saved
    assert not [word for word in ("first-", "second-", "third-", "fourth-") if word in saved]
