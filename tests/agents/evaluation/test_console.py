import os
import re
import sys

import pytest
from evaluations import count_lines, lines, start, wait_until

from avr_agents import Run, evaluate
from avr_agents.evaluation.plan import EvalOptions
from avr_cli import evaluating as console
from avr_cli.summaries import format_summary

STALLING = """
import itertools, time
calls = itertools.count()
def act(obs):
    time.sleep(600 if next(calls) >= 40 else 0)
    return "1"
"""


def test_eval_ends_with_a_table_and_imports_nothing_heavy(cli, tmp_path):
    arguments = ["eval", "RavenFair-v0", "--agent", "solver", "--episodes", 20, "--runs", 2, "--set", "view=text"]
    done = cli(*arguments, cwd=tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert re.search(r"\naccuracy +100.0% +83.9% to 100.0% +40\n", done.stdout)
    assert re.search(r"Best of 2 runs: 100.0%.*Not measured: .*lpips", done.stdout, re.S)
    (folder,) = (tmp_path / "runs").iterdir()
    assert done.stdout.endswith(f"Saved in runs/{folder.name}\n")
    assert format_summary(Run(folder).summary) in cli("score", folder).stdout
    assert not re.search(r"\| +(torch|scipy|ray|openai|anthropic|matplotlib|lpips)$", done.stderr, re.M)


def test_the_default_folder_goes_with_the_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for fields in ({"episodes": 1}, {"episodes": 2}, {"episodes": 3, "seed": 1}):
        assert console.run_one(EvalOptions(agent="random", env="RavenFairChoice-v0", **fields), dry_run=False) == 0
    assert sorted(count_lines(folder) for folder in (tmp_path / "runs").iterdir()) == [2, 3]


def test_a_dry_run_needs_no_key_and_writes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    fields = {"agent": "multi-agent", "model": "openai/x", "episodes": 10, "runs": 2, "out": tmp_path / "run"}
    assert console.run_one(EvalOptions(env="RavenFair-v0", **fields), dry_run=True) == 0
    assert re.search(r"image of 480 x 480.*20 episodes to play: about 120 calls", capsys.readouterr().out, re.S)
    assert not list(tmp_path.iterdir())


def test_a_study_is_checked_whole_and_then_run(cli, tmp_path):
    study = tmp_path / "study.yaml"
    study.write_text("episodes: 3\nruns: 2\nenvs: [RavenFair-v0, OddOneOut-v0]\nagents: [random, copy]")
    done = cli("eval", study, cwd=tmp_path, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "copy does not play OddOneOut-v0" in done.stderr
    assert not (tmp_path / "runs").exists()
    study.write_text(study.read_text().replace("OddOneOut", "RavenFairChoice").replace("copy", "solver"))
    assert re.search(r"RavenFairChoice-v0_solver +100.0%", cli("eval", study, cwd=tmp_path).stdout)
    assert [count_lines(folder) for folder in (tmp_path / "runs" / "study").iterdir()] == [6] * 4


@pytest.mark.parametrize("options", [[], ["--concurrency", 4], ["--workers", 2]])
def test_ctrl_c_stops_an_agent_that_is_stuck_and_says_how_to_go_on(tmp_path, options):
    (tmp_path / "stalling.py").write_text(STALLING)
    arguments = ["eval", "RavenFairChoice-v0", "--agent", "stalling:act", "--out", "run", *options]
    with start(*arguments, cwd=tmp_path) as process:
        wait_until(lambda: count_lines(tmp_path / "run") >= 32, process)
        process.press_ctrl_c()
        printed = process.communicate()[0]
    assert (process.returncode, printed) == (130, f"Stopped. What was finished is saved in run. {console.GO_ON}\n")
    summary = Run(tmp_path / "run").stored_summary()
    assert (summary["episodes"], summary["finished"]) == (len(lines(tmp_path / "run")), False)
    assert "UNFINISHED" in format_summary(summary)


def test_a_terminal_gets_a_progress_bar(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    evaluate("solver", "RavenFairChoice-v0", episodes=3, name="[bold]me")
    assert re.search(r"\[bold\]me.*3/3.*100.0% right", capsys.readouterr().err)
