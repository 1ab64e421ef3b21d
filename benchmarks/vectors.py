"""Vector envs against one env, on puzzles that are new on every run: `python -m benchmarks.vectors [ID ...]`.

For the speed, an episode is a reset and a random answer. The memory is that of random actions, tools among them, and
is measured on Linux only.
"""

import secrets
import subprocess
import sys
import time
from collections import Counter

import gymnasium as gym
from gymnasium.vector import AutoresetMode

import avr_gym
from benchmarks.tables import table

COPIES, MANY_COPIES = 16, 64
UNTIMED, EPISODES = 3, 12
"""Of each copy in one round. In its first steps a vector env gets its memory from the system, which it does once."""
SECONDS = 6
"""For each id."""
HELD = {}
"""What each env returned last. A user's loop holds that too, until the next step has returned."""

MEMORY = """
import sys
import gymnasium as gym, avr_gym
envs = gym.make_vec(sys.argv[1], int(sys.argv[2]))
obs, _ = envs.reset()
for _ in range(8):
    obs, *_ = envs.step(envs.action_space.sample())
with open("/proc/self/status") as status:
    peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
print(peak * 1024 / 1e6, (obs["image"] if isinstance(obs, dict) else obs).nbytes / 1e6)
"""


def random_answers(env):
    base = env.unwrapped
    answers = [base.task.sample_answer(base.np_random) for _ in range(COPIES)]
    return list(map(base.action_for, answers)) if isinstance(env.action_space, gym.spaces.Discrete) else answers


def play_alone(env, seed, answers):
    """The episodes of a vector env with this seed, one after the other. Returns their CPU time."""
    spent = 0
    for copy in range(COPIES):
        env.reset(seed=seed + copy)
        for number, batch in enumerate(answers):
            if number == UNTIMED:
                start = time.process_time()
            HELD[env] = env.step(batch[copy])
            assert HELD[env][2]
            HELD[env] = env.reset()
        spent += time.process_time() - start
    return spent


def play_together(envs, seed, answers):
    envs.reset(seed=seed)
    for number, batch in enumerate(answers):
        if number == UNTIMED:
            start = time.process_time()
        HELD[envs] = envs.step(batch)
        assert HELD[envs][2].all()
        if envs.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP:
            HELD[envs] = envs.step(batch)
    return time.process_time() - start


def speed_row(env_id):
    """All play the same puzzles, whose costs vary widely, and take turns to meet them first."""
    env = gym.make(env_id)
    same_step = {"autoreset_mode": AutoresetMode.SAME_STEP}
    players = {
        "one": (play_alone, env),
        "next step": (play_together, gym.make_vec(env_id, COPIES)),
        "same step": (play_together, gym.make_vec(env_id, COPIES, vector_kwargs=same_step)),
    }
    names, spent, rounds = list(players), Counter(), 0
    end = time.process_time() + SECONDS
    while rounds < len(names) or rounds % len(names) or time.process_time() < end:
        seed, answers = secrets.randbits(40), [random_answers(env) for _ in range(UNTIMED + EPISODES)]
        names = [*names[1:], names[0]]
        spent.update({name: players[name][0](players[name][1], seed, answers) for name in names})
        rounds += 1
    HELD.clear()
    shares = (f"{spent['one'] / spent[name]:.0%}" for name in ("next step", "same step"))
    return f"{rounds * EPISODES * COPIES / spent['one']:,.0f}/s", *shares


def memory_row(env_id):
    """A loop holds two batches at its peak: the one that it has, and the one that `step` makes."""
    printed = subprocess.check_output([sys.executable, "-c", MEMORY, env_id, str(MANY_COPIES)])
    peak, batch = map(float, printed.split())
    return (f"{size:,.0f} MB" for size in (peak, batch, peak - 2 * batch))


def main():
    env_ids = sys.argv[1:] or avr_gym.ENV_IDS
    header = ("episodes", "one env", f"{COPIES} copies", f"{COPIES} copies, same-step autoreset")
    table(header, ((f"`{env_id}`", *speed_row(env_id)) for env_id in env_ids))
    sizes = ("peak of the process", "a batch of observations", "beyond two batches")
    header = (f"{MANY_COPIES} copies", *sizes)
    table(header, ((f"`{env_id}`", *memory_row(env_id)) for env_id in env_ids))


if __name__ == "__main__":
    main()
