import asyncio
import json
import os
import random
import re
import signal
import subprocess
import sys
from itertools import takewhile

import pytest
from fuzzing import ATOMS, Tally, garbled, mutated, restructured, tries
from games import FAMILIES, digest, games
from manual import PATH, ROOT, run_page
from mcp import Client, StdioServerParameters
from plain_answers import check_pay, check_text, fuzzed_answer, random_pieces

import avr_gym
from avr_agents.runs.reader import Run
from avr_gym.core.limits import MAX_REQUEST_BYTES, MAX_REQUEST_VALUES
from avr_gym.integrations.mcp import NEXT, Player

pytestmark = pytest.mark.usefixtures("offline")

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}}


def command(env_id, out, *more):
    return ["-m", "avr_cli", "mcp", env_id, "--out", str(out), *map(str, more)]


def play(arguments, calls, program=sys.executable):
    """The tools that are listed, and the texts and pictures that each call returns."""

    async def main():
        server = StdioServerParameters(command=program, args=arguments, env=os.environ | {"PATH": PATH})
        async with Client(server) as client:
            listed = (await client.list_tools()).tools
            return listed, [(await client.call_tool(name, given)).content for name, given in calls]

    listed, results = asyncio.run(main())
    texts = ["\n".join(part.text for part in parts if part.type == "text") for parts in results]
    return listed, texts, [[digest(part.data) for part in parts if part.type == "image"] for parts in results]


def calls_of(game):
    return [("next_puzzle", {}), *(reply.calls[0] for reply in game.replies)]


@pytest.mark.parametrize("env_id", FAMILIES)
def test_games_cost_and_pay_what_they_do_in_gymnasium(env_id, tmp_path):
    played = games(env_id, calls_only=True)
    calls = [call for game in played for call in calls_of(game)]
    listed, texts, pictures = play(command(env_id, tmp_path / "run", "--episodes", len(played)), calls)
    schemas = [schema["function"] for schema in avr_gym.make(env_id).tool_schemas]
    assert [(tool.name, tool.input_schema) for tool in listed[1:]] == [(s["name"], s["parameters"]) for s in schemas]
    assert [picture for shown in pictures for picture in shown] == [p for game in played for p in game.pictures]
    expected = [text for game in played for text in ("", *game.results)]
    assert all(text.startswith(start) for text, start in zip(texts, expected, strict=True))
    assert not any(secret in text for game in played for secret in game.secrets for text in texts)
    records = list(Run(tmp_path / "run").episodes())
    assert [(record["puzzle_id"], record["reward"], len(record["steps"])) for record in records] == [
        (game.puzzle_id, game.reward, len(game.replies)) for game in played
    ]


def test_a_host_that_leaves_and_comes_back_gets_no_step_back(tmp_path):
    first, second, _ = games("ZoomSearch-v0", calls_only=True)
    arguments = command("ZoomSearch-v0", tmp_path / "run", "--episodes", 3)
    play(arguments, [*calls_of(first), *calls_of(second)[:2]])
    assert [record["reward"] for record in Run(tmp_path / "run").episodes()] == [1]
    unseen, give_up = second.replies[-1].calls[0], ("next_puzzle", {"give_up": True})
    _, texts, _ = play(arguments, [unseen, give_up, *calls_of(second)[2:], ("next_puzzle", {}), give_up, give_up])
    assert "no step was taken" in texts[0]
    assert second.results[0] in texts[1]
    assert texts[-1] == texts[-2] == "All puzzles have been played, and the run is saved."
    records = Run(tmp_path / "run").episodes()
    assert [(record["reward"], len(record["steps"])) for record in records] == [(1, 2), (second.reward, 3), (0, 0)]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_host_that_ends_the_process_gets_the_verdicts(tmp_path, number):
    calls = [{"name": name, "arguments": given} for name, given in calls_of(games("ZoomSearch-v0")[0])]
    arguments = [sys.executable, *command("ZoomSearch-v0", tmp_path / "run")]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        for place, (method, given) in enumerate([("initialize", HELLO), *(("tools/call", call) for call in calls)]):
            request = {"jsonrpc": "2.0", "id": place, "method": method, "params": given}
            print(json.dumps(request), file=server.stdin, flush=True)
            assert "result" in json.loads(server.stdout.readline())
        server.send_signal(number)
        assert server.wait(60) == 0
    assert [record["reward"] for record in Run(tmp_path / "run").episodes()] == [1]


