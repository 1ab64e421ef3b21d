"""CPU time of this checkout against another one: python -m benchmarks.versions OTHER_CHECKOUT [ID ...]

The two take turns, and each figure is the best of its rounds, so the result holds up on a busy machine.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.processes import families
from benchmarks.tables import table

ROUNDS, EPISODES = 4, 200

IN_PROCESS = """
import json, sys, time
now, times = time.process_time, {}
start = now()
import gymnasium as gym, avr_gym
times["import"], start = now() - start, now()
env = gym.make(sys.argv[1])
env.reset(seed=0)
times["first reset"] = now() - start
env.action_space.seed(0)
replies = [f"<answer>{json.dumps(env.action_space.sample_answer())}</answer>" for _ in range(600)]
for name, play in (("warm-up", True), ("reset", False), ("episode with a random answer", True)):
    start = now()
    for index, reply in enumerate(replies):
        env.reset(options={"index": index})
        if play:
            env.step(reply)
    times[name] = (now() - start) / len(replies)
del times["warm-up"]
print(json.dumps(times))
"""


def cpu_time(checkout, *arguments):
    """The output and the CPU seconds of Python on a checkout, run in an empty folder."""
    path = os.pathsep.join(str(checkout / folder) for folder in (".", "agents", "training"))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as folder:
        command, environment = [sys.executable, *map(str, arguments)], os.environ | {"PYTHONPATH": path}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return done.stdout, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(checkout, env_id):
    times = json.loads(cpu_time(checkout, "-c", IN_PROCESS, env_id)[0])
    for name, *options in (("eval", "--agent", "random", "--episodes"), ("export", "--format", "parquet", "--size")):
        command = "-m", "avr_cli", name, env_id, "--out", "out", *options, EPISODES
        times[f"`{name}` of {EPISODES} puzzles"] = cpu_time(checkout, *command)[1]
    return times


def rows(other, env_ids):
    for env_id in env_ids:
        rounds = [(measure(other, env_id), measure(Path(__file__).parents[1], env_id)) for _ in range(ROUNDS)]
        for name in rounds[0][0]:
            there, here = (min(times[name] for times in side) for side in zip(*rounds))
            yield f"`{env_id}`", name, f"{1000 * there:,.2f} ms", f"{1000 * here:,.2f} ms", f"{here / there:.2f}"


def main(other, *env_ids):
    env_ids = env_ids or [env_id for env_id, _ in families()]
    with tempfile.TemporaryDirectory() as bytecode:
        # Installed packages run from bytecode. The first round writes it here, and leaves both checkouts as they are.
        os.environ.update(PYTHONPYCACHEPREFIX=bytecode, PYTHONDONTWRITEBYTECODE="")
        table(("id", "work", "the other", "this", "ratio"), rows(Path(other).resolve(), env_ids))


if __name__ == "__main__":
    main(*sys.argv[1:])
