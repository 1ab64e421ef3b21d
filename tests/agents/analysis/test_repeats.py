"""pass@N and maj@N, against a count over every subset and every way of breaking a tie."""

import random
from collections import Counter
from itertools import combinations
from statistics import mean

import numpy as np
import pytest
import skill
from evaluations import lines, record

import avr_gym
from avr_agents import Agent, Run, compare, evaluate
from avr_agents.analysis.repeats import winners
from avr_agents.analysis.scores import Scores
from avr_agents.analysis.summary import summarize
from avr_agents.runs.reader import pooled_summary
from avr_cli.summaries import format_summary


class Waverer(Agent):
    """Gives the right number, one of two wrong ones, or none, and words its answer in two ways."""

    def act(self, obs):
        value, rng = skill.told(obs["text"])[1], random.Random(self.briefing.seed)
        answer = rng.choice([value, value, -1, -1, -2, None])
        return None if answer is None else {"value": rng.choice([answer, str(answer)])}


def by_puzzle(folder):
    episodes = sorted(lines(folder), key=lambda line: line["run"])
    return [[line for line in episodes if line["index"] == index] for index in sorted({e["index"] for e in episodes})]


def plain_pass(folder, k):
    return mean(
        mean(any(line["correct"] for line in drawn) for drawn in combinations(tries, k)) for tries in by_puzzle(folder)
    )


def plain_majority(folder, count):
    shares = []
    for tries in by_puzzle(folder):
        votes = Counter((line["answer"]["value"], line["correct"]) for line in tries[:count] if line["answer"])
        shares.append(mean([right for (_, right), number in votes.items() if number == max(votes.values())] or [0]))
    return mean(shares), shares


def test_they_equal_a_plain_count(tmp_path):
    summary = evaluate(Waverer, skill.ID, episodes=60, runs=4, view="text", concurrency=4, out=tmp_path)
    expected, shares = plain_majority(tmp_path, 4)
    assert {0, 0.5, 1} <= set(shares)
    for key, value in {"maj@4": expected, "pass@4": plain_pass(tmp_path, 4)}.items():
        found = summary["figures"][key]
        assert (found["value"], found["n"]) == (pytest.approx(value), 60)
        assert 0 < found["low"] < value < found["high"] < 1
    assert [found["value"] for found in summary["pass_at"].values()] == pytest.approx(
        [plain_pass(tmp_path, k) for k in (1, 2, 3, 4)]
    )
    assert summary["pass_at"]["1"]["value"] == pytest.approx(summary["accuracy"])
    assert pooled_summary([Run(tmp_path)])["figures"] == summary["figures"]
    assert compare([tmp_path, tmp_path], "maj@4")[0].puzzles == 60
    assert all(word in format_summary(summary) for word in ("pass@4", "maj@4", "at 2"))


