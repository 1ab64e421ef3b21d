"""Draws the README's picture, with one puzzle of each family."""

from pathlib import Path

import matplotlib.pyplot as plt

import avr_gym

LEVELS = {
    "LogicMatrix-v0": 4,
    "LongMatrix-v0": 1,
    "Arc-v0": 3,
    "Bongard-v0": 1,
    "Zendo-v0": 3,
    "ZoomSearch-v0": 2,
    "Folding-v0": 3,
    "RavenFair-v0": 0,
    "OddOneOut-v0": 1,
}

figure, axes = plt.subplots(3, 3, figsize=(12, 12.4), layout="constrained")
for axis, (env_id, level) in zip(axes.flat, LEVELS.items(), strict=True):
    axis.imshow(avr_gym.Session(env_id, 1, difficulty=level).episode.picture, cmap="gray")
    axis.set(title=env_id, xticks=[], yticks=[])
    axis.title.set_fontsize(16)
    axis.spines[:].set_color("0.8")
figure.savefig(Path(__file__).with_name("families.png"), dpi=110)
