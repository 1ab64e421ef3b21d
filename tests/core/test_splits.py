import io
from pathlib import Path

import PIL.Image
import pytest

from avr_gym.core.splits import marked_png, split_of_id, split_of_path, split_of_png


@pytest.mark.parametrize(
    ("source", "relative", "split"),
    [
        ("set", "train.jsonl", "train"),
        ("set", "TEST.jsonl.gz", "test"),
        ("set", "data/test-00000-of-00001.parquet", "test"),
        ("set", "raven_Validation.jsonl", "val"),
        ("set", "training/a.json", "train"),
        ("set", "evaluation/a.json", "test"),
        ("set", "train2017/a.jsonl", "train"),
        ("set", "test_hard/a.jsonl", "test"),
        ("set", "testset.jsonl", "test"),
        ("folders/train", "a.jsonl", "train"),
        ("folders/raven-test/", "a.jsonl", "test"),
        ("folders/test/x/..", "a.jsonl", "test"),
        ("folders/test", "train.jsonl", "train"),
        ("set", "val/train_test.jsonl", "val"),
        ("set", "train_test.jsonl", None),
        ("set", "contest.jsonl", None),
        ("set", "interval/retrained/trains/évaluer.jsonl", None),
        ("/home/x/test/set", "a.jsonl", None),
        ("/home/x/test/a.jsonl", "a.jsonl", None),
        ("/tmp/test_run_3", "a.jsonl", None),
        ("train_and_test", "a.jsonl", None),
    ],
)
def test_names_give_the_split(source, relative, split):
    assert split_of_path(Path(source), relative) == split


def test_only_a_generated_id_gives_a_split():
    ids = [
        "odd-v0/val/3",
        "raven-v0/test/3?layouts=up_down",
        "odd-v0/train/3@image_size=56",
        "odd-v0/file/test/3",
        None,
    ]
    assert list(map(split_of_id, ids)) == ["val", "test", "train", None, None]


def test_a_marked_image_is_the_same_valid_png():
    image, plain = PIL.Image.linear_gradient("L"), io.BytesIO()
    image.save(plain, "PNG")
    marked = marked_png(plain.getvalue(), "val")
    assert (split_of_png(marked), split_of_png(plain.getvalue())) == ("val", None)
    read = PIL.Image.open(io.BytesIO(marked))
    assert (read.tobytes(), read.text) == (image.tobytes(), {"avr-gym split": "val"})
