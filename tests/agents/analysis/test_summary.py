import pytest
from evaluations import record

from avr_agents.analysis.metrics import COMMON, Declarations
from avr_agents.analysis.scores import Scores
from avr_agents.analysis.summary import summarize

RAVEN, ODD = (Declarations.of_run(env_id, None) for env_id in ("RavenFair-v0", "OddOneOut-v0"))
MISSED = {"paper_ssim": 0}


def values(records):
    return {name: found and found["value"] for name, found in summarize(Scores(records, RAVEN))["figures"].items()}


def answer(index, correct, ssim, paper_ssim, numeric=0, minor=0, **fields):
    figures = {"ssim": ssim, "paper_ssim": paper_ssim, "numeric_error": numeric, "minor_deviation": minor}
    return record(index, correct=correct, figures=figures | fields.pop("more", {}), **fields)


def ten_episodes():
    rules = lambda accuracy, hallucination: {"rule_accuracy": accuracy, "hallucination": hallucination}  # noqa: E731
    return [
        answer(0, True, 1.0, 1, more=rules(1, 0), metrics={"ssim": 0.1}),
        answer(1, True, 0.9, 1, more=rules(0.5, 1), statuses=["invalid", "answer"]),
        answer(2, True, 0.8, 0, statuses=["tool", "refused", "answer"]),
        answer(3, False, 0.7, 1, numeric=1, minor=1, more=rules(1, 0), reward=0.5),
        answer(4, False, 0.6, 1, numeric=1, more=rules(0.25, 1), usage={"malformed": 2}),
        answer(5, False, 0.5, 0, more=rules(0.25, 0)),
        record(6, error="invalid_format", statuses=["invalid"], figures=MISSED, usage={"refusals": 1}),
        record(7, error="invalid_format", statuses=["invalid"], figures=MISSED, usage={"cut_off": 1}),
        record(8, error="invalid_format", statuses=["invalid"], figures=MISSED),
        record(9, error="no_answer", statuses=["tool", "late"], figures=MISSED),
    ]


def test_each_metric_of_ten_episodes():
    assert values(ten_episodes()) == pytest.approx(
        dict.fromkeys([*COMMON, "paper", "paper_success_rate", "lpips", "iou"])
        | {
            "accuracy": 3 / 10,
            "reward": 3.5 / 10,
            "coverage": 6 / 10,
            "first_try_coverage": 4 / 10,
            "success_rate": 3 / 6,
            "paper_ssim": 4 / 10,
            "paper_ssim_success_rate": 4 / 6,
            "ssim": 0.9,
            "rule_accuracy": 3 / 5,
            "rule_coverage": 5 / 10,
            "hallucination": 2 / 5,
            "perfect_correct": 1 / 5,
            "good_correct": 1 / 5,
            "perfect_wrong": 1 / 3,
            "poor_wrong": 2 / 3,
            "numeric_error": 2 / 6,
            "minor_deviation": 1 / 6,
            "invalid_format": 3 / 10,
        }
    )


def test_counts():
    summary = summarize(Scores(ten_episodes(), RAVEN))
    assert summary["unanswered"] == {"refusal": 1, "cut_off": 1, "unparseable": 1, "no_answer": 1}
    assert (summary["format_failures"], summary["tool_calls"], summary["model_labelled"]) == (3, {"zoom": 2}, [])
    assert (summary["usage"]["steps"], summary["usage"]["seconds"]) == (14, 10)


def test_a_judge_takes_the_place_of_the_named_rules():
    records = ten_episodes()
    for line, score in zip(records, [7, 8, 10, 4, 9, 5, 0]):
        line["judge"] = {"cot_score": score, "hallucination": score == 4, "misquote": score in (10, 9)}
    records[7]["judge"] = {"reply": "unreadable"}
    expected = {
        "cot_score": 43 / 7,
        "cot_present": 5 / 7,
        "perfect_correct": 2 / 6,
        "good_correct": 1 / 6,
        "perfect_wrong": 1 / 3,
        "poor_wrong": 2 / 3,
        "hallucination": 1 / 6,
        "numeric_error": 3 / 6,
    }
    assert {name: values(records)[name] for name in expected} == pytest.approx(expected)
    assert set(summarize(Scores(records, RAVEN))["model_labelled"]) == set(expected)


def test_lpips_and_the_full_protocol_are_given_only_for_a_whole_run():
    records = ten_episodes()
    for line, paper in zip(records, [1, 0, 0, 1, 0, 0, 0, 0, 0, 0]):
        line["figures"] = line["figures"] | {"paper": paper} | ({} if line["error"] else {"lpips": line["index"] / 10})
    found = values(records)
    assert [found[name] for name in ("paper", "paper_success_rate", "lpips")] == pytest.approx([0.2, 2 / 6, 0.1])
    grown = values([*records, answer(10, True, 1.0, 1)])
    assert [grown[name] for name in ("paper", "paper_success_rate", "lpips")] == [None] * 3


def test_iou_and_f1():
    def scene(index, true, named, iou):
        figures = {}
        for feature in ("color", "size", "shape", "focus"):
            there, said = feature in true, feature in named
            figures |= {f"tp/{feature}": there and said, f"fp/{feature}": said > there, f"fn/{feature}": there > said}
        return record(index, figures=figures, metrics={"iou": iou})

    summary = summarize(
        Scores(
            [
                scene(0, ["color"], ["color"], 1.0),
                scene(1, ["color", "size"], ["size"], 0.5),
                scene(2, ["shape"], ["color", "size"], 0.25),
                scene(3, ["color"], [], 0.0),
            ],
            ODD,
        )
    )
    by_feature = {name: found and found["value"] for name, found in summary["f1_by_feature"].items()}
    assert by_feature == pytest.approx({"color": 2 / 5, "size": 2 / 3, "shape": 0, "focus": None})
    assert summary["figures"]["macro_f1"]["value"] == pytest.approx((2 / 5 + 2 / 3 + 0) / 3)
    assert summary["figures"]["iou"]["value"] == 1.75 / 4


def test_best_of_n_leaves_out_a_run_that_was_cut_short():
    outcomes = [[True, False, False, False], [True, True, False, True], [True]]
    records = [record(index, run, right) for run, row in enumerate(outcomes) for index, right in enumerate(row)]
    summary = summarize(Scores(records))
    assert (summary["episodes"], summary["puzzles"], summary["accuracy"]) == (9, 4, 5 / 9)
    assert summary["accuracy_by_run"] == [0.25, 0.75, 1.0]
    assert (summary["best_of_n"]["n"], summary["best_of_n"]["accuracy"]) == (2, 0.75)


def test_a_puzzle_counts_once_in_each_of_its_groups():
    rules = [["constant", "constant", "arithmetic"], ["constant"], ["arithmetic"], ["constant"]]
    records = [record(index, correct=index < 2, traits={"rule": names}) for index, names in enumerate(rules)]
    groups = summarize(Scores(records))["breakdowns"]["rule"]
    assert {name: (found["value"], found["n"]) for name, found in groups.items()} == {
        "arithmetic": (1 / 2, 2),
        "constant": (2 / 3, 3),
    }


def test_a_number_that_appears_late_stays_with_its_episode():
    records = [
        record(index, correct=index == 2500, figures={"ssim": 0.5} if index == 2500 else {}) for index in range(3000)
    ]
    assert values(records)["ssim"] == 0.5


def test_nothing_is_measured_of_no_episodes():
    assert set(values([]).values()) == {None}
