"""Draws the bars, scatter plots and shaded tables of a report, at the width of a paper's text."""

import textwrap
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from io import BytesIO
from itertools import cycle
from typing import Any, Literal, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from avr_agents.reports.text import shortened

Format = Literal["svg", "pdf", "png"]
Unit = Literal["share", "grade", "count", "dollars", "number"]

INK, FAINT, GRID = "#1c2024", "#60646c", "#e0e1e6"
_ON_DARK = {INK: "#edeef0", FAINT: "#a4a8b0", GRID: "#2e3135"}
# Okabe and Ito's colours, which colour-blind readers can tell apart, and then some of Paul Tol's.
COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8b8d98", "#999933", "#aa4499", "#44aa99")
MARKERS = "osD^vPX<>ph*"
WIDTH = 5.5
_PALE = 0.4
_MOST_LABEL_CHARS = 44
_MOST_NUMBERED_COLUMNS = 14
# It fades into whatever the page is, so one chart serves both themes.
_HEAT = LinearSegmentedColormap.from_list("heat", [to_rgba("#3e63dd", 0.04), to_rgba("#3e63dd", 0.62)])

_STYLE = {
    "font.size": 8.5,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": FAINT,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "grid.color": GRID,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "savefig.transparent": True,
    "savefig.dpi": 200,
    "svg.fonttype": "none",
    "svg.hashsalt": "avr-gym",
    # Publishers refuse the default, Type 3.
    "pdf.fonttype": 42,
}
_UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None, "Creator": None, "Type": None, "Format": None}}


class Span(NamedTuple):
    value: float
    low: float
    high: float


class Bar(NamedTuple):
    group: str
    name: str
    agent: str
    span: Span
    pale: bool = False


class Point(NamedTuple):
    agent: str
    model: str
    x: Span
    y: Span
    ranked: bool
    pale: bool
    name: str


class Matrix(NamedTuple):
    """Shares, by row and column. None is a cell that was not played."""

    rows: list[str]
    columns: list[str]
    values: list[list[float | None]]


class Palette:
    """An agent has one colour, and a model one marker, in all the charts of a board."""

    def __init__(self, runs: Sequence[tuple[str, str]]) -> None:
        """`runs` are (agent, model). Those with a model get the first colours and markers."""
        agents = dict.fromkeys(agent for agent, _ in sorted(runs, key=lambda run: (not run[1], run[0])))
        self.colors = dict(zip(agents, cycle(COLORS)))
        self.markers = dict(zip(sorted({model for _, model in runs}, key=lambda m: (not m, m)), cycle(MARKERS)))
        self._rounds = {agent: place // len(COLORS) for place, agent in enumerate(agents)}

    def marker(self, agent: str, model: str | None = None) -> str:
        """With a single model the markers are free, and tell apart the agents that the colours run out on."""
        if len(self.markers) == 1:
            return MARKERS[self._rounds[agent] % len(MARKERS)]
        return MARKERS[0] if model is None else self.markers[model]


def render(draw: Callable[[], Figure], file_format: Format) -> bytes:
    """The user's own matplotlibrc is set aside: with text.usetex on, an agent's name would be run as TeX."""
    buffer = BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        if file_format == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        chart = draw()
        chart.savefig(buffer, format=file_format, bbox_inches="tight", metadata=_UNDATED.get(file_format))
    return buffer.getvalue()


def darkened(svg: bytes) -> bytes:
    """The same chart for a dark page."""
    for light, dark in _ON_DARK.items():
        for part in ("fill", "stroke"):
            svg = svg.replace(f"{part}: {light}".encode(), f"{part}: {dark}".encode())
    return svg


def bars(marks: Sequence[Bar], palette: Palette, label: str, signed: bool = False) -> Figure:
    """A bar a row, under a heading for each group."""
    groups = list(dict.fromkeys(bar.group for bar in marks))
    places, headings, y = {}, {}, 0.0
    short = _short_names([*groups, *(bar.name for bar in marks)], _MOST_LABEL_CHARS)
    for group in groups:
        if groups != [""]:
            headings[y + 0.4] = short[group] or "no model"
            y += 1.4
        for bar in (bar for bar in marks if bar.group == group):
            places[y] = bar
            y += 1
    chart, axes = _frame(0.55 + 0.19 * y + 0.5 * (y < 8), left=0.3, right=0.92)
    ys, (values, lows, highs) = list(places), zip(*(bar.span for bar in places.values()))
    colors = [(palette.colors[bar.agent], _PALE if bar.pale else 1.0) for bar in places.values()]
    axes.barh(ys, values, 0.68, color=colors)
    axes.hlines(ys, lows, highs, color=INK, linewidth=0.8)
    beside: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "ha": "right", "va": "center"}
    for y_at, bar in places.items():
        value = format(100 * bar.span.value, "+z.1f" if signed else "z.1f").replace("-", "−")
        axes.text(-0.015, y_at, short[bar.name], **beside)
        axes.text(1.115, y_at, value, color=FAINT, **beside)
    for y_at, heading in headings.items():
        axes.text(-0.015, y_at, heading, weight="bold", **beside)
    axes.set(ylim=(y - 0.3, -0.7), yticks=[], xlabel=label)
    axes.spines["left"].set_visible(False)
    axes.axvline(0, color=FAINT, linewidth=0.6, clip_on=False)
    axes.grid(axis="x")
    axes.xaxis.set_major_formatter(lambda x, _: f"{100 * x:z.3g}{'' if signed else '%'}".replace("-", "−"))
    axes.xaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    if not signed:
        axes.set_xlim(0, min(1.0, 1.1 * max(highs)))
    return chart


