"""Resets, episodes, tools and vector envs, on puzzles that are new on every run."""

import json
import secrets
import subprocess
import sys
import time

import gymnasium as gym

import avr_gym
from avr_gym.core.toolbox import Toolbox
from avr_gym.core.tools import COMMON
from benchmarks.tables import table
from benchmarks.timing import against_peer, peer_rate, rate

SIZES = (1000, 10_000)

FRESH_PROCESS = """
import sys, time
start = time.process_time()
import gymnasium as gym, avr_gym
env = gym.make(sys.argv[1])
env.reset()
ready = time.process_time()
for _ in range(1000):
    env.reset()
cold = 1000 / (time.process_time() - ready)
for _ in range(int(sys.argv[2])):
    env.reset()
    env.step(env.action_space.sample_answer())
with open("/proc/self/status") as status:
    peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
print(ready - start, cold, peak / 1000)
"""


def fresh_process(env_id, episodes=0):
    """Seconds to the first observation, resets a second over the next 1,000, and peak MB."""
    output = subprocess.check_output([sys.executable, "-c", FRESH_PROCESS, env_id, str(episodes)])
    return map(float, output.split())


def wrong_reply(env):
    """A well-formed wrong answer. For Raven it has the right layout, so that it is repaired, drawn and compared."""
    base = env.unwrapped
    task, puzzle = base.task, base.puzzle
    answer = puzzle.choices[puzzle.target - 1].to_dict() if env.spec.id == "RavenFair-v0" else None
    while answer is None or task.judge(puzzle, task.answer_type.model_validate(answer)).correct:
        answer = task.sample_answer(base.np_random)
    if isinstance(env.action_space, gym.spaces.Discrete):
        return base.action_for(answer)
    return f"The rows suggest this. <answer>{json.dumps(answer)}</answer>"


def episode_rate(env, count):
    first, replies = secrets.randbits(40), []
    for i in range(count):
        env.reset(options={"index": first + i})
        replies.append(wrong_reply(env))
    return rate(lambda i: (env.reset(options={"index": first + i}), env.step(replies[i])), count)


def tool_rate(env, name, count):
    """Calls a second with random arguments. None for a tool that cannot sample any."""
    base, spent = env.unwrapped, 0.0
    tool = Toolbox(base.task, None).model(name)
    for _ in range(count):
        env.reset()
        if (arguments := tool.sample(base.task, base.np_random)) is None:
            return None
        start = time.process_time()
        env.step({"name": name, "arguments": arguments})
        spent += time.process_time() - start
        assert base.episode.steps[-1].status == "tool", base.episode.steps[-1].text
    return count / spent


def vector_rate(env_id, mode, count):
    """Episodes a second of two envs that answer at once; with None, of one plain env doing the same."""
    probe = gym.make(env_id)
    probe.reset()
    reply = wrong_reply(probe)
    if mode is None:
        return rate(lambda _: (probe.reset(), probe.step(reply)), count)
    envs = gym.make_vec(env_id, 2, vectorization_mode=mode)
    envs.reset()
    rate(lambda _: envs.step([reply, reply]), 200)
    # Each step ends two episodes or starts two.
    clock = time.perf_counter if mode == "async" else time.process_time
    steps = rate(lambda _: envs.step([reply, reply]), count, clock)
    envs.close()
    return steps


def single_rows():
    variants = [(env_id, {}) for env_id in avr_gym.ENV_IDS]
    variants += [("RavenFair-v0", {"split": "test"}), ("RavenFair-v0", {"view": "text"})]
    for env_id, settings in variants:
        ready, cold = ("", "") if settings else [*fresh_process(env_id)][:2]
        env = gym.make(env_id, **settings)
        rate(lambda _, env=env: env.reset(), 5000)
        resets = [against_peer(rate(lambda _, env=env: env.reset(), size)) for size in SIZES]
        name = " ".join([f"`{env_id}`", *(f"{key}={value}" for key, value in settings.items())])
        yield (
            name,
            ready and f"{ready:.2f} s",
            cold and against_peer(cold),
            *resets,
            against_peer(episode_rate(env, 3000)),
        )


def tool_rows():
    for env_id in avr_gym.ENV_IDS:
        env = gym.make(env_id)
        rates = {name: tool_rate(env, name, 300) for name in env.unwrapped.tools}
        if cells := {name: against_peer(calls) for name, calls in rates.items() if calls}:
            own = "; ".join(f"{name}: {cell}" for name, cell in cells.items() if name not in COMMON)
            yield f"`{env_id}`", *(cells.get(name, "") for name in COMMON), own


def vector_rows():
    for env_id in avr_gym.ENV_IDS:
        single, sync = (vector_rate(env_id, mode, 2000) for mode in (None, "sync"))
        spread = vector_rate(env_id, "async", 2000)
        yield f"`{env_id}`", f"{single:,.0f}/s", f"{sync / single:.0%}", f"{spread / single:.0%}"


def main():
    print(f"raven-gen 0.3.2 makes {peer_rate():.1f} puzzles a second; × is the ratio to that.")
    sizes = (f"{size:,} resets" for size in SIZES)
    table(("id", "import to first reset", "next 1,000 resets", *sizes, "episodes, wrong answer"), single_rows())
    table(("tool calls", *COMMON, "its own"), tool_rows())
    table(("episodes", "one env", "sync vector of 2", "async vector of 2, all cores"), vector_rows())


if __name__ == "__main__":
    main()