def test_an_unfinished_run_has_them_for_the_repeats_that_every_puzzle_has(tmp_path):
    evaluate(Waverer, skill.ID, episodes=20, runs=3, view="text", out=tmp_path)
    stored = (tmp_path / "episodes.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "episodes.jsonl").write_text("".join(stored[:50]))
    figures = Run(tmp_path).summary["figures"]
    assert figures["pass@2"]["value"] == pytest.approx(plain_pass(tmp_path, 2))
    assert figures["maj@2"]["value"] == pytest.approx(plain_majority(tmp_path, 2)[0])
    (tmp_path / "episodes.jsonl").write_text("".join(stored[:30]))
    assert not [key for key in Run(tmp_path).summary["figures"] if "@" in key]


def test_without_the_task_a_disputed_vote_is_not_measured():
    figures = summarize(Scores([record(0, 0, True), record(0, 1, False)]))["figures"]
    assert (figures["maj@2"], figures["pass@2"]["value"]) == (None, 1)


def test_the_interval_of_pass_at_k_holds_the_truth():
    rng, held = np.random.default_rng(0), []
    for _ in range(100):
        right = rng.random((30, 4)) < rng.random((30, 1))
        scores = Scores(record(index, run, bool(value)) for (index, run), value in np.ndenumerate(right))
        found = summarize(scores)["pass_at"]["2"]
        held.append(found["low"] <= 2 / 3 <= found["high"])
    assert mean(held) >= 0.9


def test_answers_that_mean_the_same_vote_together():
    task = avr_gym.make("OddOneOut-v0").task

    def box(left, features=("color", "size")):
        return {"bbox": [left, 0, left + 100, 100], "features": list(features)}

    assert winners(task, [box(500), box(0), None, None, None, box(10, ("size", "color"))]) == [1, 5]
    assert winners(task, [box(0), box(0, ["size"])]) == [0, 1]
    # The outer two overlap the middle one enough, and each other too little.
    assert winners(task, [box(0), box(60), box(30)]) == [2]
    assert winners(task, [None]) == []


@pytest.mark.parametrize("env_id", avr_gym.ENV_IDS)
def test_the_stored_answers_of_every_environment_can_vote(env_id, tmp_path):
    evaluate("random", env_id, episodes=1, runs=2, out=tmp_path)
    assert all(line["answer"] is not None for line in lines(tmp_path))
    # With one of each verdict the vote has to read the answers, and either joins or ties them.
    text = (tmp_path / "episodes.jsonl").read_text().replace('"correct":true', '"correct":false')
    (tmp_path / "episodes.jsonl").write_text(text.replace('"correct":false', '"correct":true', 1))
    assert Run(tmp_path).summary["figures"]["maj@2"]["value"] == 0.5


@pytest.mark.parametrize(("shift", "side", "on_item"), [(0, 2, 1), (0, 0.2, 1), (0.6, 1, 0)])
def test_a_box_of_any_size_may_have_its_centre_on_the_item(shift, side, on_item):
    env = avr_gym.make("OddOneOut-v0", split="test")
    env.reset(options={"index": 0})
    solution = env.task.solution(env.puzzle)
    x1, y1, x2, y2 = solution["bbox"]
    x, y = (x1 + x2) / 2 + shift * (x2 - x1), (y1 + y2) / 2
    across, down = side * (x2 - x1) / 2, side * (y2 - y1) / 2
    answer = solution | {"bbox": [x - across, y - down, x + across, y + down]}
    figures = evaluate(lambda obs: answer, "OddOneOut-v0", episodes=1)["figures"]
    assert (figures["centre_on_item"]["value"], figures["accuracy"]["value"]) == (on_item, 0)


def test_zendo_rules_that_differ_only_on_illegal_scenes_vote_together(tmp_path):
    settings = {"difficulty": 0, "most": 4, "view": "text", "split": "test"}
    env = avr_gym.make("Zendo-v0", **settings)
    env.reset(options={"index": 0})
    right, crowded = env.task.solution(env.puzzle)["rule"], {"kind": "at_least", "number": 5, "of": {}}
    rules = [right, {"or": [right, crowded]}, {"and": [right, {"not": crowded}]}, {"not": right}, {"not": right}]
    answers = [{"rule": rule} for rule in rules]
    assert winners(env.task, answers, env.puzzle.level) == [0, 1, 2]
    assert winners(env.task, answers, env.puzzle.level._replace(most=6)) != [0, 1, 2]

    class InTurn(Agent):
        def act(self, obs):
            assert self.briefing.level == env.puzzle.level
            return answers[self.briefing.run]

    summary = evaluate(InTurn, "Zendo-v0", episodes=1, runs=5, out=tmp_path, **settings)
    assert (summary["accuracy"], summary["figures"]["maj@5"]["value"]) == (pytest.approx(0.6), 1)
    assert pooled_summary([Run(tmp_path)])["figures"]["maj@5"]["value"] == 1


def test_an_answer_that_fills_in_noise_votes_with_one_that_leaves_it_out():
    def votes(env, answers, right):
        read = map(env.task.answer_type.model_validate, answers)
        assert [env.task.judge(env.puzzle, answer).correct for answer in read] == right
        return winners(env.task, answers, env.puzzle.level)

    env = avr_gym.make("LongMatrix-v0", difficulty=1, confounders=1)
    env.reset(options={"index": 0})
    right = env.puzzle.answer
    (noise,), ruled = set(env.puzzle.level.names) - right.keys(), min(right)
    wrong = right | {ruled: right[ruled] + 1, noise: 0}
    answers = [{"values": values} for values in (right, right | {noise: 0}, right | {"Z": 1}, wrong, wrong)]
    assert votes(env, answers, [True, True, True, False, False]) == [0, 1, 2]

    env = avr_gym.make("LogicMatrix-v0", difficulty=2)
    env.reset(options={"index": 0})
    right, (noise,) = env.puzzle.answer(), env.puzzle.noise
    filled = right | {noise: [{"edges": "a1-b1", "lines": "a"}.get(noise, "a1")]}
    assert votes(env, [right, filled, dict([min(right.items())])], [True, True, False]) == [0, 1]


def test_raven_panels_that_the_verdict_cannot_tell_apart_vote_together():
    def panel(outer, inner):
        objects = [{"shape": "circle", "size": outer, "color": 0}, {"shape": "square", "size": inner, "color": 3}]
        return {"config_type": "out_in_grid", "objects": [item | {"position": n} for n, item in enumerate(objects)]}

    answers = [panel(0.8, 0.6), panel(0.8, 0.7), panel(0.8004, 0.6), panel(0.8, 0.8), panel(0.8, 0.8)]
    assert winners(avr_gym.make("RavenFair-v0").task, answers) == [0, 1, 2]


def test_a_tasks_own_agreement_decides_the_vote():
    env = avr_gym.make("RavenFairChoice-v0")

    class ByParity(type(env.task)):
        def agreement(self, first, second):
            return float(first.choice % 2 == second.choice % 2)

    assert winners(ByParity(env.task.settings), [{"choice": n} for n in (1, 3, 5, 2, 2)]) == [0, 1, 2]
