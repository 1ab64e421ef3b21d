"""Draws the pictures of the odd-one-out pages: python docs/images/draw_scenes.py"""

from pathlib import Path

from matplotlib.figure import Figure

import avr_gym
from avr_gym.families.odd_one_out import FEATURES

HERE = Path(__file__).parent


def save(name, rows, inches, interpolation="antialiased"):
    figure = Figure(figsize=(inches * len(rows[0]), (inches + 0.25) * len(rows)), layout="constrained")
    for axes, (title, image) in zip(figure.subplots(len(rows), len(rows[0])).flat, (c for row in rows for c in row)):
        axes.imshow(image, interpolation=interpolation)
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    figure.savefig(HERE / name, dpi=100)


def call(env, tool, **arguments):
    return env.step({"name": tool, "arguments": arguments})[0]["image"]


def near_target(env, margin):
    x1, y1, x2, y2 = env.puzzle.bbox
    return [x1 - margin, y1 - margin, x2 + margin, y2 + margin]


def episode():
    env = avr_gym.make("OddOneOut-v0", features=["color"], difficulty=4)
    scene = env.reset(seed=3)[0]["image"]
    return [
        ("a colour target at difficulty 4", scene),
        ("color", call(env, "color")),
        ("canny on a region", call(env, "canny", bbox=near_target(env, 160))),
        ("reflect", call(env, "reflect", draft=env.task.solution(env.puzzle))),
    ]


def close_up(feature, difficulty):
    env = avr_gym.make("OddOneOut-v0", features=[feature], difficulty=difficulty)
    env.reset(seed=0)
    while env.puzzle.cell != 24:
        env.reset()
    return f"{feature}, {difficulty}", call(env, "zoom", bbox=[290, 290, 710, 710])


def discrete(feature):
    env = avr_gym.make("OddOneOutDiscrete-v0", features=[feature], difficulty=0)
    image = env.reset(seed=1)[0]
    return f"{feature}: action {env.puzzle.cell}", image


save("odd-one-out.png", [episode()], 2.8)
save("odd-one-out-features.png", [[close_up(feature, level) for feature in FEATURES] for level in (0, 2)], 1.6)
save("odd-one-out-discrete.png", [[discrete(feature) for feature in FEATURES[:3]]], 2.8, "nearest")
