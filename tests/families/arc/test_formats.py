import json
from functools import partial

import pytest
from samples import stored_puzzles

import avr_agents
import avr_gym
from avr_gym.core.errors import DataError
from avr_gym.export import export
from avr_gym.families.arc import formats
from avr_gym.families.arc.perception import perceive


def task(*colors):
    """Each test's output is its input, with a blue cell added."""
    tests = [{"input": [[color]], "output": [[color, 1]]} for color in colors]
    return {"train": [{"input": [[0]], "output": [[0, 1]]}, {"input": [[9]], "output": [[9, 1]]}], "test": tests}


def write(path, data, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else json.dumps(data, indent=1).encode(encoding))
    return path


loaded = partial(stored_puzzles, "Arc-v0")


def test_folders_give_the_split_and_each_test_is_a_puzzle(tmp_path):
    write(tmp_path / "training/a.json", task(2) | {"name": "ignored"})
    write(tmp_path / "evaluation/b.JSON", task(3, 4))
    assert [(one.split, one.output) for one in loaded(tmp_path)] == [
        ("test", (b"\3\1",)),
        ("test", (b"\4\1",)),
        ("train", (b"\2\1",)),
    ]


def test_a_task_that_is_in_both_splits_is_kept_for_the_test(tmp_path):
    write(tmp_path / "training/a.json", task(2) | {"train": task()["train"][::-1]})
    write(tmp_path / "evaluation/a.json", task(2))
    with pytest.warns(UserWarning, match="left out 1"):
        assert [one.split for one in loaded(tmp_path)] == ["test"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_challenges_with_their_solutions_apart(tmp_path, encoding):
    hidden = task() | {"test": [{"input": [[3]]}, {"input": [[4]]}]}
    challenges = write(tmp_path / "arc-agi_evaluation_challenges.json", {"a": hidden}, encoding)
    with pytest.raises(DataError, match=r"challenges.json, task 'a': test 1 has no output"):
        loaded(tmp_path)
    solutions = write(tmp_path / "arc-agi_evaluation_solutions.json", {"a": [[[3, 1]], [[4, 1]]]}, encoding)
    for source in (tmp_path, challenges):
        assert [(one.split, one.output) for one in loaded(source)] == [("test", (b"\3\1",)), ("test", (b"\4\1",))]
    for content, cause in (
        ({"a": [[[3, 1]]]}, "2 tests, but 1 solutions"),
        ({"b": [[[3, 1]]]}, "no solutions for this task"),
        ({"b": []}, "task 'b': .*at least 1"),
    ):
        write(solutions, content)
        with pytest.raises(DataError, match=cause):
            loaded(tmp_path)


def test_an_output_that_contradicts_its_solution_is_refused(tmp_path):
    write(tmp_path / "challenges.json", {"a": task(3, 4)})
    write(tmp_path / "solutions.json", {"a": [[[3, 1]], [[4, 2]]]})
    with pytest.raises(DataError, match="task 'a': test 2 has one output here, and another in the file of solutions"):
        loaded(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("bytes_at_once", [1, 7, 1000])
def test_the_grids_of_a_file_and_its_solutions_are_counted_before_they_are_read(
    tmp_path, monkeypatch, encoding, bytes_at_once
):
    monkeypatch.setattr(formats, "_BYTES_AT_ONCE", bytes_at_once)
    write(tmp_path / "challenges.json", {"a": task(3, 4), "b": task(5)}, encoding)
    write(tmp_path / "solutions.json", {"a": [[[3, 1]], [[4, 1]]], "b": [[[5, 1]]]}, encoding)
    monkeypatch.setattr(formats, "MOST_GRIDS", 17)
    assert len(loaded(tmp_path)) == 3
    monkeypatch.setattr(formats, "MOST_GRIDS", 16)
    monkeypatch.delattr(formats, "read_task")
    with pytest.raises(DataError, match=r"challenges\.json: it and its solutions hold 17 grids, over the limit of 16"):
        loaded(tmp_path)


def test_tasks_in_one_file_come_in_the_order_of_those_in_a_folder(tmp_path):
    tasks = {"b": task(2), "a10": task(3), "a9": task(4)}
    for name, one in tasks.items():
        write(tmp_path / f"folder/{name}.json", one)
    for source in (tmp_path / "folder", write(tmp_path / "all.json", tasks)):
        assert [one.test for one in loaded(source)] == [(b"\4",), (b"\3",), (b"\2",)]


def with_input(rows):
    return task() | {"test": [{"input": rows, "output": [[0]]}]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"train": [', "cannot be read as JSON"),
        (b'{"train": ' + b"[" * 100_000, "cannot be read as JSON"),
        (b'{"train": [], "test": [{"output": [[1]], "output": [[2]]}]}', "'output' occurs twice"),
        (json.dumps(task(1)).encode() * 2, "More follows the file's one object in line 1"),
        (task(1) | {"a": " " * 1_000_000, "b": " " * 1_000_000}, "limit of 2,000,000 bytes for a single task"),
        (task(*[1] * 101), "at most 100"),
        (task(1) | {"train": task()["train"] * 11}, "at most 20"),
        ({"rpm": []}, "not a task in the format of ARC-AGI"),
        ([1, 2], "not a task in the format of ARC-AGI"),
        ({"train": task()["train"]}, "test: Field required"),
        (with_input([[1, 2], [3]]), "row 2 has 1 cells, and the first has 2"),
        (with_input([[10]]), "less than or equal to 9"),
        (with_input([[1.5]]), "valid integer"),
        (with_input([]), "at least 1"),
        (with_input([[0] * 101]), "at most 100"),
        (task(1) | {"train": [{"input": [[0] * 100] * 100, "output": [[0] * 100] * 100}]}, "limit of 20,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, cause):
    write(tmp_path / "bad.json", content)
    with pytest.raises(DataError, match=rf"bad\.json: .*{cause}"):
        loaded(tmp_path)


def test_a_line_whose_answer_is_not_its_output_is_refused(tmp_path):
    write(tmp_path / "a.jsonl", json.dumps(task(2) | {"answer": {"grid": [[3, 1]]}}).encode())
    with pytest.raises(DataError, match="line 1: its answer is not the output of its test"):
        loaded(tmp_path)


def test_long_rows_are_shown_and_exports_read_back(tmp_path):
    row = [[column % 10 for column in range(93)]]
    source = write(tmp_path / "evaluation/long.json", {part: [{"input": row, "output": row * 2}] for part in task()})
    export("Arc-v0", tmp_path / "out", format="jsonl", source=source.parent, split="test")
    for view, where in (("image", source), ("text", source), ("image", tmp_path / "out")):
        session = avr_gym.Session(avr_gym.make("Arc-v0", source=where, view=view), 0)
        assert perceive(session.observation) == ([((bytes(row[0]),), (bytes(row[0]),) * 2)], (bytes(row[0]),))
        session.reply({"grid": row * 2})
        assert session.reward == 1


class RightInSomeRuns(avr_agents.Agent):
    def act(self, obs):
        color = perceive(obs)[1][0][0]
        return {"grid": [[color, int((self.briefing.run, color) in {(0, 2), (1, 3), (2, 4)})]]}


def test_the_official_figure_takes_two_attempts_and_weighs_tasks_alike(tmp_path):
    write(tmp_path / "a.json", task(2))
    write(tmp_path / "b.json", task(3, 4, 5, 6))
    for runs, expected in ((1, None), (2, (1 + 1 / 4) / 2), (3, (1 + 1 / 4) / 2)):
        summary = avr_agents.evaluate(
            RightInSomeRuns, "Arc-v0", source=tmp_path, split="all", view="text", episodes=5, runs=runs, progress=False
        )
        assert (summary["figures"]["two_attempts"] or {}).get("value") == expected


def test_the_evaluation_set_of_arc_agi_2(reference):
    env = avr_gym.make("Arc-v0", source=reference / "data/arc-agi-2/evaluation", split="test")
    assert env.num_puzzles == 167
    for index in range(167):
        session = avr_gym.Session(env, index)
        puzzle = session.episode.puzzle
        assert perceive(session.observation) == (list(puzzle.examples), puzzle.test)
        for side, reward in (("output", 1), ("input", 0)):
            (played := session.restarted()).reply({"grid": puzzle.to_dict()["test"][0][side]})
            assert played.reward == reward
