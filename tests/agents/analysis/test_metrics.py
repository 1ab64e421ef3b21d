"""A task of one's own, played for real, and what summaries and reports make of its declarations."""

import json
from typing import NamedTuple

import numpy as np
import pytest

from avr_agents import Run, compare, evaluate
from avr_agents.analysis.metrics import COMMON
from avr_agents.evaluation.baseline_runs import measure_baseline
from avr_agents.evaluation.rescoring import score_run
from avr_agents.reports import tables
from avr_agents.reports.boards import Standings
from avr_agents.reports.charts import charts
from avr_agents.reports.report import write_page
from avr_agents.reports.viewer import viewer_data
from avr_cli.summaries import format_summary
from avr_gym import UserError
from avr_gym.core.boxes import BBox, Frame
from avr_gym.core.fields import Arguments, Whole
from avr_gym.core.metrics import ErrorType, LabelF1, Metric, Trait, best_attempt, group_means
from avr_gym.core.task import Judgement, Task

SETS = "aaab"
ONE_OF_FOUR = [{"number": 0}, "I give up.", "I give up.", "I give up."]


class Card(NamedTuple):
    split: str
    number: int

    def digest(self):
        return str(self.number)

    def to_dict(self):
        return self._asdict()

    def traits(self):
        return {"set": [SETS[self.number % 4]], "parity": [str(self.number % 2)], "any": ["x"]}


class Number(Arguments):
    number: Whole


class Plain(Task):
    """The answer is the puzzle's index. It declares nothing."""

    name = "cards-v0"
    answer_type = Number
    frame = Frame(200, 100)

    def generator(self, split, controls):
        return lambda puzzle_id: Card(split, int(puzzle_id.rpartition("/")[2]))

    def instructions(self):
        return "Name the card."

    def picture(self, puzzle):
        return np.zeros((100, 200), np.uint8)

    def judge(self, puzzle, answer):
        right = answer.number == puzzle.number
        numbers = {"ssim": 0.8, "coverage": 0.4, "accuracy": 0.2, "cells/right": 1, "hallucination": 1}
        return Judgement(right, float(right), metrics=numbers)

    def solution(self, puzzle, near=None):
        return {"number": puzzle.number}


class Named(Plain):
    metrics = ("ssim", "coverage", "accuracy")


def official(columns):
    return group_means(columns, "set", best_attempt(columns, columns.right))


class Rich(Plain):
    metrics = (
        Metric("official", "official score", share=True, over="sets", derive=official, leaderboard="Official"),
        Metric(
            "gap",
            measure=lambda episode: {"gap": abs(episode.answer.number - episode.puzzle.number)},
            unanswered=lambda episode: {"gap": 10 + episode.puzzle.number},
            chart=True,
        ),
        Metric("costly", measure=lambda episode: {"costly": 2}, unanswered=None, slow=True),
        LabelF1("digit", true=lambda puzzle: [str(puzzle.number)], named=lambda answer: [str(answer.number)]),
        ErrorType("far off", lambda columns: columns.answered & (columns.measured("gap") > 5)),
        Trait("parity"),
        Trait("set", shown=False),
    )


class Place(Arguments):
    where: BBox


class Placing(Plain):
    answer_type = Place

    def judge(self, puzzle, answer):
        return Judgement(False, 0.0)

    def solution(self, puzzle, near=None):
        return {"where": [500, 200, 900, 800]}


class Corners(Arguments):
    bbox: tuple[float, float, float, float]


class NoBox(Plain):
    answer_type = Corners

    def judge(self, puzzle, answer):
        return Judgement(False, 0.0, metrics={"iou": 0})

    def solution(self, puzzle, near=None):
        return {"bbox": [500, 200, 900, 800]}


def play(task, replies, out, **options):
    replies = iter(replies)
    evaluate(
        lambda obs: next(replies), f"{__name__}:{task.__name__}", max_steps=1, out=out, **{"episodes": 4} | options
    )
    return Run(out)


def values(summary):
    return {key: estimate["value"] for key, estimate in summary["figures"].items() if estimate}


@pytest.mark.parametrize("task", [Plain, Named])
def test_own_numbers_keep_apart_from_common_ones_and_count_unanswered_episodes(task, tmp_path):
    summary = play(task, ONE_OF_FOUR, tmp_path).summary
    own = {"ssim": 0.2, "task/coverage": 0.1, "task/accuracy": 0.05, "cells/right": 0.25, "task/hallucination": 0.25}
    assert {key: value for key, value in values(summary).items() if key not in COMMON} == pytest.approx(own)
    assert summary["figures"].keys() == {*COMMON, *own}
    assert (summary["accuracy"], summary["coverage"], summary["figures"]["hallucination"]) == (0.25, 0.25, None)
    assert "accuracy (the task's)" in format_summary(summary)


