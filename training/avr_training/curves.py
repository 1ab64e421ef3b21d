"""Draws training curves."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from avr_gym.runtime.files import atomic

_COLUMNS = 3
_POINTS_A_WINDOW = 25
_LOG_ABOVE = 10
"""A series whose peak is this many times its median, as a loss is, would lie flat on a linear scale."""


def plot(series: dict[str, list[tuple[float, float]]], path: Path, x_label: str) -> None:
    """One panel for each series of (x, y) points. A long series is drawn faint, under its running mean."""
    series = {name: points for name, points in series.items() if points}
    columns = min(max(len(series), 1), _COLUMNS)
    rows = max(math.ceil(len(series) / columns), 1)
    figure = Figure(figsize=(3.6 * columns, 2.7 * rows), layout="constrained")
    for place, (name, points) in enumerate(series.items(), 1):
        axes = figure.add_subplot(rows, columns, place, title=name, xlabel=x_label)
        x, y = np.array(points, float).T
        if y.min() > 0 and y.max() > _LOG_ABOVE * np.median(y):
            axes.set_yscale("log")
        window = len(points) // _POINTS_A_WINDOW
        if window > 1:
            axes.plot(x, y, color="C0", alpha=0.25, linewidth=0.8)
            x, y = (np.convolve(values, np.ones(window) / window, "valid") for values in (x, y))
        axes.plot(x, y, color="C0", marker="." if len(points) < 20 else "")
        axes.grid(alpha=0.3)
        axes.locator_params(axis="x", nbins=5)
        axes.spines[["top", "right"]].set_visible(False)
    with atomic(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:], dpi=110)
