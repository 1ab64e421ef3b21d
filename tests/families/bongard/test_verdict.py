import json
from itertools import combinations, permutations, product

import pytest

import avr_gym

SIZES = ["small", "medium", "large"]


def plain_holds(rule, scene):
    """A judge that knows only the exported JSON and the words of the prompt."""
    if "kind" not in rule:
        ((word, inner),) = rule.items()
        if word == "not":
            return not plain_holds(inner, scene)
        return {"and": all, "or": any}[word](plain_holds(part, scene) for part in inner)
    objects = [item | {"x": item["cell"] % 3, "y": item["cell"] // 3} for item in scene["objects"]]

    def has(item, key):
        return rule.get(key, {}).items() <= item.items()

    def related(a, b):
        return {
            "left of": a["x"] < b["x"],
            "above": a["y"] < b["y"],
            "larger than": SIZES.index(a["size"]) > SIZES.index(b["size"]),
            "inside": a["cell"] == b["cell"] and a["size"] == "small",
            "touching": sorted([a["cell"], b["cell"]]) in scene["touching"],
        }[rule["relation"]]

    some = [item for item in objects if has(item, "of")]
    places, taken = {(item["x"], item["y"]) for item in some}, {(item["x"], item["y"]) for item in objects}
    return {
        "exactly": lambda: len(some) == rule["number"],
        "at_least": lambda: len(some) >= rule["number"],
        "even": lambda: len(some) % 2 == 0,
        "more": lambda: len(some) > sum(has(item, "than") for item in objects),
        "every": lambda: all(has(item, "are") for item in some),
        "related": lambda: any(has(a, "of") and has(b, "to") and related(a, b) for a, b in permutations(objects, 2)),
        "all_equal": lambda: all(a[rule["attribute"]] == b[rule["attribute"]] for a, b in combinations(some, 2)),
        "all_different": lambda: all(a[rule["attribute"]] != b[rule["attribute"]] for a, b in combinations(some, 2)),
        "in_line": lambda: any(
            (a[0] + c[0], a[1] + c[1]) == (2 * b[0], 2 * b[1]) for a, b, c in permutations(places, 3)
        ),
        "mirrored": lambda: taken == {(2 - x, y) if rule["axis"] == "left to right" else (x, 2 - y) for x, y in taken},
    }[rule["kind"]]()


def judge(puzzle, labels):
    task = avr_gym.make("Bongard-v0").task
    return task.judge(puzzle, task.answer_type(labels=labels))


@pytest.mark.parametrize("difficulty", range(10))
def test_a_plain_judge_agrees_on_the_examples_the_answer_and_each_near_miss(puzzles, difficulty):
    for puzzle in puzzles(8, difficulty=difficulty):
        data = json.loads(json.dumps(puzzle.to_dict()))
        assert all(plain_holds(data["rule"], scene) for scene in data["positives"])
        assert not any(plain_holds(data["rule"], scene) for scene in data["negatives"])
        labels = [plain_holds(data["rule"], scene) for scene in data["queries"]]
        assert data["answer"] == {"labels": labels}
        assert judge(puzzle, labels)[:2] == (True, 1)
        for query in range(8):
            missed = judge(puzzle, [label != (at == query) for at, label in enumerate(labels)])
            assert missed[:2] == (False, 0.4)
            assert [text.split()[0] for text in missed.mistakes] == [f"Q{query + 1}"]


def test_of_all_answers_one_is_right_and_they_earn_little_on_average(puzzles):
    judged = [judge(puzzles(8, difficulty=0)[0], labels) for labels in product([False, True], repeat=8)]
    assert sum(one.correct for one in judged) == 1
    assert sum(one.reward for one in judged) / 256 == pytest.approx(0.033, abs=0.0005)


def test_labels_are_read_as_words_and_too_few_are_malformed():
    session = avr_gym.Session("Bongard-v0", 0)
    assert session.reply('<answer>{"labels": [true, false]}</answer>').status != "answer"
    session.reply("Answer: " + ", ".join("yes" if label else "no" for label in session.episode.puzzle.labels))
    assert session.reward == 1
