import gzip
import io
import json
import os
import random
import shutil
import zipfile
from functools import partial

import numpy as np
import pytest
from fuzzing import mutated, tries
from samples import stored_puzzles

import avr_gym
from avr_gym import DataError, UserError
from avr_gym.export import export
from avr_gym.families.raven.answers import as_panel
from avr_gym.families.raven.formats.json_lines import exported_panel

ONE = "center_single/RAVEN_0_train"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    out = tmp_path_factory.mktemp("exported")
    export("RavenFair-v0", out / "npz", size=70, balanced=True)
    export("RavenFair-v0", out / "lines.jsonl", size=10)
    return out


@pytest.fixture
def pair(exported, tmp_path):
    """One puzzle's npz and xml in a folder of their own."""
    return [shutil.copy(exported / "npz" / f"{ONE}{ending}", tmp_path) for ending in (".npz", ".xml")]


load_all = partial(stored_puzzles, "RavenFair-v0")


def test_official_files_equal_their_json_lines(reference, official):
    by_id = {puzzle["id"]: puzzle for puzzle in official}
    loaded = [puzzle.to_dict() for puzzle in load_all(reference / "data/raven-fair/files")]
    assert len(loaded) == 70
    for puzzle in loaded:
        assert puzzle.pop("split") == puzzle["id"].rpartition("_")[2]
        assert puzzle == {key: value for key, value in by_id[puzzle["id"]].items() if key != "sha256"}


def test_a_source_may_be_the_root_a_layout_or_one_file(exported):
    root = exported / "npz"
    sources = (root, root / "center_single", root / f"{ONE}.npz", root / f"{ONE}.xml")
    assert [len(load_all(source)) for source in sources] == [70, 10, 1, 1]
    assert len(load_all(root, split="test")) == 14
    assert {p.layout for p in load_all(root, layouts="grid_2x2")} == {"grid_2x2"}
    assert {p.traits()["difficulty"][0] for p in load_all(root, difficulty=3)} == {"3"}


def test_files_come_in_natural_order(pair, exported, tmp_path):
    for k in (10, 2):
        for path in (exported / "npz/center_single").glob(f"RAVEN_{k % 7}_train.*"):
            shutil.copy(path, tmp_path / f"RAVEN_{k}_train{path.suffix}")
    (tmp_path / "._RAVEN_0_train.npz").write_text("macOS")
    assert [puzzle.id for puzzle in load_all(tmp_path)] == [f"RAVEN_{k}_train" for k in (0, 2, 10)]


def test_npz_files_alone_serve_the_choice_envs_with_the_same_ids_and_scores(exported, tmp_path):
    shutil.copytree(exported / "npz", tmp_path / "bare", ignore=shutil.ignore_patterns("*.xml"))
    for env_id, view in [("RavenFair-v0", "image"), ("RavenFairChoice-v0", "text")]:
        with pytest.raises(DataError, match="xml is needed"):
            avr_gym.make(env_id, source=tmp_path / "bare", view=view)
    for env_id in ("RavenFairChoice-v0", "RavenFairDiscrete-v0"):
        envs = [avr_gym.make(env_id, source=source) for source in (exported / "npz", tmp_path / "bare")]
        for index in range(0, 70, 3):
            played = [(env.reset(options={"index": index}), env.step({"choice": 1 + index % 8})[1:]) for env in envs]
            np.testing.assert_equal(*played)
            assert envs[0].episode.judgement == envs[1].episode.judgement


def test_a_second_valid_choice_in_a_file_is_right(reference):
    env = avr_gym.make("RavenFairChoice-v0", source=reference / "data/raven-fair/puzzles.jsonl.gz")
    env.reset(options={"index": 246})
    assert env.puzzle.target != 7
    assert env.step({"choice": 8})[1] == 1


def rewrite_npz(path, **changes):
    with np.load(path) as file:
        arrays = {key: value for key, value in (dict(file) | changes).items() if value is not None}
    np.savez(path, **arrays)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"image": None}, "no array 'image'"),
        ({"image": np.zeros((160, 160, 16), np.uint8)}, "uint8 \\(16, 160, 160\\)"),
        ({"image": np.array([{"run": "me"}], object)}, "cannot be read"),
        ({"image": np.zeros(5_000_000, np.uint8)}, "over the limit"),
        ({"image": np.full((16, 160, 160), 255, np.uint8)}, "other panels"),
        ({"target": np.array(8)}, "target"),
    ],
)
def test_a_foreign_npz_is_named_with_the_cause(pair, tmp_path, changes, cause):
    rewrite_npz(pair[0], **changes)
    with pytest.raises(DataError, match=f"RAVEN_0_train.*{cause}"):
        load_all(tmp_path)


def test_a_target_that_breaks_the_rules_or_a_missing_npz_is_refused(pair, tmp_path):
    rewrite_npz(pair[0], target=np.array([(load_all(tmp_path)[0].target + 1) % 8]))
    with pytest.raises(DataError, match="stored answer breaks the rule"):
        load_all(tmp_path)
    os.remove(pair[0])  # noqa: PTH107
    with pytest.raises(DataError, match="npz is missing"):
        load_all(tmp_path)


def test_a_line_or_row_past_the_limit_is_refused(tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table({"puzzle": [" " * 5_000_000]}), tmp_path / "p.parquet")
    (tmp_path / "p.jsonl.gz").write_bytes(gzip.compress(b" " * 5_000_000))
    for name in ("p.parquet", "p.jsonl.gz"):
        with pytest.raises(DataError, match=f"{name}.*over the limit"):
            load_all(tmp_path / name)


