"""The runs under tests/stored/v1/unfinished were begun by release 0.1, with two episodes each.

Those under unfinished-own-prompt were too, with a prompt of their own, which no release words otherwise.
"""

import json
import shutil
import sys
from pathlib import Path

import pytest
from evaluations import lines
from servers import Reply, ScriptedServer

import avr_gym
from avr_agents import Run, evaluate
from avr_agents.evaluation.plan import EvalOptions
from avr_agents.evaluation.studies import read_study
from avr_cli import evaluating as console
from avr_gym import UserError

ENV = "RavenFairChoice-v0"
V1 = Path(__file__).parents[2] / "stored/v1"
OWN = {"prompt": "Pick one of 1 to 8.", "exact_prompt": True}


@pytest.fixture
def home(tmp_path, monkeypatch):
    shutil.copytree(V1 / "unfinished", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("my_agents", None)


@pytest.fixture
def own(home):
    shutil.rmtree("runs")
    shutil.copytree(V1 / "unfinished-own-prompt", "runs")


def command(agent, episodes, out=None, env=ENV, **env_settings):
    """Returns the folders that the command has changed."""
    before = {path: path.read_bytes() for path in Path().glob("**/episodes.jsonl")}
    console.run_one(EvalOptions(agent=agent, env=env, episodes=episodes, out=out, env_settings=env_settings), False)
    return [path.parent for path in Path().glob("**/episodes.jsonl") if before.get(path) != path.read_bytes()]


@pytest.mark.parametrize("name", ["Mine", "plain"])
def test_a_run_of_an_unchanged_module_goes_on_in_its_default_folder(own, name):
    (folder,) = Path("runs").glob(f"*{name}*")
    stored = lines(folder)
    for episodes in (3, 4):
        assert command(f"my_agents:{name}", episodes, max_steps=1, **OWN) == [folder]
    assert (lines(folder)[:2], Run(folder).settings["format"], Run(folder).summary["splits"]) == (
        stored,
        2,
        {"test": 4},
    )


def test_a_run_of_an_edited_module_does_not(own):
    (folder,) = Path("runs").glob("*Mine*")
    Path("my_agents.py").write_text(Path("my_agents.py").read_text().replace("[-1]", "[0]"))
    with pytest.raises(UserError, match="agent_code was"):
        command("my_agents:Mine", 3, folder, max_steps=1, **OWN)


def test_replies_that_are_read_otherwise_stop_a_resume_but_not_a_look_at_the_result(own, capsys):
    (folder,) = Path("runs").glob("*chatty*")
    settings = (folder / "run.json").read_bytes()
    with pytest.raises(UserError, match="in episode 0, step 1 was 'invalid' and is now 'submit answer'"):
        command("my_agents:chatty", 3, max_steps=1, **OWN)
    assert command("my_agents:chatty", 2, max_steps=1, **OWN) == []
    assert "Nothing was played" in capsys.readouterr().out
    assert (folder / "run.json").read_bytes() == settings


@pytest.mark.parametrize("workers", [1, 2])
def test_a_run_on_a_source_keeps_its_puzzles(own, workers):
    (folder,) = command("random", 3, source="puzzles.jsonl", **OWN)
    summary = evaluate("random", ENV, episodes=6, source="puzzles.jsonl", out=folder, workers=workers, **OWN)
    env = avr_gym.make(ENV, source="puzzles.jsonl")
    assert [line["puzzle_id"].partition("@")[0] for line in lines(folder)] == [env.catalog.get(i)[0] for i in range(6)]
    assert summary["splits"]["unknown"] == 2


def test_other_puzzles_than_were_stored_are_named(own):
    (folder,) = command("random", 3, source="puzzles.jsonl", **OWN)
    swapped = [line | {"index": 2 - line["index"]} for line in lines(folder)]
    (folder / "episodes.jsonl").write_text("".join(json.dumps(line) + "\n" for line in swapped))
    with pytest.raises(UserError, match=r"episode 2 was \S+puzzles.jsonl\S+ and would now be \S+puzzles.jsonl"):
        command("random", 4, source="puzzles.jsonl", **OWN)


def test_a_run_whose_prompt_was_worded_otherwise_is_refused_and_still_opens(home):
    (folder,) = Path("runs").glob("*Mine*")
    stored = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(UserError, match=r"begun by avr-gym 0\.1\S*, and this release words the prompt of Raven"):
        command("my_agents:Mine", 3, max_steps=1)
    assert {path: path.read_bytes() for path in folder.iterdir()} == stored
    run = Run(folder)
    assert [run.replay(line).reward for line in run.episodes()] == [line["reward"] for line in lines(folder)]
    assert "also after a zoom" in run.first_text(lines(folder)[0])


def test_a_run_whose_agent_saw_no_text_goes_on(own):
    (folder,) = Path("runs").glob("*Discrete*")
    for episodes in (3, 4):
        assert command("random", episodes, env="RavenFairDiscrete-v0") == [folder]


def test_an_own_prompt_was_sent_exactly(home):
    with pytest.raises(UserError, match="exact_prompt was true"):
        command("random", 3, prompt="Pick one.")
    (folder,) = command("random", 3, prompt="Pick one.", exact_prompt=True)
    assert Run(folder).replay(lines(folder)[0]).prompt == "Pick one."
    assert len(list(Path("runs").iterdir())) == 5


def test_a_later_release_goes_on_or_says_what_has_changed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder,) = command("random", 1)
    monkeypatch.setattr(avr_gym, "__version__", "9.0")
    assert command("random", 2) == [folder]
    monkeypatch.setattr(avr_gym, "__version__", "10.0")
    monkeypatch.setattr(type(avr_gym.make(ENV).task), "instructions", lambda self: "Choose.")
    with pytest.raises(UserError, match=r"begun by avr-gym 9\.0, and this release words the prompt"):
        command("random", 3)
    (other,) = command("random", 3, max_steps=2)
    assert other != folder


