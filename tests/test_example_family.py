"""The family in examples/tiles, installed beside avr-gym as any other package would be, works in every command."""

import json
import os
import re
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import warm
from processes import Process
from servers import Raw, ScriptedServer

from avr_agents import llm

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples/tiles"
ID = "Tiles-v0"


class User:
    """Works in an empty folder, with the example installed."""

    def __init__(self, site, folder, libraries=warm.BASE):
        self.folder, self.libraries = folder, libraries
        paths = [str(site), *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "HF_HUB_OFFLINE": "1"}
        self.options = {"cwd": folder, "env": environment, "text": True}

    def run(self, *arguments):
        command = [warm.python(self.libraries), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, **self.options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def __call__(self, *arguments):
        return self.run("-m", "avr_cli", *arguments)

    def python(self, code):
        """The JSON that the code prints last."""
        return json.loads(self.run("-c", f"import json, avr_gym\n{code}").splitlines()[-1])

    def summary(self, run):
        return json.loads((self.folder / run / "summary.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    target = tmp_path_factory.mktemp("site")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *offline, "--target", target, EXAMPLE], check=True)
    return target


@pytest.fixture
def user(site, tmp_path):
    return User(site, tmp_path)


@pytest.fixture(scope="module")
def right(site, tmp_path_factory):
    """The answer to the first puzzle of an evaluation."""
    code = f"print(json.dumps(avr_gym.Session({ID!r}, split='test').episode.puzzle.to_dict()['answer']))"
    return User(site, tmp_path_factory.mktemp("right")).python(code)


def test_the_manual_shows_the_example_as_it_is():
    manual = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
    shown = re.findall(r"<!-- not run: it is part of (examples/\S+) -->\n```\w+\n(.*?)^```", manual, re.S | re.M)
    assert len(shown) > 5
    for name, block in shown:
        assert block in (ROOT / name).read_text(encoding="utf-8"), name


def test_it_is_found_by_its_entry_point_and_passes_the_suite(user, site):
    code = "import avr_gym.testing; avr_gym.testing.check_family('tiles'); print(json.dumps(avr_gym.tiles.__file__))"
    assert Path(user.python(code)).is_relative_to(site)
    assert ID in user("envs")


def test_eval_score_report_and_show(user):
    user(
        "eval",
        ID,
        "--agent",
        "solver",
        "--episodes",
        12,
        "--set",
        "colors=3",
        "--balance",
        "difficulty",
        "--set",
        "difficulty=0-3",
        "--out",
        "solver",
    )
    user("eval", ID, "--agent", "random", "--episodes", 12, "--workers", 2, "--out", "random")
    solver, random = user.summary("solver"), user.summary("random")
    assert (solver["accuracy"], solver["figures"]["cells"]["value"], random["accuracy"]) == (1, 1, 0)
    assert 0 < random["figures"]["cells"]["value"] < 0.5
    user("score", "random")
    assert user.summary("random")["figures"] == random["figures"]

    user("report", "solver", "random", "--out", "report.html", "--tables", "tables")
    page = re.sub(r"data:[\w/+]+;base64,[\w+/=]+", "", (user.folder / "report.html").read_text(encoding="utf-8"))
    tables = "".join(path.read_text(encoding="utf-8") for path in (user.folder / "tables").rglob("*.*"))
    assert "cells right" in page.lower()
    assert re.findall(r"(?i)\b(?:ssim|lpips|iou|macro.f1|raven)\b", tables + json.dumps([*solver["figures"]])) == []
    assert re.findall(r"\b(?:SSIM|LPIPS|IoU|Raven)\b", page) == []

    shown = user("show", "random", 0, "--out", "episode.html")
    assert "The wall repeats every" in shown
    assert "data:image" in (user.folder / "episode.html").read_text(encoding="utf-8")


@pytest.mark.extras
@pytest.mark.parametrize("architecture", llm.ARCHITECTURES)
@pytest.mark.xdist_group("services")
def test_every_llm_architecture(site, tmp_path, right, architecture):
    def script(request):
        is_embedding = request.path.endswith("/embeddings")
        return Raw({"data": [{"embedding": [3, 4]}]}) if is_embedding else f"<answer>{right['grid']}</answer>"

    user = User(site, tmp_path, warm.CLIENTS)
    with ScriptedServer(script) as server:
        model = ["--model", "vllm/scripted", "--base-url", server.openai_url, "--model-arg", "check_images=false"]
        if architecture == "embedding":
            model += ["--agent-arg", "embedding_model=vllm/small"]
            model += ["--agent-arg", f"embedding_base_url={server.openai_url}"]
        user("eval", ID, "--agent", architecture, *model, "--episodes", 1, "--out", "run")
    assert user.summary("run")["accuracy"] == 1
    asked = "\n".join(request.text for request in server.requests)
    assert "A wall repeats one square tile" in asked
    assert re.findall(r"(?i)\b(?:raven|panel|matrix|odd)\b", asked) == []


def test_turn(user, right):
    assert "A wall repeats one square tile" in user("turn", "run", "--env", ID, "--episodes", 1)
    call = {"name": "overlay", "arguments": {"size": 12}}
    assert "Clashes at size 12: 0." in user("turn", "run", "--reply", f"<tool_call>{json.dumps(call)}</tool_call>")
    user("turn", "run", "--reply", f"<answer>{json.dumps(right)}</answer>")
    assert user.summary("run")["accuracy"] == 1


def test_play(user, right):
    def ask(route, body=None):
        connection = HTTPConnection(address.netloc)
        method = "GET" if body is None else "POST"
        connection.request(
            method, address.path + route, body and json.dumps(body), {"Content-Type": "application/json"}
        )
        with connection.getresponse() as response:
            assert response.status == 200
            return response.read().decode()

    command = [sys.executable, "-m", "avr_cli", "play", ID, "--episodes", "1", "--out", "run", "--no-browser"]
    with Process(command, stdout=subprocess.PIPE, **user.options) as server:
        address = urlsplit(server.stdout.readline().split()[-1])
        state = ask("state")
        assert "WIDGETS.grid" in ask("")
        assert json.loads(state)["form"][0]["options"]["palette"]
        ask("act", {"turn": json.loads(state)["turn"], "action": right})
        server.press_ctrl_c()
        server.communicate()
    assert user.summary("run")["accuracy"] == 1


def test_export_and_back(user):
    user("export", ID, "--size", 20, "--set", "difficulty=3-4", "--out", "walls")
    user(
        "eval",
        ID,
        "--agent",
        "solver",
        "--source",
        "walls",
        "--set",
        "view=text",
        "--set",
        "split=train",
        "--out",
        "run",
    )
    assert (user.summary("run")["episodes"], user.summary("run")["accuracy"]) == (12, 1)


def test_verl(user):
    user("export", ID, "--size", 2, "--split", "train", "--format", "verl", "--out", "rows")
    code = """
import pathlib, pyarrow.parquet
from avr_gym.verl import compute_score
row = pyarrow.parquet.read_table(next(pathlib.Path("rows").glob("*.parquet"))).to_pylist()[0]
puzzle_id = row["reward_model"]["ground_truth"]
answers = avr_gym.Session.from_id(puzzle_id).episode.puzzle.to_dict()["answer"], {"grid": [[0] * 3] * 3}
print(json.dumps([compute_score(row["data_source"], json.dumps(one), puzzle_id, row["extra_info"]) for one in answers]))
"""
    assert user.python(code) == [{"score": 1, "acc": 1}, {"score": 0, "acc": 0}]


def test_traces(user):
    printed = user("traces", ID, "--episodes", 10, "--teacher-arg", "tools=always", "--out", "traces")
    assert "Wrote 10 traces to traces: 10 use tools" in printed


RECIPE = f"""
env: {ID}
scratch: {{image_size: 48, patch_size: 16, width: 64, vision_layers: 1, text_layers: 1, tokenizer_traces: 10}}
sft: {{max_steps: 2, per_device_train_batch_size: 2, logging_steps: 1}}
"""
GRPO = f"""
import avr_training
from trl import GRPOConfig, GRPOTrainer
inputs = avr_training.grpo_inputs({ID!r}, size=2)
small = dict(max_steps=1, num_generations=2, per_device_train_batch_size=2, max_completion_length=8, logging_steps=1)
trainer = GRPOTrainer("sft", args=GRPOConfig("grpo", use_cpu=True, bf16=False, **small), **inputs)
trainer.train()
print(json.dumps(trainer.state.log_history[0]))
"""


@pytest.mark.extras
def test_sft_and_grpo(site, tmp_path):
    user = User(site, tmp_path, warm.TRAINING)
    (user.folder / "recipe.yaml").write_text(RECIPE)
    user("train", "sft", "recipe.yaml", "--out", "sft")
    assert len([line for line in json.loads((user.folder / "sft/log.json").read_text()) if "loss" in line]) == 2
    assert user.python(GRPO)["episode/accuracy"] == 0
