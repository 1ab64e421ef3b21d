"""Builds a report on a study of the paper's size, and times the page in Chromium.

    python -m benchmarks.report [--runs 80] [--episodes 1200] [--env RavenFair-v0]
    python -m benchmarks.report --together --runs 12 --episodes 100 [--keep DIR]

With --together, one report holds that many runs of each environment: by default, of the nine families.

The runs are made up. Their episodes are real ones, with tool calls, and carry 2 kB of invented reasoning each.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import avr_gym
from avr_agents import Usage
from avr_agents.runs.records import Record
from avr_agents.runs.settings import describe_run
from avr_agents.runs.writer import RunWriter, episode_record
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.randomness import stable_hash
from avr_gym.core.tools import sample_box
from benchmarks.tables import table

sys.path.append(str(Path(__file__).parents[1] / "tests"))

ARCHITECTURES = ("single-shot", "embedding", "self-reflection", "multi-agent")
PRICES = (3.0, 0.4, None)
"""Dollars for a million tokens, by model. One has no price."""
THOUGHT = "the size color shape of each row grows by one step so third panel must hold a darker square"


def attempts(env: PuzzleEnv, index: int, rng: np.random.Generator) -> Iterator[Record]:
    """A right answer, a wrong one and none, each after a zoom and a reflection."""
    for kind in ("right", "wrong", "none"):
        env.reset(options={"index": index})
        answer = env.task.solution(env.puzzle)
        if kind == "wrong" and "objects" in answer:
            answer["objects"][-1]["color"] = (answer["objects"][-1]["color"] + int(rng.integers(1, 4))) % 10
        elif kind == "wrong":
            answer = env.task.sample_answer(rng)
        if "objects" in answer:
            answer["rules"] = env.puzzle.to_dict()["rules"]
            answer["rules"][-1]["rule"] = "progression" if kind == "wrong" else answer["rules"][-1]["rule"]
        env.step({"name": "zoom", "arguments": {"bbox": sample_box(env.task, rng)}})
        env.step({"name": "reflect", "arguments": {"draft": answer}})
        env.step("I cannot tell." if kind == "none" else f"<answer>{json.dumps(answer)}</answer>")
        yield episode_record(env.give_up(), index)


def write_study(folder: Path, env_id: str, runs: int, episodes: int) -> None:
    rng, settings = np.random.default_rng(stable_hash(env_id)), {"split": "test"}
    hardness = rng.uniform(0.6, 3)
    env = avr_gym.make(env_id, **settings)
    pool = [list(attempts(env, index, rng)) for index in range(episodes)]
    thoughts = [" ".join(rng.choice(THOUGHT.split(), 400)) for _ in range(997)]
    grid = product(range(1000), (True, False) if runs > 12 else (True,), ARCHITECTURES)
    for number, (model, cot, agent) in zip(range(runs), grid):
        described = describe_run(
            env,
            env_id,
            settings,
            agent=agent,
            episodes=episodes,
            model=f"made-up/model-{model}",
            agent_settings={"agent_args": {"cot": cot}},
        )
        # An agent is as able, and as dear, in every environment.
        own = np.random.default_rng(number)
        skill, silence, cost = own.uniform(0.3, 0.8) ** hardness, own.uniform(0, 0.2), int(own.integers(1000, 9000))
        with RunWriter(folder / f"run-{number}", described) as writer:
            for records, luck in zip(pool, rng.random(episodes)):
                record = records[0 if luck < skill else 2 if luck > 1 - silence else 1]
                *first, last = record["steps"]
                reply = f"<think>{rng.integers(10**9)} {thoughts[rng.integers(len(thoughts))]}</think>\n{last['reply']}"
                usage = Usage(cost, 500, 3, exchanges=[{"purpose": "answer", "prompt": "", "reply": reply}])
                if price := PRICES[model % len(PRICES)]:
                    usage.add_dollars(price * cost / 1e6)
                writer.add(record | {"steps": [*first, last | {"reply": reply}], "usage": vars(usage)})


def page_times(path: Path) -> dict[str, tuple[float, float]]:
    """Seconds from an action until the browser has painted its result, and the CPU time of the page's process."""
    from browsing import chromium

    with chromium() as browser:
        page = browser.new_page()
        actions: dict[str, Callable[[], Any]] = {"open": lambda: page.goto(path.as_uri())}
        for tab in ("leaderboard", "metrics", "charts", "breakdowns", "paired", "episodes"):
            actions[tab] = lambda tab=tab: page.click(f"[data-tab={tab}]")  # type: ignore[misc]
        actions["filter"] = lambda: page.select_option("[name=outcome]", "wrong")
        actions["side by side"] = lambda: page.select_option("[name=against]", index=1)
        actions["next episode"] = lambda: page.press("#list", "j")
        actions["search"] = lambda: page.fill("[name=text]", "darker square")
        times, probe, spent = {}, page.context.new_cdp_session(page), 0.0
        probe.send("Performance.enable")
        for name, action in actions.items():
            start = time.perf_counter()
            action()
            page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
            wall, metrics = time.perf_counter() - start, probe.send("Performance.getMetrics")["metrics"]
            total = next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime")
            times[name], spent = (wall, total - spent), total
        return times


def seconds(wall: float, cpu: float) -> str:
    return f"{wall:.1f} s ({cpu:.1f} s of CPU)"


def measure(env_ids: list[str], runs: int, episodes: int, keep: Path | None) -> tuple[str, ...]:
    with tempfile.TemporaryDirectory() as scratch:
        root = (keep or Path(scratch)).resolve() / (env_ids[0] if len(env_ids) == 1 else "together")
        folder, out = root / "runs", root / "report.html"
        for env_id in env_ids:
            if not (folder / env_id).exists():
                write_study(folder / env_id, env_id, runs, episodes)
        read = sum(path.stat().st_size for path in folder.rglob("*.jsonl"))
        start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, "-m", "avr_cli", "report", str(folder), "--out", str(out)]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        times = page_times(out)
        opening, slowest = times.pop("open"), max(times, key=lambda name: times[name])
        return (
            f"`{env_ids[0]}`" if len(env_ids) == 1 else f"{len(env_ids)} together",
            f"{runs * len(env_ids)} × {episodes:,}, {read / 1e6:,.0f} MB",
            seconds(wall, cpu),
            f"{out.stat().st_size / 1e6:.1f} MB",
            printed.rpartition("holds ")[2].split()[0],
            seconds(*opening),
            f"{slowest}: {seconds(*times[slowest])}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=80)
    parser.add_argument("--episodes", type=int, default=1200)
    parser.add_argument("--env", nargs="+", default=[next(iter(family.tasks)) for family in avr_gym.FAMILIES.values()])
    parser.add_argument("--together", action="store_true", help="one report for all the environments")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the runs and the page; use those that it holds")
    arguments = parser.parse_args()
    reports = [arguments.env] if arguments.together else [[env_id] for env_id in arguments.env]
    header = ("environment", "runs × episodes", "build", "page", "episodes held", "opens in", "slowest action")
    table(header, (measure(env_ids, arguments.runs, arguments.episodes, arguments.keep) for env_ids in reports))


if __name__ == "__main__":
    main()
