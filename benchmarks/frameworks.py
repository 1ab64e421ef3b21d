"""Other frameworks: `python -m benchmarks.frameworks [inspect] [openenv]`, after `.ci/integrations inspect openenv`."""

import asyncio
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.tables import table

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))

FEW, MANY = 50, 650
ANSWER = {"bbox": [100, 100, 200, 200], "features": ["color"]}
ZOOM = {"name": "zoom", "arguments": {"bbox": [100, 200, 300, 400]}}


def program(framework, name):
    return str(ROOT / "build/frameworks" / framework / "bin" / name)


def cpu_seconds(command, **variables):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(command, cwd=folder, env=os.environ | variables, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def inspect():
    """Both play the same one-turn episodes against an instant server. A short run's time is taken off a long one's."""
    from servers import Reply, ScriptedServer

    def ours(env_id, url, episodes, stream=True):
        command = [program("inspect", "avr-gym"), "eval", env_id, "--agent", "single-shot", "--model", "openai/x"]
        command += ["--model-arg", f"stream={stream}"]
        return cpu_seconds([*command, "--base-url", url, "--episodes", str(episodes), "--concurrency", "32"])

    def theirs(env_id, url, episodes):
        command = [program("inspect", "inspect"), "eval", f"avr_gym/{env_id}", "--model", "openai-api/local/x"]
        command += ["-T", f"episodes={episodes}", "-T", "tools=", "-T", "max_steps=1", "--max-connections", "32"]
        local = {"LOCAL_BASE_URL": url, "LOCAL_API_KEY": "none", "INSPECT_EVAL_CTL_SERVER": "false"}
        return cpu_seconds([*command, "--display", "none"], **local)

    def row(env_id, answer):
        reply = Reply("Row by row, the shapes change. " * 30, [("submit", answer)])
        with ScriptedServer([reply], keep_requests=False) as server:
            url = server.openai_url
            each = [(run(env_id, url, MANY) - run(env_id, url, FEW)) / (MANY - FEW) for run in runs]
        faster = (f"{seconds * 1000:.1f} ms, {each[0] / seconds:.1f}×" for seconds in each[1:])
        return f"`{env_id}`", f"{each[0] * 1000:.1f} ms", *faster

    runs = theirs, ours, partial(ours, stream=False)
    rows = [("OddOneOut-v0", ANSWER), ("RavenFairChoice-v0", {"choice": 3})]
    header = "CPU time an episode", "`inspect eval`", "`avr-gym eval`", "with `stream=false`, as inspect asks"
    table(header, (row(*given) for given in rows))


def openenv():
    subprocess.run([program("openenv", "python"), "-m", "benchmarks.frameworks", "openenv_here"], cwd=ROOT, check=True)


def openenv_here():
    """Each client plays episodes of a reset, a zoom and an answer. The clients share one process."""
    import avr_gym.integrations.openenv  # noqa: F401

    # isort: split
    from openenv.core.generic_client import GenericEnvClient

    async def play(url, episodes):
        async with GenericEnvClient(url) as env:
            for _ in range(episodes):
                await env.reset()
                await env.step({"reply": ZOOM})
                assert (await env.step({"reply": {"tile": "A1", "mark": [0, 1, 2, 3]}})).done

    async def row(url, clients, episodes=1024):
        start = time.perf_counter()
        await asyncio.gather(*(play(url, episodes // clients) for _ in range(clients)))
        rate = episodes / (time.perf_counter() - start)
        return clients, f"{rate:,.0f}", f"{2 * rate:,.0f}"

    command = [program("openenv", "avr-gym"), "openenv", "ZoomSearch-v0", "--port", "0", "--max-episodes", "300"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            rows = (asyncio.run(row(url, clients)) for clients in (1, 16, 256))
            table(("clients of `ZoomSearch-v0`", "episodes a second", "steps a second, resets aside"), rows)
        finally:
            server.send_signal(signal.SIGINT)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("inspect", "openenv"):
        {"inspect": inspect, "openenv": openenv, "openenv_here": openenv_here}[part]()
