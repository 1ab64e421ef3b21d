import asyncio
import json
import random
import re
import signal
import subprocess
import sys
from contextlib import AsyncExitStack, contextmanager, suppress
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
import websockets
from fuzzing import ATOMS, Tally, garbled, restructured, tries
from games import FAMILIES, digest, games, in_words
from manual import ROOT, run_page
from plain_answers import check_pay, check_text, fuzzed_reply
from pydantic import ValidationError

import avr_gym
from avr_gym.core.limits import MAX_REQUEST_BYTES, MAX_REQUEST_VALUES
from avr_gym.integrations.openenv import PuzzleAction, PuzzleEnvironment

pytestmark = pytest.mark.usefixtures("offline")


def client(url):
    from openenv.core.generic_client import GenericEnvClient

    return GenericEnvClient(url)


@contextmanager
def serving(*arguments):
    command = [sys.executable, "-m", "avr_cli", "openenv", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)


@pytest.fixture(scope="module")
def url(guarded):
    with serving("ZoomSearch-v0", "--set", "split=test") as address:
        yield address


def socket_of(url, **options):
    return websockets.connect(f"ws{url.removeprefix('http')}/ws", **options)


async def admitted(url):
    """A connection that holds a place. The server frees one a moment after its connection has ended."""
    async with asyncio.timeout(60):
        while True:
            connection = await socket_of(url)
            with suppress(websockets.ConnectionClosed):
                await connection.send(json.dumps({"type": "reset", "data": {}}))
            answer = json.loads(await connection.recv())
            if answer["type"] == "observation":
                return connection
            assert answer["data"]["code"] == "CAPACITY_REACHED"
            await connection.close()


@pytest.mark.parametrize("env_id", FAMILIES)
def test_games_cost_and_pay_what_they_do_in_gymnasium(env_id):
    async def play(url, index, game):
        async with client(url) as env:
            results = [await env.reset(index=index)]
            for reply in game.replies:
                results.append(await env.step({"reply": in_words(reply).text, "cut_off": reply.ending == "cut_off"}))
            late, state = await env.step({"reply": game.texts[-1]}), await env.state()
        seen = [result.observation for result in results]
        assert [digest(obs["image"]) for obs in seen if obs["image"]] == game.pictures
        assert [obs["text"] for obs in seen[1:]] == game.results
        assert [result.reward or 0 for result in results] == [0] * len(game.replies) + [game.reward]
        assert [result.done for result in results] == [False] * len(game.replies) + [True]
        assert seen[0]["tools"] == avr_gym.Session(env_id, index, split="test").tool_schemas
        assert seen[-1]["outcome"]["correct"] == game.correct
        assert (late.reward, late.done, state["step_count"]) == (0, True, len(game.replies))
        assert not any(json.dumps(secret)[1:-1] in json.dumps([*seen[:-1], state]) for secret in game.secrets)

    async def play_all(url):
        await asyncio.gather(*(play(url, index, game) for index, game in enumerate(games(env_id))))

    with serving(env_id, "--set", "split=test") as address:
        asyncio.run(play_all(address))


def test_256_episodes_at_once_and_no_more_and_clients_that_vanish_leave_nothing(url):
    sessions = [avr_gym.Session("ZoomSearch-v0", index, split="test") for index in range(256)]

    async def main():
        async with AsyncExitStack() as stack:
            envs = [await stack.enter_async_context(client(url)) for _ in sessions]
            firsts = await asyncio.gather(*(env.reset(index=index) for index, env in enumerate(envs)))
            assert [digest(first.observation["image"]) for first in firsts] == [
                digest(session.observation["image"]) for session in sessions
            ]
            async with socket_of(url) as one_more:
                assert json.loads(await one_more.recv())["data"]["code"] == "CAPACITY_REACHED"
            answers = [session.episode.puzzle.to_dict()["answer"] for session in sessions]
            lasts = await asyncio.gather(*(env.step({"reply": answer}) for env, answer in zip(envs, answers)))
            assert [last.reward for last in lasts] == [1] * 256
        for connection in [await admitted(url) for _ in sessions]:
            connection.transport.abort()
        for connection in [await admitted(url) for _ in sessions]:
            await connection.close()

    asyncio.run(main())


def test_a_client_chooses_the_seed_and_the_level_and_may_give_up(url):
    with client(url).sync() as env:
        assert env.reset(seed=1).observation == env.reset(seed=1).observation != env.reset().observation
        gymnasium = avr_gym.make("ZoomSearch-v0", split="test")
        for seed in (5, None):
            assert digest(env.reset(seed=seed).observation["image"]) == digest(gymnasium.reset(seed=seed)[0]["image"])
        expected = avr_gym.Session("ZoomSearch-v0", 3, split="test", difficulty=7).observation
        assert digest(env.reset(index=3, difficulty=7).observation["image"]) == digest(expected["image"])
        result = env.step({"give_up": True})
    assert (result.reward, result.done, result.observation["outcome"]["error"]) == (0, True, "no_answer")


@pytest.mark.parametrize(
    "given",
    [{"source": "a.jsonl"}, {"reward": "mine:pay"}, {"puzzle_id": "x"}, {"difficulty": "@a"}, {"difficulty": 10}],
    ids=str,
)
def test_a_client_names_no_file_and_no_module(url, given):
    with client(url).sync() as env, pytest.raises(RuntimeError, match=next(iter(given))):
        env.reset(**given)


