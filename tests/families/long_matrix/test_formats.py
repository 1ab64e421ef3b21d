import json
import random
from functools import partial

import pytest
from samples import stored_puzzles

import avr_gym
from avr_gym.core.errors import DataError
from avr_gym.core.limits import MAX_TABLE_BYTES
from avr_gym.export import export
from avr_gym.testing import solver_accuracy

ENV = "LongMatrix-v0"


def official(seed=0, side=4, size_offset=0, confounders=0):
    """A puzzle in I-RAVEN-X's form whose answer is Type 30 + seed, Size 700, Color 55."""
    rng, panels = random.Random(seed), []
    for row in range(side):
        sizes = [rng.randrange(30) for _ in range(side - 2)]
        sizes = [*sizes, 700 - sum(sizes), 700]
        for column in range(side):
            values = {"Type": 30 + seed + 2 * (side - 1 - column), "Size": sizes[column] + size_offset}
            values |= {"Color": 55 + side - 1 - row, "Angle": rng.randrange(1000)}
            values |= {f"Confounder{number}": rng.randrange(1000) for number in range(confounders)}
            panels.append([{name: str(value) for name, value in values.items()}])
    (right,) = panels.pop()
    panels += [[right | {"Color": str(50 + choice)}] for choice in range(8)]
    rules = {"Number/Position": "Constant", "Type": "Progression", "Size": "Arithmetic", "Color": "Constant"}
    return {"rules": [rules], "rpm": panels, "target": 5}


def saved(tmp_path, content, encoding="utf-8"):
    path = tmp_path / "matrices.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1), encoding, newline="\r\n")
    return path


loaded = partial(stored_puzzles, ENV)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("size_offset", [0, -1])
def test_a_file_gives_its_targets_and_the_solver_finds_them(tmp_path, encoding, size_offset):
    path = saved(tmp_path, {seed: official(seed, 5, size_offset, confounders=2) for seed in range(2)}, encoding)
    assert [puzzle.answer for puzzle in loaded(path)] == [{"A": 30 + seed, "B": 700, "C": 55} for seed in range(2)]
    for view in ("image", "text"):
        assert solver_accuracy(ENV, 2, source=path, view=view, split="all", difficulty=None) == {None: 1}


@pytest.mark.parametrize("name", ["jsonl", "parquet"])
def test_an_export_of_a_file_reads_back(tmp_path, name):
    path = saved(tmp_path, {seed: official(seed) for seed in range(3)})
    export(ENV, tmp_path / "out", format=name, source=path)
    assert sorted(loaded(tmp_path / "out")) == sorted(loaded(path))


def with_panel(place, panel):
    puzzle = official()
    puzzle["rpm"][place] = panel
    return puzzle


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "cannot be read as an I-RAVEN-X file"),
        (json.dumps({"7": official()})[:-40], "cannot be read as an I-RAVEN-X file"),
        ('{"7": ' + "[" * 100_000, "cannot be read as an I-RAVEN-X file"),
        ("[1, 2]", "no I-RAVEN-X file"),
        (json.dumps({"7": official(), "8": official()}).replace('"8": {', '"7": {'), "'7' occurs twice"),
        ({"train": [], "test": []}, "'train': it is no I-RAVEN-X puzzle"),
        ({"7": official() | {"target": 8}}, "'7'.*target"),
        ({"7": official() | {"target": True}}, "'7'.*target"),
        ({"7": official() | {"target": 2}}, "'7': Color does not follow"),
        ({"7": official() | {"rpm": official()["rpm"][1:]}}, "has 22 panels"),
        ({"7": official() | {"rules": [{"Type": "Xor"}]}}, "the rule of Type"),
        ({"7": with_panel(9, [{"Type": "1"}])}, "rpm.9: 'Angle' must be in every panel"),
        ({"7": with_panel(9, [{"Type": "big"}])}, "rpm.9.0.Type"),
        ({"7": with_panel(9, [{"Type": "10000"}])}, "9999"),
        ({"7": with_panel(9, [])}, "rpm.9"),
        ({"7": official(side=21), "8": None}, "21 panels, and the limits are 3 and 20"),
        ({"7": official(confounders=33)}, "37 attributes"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_damaged_or_foreign_file_is_named_with_the_cause(tmp_path, content, cause):
    with pytest.raises(DataError, match=f"matrices.json.*{cause}"):
        loaded(saved(tmp_path, content))


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(MAX_TABLE_BYTES + 1)
    with pytest.raises(DataError, match=r"huge\.json.*over the limit"):
        loaded(tmp_path)


@pytest.mark.parametrize("view", ["image", "text"])
def test_the_solver_answers_the_official_sample(reference, view):
    path = reference / "data/i-raven-x/sample.json"
    choices = [one["rpm"][99 + one["target"]][0] for one in json.loads(path.read_text()).values()]
    wanted = [[int(choice[name]) for name in ("Type", "Size", "Color")] for choice in choices]
    assert [list(puzzle.answer.values()) for puzzle in loaded(path)] == wanted
    assert solver_accuracy(ENV, len(wanted), source=path, view=view, split="all", difficulty=None) == {None: 1}


def test_puzzles_come_in_the_order_of_their_ids(tmp_path):
    path = saved(tmp_path, {seed: official(seed) for seed in (10, 2, 1)})
    assert [puzzle.answer["A"] for puzzle in loaded(path)] == [31, 32, 40]


def test_the_conditions_of_a_file_are_those_of_its_puzzles(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"0": official(0), "1": official(1, side=10, confounders=3)}))
    env = avr_gym.make(ENV, source=tmp_path / "a.json")
    assert env.conditions == [avr_gym.Session(env, index).episode.conditions for index in (0, 1)]
