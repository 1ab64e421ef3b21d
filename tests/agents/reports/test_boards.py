import pytest

from avr_agents.reports import boards
from avr_agents.reports.boards import Standings
from avr_agents.reports.finding import find_runs
from avr_cli.standings import format_standings
from avr_gym import UserError


def test_only_finished_runs_on_the_same_puzzles_are_ranked(study):
    standings = Standings(list(study.values()))
    assert [board.title for board in standings.boards] == ["RavenFair-v0", "RavenFairChoice-v0", "OddOneOut-v0"]
    assert [board.shows_choices for board in standings.boards] == [False, True, False]
    assert [(entry.run, entry.rank, entry.flags) for entry in standings.boards[0].entries] == [
        (study["good"], 1, []),
        (study["hostile"], 2, []),
        (study["base"], 3, []),
        (study["bare"], 4, []),
        (study["short"], None, ["other puzzles: 3, not 12"]),
        (study["unfinished"], None, ["unfinished: 2 of 12"]),
        (study["empty"], None, ["unfinished: 0 of 12"]),
    ]
    text = format_standings(standings)
    assert "RavenFairChoice-v0: 3 test puzzles, choices shown" in text
    assert "not measured" in next(line for line in text.splitlines() if " idle " in line)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"view": "text"}, "view=text"),
        ({"tools": []}, "tools=none"),
        ({"max_steps": 2}, "max_steps=2"),
        ({"split": "train"}, "split=train"),
        ({"layouts": ["grid_2x2"]}, "layouts=grid_2x2"),
        ({"reward": "exact"}, "reward=exact"),
        ({"prompt": "Solve it."}, "prompt=#"),
    ],
)
def test_another_setting_makes_another_board_and_is_named(write_run, tmp_path, settings, named):
    standings = Standings([write_run(tmp_path / "a", "R"), write_run(tmp_path / "b", "R", settings=settings)])
    plain, other = standings.boards
    assert named in other.title
    assert named not in plain.title
    assert not standings.within
    assert len(standings.across) == (0 if settings.keys() & {"split", "layouts"} else 1)


def test_a_default_that_is_written_out_stays_on_the_board(write_run, tmp_path):
    runs = [write_run(tmp_path / "a", "R"), write_run(tmp_path / "b", "R", settings={"view": "image"})]
    assert [entry.rank for entry in Standings(runs).boards[0].entries] == [1, 1]


def test_namesakes_are_told_apart_by_a_setting_or_else_by_folder(write_run, tmp_path):
    runs = [
        write_run(tmp_path / name, "R", agent_settings={"temperature": temperature, "shots": 0})
        for name, temperature in [("a", 0.1), ("b", 1), ("c", 1)]
    ]
    labels = [entry.label for entry in Standings(runs).entries]
    assert labels == ["agent (temperature=0.1)", "agent (temperature=1, b)", "agent (temperature=1, c)"]


def test_the_correction_covers_a_boards_own_pairs(study):
    standings = Standings([study[name] for name in ("good", "base", "bare", "choice")])
    # Against "base", "good" wins 9 puzzles and loses none. That is the least of the board's three p-values.
    test = standings.against_best(standings.entries[1])
    assert (test.puzzles, test.difference, test.p, test.adjusted_p) == pytest.approx((12, 0.75, 2 / 2**9, 6 / 2**9))
    assert [test.puzzles for test in standings.across] == [3, 3, 3]


def test_very_many_runs_are_paired_only_with_the_first(study, monkeypatch):
    monkeypatch.setattr(boards, "MOST_RUNS_PAIRED", 2)
    standings = Standings([study[name] for name in ("good", "base", "bare", "choice")])
    assert (list(standings.within), standings.across) == ([(0, 1), (0, 2)], [])


def test_runs_are_found_under_folders_and_each_once(study, tmp_path):
    root, stray = study["good"].path.parent, tmp_path / "report.html"
    stray.write_text("")
    runs, idle = find_runs([study["good"].path, root, stray, tmp_path])
    assert sorted(run.path for run in runs) == sorted(run.path for run in study.values())
    assert idle == [stray, tmp_path]
    with pytest.raises(UserError, match="no run folder"):
        find_runs([tmp_path])
    with pytest.raises(UserError, match="mistyped: no such file"):
        find_runs([root, tmp_path / "mistyped"])