def test_large_requests_web_pages_and_stateless_routes_are_refused(url):
    async def main():
        async with socket_of(url) as connection:
            with pytest.raises(websockets.ConnectionClosed):  # noqa: PT012
                await connection.send(" " * (MAX_REQUEST_BYTES + 1))
                await connection.recv()
        async with socket_of(url) as connection:
            await connection.send(json.dumps({"type": "step", "data": {"reply": [[]] * MAX_REQUEST_VALUES}}))
            assert "over the limit of 100,000 JSON values" in await connection.recv()
        with pytest.raises(websockets.InvalidStatus, match="403"):
            await socket_of(url, origin="http://localhost:1")

    asyncio.run(main())
    for route in ("reset", "step", "mcp"):
        with pytest.raises(HTTPError, match="404"):
            urlopen(f"{url}/{route}", b"{}")
    assert "reply" in json.load(urlopen(f"{url}/schema"))["action"]["properties"]


@pytest.mark.parametrize(
    "given", [{"index": 10**40}, {"seed": -1}, {"episode_id": 3}, {"episode_id": "x" * 251}, {"episode_id": "\ud83d"}]
)
def test_a_bad_argument_of_reset_is_named(given):
    with pytest.raises(avr_gym.UserError, match=next(iter(given))):
        PuzzleEnvironment("ZoomSearch-v0", {}).reset(**given)


def test_fuzzed_requests_are_played_fairly_or_refused():
    env_id, settings = "Zendo-v0", {"view": "text", "difficulty": 0}
    rng, tally, server = random.Random(0), Tally(), PuzzleEnvironment(env_id, settings)
    puzzles = [avr_gym.Session(env_id, index, **settings).episode.puzzle.to_dict() for index in range(5)]
    for _ in range(tries(0.04)):
        if rng.random() < 0.1:
            name = rng.choice(["seed", "index", "difficulty", "episode_id", "source"])
            value, before = restructured(rng, rng.choice(ATOMS)), server.state
            try:
                server.reset(**{name: value})
            except avr_gym.UserError:
                assert server.state == before
                tally["refused"] += 1
            else:
                assert (server.state.step_count, server.state.episode_id) == (
                    0,
                    value if name == "episode_id" else None,
                )
                tally["reset"] += 1
            continue
        index = rng.randrange(len(puzzles))
        server.reset(index=index)
        reply, meant = fuzzed_reply(rng, env_id, puzzles[index]["answer"])
        if rng.random() < 0.4:
            call = {"function": {"name": "submit", "arguments": reply}}
            parts = {"content": [{"type": "text", "text": reply}]}
            reply, meant = {"role": "assistant"} | rng.choice([parts, {"tool_calls": [call]}]), None
        request = {"reply": reply, "cut_off": rng.random() < 0.05, "give_up": rng.random() < 0.05}
        if rng.random() < 0.3:
            request, meant = restructured(rng, request), None
        try:
            action = PuzzleAction.model_validate(request)
            result = server.step(action)
        except (ValidationError, avr_gym.UserError):
            assert server.state.step_count == 0
            tally["refused"] += 1
            continue
        check_text(result.text)
        read, correct = json.loads(result.outcome.get("answer") or "null"), result.outcome.get("correct", False)
        meant = {} if action.cut_off or action.give_up else meant
        tally[check_pay(env_id, puzzles[index], meant, read, correct, result.reward)] += 1
        assert not result.done or server.step(action).reward == 0
    tally.report("requests of OpenEnv")
    assert min(tally["right"], tally["wrong"], tally["refused"], tally["reset"]) > 0


def test_the_server_answers_every_fuzzed_message_and_pays_nothing_for_it():
    rng, tally = random.Random(0), Tally()
    call = {"name": "test", "arguments": {"scene": ["a1 small red circle"]}}
    reset = {"type": "reset", "data": {"index": 0}}
    requests = [
        reset,
        {"type": "state"},
        *({"type": "step", "data": {"reply": one}} for one in (call, json.dumps(call))),
    ]

    async def play_until_closed(connection):
        """OpenEnv closes the connection after a message that is no JSON object."""
        while tally.total() < tries(0.005, usually=40_000):
            request = rng.choice(requests)
            text = json.dumps(restructured(rng, request) if rng.random() < 0.5 else request)
            await connection.send(
                (garbled(rng, text) if rng.random() < 0.3 else text).encode(errors="replace"), text=True
            )
            answer = json.loads(await connection.recv())
            assert not answer["data"].get("reward")
            tally[answer["type"]] += 1
            if answer["data"].get("code") == "SESSION_ERROR":
                return

    async def main(url):
        while tally.total() < tries(0.005, usually=40_000):
            async with socket_of(url) as connection:
                await play_until_closed(connection)

    with serving("Zendo-v0", "--set", "view=text", "--set", "difficulty=0") as address:
        asyncio.run(main(address))
    tally.report("messages to an OpenEnv server")
    assert min(tally["observation"], tally["error"]) > tally.total() / 10


def test_the_page(tmp_path):
    page = ROOT / "docs/integrations/openenv.md"
    with serving(*re.search(r"^avr-gym openenv (.*)", page.read_text(), re.M)[1].split()) as address:
        run_page(page, tmp_path, {"http://127.0.0.1:8000": address})
