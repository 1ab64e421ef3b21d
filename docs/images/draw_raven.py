"""Draws the manual's pictures of the Raven environments: python docs/images/draw_raven.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

import avr_gym
from avr_gym.families.raven.drawing import draw_matrix
from avr_gym.families.raven.layouts import LAYOUTS

HERE = Path(__file__).parent


def save(figure, name):
    figure.savefig(HERE / name, dpi=100)
    Image.open(HERE / name).convert("L").save(HERE / name, optimize=True)


def gallery(images, titles, rows, columns, inches):
    figure, axes = plt.subplots(rows, columns, figsize=(columns * inches, rows * inches * 1.14), layout="constrained")
    for axis in axes.flat[len(images) :]:
        axis.axis("off")
    for axis, image, title in zip(axes.flat, images, titles):
        axis.imshow(image, cmap="gray", vmin=0, vmax=255)
        axis.set(xticks=[], yticks=[])
        axis.set_title(title, fontsize=10, family="monospace", loc="left")
    return figure


env = avr_gym.make("RavenFair-v0", split="test", difficulty=2)
matrices = []
for layout in LAYOUTS:
    env.reset(options={"layouts": [layout], "index": 1})
    matrices.append(draw_matrix([*env.puzzle.context, env.puzzle.answer]))
save(gallery(matrices, LAYOUTS, 2, 4, 3), "raven.png")

options = {"puzzle_id": "raven-v0/test/3?difficulty=3,3&layouts=grid_2x2"}
first, _ = env.reset(options=options)
zoomed = env.step({"name": "zoom", "arguments": {"bbox": [0, 333, 667, 1000]}})[0]
checked = env.step({"name": "reflect", "arguments": {"draft": env.puzzle.answer.to_dict()}})[0]
reward = env.step(env.puzzle.answer.to_dict())[1]
titles = ["reset()", "zoom([0, 333, 667, 1000])", f"reflect(draft), submit: reward {reward:g}"]
save(gallery([obs["image"] for obs in (first, zoomed, checked)], titles, 1, 3, 3.4), "episode.png")

sheet = avr_gym.make("RavenFairChoice-v0").reset(options=options)[0]["image"]
Image.fromarray(sheet[:, :, 0]).save(HERE / "raven-choice.png", optimize=True)
stack = avr_gym.make("RavenFairDiscrete-v0").reset(options=options)[0]
save(gallery(list(np.asarray(stack)), map(str, range(16)), 2, 8, 1.1), "raven-discrete.png")
