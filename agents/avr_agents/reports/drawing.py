"""Draws the two kinds of chart that reports use, at the width of a paper's text."""

import warnings
from collections.abc import Callable, Sequence
from io import BytesIO
from itertools import cycle
from typing import Any, Literal, NamedTuple

import matplotlib.style
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from avr_agents.reports.text import shortened

Format = Literal["svg", "pdf", "png"]
Unit = Literal["share", "grade", "count", "number"]

INK, FAINT, GRID = "#1c2024", "#60646c", "#e0e1e6"
_ON_DARK = {INK: "#edeef0", FAINT: "#a4a8b0", GRID: "#2e3135"}
# Okabe and Ito's colours, which colour-blind readers can tell apart, and then some of Paul Tol's.
COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8b8d98", "#999933", "#aa4499", "#44aa99")
MARKERS = "osD^vPX<>ph*"
WIDTH = 5.5
_PALE = 0.4
_MOST_LABEL_CHARS = 44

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
    for group in groups:
        if groups != [""]:
            headings[y + 0.4] = shortened(group, _MOST_LABEL_CHARS) or "no model"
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
        axes.text(-0.015, y_at, bar.name, **beside)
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


def scatter(marks: Sequence[Point], palette: Palette, label: str, y_label: str, unit: Unit) -> Figure:
    """Accuracy against another metric. Colour tells the agent and the marker the model."""
    chart, axes = _frame(3.2, left=0.1, right=0.72)
    colors = [palette.colors[point.agent] for point in marks]
    (xs, x_lows, x_highs), (ys, y_lows, y_highs) = zip(*(p.x for p in marks)), zip(*(p.y for p in marks))
    axes.hlines(ys, x_lows, x_highs, colors, linewidth=0.8, alpha=0.6, clip_on=False)
    axes.vlines(xs, y_lows, y_highs, colors, linewidth=0.8, alpha=0.6, clip_on=False)
    for point, color in zip(marks, colors):
        dot = _dot(color, palette.marker(point.agent, point.model), point.ranked, point.pale)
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
    elif unit == "count":
        axes.set(xscale="log", xlim=(min(xs) / 1.7, max(xs) * 1.7))
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if max(xs) < 100 * min(xs) else (1,)))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_locator(ticker.NullLocator())
    _legend(axes, marks, palette)
    return chart


def _frame(height: float, left: float, right: float) -> tuple[Figure, Axes]:
    chart = Figure(figsize=(WIDTH, height))
    return chart, chart.add_axes((left, 0.45 / height, right - left, 1 - 0.55 / height))


def _dot(color: str, marker: str = "o", filled: bool = True, pale: bool = False) -> dict[str, Any]:
    face = (color, _PALE if pale else 1.0) if filled else "none"
    return {"color": color, "marker": marker, "markersize": 5.5, "linestyle": "", "markerfacecolor": face}


def _legend(axes: Axes, marks: Sequence[Point], palette: Palette) -> None:
    agents, models = {point.agent for point in marks}, {point.model for point in marks}
    sections = [
        [(agent, _dot(color, palette.marker(agent))) for agent, color in palette.colors.items() if agent in agents],
        [(model or "no model", _dot(FAINT, marker)) for model, marker in palette.markers.items() if model in models],
        [],
    ]
    if any(point.pale for point in marks):
        sections[2].append(("without CoT", _dot(FAINT, pale=True)))
    if not all(point.ranked for point in marks):
        sections[2].append(("not ranked", _dot(FAINT, filled=False)))
    if models == {""}:
        del sections[1]
    gap: tuple[str, dict[str, Any]] = ("", {"linestyle": ""})
    keys = [key for section in sections if section for key in [gap, *section]][1:]
    handles, names = [Line2D([], [], **dot) for _, dot in keys], [shortened(name, 32) for name, _ in keys]
    axes.legend(handles, names, loc="upper left", bbox_to_anchor=(1.01, 1.03), handletextpad=0.1, labelspacing=0.3)
