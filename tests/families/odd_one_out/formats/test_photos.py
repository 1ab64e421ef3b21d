import struct
import zlib

import numpy as np
import PIL.Image
import pytest

from avr_gym import DataError
from avr_gym.core.limits import MAX_IMAGE_BYTES, MAX_TABLE_BYTES

UNDOING = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}
"""For each EXIF orientation, the `PIL.Image.Transpose` that stores an upright image so."""


def assert_target_is_at_its_box(data):
    env = data.env()
    image = env.reset(seed=0)[0]["image"].astype(int)
    assert env.puzzle.bbox == [120, 70, 160, 110]
    assert np.abs(image[73:107, 123:157] - 40).max() < 12
    assert np.abs(image[53:147, :110] - 200).max() < 12


@pytest.mark.parametrize(
    ("mode", "name"),
    [("L", "a.gif"), ("RGB", "a.webp"), ("P", "a.png"), ("LA", "a.png"), ("CMYK", "a.jpg"), ("F", "a.tif")],
)
def test_any_mode(data, mode, name):
    data.save(name, data.picture().convert(mode))
    data.describe(name)
    assert_target_is_at_its_box(data)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
def test_sixteen_bits_are_scaled_not_clipped(data, name):
    data.save(name, PIL.Image.fromarray(np.asarray(data.picture()).astype(np.uint16) * 257))
    data.describe(name)
    assert_target_is_at_its_box(data)


def test_white_shows_through_transparency(data):
    image = PIL.Image.new("RGBA", (200, 100))
    image.putalpha(data.picture(55, 215))
    data.save("a.png", image)
    data.describe("a.png")
    assert_target_is_at_its_box(data)


@pytest.mark.parametrize("orientation", UNDOING)
def test_boxes_refer_to_the_upright_image(data, orientation):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    data.save("a.jpg", data.picture().transpose(UNDOING[orientation]), exif=exif, quality=95)
    data.describe("a.jpg")
    assert_target_is_at_its_box(data)


@pytest.mark.parametrize("size", [(5000, 20), (3, 40_000), (2, 2), (1500, 1000)])
def test_every_tool_works_on_any_aspect(data, size):
    data.save("a.png", PIL.Image.new("L", size, 255))
    data.describe("a.png", bbox=[0, 0, *size])
    env = data.env(tools={"zoom": 9, "canny": 9, "color": 9}, max_steps=20)
    env.reset(seed=0)
    for bbox in ([99, 99, 100, 102], [0, 0, 5, 5], [40, 30, 190, 180]):
        for tool in ("canny", "color", "zoom"):
            obs, *_, info = env.step({"name": tool, "arguments": {"bbox": bbox}})
            assert info["new_image"]
            assert obs in env.observation_space
        assert obs["image"].max() == 255 or bbox[0] == 0
    assert env.step(env.task.solution(env.puzzle))[1] == pytest.approx(1)


def test_a_zoom_shows_the_full_resolution_in_the_right_place(data):
    pixels = np.random.default_rng(0).integers(256, size=(1000, 2000, 3), dtype=np.uint8)
    data.save("a.bmp", PIL.Image.fromarray(pixels))
    data.describe("a.bmp")
    env = data.env()
    env.reset(seed=0)
    obs, *_ = env.step({"name": "zoom", "arguments": {"bbox": [30, 60, 50, 80]}})
    assert np.array_equal(obs["image"], pixels[100:300, 300:500])


@pytest.mark.parametrize("side", [9000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(data, side):
    data.save("a.png")
    png = (data.root / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (data.root / "a.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    data.describe("a.png")
    with pytest.raises(DataError, match=r"a\.png: the image is over the limit"):
        data.puzzles()


@pytest.mark.parametrize(("name", "limit"), [("a.png", MAX_IMAGE_BYTES), ("metadata.jsonl", MAX_TABLE_BYTES)])
def test_a_file_past_its_limit_is_refused_unread(data, name, limit):
    data.save("a.png")
    data.describe("a.png")
    with (data.root / name).open("r+b") as file:
        file.truncate(limit + 1)
    with pytest.raises(DataError, match=f"{name}: .* over the limit"):
        data.puzzles()


def test_an_image_of_the_pictures_size_is_shown_as_it_is(data):
    pixels = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    data.save("a.png", PIL.Image.fromarray(pixels))
    data.describe("a.png")
    env = data.env()
    assert np.array_equal(env.reset()[0]["image"], pixels)
    assert np.array_equal(env.puzzle.draw((1e-9, 0, 200 + 1e-9, 200)), pixels)