def heat(matrix: Matrix, label: str) -> Figure:
    """A table of shares with shaded cells, for more runs and groups than bars can show."""
    values = np.array(matrix.values, float)
    short = _short_names([*matrix.rows, *matrix.columns], _MOST_LABEL_CHARS)
    chart, axes = _frame(0.55 + 0.21 * len(values), left=0.3, right=1)
    cells = axes.pcolormesh(values, cmap=_HEAT, vmin=0, vmax=1)
    if len(matrix.columns) <= _MOST_NUMBERED_COLUMNS:
        for (row, column), value in np.ndenumerate(values):
            text = "–" if np.isnan(value) else f"{100 * value:.0f}"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center_baseline", size=7.5, in_layout=False)
    else:
        chart.colorbar(cells, ax=axes, format=ticker.PercentFormatter(1), fraction=0.04, pad=0.02)
    slant: dict[str, Any] = {"rotation": 40, "ha": "left", "rotation_mode": "anchor"}
    crowded = max(map(len, matrix.columns)) * len(matrix.columns) > 50
    axes.set_xticks(
        np.arange(values.shape[1]) + 0.5, [short[name] for name in matrix.columns], **(slant if crowded else {})
    )
    axes.set_yticks(np.arange(len(values)) + 0.5, [short[name] for name in matrix.rows])
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelcolor=INK)
    axes.set(ylim=(len(values), 0), xlabel=f"{label}, %", frame_on=False)
    return chart


