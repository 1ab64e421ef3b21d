import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from evaluations import lines, played
from PIL import Image
from typer.testing import CliRunner

from avr_agents import Run, evaluate
from avr_agents.reports.boards import Standings
from avr_agents.runs.reader import pooled_summary
from avr_cli.main import build_app
from avr_gym import Session, UserError
from avr_gym.runtime.locks import locked

ENV = "RavenFairChoice-v0"
ZOOM = """'{"name": "zoom", "arguments": {"bbox": [0, 0, 500, 500]}}'"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def turn(arguments="", folder="run", stdin=None):
    done = CliRunner().invoke(build_app(), ["turn", folder, *shlex.split(arguments)], stdin, catch_exceptions=False)
    return done.stdout


def pictures(printed):
    return re.findall(r"^Picture: (.*)$", printed, re.M)


def test_the_folder_ends_as_that_of_an_agent_with_the_same_replies():
    turn(f"--env {ENV} --episodes 3 --set max_steps=2")
    for arguments in ("--reply Hm.", "--reply 2", "--give-up"):
        turn(arguments)
    printed = turn("--reply -", stdin="\ufeffThe answer is 5.".encode())
    replies = iter(["Hm.", "2", None, "The answer is 5."])
    summary = evaluate(lambda obs: next(replies), ENV, episodes=3, max_steps=2, out="agent")
    assert played("run") == played("agent")
    assert Run("run").stored_summary()["figures"] == summary["figures"]
    assert "accuracy" in printed
    assert turn() in printed
    with pytest.raises(UserError, match="has ended"):
        turn("--reply 1")


def test_right_and_wrong_answers_leave_the_same_traces_until_the_end():
    session = Session(ENV, 0, split="test")
    right = session.env.task.solution(session.episode.puzzle)["choice"]
    printed = {}
    for folder, choice in (("a", right), ("b", right % 8 + 1)):
        text = turn(f"--env {ENV} --episodes 2", folder) + turn(f"--reply {choice}", folder) + turn("", folder)
        printed[folder] = re.sub(rf"\b{folder}(?=/| --)", "RUN", text)
        stored = "".join(path.read_text() for path in Path(folder).iterdir() if path.is_file())
        assert not re.search(r'raven-v0|"correct"|"mistakes"', text + stored)
        assert Run(folder).summary["episodes"] == 0
        turn("--give-up", folder)
    assert printed["a"] == printed["b"]
    assert [lines(folder)[0]["correct"] for folder in "ab"] == [True, False]


def test_each_picture_has_its_own_file_and_the_prompt_is_printed_once():
    first, zoomed, second = turn(f"--env {ENV}"), turn(f"--reply {ZOOM}"), turn("--reply 1")
    session = Session(ENV, 0, split="test")
    expected = [session.episode.picture, session.reply(ZOOM.strip("'")).image]
    paths = pictures(first + zoomed + second)
    assert len(set(paths)) == 3
    assert all(np.array_equal(np.asarray(Image.open(path)), image) for path, image in zip(paths, expected))
    assert [session.episode.prompt in text for text in (first, second, turn())] == [True, False, True]


def test_the_text_view_prints_each_statement_and_no_picture():
    printed = turn(f"--env {ENV} --set view=text") + turn("--reply 1")
    episode = Session(ENV, 1, split="test", view="text").episode
    assert episode.task.statement(episode.puzzle) in printed
    assert not pictures(printed)


def test_a_discrete_environment_lists_its_actions():
    assert '\n7: {"name"' in turn("--env RavenFairDiscrete-v0 --episodes 1")
    turn("--reply 7")
    assert lines("run")[0]["answer"] == {"choice": 8}


def test_steps_are_neither_refilled_nor_doubled():
    begin = f"--env {ENV} --episodes 2 --set max_steps=3"
    turn(begin)
    turn(f"--move 1 --reply {ZOOM}")
    with pytest.raises(UserError, match="this is move 2"):
        turn(f"--move 1 --reply {ZOOM}")
    with pytest.raises(UserError, match="max_steps was 3"):
        turn(f"--env {ENV} --set max_steps=8")
    with pytest.raises(UserError, match="other settings"):
        evaluate("random", ENV, max_steps=3, out="run")
    with locked(Path("run")), pytest.raises(UserError, match="another process"):
        turn("--reply 1")
    assert turn(begin) == turn()
    assert re.findall(r"\d steps? left", turn()) == ["2 steps left"]


def test_a_reply_counts_only_for_the_puzzle_that_was_shown():
    turn(f"--env {ENV}")
    shown = Path("run/.shown").read_bytes()
    turn("--reply 1")
    Path("run/.shown").write_bytes(shown)  # As a kill before the second puzzle was printed leaves it.
    with pytest.raises(UserError, match="not the one last shown"):
        turn("--reply 1")
    turn()
    assert "Puzzle 3 of 20" in turn("--reply 1")


def test_players_who_start_apart_share_a_board_and_no_puzzle():
    for folder, start in (("a", 0), ("b", 2)):
        turn(f"--env OddOneOut-v0 --episodes 2 --start {start} --balance difficulty --set difficulty=0-1", folder)
        turn("--give-up", folder)
        turn("--give-up", folder)
    evaluate("random", "OddOneOut-v0", episodes=4, balance="difficulty", difficulty=(0, 1), out="all")
    assert [line["puzzle_id"] for line in lines("a") + lines("b")] == [line["puzzle_id"] for line in lines("all")]
    assert len(Standings([Run("a"), Run("b")]).boards) == 1
    pooled = pooled_summary([Run("a"), Run("b")])
    assert (pooled["puzzles"], pooled["finished"], pooled["figures"]["accuracy"]["n"]) == (4, True, 4)
    assert "Pooled: player on OddOneOut-v0: 4 episodes" in CliRunner().invoke(build_app(), "score a b --pool").stdout
    for other, cause in (("a", "in more than one"), ("all", "differ in played_by")):
        with pytest.raises(UserError, match=cause):
            pooled_summary([Run("a"), Run(other)])


def test_a_stopped_run_keeps_what_has_ended_and_cannot_go_on():
    turn(f"--env {ENV}")
    turn("--reply 1")
    assert "UNFINISHED" in turn("--stop")
    assert len(lines("run")) == 1
    with pytest.raises(UserError, match="has ended"):
        turn("--reply 1")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--reply 1", "holds no run"),
        (f"--env {ENV} --reply 1", "only one of"),
        ("--episodes 3", "go with --env"),
        ("--reply ' '", "is empty"),
        (f"--env {ENV} --set veiw=text", "unknown setting"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(arguments, cause):
    with pytest.raises(UserError, match=cause):
        turn(arguments)
    assert not list(Path().iterdir())