def test_a_finished_run_is_never_shown_as_new(tmp_path, capsys, caplog):
    (tmp_path / "study.yaml").write_text(f"envs: [{ENV}]\nagents: [random]\nepisodes: 2\nout: {tmp_path}")
    (cell,) = read_study(tmp_path / "study.yaml", {})
    console.run_one(cell, False)
    assert "was played" not in capsys.readouterr().out
    said = f"Nothing was played: this is the stored result of the run begun at {Run(cell.out).settings['created']}"
    console.run_one(cell, False)
    console.run_study([cell], False)
    assert capsys.readouterr().out.count(said) == 2
    evaluate("random", ENV, out=cell.out)
    evaluate("random", ENV, episodes=5, out=cell.out)
    assert said in caplog.text
    assert "Played now: 3 of these episodes. The rest are from" in caplog.text


def test_the_working_directory_can_be_the_source(home):
    shutil.rmtree("runs")
    (folder,) = command("my_agents:plain", 2, source=".")
    Path("report.html").write_text("A page.")
    assert command("my_agents:plain", 3, source=".") == [folder]


def test_a_folder_with_other_files_is_not_written_into(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(UserError, match=r"is no run folder .* thesis\.tex"):
        evaluate("random", ENV, episodes=1, out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


@pytest.mark.extras
def test_an_architecture_whose_wording_has_changed_does_not_go_on(tmp_path):
    with ScriptedServer(lambda request: Reply("<answer>1</answer>")) as server:
        options = {"model": "openai/a", "base_url": server.openai_url, "model_args": {"check_images": False}}
        evaluate("single-shot", ENV, episodes=1, out=tmp_path, **options)
        (tmp_path / "run.json").write_text(json.dumps(Run(tmp_path).settings | {"format": 1}))
        with pytest.raises(UserError, match="since then the prompt of single-shot"):
            evaluate("single-shot", ENV, episodes=2, out=tmp_path, **options)
