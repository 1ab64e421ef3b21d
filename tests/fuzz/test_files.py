"""Damaged files of ARC-AGI and I-RAVEN-X, and damaged exports. The standard library says what a file holds."""

import gzip
import json
import random
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fuzzing import Tally, mutated, nudged, restructured, retyped, tries
from plain_answers import PLAIN, without_pictures

import avr_gym
from avr_gym import DataError
from avr_gym.core.sources import natural_key
from avr_gym.export import export

ENCODINGS = ["utf-8"] * 4 + ["utf-8-sig", "utf-16"]


def damaged(rng, value, as_line=False):
    """The bytes of a value with a slip in a number, with a broken structure, or with broken bytes."""
    change = rng.choice([nudged, nudged, retyped, restructured, restructured, None, None])
    text = json.dumps(change(rng, value) if change else value)
    if not as_line and rng.random() < 0.3:
        text = text.replace(", ", " ,\r\n\t")
    data = text.encode("utf-8" if as_line else rng.choice(ENCODINGS))
    return data if change else mutated(rng, data)


def opened(env, source, tally):
    """The puzzles of a source, or none if it is refused by name."""
    try:
        puzzles = [entry.load() for entry in env.task.open(source)]
    except DataError as error:
        message = str(error)
    else:
        tally["loaded"] += 1
        return puzzles
    assert message.startswith(str(source.parent)), message
    assert len(message) < 800, message
    tally["refused"] += 1
    return []


def pay(env, puzzle, answer):
    episode = env.loop.start("", puzzle)
    env.loop.play(episode, json.dumps(answer))
    return episode.reward


def arc_task(rng):
    def grid():
        columns = rng.randint(1, 3)
        return [[rng.randrange(9) for _ in range(columns)] for _ in range(rng.randint(1, 2))]

    return {part: [{"input": grid(), "output": grid()} for _ in range(rng.randint(1, 2))] for part in ("train", "test")}


def without_outputs(task):
    return task | {"test": [{"input": test["input"]} for test in task["test"]]}


def cells(grid):
    return tuple(bytes(int(float(cell)) for cell in row) for row in grid)


@pytest.mark.parametrize("layout", ["one task", "tasks by name", "solutions apart"])
def test_a_damaged_arc_file_gives_what_it_says_or_is_refused_by_name(layout, tmp_path):
    rng, tally, env = random.Random(layout), Tally(), avr_gym.make("Arc-v0", view="text")
    path, apart = tmp_path / "challenges.json", tmp_path / "solutions.json"
    originals = [{"a": arc_task(rng), "b": arc_task(rng)} for _ in range(20)]
    for _ in range(tries(0.04)):
        tasks = rng.choice(originals)
        if layout == "solutions apart":
            path.write_text(json.dumps({name: without_outputs(task) for name, task in tasks.items()}))
            outputs = {name: [test["output"] for test in task["test"]] for name, task in tasks.items()}
            apart.write_bytes(damaged(rng, outputs))
        else:
            path.write_bytes(damaged(rng, tasks["a"] if layout == "one task" else tasks))
        if not (puzzles := opened(env, path, tally)):
            continue
        said, expected = json.loads(path.read_bytes()), []
        for name, task in sorted(
            ({"": said} if "train" in said else said).items(), key=lambda item: natural_key(item[0])
        ):
            examples = tuple((cells(pair["input"]), cells(pair["output"])) for pair in task["train"])
            outputs = json.loads(apart.read_bytes())[name] if apart.exists() else [t["output"] for t in task["test"]]
            expected += [(examples, cells(t["input"]), cells(o)) for t, o in zip(task["test"], outputs, strict=True)]
        assert [(puzzle.examples, puzzle.test, puzzle.output) for puzzle in puzzles] == expected
        assert pay(env, puzzles[0], {"grid": [list(row) for row in expected[0][2]]}) == 1
    tally.report(f"ARC files, {layout}")
    assert min(tally["loaded"], tally["refused"]) > tally.total() / 5


def iravenx_puzzle(rng, less):
    """Rows of three, with each Size stored `less` than it is."""
    panels = []
    for _ in range(3):
        first, color, sizes = rng.randrange(50), rng.randrange(50), [rng.randrange(20), rng.randrange(20)]
        for column, size in enumerate([*sizes, sum(sizes)]):
            panel = {"Type": first + column, "Size": size - less, "Color": color, "Angle": rng.randrange(50)}
            panels.append([{name: str(value) for name, value in panel.items()}])
    (right,), target = panels.pop(), rng.randrange(8)
    panels += [[right | {"Color": str(int(right["Color"]) + (choice - target) % 8)}] for choice in range(8)]
    rules = {"Type": "Progression", "Size": "Arithmetic", "Color": "Constant"}
    return {"rules": [rules], "rpm": panels, "target": target}