def scatter(marks: Sequence[Point], palette: Palette, label: str, y_label: str, unit: Unit) -> Figure:
    """Accuracy against another metric. Colour tells the agent and the marker the model.

    Where that leaves two runs alike, each run gets a number, and the legend lists them all.
    """
    numbered = _look_alike(marks, palette)
    chart, axes = _frame(3.2, left=0.1, right=0.98 if numbered else 0.72)
    colors = [palette.colors[point.agent] for point in marks]
    (xs, x_lows, x_highs), (ys, y_lows, y_highs) = zip(*(p.x for p in marks)), zip(*(p.y for p in marks))
    axes.hlines(ys, x_lows, x_highs, colors, linewidth=0.8, alpha=0.6, clip_on=False)
    axes.vlines(xs, y_lows, y_highs, colors, linewidth=0.8, alpha=0.6, clip_on=False)
    markers = [palette.marker(point.agent, point.model) for point in marks]
    if numbered:
        markers = [MARKERS[colors[:place].count(color) % len(MARKERS)] for place, color in enumerate(colors)]
    dots = [_dot(color, marker, point.ranked, point.pale) for point, color, marker in zip(marks, colors, markers)]
    for point, dot in zip(marks, dots):
        axes.plot(point.x.value, point.y.value, clip_on=False, **dot)
    axes.set(xlabel=label, ylabel=y_label, ylim=(0, min(1.0, 1.1 * max(y_highs))))
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.grid()
    if unit == "share":
        axes.set_xlim(max(0.0, min(x_lows) - 0.05), min(1.0, max(x_highs) + 0.05))
        axes.xaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
        axes.xaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    elif unit == "grade":
        axes.set_xlim(0, 10)
    elif unit in ("count", "dollars"):
        _log_axis(axes, xs, unit)
    if numbered:
        _number(axes, marks, dots)
    else:
        _legend(axes, marks, palette)
    return chart


def frontier(marks: Iterable[Point]) -> list[Point]:
    """The ranked points that no other matches for less, or beats for as much, from the cheapest."""
    ranked = [point for point in marks if point.ranked]
    places = {(point.x.value, point.y.value) for point in ranked}
    best = {(x, y) for x, y in places if not any(a <= x and b >= y for a, b in places - {(x, y)})}
    return sorted((point for point in ranked if (point.x.value, point.y.value) in best), key=lambda point: point.x)


def cost_scatter(marks: Sequence[Point], palette: Palette, y_label: str, unpriced: Sequence[str]) -> Figure:
    """Accuracy against dollars, with the frontier. The chart itself names the runs that it cannot place."""
    chart = scatter(marks, palette, "Cost of an episode", y_label, "dollars")
    axes, best = chart.axes[0], frontier(marks)
    notes = []
    if best:
        xs, ys = [point.x.value for point in best], [point.y.value for point in best]
        steps: dict[str, Any] = {"drawstyle": "steps-post", "linestyle": (0, (4, 2)), "linewidth": 0.9, "zorder": 1}
        axes.plot([*xs, axes.get_xlim()[1]], [*ys, ys[-1]], color=FAINT, clip_on=False, **steps)
        ring: dict[str, Any] = {"markersize": 11.5, "markerfacecolor": "none", "markeredgewidth": 0.7}
        axes.plot(xs, ys, "o", color=INK, clip_on=False, gid="frontier", **ring)
        notes.append("Rings mark the frontier: no ranked run is as accurate for less, or more accurate for as much.")
    if unpriced:
        notes.append(f"Cost not measured, so not drawn: {'; '.join(unpriced)}.")
    text = "\n".join(textwrap.fill(note, 100, break_on_hyphens=False) for note in notes)
    axes.annotate(text, (-0.09, 1), (0, 12), "axes fraction", "offset points", va="bottom", color=FAINT, size=7.5)
    return chart


def _log_axis(axes: Axes, xs: Sequence[float], unit: Unit) -> None:
    """A run that was measured to cost nothing stands at the left end, where the axis is straight."""
    least, most = min((x for x in xs if x > 0), default=1), max(xs) or 1
    multiples = (1, 2, 5) if most < 30 * least else (1,)
    powers = range(int(np.floor(np.log10(least))) - 1, int(np.log10(most)) + 2)
    ticks = [tick for power in powers for m in multiples if least / 1.7 <= (tick := m * 10.0**power) <= most * 1.7]
    if min(xs) > 0:
        axes.set(xscale="log", xticks=ticks, xlim=(least / 1.7, most * 1.7))
    else:
        axes.set_xscale("symlog", linthresh=least / 1.7, linscale=0.4)
        axes.set(xticks=[0, *ticks], xlim=(0, most * 1.7))
    if unit == "dollars":
        axes.xaxis.set_major_formatter(lambda x, _: "$" + np.format_float_positional(round(x, 12), trim="-"))
    else:
        axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_locator(ticker.NullLocator())