@pytest.mark.parametrize(
    ("piece", "count", "limit"),
    [(b" ", MAX_REQUEST_BYTES + 1, b"16,000,000 bytes"), (b"[],", MAX_REQUEST_VALUES + 1, b"100,000 JSON values")],
)
def test_a_request_past_a_limit_ends_the_connection(tmp_path, piece, count, limit):
    arguments = [sys.executable, *command("ZoomSearch-v0", tmp_path / "run")]
    done = subprocess.run(arguments, input=piece * count, capture_output=True, timeout=60)
    assert b"over the limit of " + limit in done.stderr
    assert done.stdout == b""


def test_the_server_outlives_fuzzed_lines_and_pays_nothing_for_them(tmp_path):
    def ask(method, given, before=b""):
        """The answers to a line, which are those that come before that to a request after it."""
        request = {"jsonrpc": "2.0", "id": "after", "method": method, "params": given}
        server.stdin.write(before + json.dumps(request).encode() + b"\n")
        server.stdin.flush()
        answers = iter(lambda: json.loads(server.stdout.readline()), None)
        return list(takewhile(lambda answer: answer.get("id") != "after", answers))

    rng, tally = random.Random(0), Tally()
    settings = ["--episodes", 1000, "--set", "view=text", "--set", "difficulty=0"]
    arguments = [sys.executable, *command("Zendo-v0", tmp_path / "run", *settings)]
    with subprocess.Popen(
        arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        ask("initialize", HELLO)
        for number in range(tries(0.005, usually=40_000)):
            call = {"name": NEXT if number % 5 == 0 else "test", "arguments": {"scene": random_pieces(rng, 2)}}
            request = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": call}
            line = json.dumps(restructured(rng, request) if rng.random() < 0.5 else request).encode()
            answers = ask("ping", {}, (mutated(rng, line) if rng.random() < 0.3 else line) + b"\n")
            tally["played" if any("result" in answer for answer in answers) else "not played"] += 1
    assert server.returncode == 0
    assert {record["reward"] for record in Run(tmp_path / "run").episodes()} == {0}
    tally.report("lines to an MCP server")


class InMemory:
    """A run that plays one puzzle again and again, and writes nothing."""

    index = 0

    def __init__(self, session):
        self.session = session

    def reply(self, action):
        return self.session.reply(action)

    def give_up(self):
        self.session.give_up()

    def advance(self):
        self.session = self.session.restarted()


@pytest.mark.parametrize("env_id", ["Bongard-v0", "Zendo-v0"])
def test_fuzzed_calls_never_raise_or_earn_unfairly(env_id):
    rng, tally, run = random.Random(env_id), Tally(), InMemory(avr_gym.Session(env_id, difficulty=1, view="text"))
    player, puzzle, shown = Player(run), run.session.episode.puzzle.to_dict(), False
    for _ in range(tries(0.02)):
        session, steps = run.session, len(run.session.replies)
        name, (arguments, meant) = "submit", fuzzed_answer(rng, env_id, puzzle["answer"])
        if not isinstance(arguments, dict):
            arguments = {"answer": arguments}
        if rng.random() < (0.05 if shown else 0.9):
            name, arguments = NEXT, {"give_up": restructured(rng, rng.choice(ATOMS))}
        elif rng.random() < 0.3:
            name, meant = garbled(rng, rng.choice(["submit", "test", "reflect", "look"])), None
        turns = player.call(name, arguments)
        took_a_step = shown and name != NEXT
        assert len(session.replies) == steps + took_a_step
        shown = name == NEXT or (shown and not session.done)
        if took_a_step:
            check_text(turns[0].text)
        read = session.episode.answer and session.episode.steps[-1].arguments
        outcome = check_pay(env_id, puzzle, meant, read, session.episode.correct, session.reward)
        tally[outcome if took_a_step else "no step"] += 1
    tally.report(f"calls of MCP on {env_id}")
    assert min(tally["right"], tally["wrong"]) > 0


def test_the_page(tmp_path):
    page = ROOT / "docs/integrations/mcp.md"
    block = re.search(r"```json\n(.*?)```", page.read_text(), re.S)[1].replace("/home/me", str(tmp_path))
    server = json.loads(block)["mcpServers"]["avr-gym"]
    play(server["args"], [("next_puzzle", {}), ("next_puzzle", {"give_up": True})], server["command"])
    run_page(page, tmp_path, {"/home/me": str(tmp_path)})
    assert (tmp_path / "report.html").exists()
