import json
import os
import re
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from avr_training import recipes

pytestmark = pytest.mark.extras


def numbers(folder, stage):
    return [
        [json.loads(line) for line in (folder / f"{stage}-{rank}.jsonl").read_text().splitlines()] for rank in (0, 1)
    ]


def test_the_recipe_runs_in_two_processes_that_share_no_puzzle(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # --multi_gpu is what makes accelerate start several processes without MPI; with no GPU in sight they use gloo.
    launch = f"--multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port}".split()
    script = Path(__file__).with_name("qwen_in_two_processes.py")
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "HF_HUB_OFFLINE": "1"}
    paths = os.pathsep.join([str(script.parents[1]), *sys.path])
    done = subprocess.run(
        [sys.executable, "-m", "accelerate.commands.launch", *launch, script, tmp_path],
        env=os.environ | loopback | {"HF_HUB_DISABLE_TELEMETRY": "1", "CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr

    first, second = numbers(tmp_path, "sft")
    assert len(first) == len(second) > 100
    assert len({*first, *second}) == len(first) + len(second)
    first, second = numbers(tmp_path, "grpo")
    group = recipes.load("foresight-qwen")["grpo"]["num_generations"]
    assert len(first) == len(second) > 0
    assert list(Counter(first + second).values()) == [group] * 6

    first, second = numbers(tmp_path, "levels")
    assert first == second
    assert [round(sum(tally[0] for row in state for tally in row)) for state in first] == [0, 2, 4]
    prompts = [prompt for turns in numbers(tmp_path, "prompts") for turn in turns for prompt in turn]
    offered = {("Find it." in text, *re.findall(r'"function": {"name": "(\w+)"', text)) for text in prompts}
    assert offered == {(True, "color", "submit"), (False, "hint", "submit")}

    steps = [line for line in json.loads((tmp_path / "grpo/log.json").read_text()) if "reward" in line]
    assert sum(line.get("calls/color", 0) for line in steps) > 0
    assert max(line["grad_norm"] for line in steps) > 0
    assert json.loads((tmp_path / "grpo/avr_gym.json").read_text())["pass_tools"]
