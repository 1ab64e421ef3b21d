"""Each format written by `avr-gym export` and read back through `source=`, at the usual size and ten times that."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.tables import table

USUAL_SIZE = 300
LARGER_SIZES = {"RavenFair-v0": {"npz": 7000, "jsonl": 2000, "jsonl.gz": 2000, "parquet": 1000, "verl": 1000}}

# A child's peak memory counts its parent's, so this process asks another one and does not import avr_gym.
FAMILIES = """
import json, avr_gym
from avr_gym.export.formats import formats_of
from avr_gym.registry import task_type
first_ids = {next(iter(family.tasks)): family for family in avr_gym.FAMILIES.values()}
rows = [(i, next(iter(f.agents), "random"), [*formats_of(task_type(i))]) for i, f in first_ids.items()]
print(json.dumps(rows))
"""

READ = """
import sys, time, gymnasium as gym, avr_gym
gym.make(sys.argv[1])
start = time.perf_counter()
env = gym.make(sys.argv[1], source=sys.argv[2])
opened = time.perf_counter()
for _ in range(300):
    env.reset()
print(opened - start, 300 / (time.perf_counter() - opened))
"""


def run(*arguments, cwd=None):
    """Run Python in a new process: its output, its seconds and its peak MB."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        command = [sys.executable, *map(str, arguments)]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True, cwd=cwd)
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            sys.exit(errors.read())
    return output, time.perf_counter() - start, usage.ru_maxrss / 1000


def families():
    """Each family's first id, its solver and its export formats."""
    return json.loads(run("-c", FAMILIES)[0])


def rows(folder):
    for env_id, name in [(env_id, name) for env_id, _, formats in families() for name in formats]:
        usual = LARGER_SIZES.get(env_id, {}).get(name, USUAL_SIZE)
        for size in (usual, 10 * usual):
            out = folder / "export"
            _, seconds, peak = run("-m", "avr_cli", "export", env_id, "--format", name, "--size", size, "--out", out)
            read = ["", ""]
            if not name.startswith("verl"):
                output, _, reading_peak = run("-c", READ, env_id, out)
                opening, resets = map(float, output.split())
                read = [f"{opening:.2f} s, {reading_peak:.0f} MB", f"{resets:,.0f}/s"]
            shutil.rmtree(out)
            yield f"`{env_id}` {name}", f"{size:,}", f"{seconds:.1f} s, {peak:.0f} MB", *read


def main():
    with tempfile.TemporaryDirectory() as folder:
        table(("format", "puzzles", "export", "open", "first 300 resets"), rows(Path(folder)))


if __name__ == "__main__":
    main()
