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


def single_rows():
    variants = [(env_id, {}) for name in ("raven", "odd_one_out") for env_id in avr_gym.FAMILIES[name].tasks]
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
            against_peer(episode_rate(env, 2000)),
        )


def main():
    print(f"raven-gen 0.3.2 makes {peer_rate():.1f} puzzles a second; × is the ratio to that.")
    sizes = (f"{size:,} resets" for size in SIZES)
    table(("id", "import to first reset", "next 1,000 resets", *sizes, "episodes, wrong answer"), single_rows())


if __name__ == "__main__":
    main()
