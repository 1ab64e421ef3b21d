"""The runner: `python -m benchmarks.evaluation [PART ...]`, of memory, workers, service, faults and intervals."""

import os
import signal
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from benchmarks.processes import families, run
from benchmarks.tables import table

# The scripted server is that of the tests. It is imported late, since a child's peak memory counts its parent's.
sys.path.append(str(Path(__file__).parents[1] / "tests"))

EPISODES, CONCURRENCY, IDEAL_SECONDS = 1200, 64, 19
PROVIDERS = ("openai", "anthropic")
KEY = "sk-benchmark-8Hq2vXz71"
ANSWERS = {
    "RavenFair-v0": {"config_type": "singleton_center", "objects": [{"shape": "square", "size": 0.6, "color": 3}]},
    "OddOneOut-v0": {"bbox": [100, 100, 200, 200], "features": ["color"]},
}


def evaluate(folders, *arguments):
    """Seconds and peak MB of `avr-gym eval`, start-up included."""
    return run("-m", "avr_cli", "eval", *arguments, "--out", next(folders))[1:]


def single_shot(server, provider):
    model = ["--model", f"{provider}/x", "--base-url", server.url(provider)]
    return ["--agent", "single-shot", *model, "--episodes", EPISODES, "--concurrency", CONCURRENCY]


def memory(folders):
    def row(episodes):
        seconds, peak = evaluate(folders, "RavenFairChoice-v0", "--agent", "random", "--episodes", episodes)
        return f"{episodes:,}", f"{peak:.0f} MB", f"{seconds:.1f} s"

    table(("episodes of `random` on RavenFairChoice-v0", "peak memory", "time"), map(row, (1000, 10_000, 100_000)))


def workers(folders):
    def row(env_id, agent, episodes):
        arguments = [env_id, "--agent", agent, "--episodes", episodes]
        one, two = (evaluate(folders, *arguments, "--workers", number)[0] for number in (1, 2))
        return f"{episodes:,} episodes of `{agent}` on {env_id}", f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}×"

    work = [(env_id, solver, 6000 if env_id == "RavenFair-v0" else 2000) for env_id, solver in families()]
    table(("work", "one process", "two workers", "speed-up"), (row(*entry) for entry in work))


def service(folders):
    from servers import Reply, ScriptedServer

    def row(env_id, provider):
        reply = Reply("Row by row, the shapes change. " * 30, [("submit", ANSWERS[env_id])])
        with ScriptedServer([reply], delay=1, keep_requests=False) as server:
            seconds, _ = evaluate(folders, env_id, *single_shot(server, provider))
        return env_id, provider, f"{seconds:.1f} s", f"{seconds / IDEAL_SECONDS:.2f}×"

    header = (f"{EPISODES:,} episodes at 1 s a call, {CONCURRENCY} at once", "API", "time", "of the ideal 19 s")
    table(header, (row(env_id, provider) for env_id in ANSWERS for provider in PROVIDERS))


def faults(folders):
    from evaluations import Faulty, choice_by_image, count_lines, finish_despite_kills, played, start, wait_until
    from servers import ScriptedServer

    def row(provider):
        clean, broken, faulty = next(folders), next(folders), Faulty(0.25, retry_after=1)
        with ScriptedServer(choice_by_image, key=KEY, keep_requests=False) as server:
            evaluate(iter([clean]), "RavenFairChoice-v0", *single_shot(server, provider))
        with ScriptedServer(faulty, delay=0.05, key=KEY, keep_requests=False) as server:
            command = ["eval", "RavenFairChoice-v0", *single_shot(server, provider), "--model-arg", "timeout=3"]
            with start(*command, "--out", broken) as process:
                wait_until(lambda: count_lines(broken) > 50, process)
                pressed = time.perf_counter()
                process.send_signal(signal.SIGINT)
                printed = process.communicate()[0]
                stopping = time.perf_counter() - pressed
            printed += finish_despite_kills(command, broken, EPISODES, kills=8)
        printed += "".join(path.read_text() for path in broken.iterdir())
        before, after = (
            [(line["puzzle_id"], line["answer"], line["correct"]) for line in played(out)] for out in (clean, broken)
        )
        right = " / ".join(str(sum(line[2] for line in lines)) for lines in (after, before))
        same = sum(one == other for one, other in zip(before, after))
        return provider, faulty.sent.total(), 8, len(after), same, right, printed.count(KEY), f"{stopping:.1f} s"

    os.environ.update({f"{provider.upper()}_API_KEY": KEY for provider in PROVIDERS})
    header = ("API", "faults", "kills", "episodes", "as in a clean run", "right / clean", "keys shown", "Ctrl-C")
    table(header, map(row, PROVIDERS))


def intervals(_):
    import numpy as np

    from avr_agents.analysis.statistics import mean

    rng, truths = np.random.default_rng(0), (0.002, 0.02, 0.2, 0.5, 0.95, 0.998)

    def covered(puzzles, runs, truth, trials=4000):
        units, hits = np.tile(np.arange(puzzles), runs), 0
        for _ in range(trials):
            chances = rng.beta(truth, 1 - truth, puzzles)
            found = mean((rng.random((runs, puzzles)) < chances).ravel().astype(float), units)
            hits += found["low"] <= truth <= found["high"]
        return f"{hits / trials:.1%}"

    rows = (
        (f"{puzzles:,} × {runs}", *(covered(puzzles, runs, truth) for truth in truths))
        for puzzles in (50, 200, 1200)
        for runs in (1, 5)
    )
    table(("puzzles × runs", *(f"accuracy {truth:.1%}" for truth in truths)), rows)


def main():
    parts = {part.__name__: part for part in (memory, workers, service, faults, intervals)}
    if unknown := set(sys.argv[1:]) - parts.keys():
        sys.exit(f"unknown part {unknown.pop()!r}; the parts are {', '.join(parts)}")
    with tempfile.TemporaryDirectory() as root:
        folders = (Path(root, str(number)) for number in count())
        for name in sys.argv[1:] or parts:
            parts[name](folders)


if __name__ == "__main__":
    main()
