"""A table of one metric with a setting down its side and another along its top. No two runs are ever averaged."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from avr_agents.analysis.statistics import Estimate
from avr_agents.reports.naming import agent_options, plain
from avr_agents.reports.tables import Cell, Table
from avr_agents.reports.text import cells, one_line
from avr_agents.runs.reader import Run
from avr_gym.core.errors import UserError, unknown
from avr_gym.core.metrics import Rows
from avr_gym.core.sources import natural_key

UNSET = "–"
_FOLLOW_FROM_OTHERS = ("prompt_hash", "tools", "max_steps", "coordinates", "agent_code")
"""Unless they are set, they change with the view, the level or the agent, and are no difference of their own."""
_SECOND_NAMES = {"env_id": "env"}


class Observation(NamedTuple):
    """One run, or a part of it, in one cell."""

    row: str
    column: str
    run: Run
    settings: dict[str, str]
    estimate: Estimate | None


class Pivot:
    """One metric of some runs, by two settings.

    Runs that would share a cell get rows of their own, named by what tells them apart.

    Args:
        runs: The runs.
        down: What makes a row: `env`, `agent`, `model`, a setting of the environment, the model or the agent, or a
            trait of the puzzles, such as `difficulty`.
        across: What makes a column.
        metric: The key of a metric, as in a summary's `figures`.
    """

    def __init__(self, runs: Sequence[Run], down: str, across: str, metric: str = "accuracy") -> None:
        self.down, self.across, self.metric = _SECOND_NAMES.get(down, down), _SECOND_NAMES.get(across, across), metric
        settings = [_settings_of(run) for run in runs]
        known = sorted({name for run, own in zip(runs, settings) for name in (*own, *run.scores.traits)})
        for name in (self.down, self.across):
            if name not in known:
                raise unknown("setting to pivot on", name, known)
        if self.down == self.across:
            raise UserError(f"a pivot takes two different settings, and {self.down} is given twice")
        described = {key: about for run in runs for key, about in run.summary["metrics"].items()}
        if metric not in described:
            raise unknown("metric", metric, described)
        self._label, self._is_share = one_line(described[metric]["label"]), described[metric]["share"]
        asked = {name for run in runs for name in run.settings["env_settings"]}
        left_out = {self.down, self.across, *(name for name in _FOLLOW_FROM_OTHERS if name not in asked)}
        found = [seen for run, own in zip(runs, settings) for seen in self._observe(run, own)]
        others = [name for name in dict.fromkeys(name for own in settings for name in own) if name not in left_out]
        self._telling = _telling(found, [*others, *_FOLLOW_FROM_OTHERS, "folder"])
        self.observations = [seen._replace(row=", ".join([seen.row, *self._pairs(seen)])) for seen in found]
        self.confounds = [name for name in others if name not in self._telling and _differ(settings, name)]
        """The other settings in which the runs differ."""

    @property
    def caption(self) -> str:
        differing = f" The runs also differ in: {', '.join(self.confounds)}." if self.confounds else ""
        return f"Under each value stand its 95% interval and the number of episodes or puzzles behind it.{differing}"

    def table(self) -> Table:
        by_place = {(seen.row, seen.column): seen for seen in self.observations}
        rows, columns = (sorted(set(names), key=natural_key) for names in zip(*by_place))
        body = [[Cell(row), *(self._cell(by_place.get((row, column))) for column in columns)] for row in rows]
        title = f"{self._label[:1].upper()}{self._label[1:]} by {one_line(self.down)} and {one_line(self.across)}"
        return Table(title, [Cell(one_line(f"{self.down} / {self.across}")), *map(Cell, columns)], body)

    def _cell(self, seen: Observation | None) -> Cell:
        if seen is None:
            return Cell("")
        value, interval, count = cells(seen.estimate, self._is_share)
        notes = [interval, count and f"n = {count}", "" if seen.run.summary["finished"] else "unfinished"]
        if self.metric in seen.run.summary["model_labelled"]:
            notes.append("model-labelled")
        return Cell(value, ", ".join(filter(None, notes)), seen.estimate)

    def _pairs(self, seen: Observation) -> list[str]:
        return [f"{one_line(name)}={seen.settings[name]}" for name in self._telling if name in seen.settings]

    def _observe(self, run: Run, settings: dict[str, str]) -> Iterator[Observation]:
        named = settings | {"folder": one_line(run.path)}
        for row, down in _parts(run, settings, self.down).items():
            for column, across in _parts(run, settings, self.across).items():
                rows = np.intersect1d(down, across)
                if len(rows) == len(run.scores):
                    yield Observation(row, column, run, named, run.summary["figures"].get(self.metric))
                elif len(rows):
                    yield Observation(row, column, run, named, run.estimate(self.metric, rows))


def _settings_of(run: Run) -> dict[str, str]:
    """As text. A file goes by the name that was given, and a prompt of the user's own by its hash."""
    stored = run.settings
    found: dict[str, Any] = {"env": stored["env_id"], "agent": stored["agent"], "model": stored["model"]}
    found |= {"cot": True if stored["model"] and "shots" in stored["agent_settings"] else None} | agent_options(run)
    found |= stored["setup"] | {"runs": stored["runs"], "episodes": stored["episodes"], "start": stored.get("start", 0)}
    found |= stored["env_settings"]
    if found.get("prompt") is not None:
        found["prompt"] = f"#{found['prompt_hash'][:6]}"
    return {name: one_line(plain(value)) for name, value in found.items() if value is not None}


def _parts(run: Run, settings: dict[str, str], name: str) -> dict[str, Rows]:
    """The rows of a run for each value: by a trait of its puzzles if it has that, and else all under its setting."""
    if groups := run.scores.groups(name):
        return {one_line(group): rows for group, rows in groups.items()}
    return {settings.get(name, UNSET): np.arange(len(run.scores))}


def _differ(settings: list[dict[str, str]], name: str) -> bool:
    """To leave a setting out is a difference only between runs that could both have it."""
    among_alike: defaultdict[tuple[str, bool], set[str | None]] = defaultdict(set)
    for own in settings:
        among_alike[own["env"], "model" in own].add(own.get(name))
    given: set[str | None] = {own[name] for own in settings if name in own}
    return any(len(values) > 1 for values in (given, *among_alike.values()))


def _telling(observations: list[Observation], candidates: list[str]) -> list[str]:
    """Those of the settings that it takes, tried in their order, until no two runs share a cell."""
    chosen: list[str] = []
    for name in dict.fromkeys(candidates):
        values = defaultdict(set)
        for seen in observations:
            place = seen.row, seen.column, *(seen.settings.get(other) for other in chosen)
            values[place].add(seen.settings.get(name))
        if any(len(found) > 1 for found in values.values()):
            chosen.append(name)
    return chosen
