import csv
import shutil

import numpy as np
import pytest
from evaluations import command, lines
from participants import CHOICE, go_on, play_until, write_study

import avr_gym
from avr_agents import Run, compare, evaluate
from avr_agents.analysis import crossed
from avr_agents.play.study import Study
from avr_agents.play.study_file import StudyFile
from avr_agents.reports.boards import Standings
from avr_agents.reports.finding import find_runs
from avr_agents.reports.overview import Overview
from avr_agents.reports.pivots import Pivot
from avr_agents.runs.people import open_run
from avr_gym import UserError

# One has answered two puzzles, and one none.
RIGHT = {"p001": [1, 1, 1, 0], "p002": [1, 0, 0, 0], "p003": [1, 1, 0, 1], "p004": [0, 0], "p005": []}
VALUES = np.concatenate(list(RIGHT.values())).astype(float)
WHO, WHICH = np.array([(who, which) for who, row in enumerate(RIGHT.values()) for which in range(len(row))]).T


def spoiled(solution):
    if "choice" in solution:
        return {"choice": solution["choice"] % 8 + 1}
    return {"grid": [[0]]} if "grid" in solution else solution | {"features": ["focus"]}


def hold_study(folder, env_id=CHOICE, rights=RIGHT, **options):
    folder.mkdir(exist_ok=True)
    path = write_study(folder, env=env_id, participants=6, practice=0, shuffle=False, **{"episodes": 4} | options)
    sessions = [avr_gym.Session(env_id, index, split="test") for index in range(4)]
    solutions = [session.env.task.solution(session.episode.puzzle) for session in sessions]
    with Study(StudyFile(path)) as study:
        for name, row in rights.items():
            with study.participant(study.file.secrets()[name]) as participant:

                def ask(route, body, participant=participant):
                    return participant.respond(route, body, "")

                state = play_until(ask, "scored")
                for right, solution in zip(row, solutions):
                    state = go_on(ask, go_on(ask, state, solution if right else spoiled(solution)))
    return study.file.out


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    out = hold_study(tmp_path_factory.mktemp("study"))
    evaluate("random", CHOICE, episodes=4, out=out.parent / "random", progress=False)
    return out


def test_a_studys_folder_is_one_row_and_a_participants_folder_an_ordinary_run(people):
    (pooled, agent, alone), _ = find_runs([people.parent, people, people / "p002"])
    assert [run.label for run in (pooled, agent, alone)] == [
        "people",
        "random",
        "people p002",
    ]
    assert pooled.summary["accuracy"] == pytest.approx((3 / 4 + 1 / 4 + 3 / 4 + 0) / 4)
    assert pooled.summary["figures"]["accuracy"] == pytest.approx(crossed.mean(VALUES, WHO, WHICH))
    assert (type(alone), alone.summary["accuracy"]) == (Run, 1 / 4)


def test_a_test_against_people_allows_for_the_participants(people, tmp_path):
    agent = people.parent / "random"
    theirs = np.array([line["correct"] for line in sorted(lines(agent), key=lambda line: line["index"])])
    expected = crossed.difference(VALUES - theirs[WHICH], WHO, WHICH)
    (forth,), (back,) = compare([people, agent]), compare([agent, people])
    assert (forth.difference, forth.low, forth.high, forth.p) == pytest.approx(
        (expected.value, *expected.interval(), expected.p)
    )
    assert (back.difference, back.low, back.p) == pytest.approx((-forth.difference, -forth.high, forth.p))
    others = hold_study(tmp_path, rights={"p001": [1] * 4, "p002": [1, 1, 0, 0]}, feedback=True)
    assert compare([others, people])[0].difference == pytest.approx(3 / 4 - 7 / 16)
    shutil.copytree(people / "p003", others / "p003")
    with pytest.raises(UserError, match="differ in feedback"):
        find_runs([others])


def test_f1_is_pooled_too(tmp_path):
    pooled = open_run(hold_study(tmp_path, "OddOneOut-v0", {"p001": [1, 0, 1, 1]}))
    intervals = [
        (one["low"], one["high"])
        for one in (pooled.summary["figures"]["macro_f1"], *filter(None, pooled.summary["f1_by_feature"].values()))
    ]
    assert set(intervals) == {(0, 1)}


@pytest.mark.extras
def test_the_report_and_its_tables_rank_the_row_and_hold_no_secret(people, tmp_path):
    printed = command("report", people.parent, "--out", tmp_path / "report.html", "--tables", tmp_path)
    assert "43.8%" in next(line for line in printed.splitlines() if "4 participants, 1 unfinished" in line)
    with (tmp_path / "leaderboard.csv").open(encoding="utf-8-sig") as file:
        row = next(row for row in csv.DictReader(file) if row["agent"].startswith("people"))
    assert (bool(row["rank"]), float(row["accuracy"])) == (True, 0.4375)
    assert not any(value[:1].isdigit() for name, value in row.items() if "@" in name or name.startswith("best"))
    written = "".join(path.read_text(encoding="utf-8") for path in tmp_path.rglob("*.*"))
    assert not any(secret in written for secret in StudyFile(people.parents[1] / "people.yaml").secrets().values())
    assert "Choice" in command("show", people, 1, "--run", 3)


def test_a_pivot_keeps_the_intervals_that_allow_for_participants(people):
    run = open_run(people)
    cells = {seen.column: seen.estimate for seen in Pivot([run], "agent", "layout").observations}
    assert cells == run.summary["breakdowns"]["layout"]


def test_a_metric_of_a_whole_run_is_each_participants_own(tmp_path):
    rights = {"p001": [1, 1, 0, 0], "p002": [0, 0, 1, 0], "p003": [0, 0]}
    out = hold_study(tmp_path, "Arc-v0", rights)
    figures = open_run(out).summary["figures"]
    # Each generated task has one test, and two people's answers are not two attempts.
    assert figures["task_score"] == pytest.approx(figures["accuracy"])
    assert (figures["task_score"]["value"], figures["two_attempts"]) == (pytest.approx(1 / 4), None)


def test_the_summary_keeps_two_studies_apart_and_one_participant_says_little(people, tmp_path):
    pilot = open_run(hold_study(tmp_path, rights={"p001": [1, 1, 1, 1]}, out="pilot"))
    [column] = Overview(Standings([open_run(people), pilot])).columns
    results = {player.label: result for player, result in column.results.items()}
    assert {label: result.estimate["value"] for label, result in results.items()} == {
        "people (folder=pilot)": 1,
        "people (folder=people)": 7 / 16,
    }
    assert [tally.played for tally in results["people (folder=pilot)"].tallies] == [1]


@pytest.mark.parametrize("right", [[1, 1, 1], [1, 1, 0]])
def test_people_share_a_rank_with_an_agent_that_is_as_good(tmp_path, right):
    out = hold_study(tmp_path, rights=dict.fromkeys(("p001", "p002", "p003"), right), episodes=3)
    replies = iter(record["steps"][0]["reply"] for record in Run(out / "p001").episodes())
    evaluate(lambda obs: next(replies), CHOICE, episodes=3, out=tmp_path / "agent", progress=False)
    pooled = open_run(out)
    assert [entry.rank for entry in Standings([pooled, Run(tmp_path / "agent")]).entries] == [1, 1]
    assert pooled.summary["coverage"] == 1