def test_json_lines_as_editors_save_them(exported, tmp_path):
    lines = (exported / "lines.jsonl").read_text().splitlines()
    messy = ("\ufeff" + "\r\n\r\n".join(lines)).encode()
    (tmp_path / "a.JSONL").write_bytes(messy)
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(messy))
    for path in tmp_path.iterdir():
        assert [puzzle.to_dict() for puzzle in load_all(path)] == [json.loads(line) for line in lines]


def test_a_line_with_only_a_context_gets_an_answer_rules_and_a_split(generated, tmp_path):
    path = tmp_path / "own.jsonl"
    path.write_text("\n".join(json.dumps({"context": p.to_dict()["context"]}) for p in generated[:60]))
    loaded = load_all(path)
    assert all(avr_gym.raven.is_valid(p.context, p.answer) for p in loaded)
    assert {p.split for p in loaded} == {"test"}
    with pytest.raises(UserError, match="has none"):
        avr_gym.make("RavenFair-v0", source=path, reward="paper")
    with pytest.raises(DataError, match="no choices"):
        avr_gym.make("RavenFairChoice-v0", source=path)


def test_a_line_that_no_rule_fits_is_refused_by_its_number(generated, tmp_path):
    good = next(p for p in generated if p.layout == "singleton_center").to_dict()
    bad = json.loads(json.dumps(good))
    bad["context"][1]["objects"][0]["color"] = (good["context"][1]["objects"][0]["color"] + 5) % 10
    (tmp_path / "p.jsonl").write_text(f"{json.dumps(good)}\n\n{json.dumps(bad)}\n")
    with pytest.raises(DataError, match=r"p\.jsonl, line 3: no rule fits the color"):
        load_all(tmp_path)


def test_an_id_notices_that_its_file_changed(exported, tmp_path):
    lines = (exported / "lines.jsonl").read_text().splitlines(keepends=True)
    path = tmp_path / "p.jsonl"
    path.write_text(lines[0])
    puzzle_id = avr_gym.make("RavenFair-v0", source=path).reset()[1]["puzzle_id"]
    path.write_text(lines[1])
    with pytest.raises(DataError, match="content differs"):
        avr_gym.make("RavenFair-v0", source=path).reset(options={"puzzle_id": puzzle_id})


def question(puzzle):
    cells = {}
    for i, panel in enumerate(puzzle.to_dict()["context"]):
        objects = [
            {"type": o["shape"], "size": round(o["size"] - 0.1, 1), "color": o["color"]} for o in panel["objects"]
        ]
        cells[f"panel_{i // 3 + 1}_{i % 3 + 1}"] = {"tool_config": panel | {"objects": objects}}
    return json.dumps({"question_number": 1, "matrix": cells})


def test_a_question_is_judged_in_official_sizes_and_without_regard_to_slot(generated, tmp_path):
    moving = [p for p in generated if p.layout == "grid_3x3" and p.rules[0][1:] == ("position", "progression")][:10]
    for number, puzzle in enumerate(moving):
        (tmp_path / f"questionText{number}.json").write_text(question(puzzle), encoding="utf-8-sig")
    env = avr_gym.make("RavenFair-v0", source=tmp_path)
    for index, puzzle in enumerate(moving):
        assert "positions in the grid are unknown" in env.reset(options={"index": index})[0]["text"]
        assert env.step(puzzle.answer.to_dict())[1] == 1


def with_mutated_member(rng, data):
    """A valid zip around a damaged array, which a flipped byte never reaches because of the checksum."""
    out, victim = io.BytesIO(), rng.choice(["image.npy", "target.npy"])
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(out, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, mutated(rng, source.read(name)) if name == victim else source.read(name))
    return out.getvalue()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["npz", "member", "xml", "jsonl", "jsonl.gz", "json", "parquet"])
def test_damaged_files_load_or_are_refused_by_name(kind, pair, exported, generated, tmp_path):
    line = (exported / "lines.jsonl").read_bytes().splitlines()[0]
    path = tmp_path / f"RAVEN_0_train.{kind.replace('member', 'npz')}"
    if kind == "parquet":
        export("RavenFair-v0", path, size=2)
    made = {"jsonl": line, "jsonl.gz": gzip.compress(line), "json": question(generated[3]).encode()}
    original, rng, refused = made.get(kind) or path.read_bytes(), random.Random(kind), 0
    count = tries(0.02, usually=6000)
    for _ in range(count):
        path.write_bytes((with_mutated_member if kind == "member" else mutated)(rng, original))
        try:
            loaded = load_all(path)
        except DataError as error:
            refused += "RAVEN_0_train" in str(error) or pytest.fail(f"the file is not named: {error}")
        else:
            assert all(not avr_gym.raven.verdict.judge(p.readings, p.answer).mistakes for p in loaded)
    assert refused > count / 4


def test_the_quick_reading_of_an_exported_panel_is_that_of_an_answer():
    catalog, chance, quick = avr_gym.make("RavenFair-v0").catalog, random.Random(0), 0
    odd = [True, None, -1, 0, 1, 1.0, 9, 10, 0.4, 0.45, 45, 46, "3", "circle", "Circle", "none", "line", [], {}]
    for index in range(40):
        for panel in catalog.get(index)[1].context:
            assert exported_panel(panel.to_dict()) == panel
            for _ in range(10):
                given = panel.to_dict()
                changed = chance.choice([given, *given["objects"]])
                changed[chance.choice([*changed, "type", "colour"])] = chance.choice(odd)
                if found := exported_panel(given):
                    assert repr(found) == repr(as_panel(given))
                    quick += 1
    assert 500 < quick < 2000
