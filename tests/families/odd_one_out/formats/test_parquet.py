import io
import os
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from avr_gym import DataError, UserError

FITTED = [120, 70, 160, 110]


def png(image):
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def write(data, name, rows, **options):
    (data.root / name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), data.root / name, **options)


@pytest.fixture
def salbench(data):
    image = {"bytes": png(data.picture()), "path": None}
    for folder, labels in {"O3": {"cup.jpg": "Color,Shape"}, "P3": {"one": "size", "one.png": "Color"}}.items():
        rows = [{"image": image, "question": "?", "answer": labels[key], "image_id": key} for key in labels]
        write(data, f"salbench/{folder}/shard_0.parquet", rows)
        write(data, f"salbench/{folder}_box_img/shard_0.parquet", rows)
    data.mask("O3/targ_labels/cup.jpg")
    data.mask("P3/colors/targ_images/one.png")
    data.save("P3/sizes/targ_images/one.png", data.picture(255, 255).resize((400, 200)))
    return data


def test_salbench_alone_is_scored_on_features(salbench):
    assert salbench.labels("salbench") == [(None, "color+shape"), (None, "size"), (None, "color")]
    env = salbench.env("salbench")
    assert "bbox" not in env.prompt.partition("Tools")[0]
    assert env.tool_schemas[-1]["function"]["parameters"]["required"] == ["features"]
    for named, reward in [("shape, colour", 1.0), ("color", 0.2), ("size", 0.0)]:
        env.reset(options={"index": 0})
        assert not env.step({"name": "reflect", "arguments": {"draft": {"features": named}}})[4]["new_image"]
        _, earned, _, _, info = env.step({"features": named})
        assert (earned, info["correct"], list(info["metrics"])) == (pytest.approx(reward), reward == 1, ["f1"])
    for settings in ({"env_id": "OddOneOutDiscrete-v0"}, {"reward": "foresight"}):
        with pytest.raises(UserError, match="name the P3 and O3 folders in masks"):
            salbench.env("salbench", **settings)


def test_masks_give_salbench_its_boxes(salbench):
    joined = salbench.labels("salbench", masks=[salbench.root / "P3", str(salbench.root / "O3")])
    assert joined == [(FITTED, "color+shape"), ([0, 50, 200, 150], "size"), (FITTED, "color")]
    with pytest.raises(DataError, match=r"shard_0\.parquet, row 1: the mask of cup\.jpg is missing"):
        salbench.env("salbench", masks=salbench.root / "P3")


def test_an_image_has_one_split_in_p3_and_in_salbench(data):
    names = [f"image_{number}.png" for number in range(20)]
    for shade, name in enumerate(names):
        data.save(f"colors/images/{name}", data.picture(100 + shade))
        data.mask(f"colors/targ_labels/{name}")
    data.write("colors/image_properties.txt", "path,name\n" + "\n".join(f"images,{name}" for name in names))
    write(data, "s.parquet", [{"image": png(data.picture()), "answer": "color", "image_id": name} for name in names])
    in_p3, in_salbench = ([puzzle.split for puzzle in data.puzzles(source)] for source in ("colors", "s.parquet"))
    assert in_p3 == in_salbench
    assert len(set(in_p3)) == 3


@pytest.mark.parametrize("row_group_size", [7, 2000])
def test_each_row_gets_its_own_image_box_and_split(data, row_group_size):
    images = [png(data.picture(shade)) for shade in range(11)]
    rows = [
        {
            "image": {"bytes": images[row % 11] + str(row).encode()},
            "bbox": data.BOX,
            "features": ["focus"],
            "split": ["train", "test"][row % 2],
        }
        for row in range(1100)
    ]
    write(data, "a.parquet", rows, row_group_size=row_group_size)
    env = data.env("a.parquet", split="test")
    assert env.num_puzzles == 550
    for index in (549, 0, 3, 512):
        assert env.reset(options={"index": index})[0]["image"][100, 0, 0] == (2 * index + 1) % 11
        assert env.puzzle.bbox == FITTED


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"picture": b"", "answer": "color"}, "needs the columns"),
        ({"image": "a.png", "answer": "color"}, "row 1: the column image holds no image"),
        ({"image": b"junk", "answer": "color"}, "row 1: the image is damaged"),
        ({"image": b"", "answer": None}, "row 1: .*feature names"),
        ({"image": b"", "answer": "color", "split": "holdout"}, "row 1: unknown split"),
    ],
)
def test_a_bad_row_is_named(data, row, cause):
    write(data, "a.parquet", [row])
    with pytest.raises(DataError, match=cause):
        data.puzzles()


@pytest.mark.parametrize("name", ["a.parquet", "metadata.jsonl", "metadata.csv", "a.png", "a.jpg", "a.tif"])
def test_damaged_files_give_a_data_error_or_a_playable_puzzle(data, name):
    image = name if name[2:] in ("png", "jpg", "tif") else "a.png"
    data.save(image)
    data.describe(image)
    data.write("metadata.csv", 'file_name,bbox,features,split\na.png,"[120, 20, 160, 60]",color,test\n')
    write(data, "a.parquet", [{"image": {"bytes": png(data.picture())}, "bbox": data.BOX, "features": ["size"]}])
    sound, rng, refused = (data.root / name).read_bytes(), random.Random(0), 0
    for attempt in range(int(os.environ.get("AVR_GYM_FUZZ", 150))):
        damaged = bytearray(sound)
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(min(len(damaged), rng.choice([200, 10**6])))
            width = rng.choice([1, 1, 1, 0, 9])
            damaged[place : place + width] = rng.choice([rng.randbytes(1), bytes([rng.choice(b'"[]{},;\n\0-e9/.')])])
        (data.root / name).write_bytes(damaged)
        os.utime(data.root / name, ns=(attempt, attempt))
        try:
            env = data.env("metadata.jsonl" if name == image else name)
            assert env.reset(seed=0)[0] in env.observation_space
        except DataError:
            refused += 1
        else:
            assert env.step(env.task.solution(env.puzzle))[4]["correct"]
    assert refused