def test_a_damaged_iravenx_file_gives_its_target_or_is_refused_by_name(tmp_path):
    rng, tally, env = random.Random(0), Tally(), avr_gym.make("LongMatrix-v0", view="text")
    path, originals = tmp_path / "matrices.json", [{"0": iravenx_puzzle(rng, number % 2)} for number in range(20)]
    for _ in range(tries(0.08)):
        path.write_bytes(damaged(rng, rng.choice(originals)))
        if not (puzzles := opened(env, path, tally)):
            continue
        for puzzle, said in zip(puzzles, json.loads(path.read_bytes()).values(), strict=True):
            panels = [panel for (panel,) in [*said["rpm"][:8], said["rpm"][8 + int(said["target"])]]]
            types, sizes, colors = ([int(panel[name]) for panel in panels] for name in ("Type", "Size", "Color"))
            if sizes[0] + sizes[1] != sizes[2]:
                sizes = [size + 1 for size in sizes]
            assert [[value for row in rows for value in row] for rows in puzzle.values[:3]] == [types, sizes, colors]
            assert (types[8], sizes[8], colors[8]) == (types[7] + 1, sizes[6] + sizes[7], colors[7])
            assert pay(env, puzzle, {"values": {"A": types[8], "B": sizes[8], "C": colors[8]}}) == 1
    tally.report("I-RAVEN-X files")
    assert min(tally["loaded"], tally["refused"]) > tally.total() / 5


@pytest.mark.parametrize("name", [*PLAIN, "Arc-v0 of a file", "LongMatrix-v0 of a file"])
def test_a_damaged_export_gives_the_answer_that_it_states_or_is_refused_by_name(name, tmp_path):
    rng, tally, env_id, settings = random.Random(name), Tally(), name.split()[0], {"difficulty": 0}
    if name != env_id:
        settings = {"source": tmp_path / "own.json"}
        settings["source"].write_text(json.dumps(arc_task(rng) if env_id == "Arc-v0" else {0: iravenx_puzzle(rng, 0)}))
    export(env_id, tmp_path / "good.jsonl", size=1, **settings)
    original, env = json.loads((tmp_path / "good.jsonl").read_bytes()), avr_gym.make(env_id, **without_pictures(env_id))
    # Most lines keep their id, and making that puzzle again would take most of the time.
    make = env.task.generator
    env.task.generator = lambda *given: cache(make(*given))
    # The lines of these are long, and so slow to check.
    for _ in range(tries(0.005 if name in ("Arc-v0", "Bongard-v0", "ZoomSearch-v0") else 0.0175)):
        line, zipped = damaged(rng, original, as_line=True), rng.random() < 0.1
        path = tmp_path / ("bad.jsonl.gz" if zipped else "bad.jsonl")
        data = gzip.compress(line, 1, mtime=0) if zipped else line
        path.write_bytes(mutated(rng, data) if zipped and rng.random() < 0.3 else data)
        for puzzle in opened(env, path, tally):
            said = json.loads(line)
            answer = puzzle.to_dict()["answer"]
            assert answer == said.get("answer", answer), line
            assert env_id != "Arc-v0" or puzzle.output == cells(said["test"][0]["output"]), line
            assert pay(env, puzzle, answer) == 1, line
    tally.report(f"exports of {name}")
    assert min(tally["loaded"], tally["refused"]) > 0


def test_json_lines_in_utf_16_are_refused_for_their_encoding(tmp_path):
    (tmp_path / "a.jsonl").write_text("{}\n", "utf-16")
    with pytest.raises(DataError, match=r"a\.jsonl, line 1: .*'utf-8' codec can't decode"):
        avr_gym.make("Zendo-v0", source=tmp_path)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ({"train": [[]] * 100_000}, "over the limit of 100,000 lists and objects"),
        ({"id": "zendo-v0/test/0?" + "a=1&" * 2500}, "10,016 characters is over the limit of 10,000"),
    ],
    ids=["lists", "id"],
)
def test_a_line_past_a_limit_is_refused(tmp_path, line, cause):
    (tmp_path / "a.jsonl").write_text(json.dumps(line))
    with pytest.raises(DataError, match=f"a.jsonl, line 1: .*{cause}"):
        avr_gym.make("Zendo-v0", source=tmp_path)


def test_a_message_quotes_only_the_ends_of_a_long_value(tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps({"id": f"zendo-v0/test/0?{'x' * 5000}=1", "split": "test"}))
    (entry,) = avr_gym.make("Zendo-v0").task.open(tmp_path)
    with pytest.raises(DataError, match=r"unknown setting 'x{1,300} \.\.\. x{1,300}'; the valid ones are"):
        entry.load()


def test_a_row_of_parquet_past_the_limit_is_refused_among_short_ones(tmp_path):
    pq.write_table(pa.table({"puzzle": ['{"split": "test"}', "{}".ljust(4_000_001), "{}"]}), tmp_path / "a.parquet")
    with pytest.raises(DataError, match=r"a\.parquet: row 2 is over the limit of 4,000,000 bytes"):
        avr_gym.make("Zendo-v0", source=tmp_path)
