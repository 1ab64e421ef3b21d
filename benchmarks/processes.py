"""Python in new processes. A child's peak memory counts its parent's, so this module does not import avr_gym."""

import json
import os
import subprocess
import sys
import tempfile
import time

FAMILIES = """
import json, avr_gym
print(json.dumps([(next(iter(f.tasks)), next(iter(f.agents), "random")) for f in avr_gym.FAMILIES.values()]))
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
    """Each family's first id and its solver."""
    return json.loads(run("-c", FAMILIES)[0])
