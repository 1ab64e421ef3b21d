"""Tool calls through `env.step`, with random arguments, on puzzles that are new on every run.

`python -m benchmarks.tools [ID ...]`. A pixel is one of the observation, which every call fills.
"""

import sys
import time
from collections import defaultdict

import gymnasium as gym

import avr_gym
from avr_gym.core.tools import COMMON
from avr_gym.registry import task_type
from benchmarks.tables import table
from benchmarks.timing import against_peer, peer_rate

SECONDS = 1.5
"""For each id and level, with the time that its puzzles take."""
FEWEST_PUZZLES = 3
MOST_CALLS = 12
"""Of each tool on one puzzle."""


def call_each(env):
    """The name and the CPU time of one call of each tool that can sample its arguments."""
    base = env.unwrapped
    for name in base.tool_types:
        if (arguments := base.tool_type(name).sample(base.task, base.np_random)) is None:
            continue
        start = time.process_time()
        env.step({"name": name, "arguments": arguments})
        took = time.process_time() - start
        if base.episode.steps[-1].status == "tool":
            yield name, took
        else:
            assert base.tool_type(name).limits_next_call, base.episode.steps[-1].text


def tool_rates(env, seconds):
    """Calls a second of each tool. A puzzle gets one call of each, or more if it took longer to make than they do."""
    spent, puzzles = defaultdict(list), 0
    end = time.process_time() + seconds
    while puzzles < FEWEST_PUZZLES or time.process_time() < end:
        start = time.process_time()
        env.reset()
        puzzles, until = puzzles + 1, 2 * time.process_time() - start
        for _ in range(MOST_CALLS):
            for name, took in call_each(env):
                spent[name].append(took)
            if time.process_time() > until:
                break
    return {name: len(times) / sum(times) for name, times in spent.items()}


def rows(env_ids):
    for env_id in filter(lambda env_id: task_type(env_id).tools, env_ids):
        levels = avr_gym.make(env_id).task.difficulties
        for level in (levels[0], levels[-1]):
            tools = dict.fromkeys(avr_gym.make(env_id).tools, MOST_CALLS)
            env = gym.make(env_id, difficulty=level, tools=tools, max_steps=len(tools) * MOST_CALLS + 1)
            tool_rates(env, SECONDS / 4)
            frame = env.unwrapped.task.frame
            cells = {
                name: f"{against_peer(calls)}, {1e9 / calls / (frame.width * frame.height):.1f} ns"
                for name, calls in tool_rates(env, SECONDS).items()
            }
            own = "; ".join(f"{name}: {cell}" for name, cell in cells.items() if name not in COMMON)
            yield f"`{env_id}`", level, f"{frame.width}×{frame.height}", *(cells.get(name, "") for name in COMMON), own


def main():
    print(f"raven-gen 0.3.2 makes {peer_rate():.1f} puzzles a second; × is the ratio to that, and ns are for a pixel.")
    table(("id", "level", "pixels", *COMMON, "its own"), rows(sys.argv[1:] or avr_gym.ENV_IDS))


if __name__ == "__main__":
    main()