def _short_names(names: Iterable[str], most: int) -> dict[str, str]:
    """Names that would read the same once shortened stay whole."""
    short = {name: shortened(name, most) for name in names}
    uses = Counter(short.values())
    return {name: text if uses[text] == 1 else name for name, text in short.items()}


def _look_alike(marks: Sequence[Point], palette: Palette) -> bool:
    """Whether two runs would get the same mark, or two agents or two models the same key in the legend."""
    agents, models = {point.agent for point in marks}, {point.model for point in marks}
    return (
        len({(point.agent, point.model, point.ranked, point.pale) for point in marks}) < len(marks)
        or len({(palette.colors[agent], palette.marker(agent)) for agent in agents}) < len(agents)
        or len({palette.markers[model] for model in models}) < len(models)
    )


def _number(axes: Axes, marks: Sequence[Point], dots: list[dict[str, Any]]) -> None:
    """A number beside each point, in the first place that no mark or number has taken, and a legend of them."""
    centres = axes.transData.transform([(point.x.value, point.y.value) for point in marks]) * 72 / axes.figure.dpi
    offsets = [(x * side, y) for x in range(9, 46, 9) for side in (1, -1) for y in (6, -6)]
    taken = list(centres)
    for number, (point, centre) in enumerate(zip(marks, centres), 1):
        free = (at for at in offsets if (np.abs(np.array(taken) - centre - at) >= (8.5, 6.5)).any(axis=1).all())
        offset = next(free, offsets[0])
        taken.append(centre + offset)
        place = point.x.value, point.y.value
        axes.annotate(str(number), place, offset, textcoords="offset points", size=6.5, ha="center", va="center")
    short = _short_names((point.name for point in marks), 64)
    names = [f"{number}  {short[point.name]}" for number, point in enumerate(marks, 1)]
    columns = 2 if len(marks) > 4 and max(map(len, names)) <= 52 else 1
    _keys(axes, list(zip(names, dots)), fontsize=7, ncols=columns, bbox_to_anchor=(-0.11, -0.17), columnspacing=1)


def _frame(height: float, left: float, right: float) -> tuple[Figure, Axes]:
    chart = Figure(figsize=(WIDTH, height))
    return chart, chart.add_axes((left, 0.45 / height, right - left, 1 - 0.55 / height))


def _dot(color: str, marker: str = "o", filled: bool = True, pale: bool = False) -> dict[str, Any]:
    face = (color, _PALE if pale else 1.0) if filled else "none"
    return {"color": color, "marker": marker, "markersize": 5.5, "linestyle": "", "markerfacecolor": face}


def _legend(axes: Axes, marks: Sequence[Point], palette: Palette) -> None:
    agents, models = {point.agent for point in marks}, {point.model for point in marks}
    short = _short_names(agents | models, 32)
    sections = [
        [
            (short[agent], _dot(color, palette.marker(agent)))
            for agent, color in palette.colors.items()
            if agent in agents
        ],
        [
            (short[model] or "no model", _dot(FAINT, marker))
            for model, marker in palette.markers.items()
            if model in models
        ],
        [],
    ]
    if any(point.pale for point in marks):
        sections[2].append(("without CoT", _dot(FAINT, pale=True)))
    if not all(point.ranked for point in marks):
        sections[2].append(("not ranked", _dot(FAINT, filled=False)))
    if models == {""}:
        del sections[1]
    gap: tuple[str, dict[str, Any]] = ("", {"linestyle": ""})
    _keys(axes, [key for section in sections if section for key in [gap, *section]][1:])


def _keys(axes: Axes, keys: list[tuple[str, dict[str, Any]]], **look: Any) -> None:
    handles, names = [Line2D([], [], **dot) for _, dot in keys], [name for name, _ in keys]
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1.03)} | look
    axes.legend(handles, names, handletextpad=0.1, labelspacing=0.3, **place)