def test_a_value_for_no_answer_may_depend_on_the_puzzle(tmp_path):
    summary = play(Rich, ONE_OF_FOUR, tmp_path).summary
    assert values(summary)["gap"] == (0 + 11 + 12 + 13) / 4
    assert {label: found["value"] for label, found in summary["f1_by_feature"].items()} == dict(
        zip("0123", [1, 0, 0, 0])
    )
    assert values(summary)["macro_f1"] == 0.25
    assert "F1 by digit" in format_summary(summary)


def test_either_attempt_counts_and_each_group_once(tmp_path):
    attempts = [{"number": number} for number in [0, 9, 9, 9, 9, 1, 9, 3]]
    run = play(Rich, attempts, tmp_path / "a", runs=2)
    estimate = run.summary["figures"]["official"]
    assert (estimate["value"], estimate["n"]) == (pytest.approx((2 / 3 + 1) / 2), 2)
    (test,) = compare([run, play(Rich, [{"number": 9}] * 8, tmp_path / "b", runs=2)], figure="official")
    assert (test.difference, test.puzzles) == (pytest.approx(5 / 6), 2)


def test_a_slow_metric_waits_to_be_asked_for_and_is_given_only_for_a_whole_run(tmp_path):
    assert play(Rich, ONE_OF_FOUR, tmp_path / "a").summary["figures"]["costly"] is None
    assert values(score_run(tmp_path / "a", lpips=True, progress=False))["costly"] == 2
    (tmp_path / "a" / "lpips.jsonl").write_text((tmp_path / "a" / "lpips.jsonl").read_text().splitlines(True)[0])
    assert Run(tmp_path / "a").summary["figures"]["costly"] is None
    with pytest.raises(UserError, match="LPIPS"):
        score_run(play(Plain, ONE_OF_FOUR, tmp_path / "b").path, lpips=True)


def test_a_report_shows_what_is_declared_and_nothing_of_another_family(tmp_path):
    runs = [play(Rich, ONE_OF_FOUR, tmp_path / "a"), play(Rich, [{"number": 7}] * 4, tmp_path / "b")]
    standings = Standings(runs)
    (board,) = standings.boards
    assert {"Official", "Macro F1"} <= {cell.text for cell in tables.leaderboard(standings, board).header}
    assert [table.title for table in tables.breakdowns(board)] == [
        "Accuracy by parity",
        "Accuracy by any",
        "F1 by digit",
    ]
    assert "gap" in [chart.name for chart in charts(board) if chart.draw]
    data = viewer_data(standings, 1, 0, None)
    assert [run["errors"] for run in data["runs"]] == [["invalid format"], ["far off"]]
    assert [trait for trait, _, _ in data["traits"][0]] == ["parity", "parity", "any"]
    write_page(standings, tmp_path / "report.html")
    shown = (tmp_path / "report.html").read_text() + format_summary(runs[0].summary)
    for foreign in ("paper", "Paper", "LPIPS", "rule_accuracy", "Rule accuracy", "minor deviation", "wrong features"):
        assert foreign not in shown


def test_a_run_is_summarised_where_its_task_is_not_installed(tmp_path):
    before = play(Rich, ONE_OF_FOUR, tmp_path / "run").summary
    settings = json.loads((tmp_path / "run" / "run.json").read_text())
    settings["env_id"], settings["metrics"]["task"] = "Gone-v0", "gone_family:Rich"
    (tmp_path / "run" / "run.json").write_text(json.dumps(settings))
    run = Run(tmp_path / "run")
    assert run.summary["figures"] == before["figures"] | {"official": None}
    assert [run.summary[key] for key in ("metrics", "breakdowns")] == [before["metrics"], before["breakdowns"]]
    assert run.summary["notes"] == ["The run's task is not installed, and its code is needed for: official."]
    assert write_page(Standings([run]), tmp_path / "report.html") == 4


def test_the_hint_on_units_goes_by_the_type_of_a_field_and_not_by_its_name(tmp_path):
    in_pixels = [100, 20, 180, 80]
    (note,) = play(Placing, [{"where": in_pixels}] * 4, tmp_path / "a").summary["notes"]
    assert note.startswith("The boxes seem to be in pixels: read so, their mean IoU would be 1.00")
    assert play(NoBox, [{"bbox": in_pixels}] * 4, tmp_path / "b").summary["notes"] == []


class Guessable(Rich):
    def sample_answer(self, rng):
        return {"number": int(rng.integers(4))}


@pytest.mark.parametrize("runs", [1, 2])
def test_chance_gets_as_many_attempts_as_the_run_that_it_stands_beside(tmp_path, runs):
    env_id, given = f"{__name__}:Guessable", {"episodes": 4, "max_steps": 1}
    evaluate("random", env_id, runs=10, out=tmp_path / "ten", **given)
    right = np.zeros((10, 4))
    for record in Run(tmp_path / "ten").episodes():
        right[record["run"], record["index"]] = record["correct"]
    best = right.reshape(-1, runs, 4).max(axis=1)
    expected = (best[:, :3].mean() + best[:, 3].mean()) / 2
    run = play(Guessable, ONE_OF_FOUR * runs, tmp_path / "run", runs=runs)
    assert 0 < expected == pytest.approx(measure_baseline(run, "random")["figures"]["official"]["value"])
