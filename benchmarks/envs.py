"""Resets and episodes of Raven and odd-one-out, on puzzles that are new on every run.

The section `interfaces` times every family, in smaller numbers.
"""

import json
import secrets
import subprocess
import sys

import gymnasium as gym

import avr_gym
from benchmarks.tables import table
from benchmarks.timing import in_turns_with_peer, rate

WARM_UP = 6000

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


def row(env_id, **settings):
    env, starts = gym.make(env_id, **settings), []

    def first_resets():
        ready, per_second, _ = fresh_process(env_id)
        starts.append(ready)
        return per_second

    def resets(count=1000):
        return rate(lambda _: env.reset(), count)

    cold = "" if settings else in_turns_with_peer(first_resets, rounds=5)
    resets(WARM_UP)
    name = " ".join([f"`{env_id}`", *(f"{key}={value}" for key, value in settings.items())])
    ready = f"{min(starts):.2f} s" if starts else ""
    return name, ready, cold, in_turns_with_peer(resets), in_turns_with_peer(lambda: episode_rate(env, 300))


def rows():
    for name in ("raven", "odd_one_out"):
        yield from map(row, avr_gym.FAMILIES[name].tasks)
    yield row("RavenFair-v0", split="test")
    yield row("RavenFair-v0", view="text")


def main():
    print("× is the ratio to the puzzles a second of raven-gen 0.3.2.")
    table(("id", "import to first reset", "next 1,000 resets", "10,000 later resets", "episodes, wrong answer"), rows())


if __name__ == "__main__":
    main()
