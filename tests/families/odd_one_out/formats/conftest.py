import json

import numpy as np
import PIL.Image
import pytest

import avr_gym


class Data:
    """Writes small data sets, whose images are 200×100 with a dark target at `BOX`, and plays them."""

    BOX = (120, 20, 160, 60)

    def __init__(self, root):
        self.root = root

    def picture(self, ground=200, target=40):
        pixels = np.full((100, 200), ground, np.uint8)
        pixels[20:60, 120:160] = target
        return PIL.Image.fromarray(pixels)

    def save(self, name, image=None, **options):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (image or self.picture()).save(self.root / name, **options)

    def mask(self, name):
        self.save(name, self.picture(0, 255).convert("RGBA" if name.endswith("png") else "RGB"))

    def write(self, name, text):
        (self.root / name).write_bytes(text.encode())

    def describe(self, *names, **changes):
        rows = ({"file_name": name, "bbox": self.BOX, "features": ["color"]} | changes for name in names)
        self.write("metadata.jsonl", "\n".join(map(json.dumps, rows)))

    def env(self, source="", env_id="OddOneOut-v0", **settings):
        return avr_gym.make(env_id, source=self.root / source, image_size=200, coordinates="pixels", **settings)

    def puzzles(self, source="", **settings):
        catalog = self.env(source, **settings).catalog
        return [catalog.get(index)[1] for index in range(catalog.size)]

    def labels(self, source="", **settings):
        return [(puzzle.bbox, "+".join(puzzle.features)) for puzzle in self.puzzles(source, **settings)]


@pytest.fixture
def data(tmp_path):
    return Data(tmp_path)
