import json
import os
import re
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import warm

from avr_gym import UserError
from avr_training import recipes

pytestmark = pytest.mark.extras
TEXT_ROW = {"env": "RavenFair-v0", "settings": {"view": "text"}}


def numbers(folder, stage):
    return [
        [json.loads(line) for line in (folder / f"{stage}-{rank}.jsonl").read_text().splitlines()] for rank in (0, 1)
    ]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    out = tmp_path_factory.mktemp("two")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # --multi_gpu is what makes accelerate start several processes without MPI; with no GPU in sight they use gloo.
    launch = f"--multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port}".split()
    script = Path(__file__).with_name("qwen_in_two_processes.py")
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "HF_HUB_OFFLINE": "1"}
    paths = os.pathsep.join([str(script.parents[1]), *sys.path])
    python = warm.python(warm.TRAINING)
    done = subprocess.run(
        [python, "-m", "accelerate.commands.launch", *launch, script, out],
        env=os.environ | loopback | {"PYTHON_EXEC": python, "CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return out


def test_the_recipe_runs_in_two_processes_that_share_no_puzzle(out):
    first, second = numbers(out, "sft")
    assert len(first) == len(second) > 100
    assert len({*first, *second}) == len(first) + len(second)
    first, second = numbers(out, "grpo")
    group = recipes.load("foresight-qwen")["grpo"]["num_generations"]
    assert len(first) == len(second) > 0
    assert list(Counter(first + second).values()) == [group] * 6

    first, second = numbers(out, "levels")
    assert first == second
    assert [round(sum(tally[0] for row in state for tally in row)) for state in first] == [0, 2, 4]
    prompts = [prompt for turns in numbers(out, "prompts") for turn in turns for prompt in turn]
    offered = {("Find it." in text, *re.findall(r'"function": {"name": "(\w+)"', text)) for text in prompts}
    assert offered == {(True, "color", "submit"), (False, "hint", "submit")}

    steps = [line for line in json.loads((out / "grpo/log.json").read_text()) if "reward" in line]
    assert sum(line.get("calls/color", 0) for line in steps) > 0
    assert max(line["grad_norm"] for line in steps) > 0
    assert json.loads((out / "grpo/avr_gym.json").read_text())["pass_tools"]


def test_fsdp_resumes_and_saves_the_merged_model_that_ddp_does(out):
    from safetensors.numpy import load_file

    base, ddp, lora, whole = (load_file(out / f"{name}/model.safetensors") for name in ("base", "ddp", "lora", "whole"))
    shapes = [{name: weight.shape for name, weight in model.items()} for model in (base, lora, whole)]
    assert shapes[0] == shapes[1] == shapes[2]
    assert {name.split(".")[-2] for name in base if (base[name] != lora[name]).any()} == {"q_proj", "v_proj"}
    assert max(abs(lora[name] - ddp[name]).max() for name in base) < 1e-4
    assert sum((base[name] != whole[name]).any() for name in base) > len(base) / 2
    configs = [json.loads((out / f"{name}/config.json").read_text()) for name in ("base", "lora", "whole")]
    assert len({config["architectures"][0] for config in configs}) == 1


@pytest.mark.parametrize(
    ("stage", "changes", "state", "cause"),
    [
        ("sft", {"optimizer": "muon"}, "FULL", "muon needs whole matrices"),
        ("sft", {}, "SHARDED", "FULL_STATE_DICT"),
        ("grpo", {"grpo.use_vllm": False}, "FULL", "grpo.use_vllm=true"),
        ("sft", {"env": None, "mixture": ["RavenFair-v0", TEXT_ROW], "env_settings": {}}, "FULL", "all rows or none"),
    ],
)
@pytest.mark.xdist_group("torch")
def test_what_fsdp_cannot_do_is_refused_before_a_model_is_loaded(tmp_path, monkeypatch, stage, changes, state, cause):
    import transformers

    for name, value in {"ACCELERATE_USE_FSDP": "true", "FSDP_VERSION": "2"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("FSDP_STATE_DICT_TYPE", f"{state}_STATE_DICT")
    monkeypatch.setattr(transformers.TrainingArguments, "world_size", 2)
    recipe = recipes.load("foresight-qwen", changes | {"model": str(tmp_path)})
    with pytest.raises(UserError, match=cause):
        pytest.importorskip(f"avr_training.{stage}").train(recipe, tmp_path / "out")
    assert not (tmp_path / "out/training.json").exists()
