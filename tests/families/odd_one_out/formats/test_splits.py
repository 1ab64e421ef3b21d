import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import avr_gym
from avr_gym.export import export

EXPORTED = ["train"] * 12 + ["val"] * 4 + ["test"] * 4


def splits(source, **settings):
    return [entry.split for entry in avr_gym.make("OddOneOut-v0", source=source, **settings).catalog.entries]


def test_names_of_tables_and_folders_give_the_split_and_names_of_images_do_not(data):
    names = [f"train_{shade}.png" for shade in range(20)]
    for shade, name in enumerate(names):
        data.save(name, data.picture(100 + shade))
    data.describe(*names)
    assert len(set(splits(data.root))) > 1
    shutil.copy(data.root / "metadata.jsonl", data.root / "validation.jsonl")
    assert set(splits(data.root / "validation.jsonl")) == {"val"}
    folder = shutil.copytree(data.root, data.root / "folders/Test")
    assert set(splits(folder) + splits(folder / "metadata.jsonl") + splits(folder.parent)) == {"test"}


def test_the_name_of_a_parquet_file_gives_the_split(tmp_path):
    export("OddOneOut-v0", tmp_path / "a.parquet", size=10, image_size=56)
    (tmp_path / "hub/data").mkdir(parents=True)
    table = pq.read_table(tmp_path / "a.parquet").drop_columns("split")
    pq.write_table(table, tmp_path / "hub/data/test-00000-of-00001.parquet")
    assert splits(tmp_path / "hub") == ["test"] * 10


def test_exported_images_keep_their_split_under_any_name(tmp_path):
    export("OddOneOut-v0", tmp_path, size=20, image_size=56)
    rows = list(map(json.loads, (tmp_path / "metadata.jsonl").read_text().splitlines()))
    for number, row in enumerate(rows):
        (tmp_path / row["file_name"]).rename(tmp_path / f"{number}.png")
        row["file_name"] = f"{number}.png"
        del row["split"]
    (tmp_path / "metadata.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert splits(tmp_path) == EXPORTED


@pytest.mark.parametrize("kept", ["puzzle_id", "path", "mark"])
def test_exported_rows_keep_their_split_by_whatever_is_left(kept, tmp_path):
    export("OddOneOut-v0", tmp_path / "a.parquet", size=20, image_size=56)
    rows = pq.read_table(tmp_path / "a.parquet").drop_columns("split").to_pylist()
    for row in rows:
        if kept != "puzzle_id":
            del row["puzzle_id"]
        if kept != "path":
            del row["image"]["path"]
        if kept != "mark":
            row["image"]["bytes"] = row["image"]["bytes"].replace(b"avr-gym split", b"other comment")
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    assert splits(tmp_path / "a.parquet") == EXPORTED


@pytest.mark.filterwarnings("ignore:left out")
def test_copies_count_once_and_stay_out_of_train(tmp_path):
    for format in ("images", "parquet"):
        export("OddOneOut-v0", tmp_path / format, format=format, size=20, image_size=56)
    assert sorted(splits(tmp_path)) == sorted(EXPORTED)
    rows = pq.read_table(tmp_path / "parquet/train.parquet").drop_columns("split")[:5]
    pq.write_table(rows, tmp_path / "z_test.parquet")
    assert (len(splits(tmp_path, split="train")), len(splits(tmp_path, split="test"))) == (7, 9)


def test_images_that_differ_in_one_pixel_are_no_copies(data):
    for number in range(2):
        image = data.picture().convert("RGB")
        image.putpixel((0, 0), (number, 0, 0))
        data.save(f"{number}.bmp", image)
    data.describe("0.bmp", "1.bmp")
    assert data.env().num_puzzles == 2


@pytest.fixture
def p3(data):
    for folder in ("colors", "sizes"):
        for number in range(4):
            data.save(f"P3/{folder}/images/{number}.png", data.picture(100 + number))
            data.mask(f"P3/{folder}/targ_labels/{number}.png")
        data.write(f"P3/{folder}/image_properties.txt", "path,name\n" + "".join(f"x,{n}.png\n" for n in range(4)))
    return data.root / "P3"


@pytest.mark.parametrize(
    "lists",
    [
        {"train.txt": "colors/images/0.png\nsizes/images/3.png", "val.txt": "1.png"},
        {"train_test_split/test.csv": "\ufeffpath;name\r\ncolors;2.png\r\ncolors;3.PNG\r\nsizes;0.png\r\nsizes;2.png"}
        | {"train_test_split/val.csv": '"1.png",7'},
        {"splits/colors_train.txt": "0", "splits/sizes/train.txt": "3.png 1", "splits/val/1.png": ""},
    ],
)
def test_the_official_lists_give_the_split(p3, lists):
    for name, text in lists.items():
        (p3 / name).parent.mkdir(parents=True, exist_ok=True)
        (p3 / name).write_bytes(text.encode())
    colors, sizes = ["train", "val", "test", "test"], ["test", "val", "test", "train"]
    assert splits(p3) == splits(p3.parent) == colors + sizes
    assert splits(p3 / "sizes") == sizes
    rows = [
        {"image": (p3 / f"colors/images/{n}.png").read_bytes(), "answer": "color", "image_id": str(n)} for n in range(4)
    ]
    pq.write_table(pa.Table.from_pylist(rows), p3.parent / "salbench.parquet")
    assert splits(p3.parent / "salbench.parquet", masks=p3) == colors


def test_official_lists_that_are_still_packed_are_pointed_out(p3):
    (p3 / "P3_train_test_split.zip").touch()
    with pytest.warns(UserWarning, match="unpack it"):
        splits(p3)
