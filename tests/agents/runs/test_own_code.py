"""A task, a tool, a reward and an agent of the user's, named as text."""

import json
import shutil
import subprocess
import sys

import gymnasium
import pytest
import warm
from evaluations import lines, played

from avr_agents import Run, evaluate
from avr_gym import UserError
from avr_gym.core import references

TASK = """
from typing import NamedTuple
import numpy as np
from avr_gym.core.boxes import Frame
from avr_gym.core.fields import Arguments
from avr_gym.core.ladder import Ladder, LadderControls
from avr_gym.core.task import Judgement, Task

class Dials(NamedTuple):
    most: int

class Grey(NamedTuple):
    value: int
    difficulty: int
    split: str
    def digest(self): return str(self.value)
    def to_dict(self): return self._asdict()
    def traits(self): return {"difficulty": [str(self.difficulty)]}

class Guess(Arguments):
    value: int

class GreyTask(Task):
    name, answer_type, controls_type, frame, tools = "grey-v0", Guess, LadderControls, Frame(32, 32), ()
    ladder = Ladder([Dials(5), Dials(50), Dials(250)], default=(0, 1))
    def generator(self, split, controls):
        levels = list(self.ladder.levels(controls))
        def generate(puzzle_id):
            index = int(puzzle_id.split("/")[2].split("?")[0])
            return Grey(index % 5, levels[index % len(levels)], split)
        return generate
    def level(self, puzzle): return self.ladder.rows[puzzle.difficulty]
    def level_instructions(self, level): return f"It is at most {level.most}." if level else ""
    def instructions(self): return "Name the grey."
    def statement(self, puzzle): return "Look closely."
    def picture(self, puzzle): return np.full((32, 32), puzzle.value, np.uint8)
    def judge(self, puzzle, answer): return Judgement(answer.value == puzzle.value, float(answer.value == puzzle.value))
    def solution(self, puzzle, near=None): return {"value": puzzle.value}
"""
TOOL = """
from avr_gym.core.task import Shown
from avr_gym.core.tools import Tool
class Invert(Tool):
    "Invert the image."
    name = "invert"
    def run(self, episode): return Shown("Inverted.", 255 - episode.picture)
"""
REWARD = "def doubled(episode): return 2.0 * episode.correct\n"
AGENT = """
def act(obs):
    inverted = obs["text"].startswith("Inverted")
    return {"value": 255 - int(obs["image"].max())} if inverted else {"name": "invert", "arguments": {}}
"""
FILES = {"grey_task": TASK, "grey_tool": TOOL, "grey_reward": REWARD, "grey_agent": AGENT}
SETTINGS = {"tools": "code/grey_tool.py:Invert", "reward": "code/grey_reward.py:doubled"}
ENV, ACT = "code/grey_task.py:GreyTask", "code/grey_agent.py:act"
REPLAY = """
import sys, avr_agents
run = avr_agents.Run(sys.argv[1])
image = run.replay(next(run.episodes())).steps[0].image
print(None if image is None else image.max())
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / "code").mkdir()
    for name, text in FILES.items():
        (tmp_path / "code" / f"{name}.py").write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    gymnasium.registry.pop("grey_task.GreyTask", None)
    for name in FILES:
        sys.modules.pop(name, None)


def replayed_elsewhere(folder):
    done = subprocess.run([warm.python(), "-c", REPLAY, folder], cwd="/", capture_output=True, text=True)
    return done.stdout.strip() or done.stderr


def test_they_work_in_workers_and_in_a_study_and_replay_from_anywhere(cli, home):
    pairs = [part for name, value in SETTINGS.items() for part in ("--set", f"{name}={value}")]
    cli("eval", ENV, "--agent", ACT, "--episodes", 3, "--workers", 2, "--out", "run", *pairs)
    study = {"envs": [ENV], "agents": [ACT], "episodes": 3, "out": "study", "env_settings": SETTINGS}
    (home / "study.yaml").write_text(json.dumps(study))
    cli("eval", "study.yaml")
    assert played("run") == played(next((home / "study").iterdir()))
    assert Run("run").summary["reward"] == 2
    assert replayed_elsewhere(home / "run") == "255"
    (home / "code/grey_tool.py").unlink()
    assert replayed_elsewhere(home / "run") == "None"


def test_classes_from_python_make_the_same_run(home):
    evaluate(ACT, ENV, episodes=1, out="run", **SETTINGS)
    task, tool, reward = map(references.load, (ENV, *SETTINGS.values()))
    assert evaluate(ACT, task, episodes=2, out="run", tools=[tool], reward=reward)["reward"] == 2
    assert replayed_elsewhere(home / "run") == "255"


@pytest.mark.parametrize(
    ("module", "named"), [("grey_task", "code.task"), ("grey_tool", "code.tool invert"), ("grey_reward", "reward was")]
)
def test_a_run_does_not_go_on_with_edited_code(home, module, named):
    evaluate(ACT, ENV, episodes=1, out="run", **SETTINGS)
    (home / f"code/{module}.py").write_text(FILES[module] + "LIMIT = 2\n")
    with pytest.raises(UserError, match=named):
        evaluate(ACT, ENV, episodes=2, out="run", **SETTINGS)


def test_no_code_is_run_from_a_run_folder(home):
    evaluate(ACT, ENV, episodes=1, out="run", **SETTINGS)
    shutil.copytree("code", "run/code")
    settings = Run("run").settings | {"code_folders": [str(home / "run/code")]}
    (home / "run/run.json").write_text(json.dumps(settings))
    assert "lies in the run folder" in replayed_elsewhere(home / "run")


def test_the_default_levels_are_balanced_and_each_episode_keeps_its_prompt():
    seen = []
    summary = evaluate(lambda obs: seen.append(obs["text"]), ENV, episodes=4, balance="difficulty", out="run")
    assert {level: group["n"] for level, group in summary["breakdowns"]["difficulty"].items()} == {"0": 2, "1": 2}
    run = Run("run")
    assert [run.first_text(record) for record in run.episodes()] == seen
    assert ["prompt" in line for line in lines("run")] == [False, True] * 2


def test_the_prompt_of_every_level_counts():
    evaluate(ACT, ENV, episodes=1, out="run")
    task = references.load(ENV)
    task.ladder.rows[1] = task.ladder.rows[2]
    evaluate(ACT, ENV, episodes=1, out="other")
    assert Run("run").settings["prompt"] == Run("other").settings["prompt"]
    assert Run("run").settings["setup"]["prompt_hash"] != Run("other").settings["setup"]["prompt_hash"]
    with pytest.raises(UserError, match="prompt_hash"):
        evaluate(ACT, ENV, episodes=2, out="run")


def test_turn_finds_them_again_from_another_directory(cli, home):
    cli("turn", "run", "--env", ENV, "--episodes", 1, "--set", f"tools={SETTINGS['tools']}")
    printed = cli("turn", home / "run", "--reply", '{"name": "invert", "arguments": {}}', cwd="/", fresh=True).stdout
    assert printed.startswith("Inverted.")
