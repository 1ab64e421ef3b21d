"""Draws training curves."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from avr_gym.runtime.files import atomic
from avr_training.puzzles import BY_ROW

_COLUMNS = 3
_WIDTH, _HEIGHT, _LEGEND_WIDTH = 3.8, 2.8, 1.2
_LEFT, _RIGHT, _BOTTOM, _TOP = 0.8, 0.2, 0.55, 0.35
"""The margins within a panel. All sizes are in inches."""
_POINTS_A_WINDOW = 25
_LOG_ABOVE = 10
"""A series whose peak is this many times its median, as a loss is, would lie flat on a linear scale."""

Series = Mapping[str, Sequence[tuple[float, float]]]
"""Points (x, y) by name."""


def plot(series: Series, path: Path, x_label: str) -> None:
    """One panel for each series of (x, y) points. A long series is drawn faint, under its running mean."""
    series = {name: points for name, points in series.items() if points}
    with _panels(list(series), path, x_label) as panels:
        for axes, points in zip(panels, series.values()):
            x, y = np.array(points, float).T
            if y.min() > 0 and y.max() > _LOG_ABOVE * np.median(y):
                axes.set_yscale("log")
            if len(points) // _POINTS_A_WINDOW > 1:
                axes.plot(x, y, color="C0", alpha=0.25, linewidth=0.8)
            _line(axes, points, color="C0")


def plot_families(series: Series, figure: str, folder: Path, x_label: str) -> None:
    """Draw a panel for each row of a mixture, from the series that `figure_names` names.

    Args:
        series: All that was logged.
        figure: The one that families.png shows, for the whole row and for each of its levels.
        folder: Gets families.png and, if levels have a `share`, curriculum.png.
        x_label: What x counts.
    """
    found, shares = _by_row(series, figure), _by_row(series, "share")
    levels = sorted({level for rows in (found, shares) for row in rows.values() for level in row if level is not None})
    colors = dict(zip(levels, colormaps["viridis"](np.linspace(0, 0.95, len(levels)))))
    if found:
        with _panels(list(found), folder / "families.png", x_label, figure) as panels:
            for axes, row in zip(panels, found.values()):
                for level in filter(row.__contains__, levels):
                    _line(axes, row[level], color=colors[level], linewidth=1, label=f"level {level}")
                _line(axes, row[None], color="black", linestyle="--", label="all")
                axes.set_ylim(-0.03, 1.03)
    if shares:
        with _panels(list(shares), folder / "curriculum.png", x_label, "share of the puzzles") as panels:
            for axes, row in zip(panels, shares.values()):
                own = [level for level in levels if level in row]
                x, *stacked = [[x for x, _ in row[own[0]]], *([y for _, y in row[level]] for level in own)]
                axes.stackplot(x, stacked, colors=[colors[n] for n in own], labels=[f"level {n}" for n in own])
                axes.margins(0)


def _by_row(series: Series, figure: str) -> dict[str, dict[int | None, Sequence[tuple[float, float]]]]:
    rows: dict[str, dict[int | None, Sequence[tuple[float, float]]]] = {}
    for name in series:
        if parts := re.fullmatch(rf"{BY_ROW}([^/]+)/(?:level_(\d+)/)?{figure}", name):
            rows.setdefault(parts[1], {})[int(parts[2]) if parts[2] else None] = series[name]
    return dict(sorted(rows.items()))


def _line(axes: Any, points: Sequence[tuple[float, float]], **style: Any) -> None:
    window = max(len(points) // _POINTS_A_WINDOW, 1)
    x, y = (np.convolve(values, np.ones(window) / window, "valid") for values in np.array(points, float).T)
    axes.plot(x, y, marker="." if len(points) < 20 else "", **style)


@contextmanager
def _panels(titles: Sequence[str], path: Path, x_label: str, y_label: str = "") -> Iterator[list[Any]]:
    """Axes to draw on, which are then saved with one legend for all."""
    columns = min(max(len(titles), 1), _COLUMNS)
    rows = max(math.ceil(len(titles) / columns), 1)
    figure = Figure(figsize=(_WIDTH * columns, _HEIGHT * rows))
    panels = [
        figure.add_subplot(rows, columns, place + 1, xlabel=x_label, ylabel=y_label) for place in range(len(titles))
    ]
    for axes in panels[1:]:
        axes.sharex(panels[0])
    yield panels
    legend: dict[str, Any] = {}
    for axes, title in zip(panels, titles):
        axes.set_title(title, y=1)
        axes.grid(alpha=0.3)
        axes.locator_params(axis="x", nbins=5)
        axes.spines[["top", "right"]].set_visible(False)
        legend |= {label: handle for handle, label in zip(*axes.get_legend_handles_labels())}
    if legend:
        labels = sorted(legend, key=lambda label: (len(label), label))
        figure.set_figwidth(figure.get_figwidth() + _LEGEND_WIDTH)
        figure.legend([legend[label] for label in labels], labels, loc="center right", frameon=False)
    _set_margins(figure, rows, columns)
    with atomic(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:], dpi=110)


def _set_margins(figure: Figure, rows: int, columns: int) -> None:
    """Fixed ones, since matplotlib takes longer to fit a layout than to draw it, and every checkpoint is drawn."""
    width, height = figure.get_size_inches()
    figure.subplots_adjust(
        left=_LEFT / width,
        right=(_WIDTH * columns - _RIGHT) / width,
        bottom=_BOTTOM / height,
        top=(_HEIGHT * rows - _TOP) / height,
        wspace=(_LEFT + _RIGHT) / (_WIDTH - _LEFT - _RIGHT),
        hspace=(_BOTTOM + _TOP) / (_HEIGHT - _BOTTOM - _TOP),
    )
