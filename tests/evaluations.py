"""Shared by the tests and benchmarks of evaluation."""

import json
import random
import subprocess
import sys
import time
import zlib
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from processes import Process
from servers import DROP, HALF, HANG, Raw, Reply, Status
from typer.testing import CliRunner

from avr_agents import Usage
from avr_cli.main import build_app


def record(index=0, run=0, correct=False, error="", statuses=("answer",), usage=None, **fields):
    """A line of episodes.jsonl, written by hand."""
    return {
        "index": index,
        "run": run,
        "puzzle_id": f"puzzle/{index}",
        "correct": correct,
        "reward": float(correct),
        "error": error,
        "metrics": {},
        "figures": {},
        "traits": {},
        "steps": [{"reply": "", "action": "zoom", "status": status, "text": ""} for status in statuses],
        "usage": asdict(Usage(**(usage or {}))),
        "seconds": 1.0,
    } | fields


def lines(folder):
    return [json.loads(line) for line in (Path(folder) / "episodes.jsonl").read_text().splitlines()]


def played(folder):
    """The episodes in a fixed order, without their timing."""
    return sorted(({**line, "seconds": 0} for line in lines(folder)), key=lambda line: (line["run"], line["index"]))


def command(*arguments):
    """What the avr-gym command prints when it runs in this process."""
    done = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def start(*arguments, python=sys.executable, **options):
    """The avr-gym command, still running."""
    words = [python, "-m", "avr_cli", *map(str, arguments)]
    return Process(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def wait_until(condition, process=None):
    deadline = time.monotonic() + 120
    while not condition():
        assert process is None or process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def count_lines(folder):
    path = Path(folder) / "episodes.jsonl"
    return path.read_bytes().count(b"\n") if path.exists() else 0


def choice_by_image(request):
    """A model for RavenFairChoice-v0 whose answer depends on the puzzle alone."""
    return Reply("I have looked.", [("submit", {"choice": zlib.crc32(request.images[0].encode()) % 8 + 1})])


class Faulty:
    """`choice_by_image` behind a service that fails in every way, for this share of its requests."""

    def __init__(self, share, seed=0, retry_after=0.01):
        self.share, self.rng, self.sent, self.spoiled = share, random.Random(seed), Counter(), Counter()
        self.faults = {
            "429": Status(429, retry_after=retry_after),
            "500": Status(500),
            "503": Raw(b"<html>busy</html>", 503),
            "hang": HANG,
            "dropped": DROP,
            "half a body": HALF,
            "empty body": Raw(),
            "empty reply": Reply(),
            "cut-off reply": Reply('<answer>{"choice": 1}</answer> But wait, the', ending="cut_off"),
        }

    def __call__(self, request):
        if self.rng.random() >= self.share:
            return choice_by_image(request)
        kind, puzzle = self.rng.choice(list(self.faults)), zlib.crc32(request.images[0].encode())
        if kind.endswith("reply"):
            # These are the model's own failures, which rightly score 0 once the agent's retries are used up.
            self.spoiled[puzzle] += 1
            if self.spoiled[puzzle] > 3:
                return choice_by_image(request)
        self.sent[kind] += 1
        return self.faults[kind]


def finish_despite_kills(arguments, folder, episodes, kills, seed=0, killed_python=sys.executable, **options):
    """Run the command, killing it at random moments of its progress, and at last to its end. Returns all it printed."""
    rng, printed = random.Random(seed), ""
    for moment in sorted(rng.sample(range(1, episodes * 3 // 4), kills)):
        with start(*arguments, "--out", folder, python=killed_python, **options) as process:
            least = max(moment, count_lines(folder) + 1)
            wait_until(lambda: count_lines(folder) >= least or process.poll() == 0, process)  # noqa: B023
            time.sleep(rng.random() / 50)
            process.kill()
            printed += process.stdout.read()
    with start(*arguments, "--out", folder, **options) as process:
        printed += process.stdout.read()
    assert process.returncode == 0, printed
    return printed
