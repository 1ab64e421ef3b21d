"""The participants of a study as one run, whose intervals and tests allow for both people and puzzles."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from statistics import fmean

import numpy as np

from avr_agents.analysis import crossed
from avr_agents.analysis.metrics import MACRO_F1, Declarations
from avr_agents.analysis.scores import JoinedScores, Scores
from avr_agents.analysis.statistics import Estimate, Values, f1_of
from avr_agents.analysis.summary import Summary, label_hits
from avr_agents.runs.reader import SETTINGS, Run
from avr_agents.runs.records import Record
from avr_agents.runs.settings import decisive
from avr_gym import UserError
from avr_gym.core.metrics import Rows

PARTICIPANT = "a participant of a study"
"""`played_by` in a participant's run."""


class PooledRun(Run):
    """An episode's `run` is the place of its participant among `participants`.

    Args:
        participants: Their runs, which have the same settings. One with no episode yet is left out.
    """

    def __init__(self, participants: Sequence[Run]) -> None:
        for run in participants[1:]:
            designs = [_design(participants[0]), _design(run)]
            if differing := [name for name in designs[0] | designs[1] if designs[0].get(name) != designs[1].get(name)]:
                raise UserError(
                    f"{participants[0].path} and {run.path} cannot be pooled: they differ in {', '.join(differing)}. "
                    "Give each study a folder of its own"
                )
        # They are read once, since the study may be going on.
        records = {run: found for run in participants if (found := list(run.episodes()))}
        self.participants, first = list(records), participants[0]
        self._records = list(records.values())
        self.finishers = sum(len(found) >= first.settings["episodes"] for found in records.values())
        people, unfinished = len(records), len(records) - self.finishers
        self.headcount = f"{people:,} participant{'' if people == 1 else 's'}"
        if unfinished:
            self.headcount += f", {unfinished:,} unfinished"
        name = first.settings["agent_settings"]["study"]
        self.path, self.settings = first.path.parent, first.settings | {"agent": name, "runs": max(people, 1)}

    def episodes(self, rows: set[int] | None = None) -> Iterator[Record]:
        every = (record | {"run": place} for place, found in enumerate(self._records) for record in found)
        return (record for row, record in enumerate(every) if rows is None or row in rows)

    @cached_property
    def scores(self) -> Scores:
        declarations = Declarations.of_run(self.settings["env_id"], self.settings.get("metrics"))
        return JoinedScores(self._records, declarations)

    @cached_property
    def summary(self) -> Summary:
        summary, scores = super().summary, self.scores
        figures = {key: self.estimate(key) for key in scores.metrics}
        by_label = {label: f1_of(self._mean(label_hits(scores, label))) for label in summary["f1_by_feature"]}
        if scores.declarations.label_noun:
            figures[MACRO_F1] = _average([f1 for f1 in by_label.values() if f1], len(scores))
        values = {key: estimate["value"] for key, estimate in figures.items() if estimate}
        note = "Each participant has the same weight, and intervals and tests allow for both participants and puzzles."
        return summary | {
            "finished": self.finishers > 0,
            "accuracy": values.get("accuracy"),
            "coverage": values.get("coverage"),
            "reward": values.get("reward"),
            "figures": figures,
            "f1_by_feature": by_label,
            "best_of_n": dict.fromkeys(summary["best_of_n"]) | {"n": 0},
            "breakdowns": {
                trait: {group: self.estimate("accuracy", rows) for group, rows in scores.groups(trait).items()}
                for trait in scores.traits
            },
            "notes": [*summary["notes"], note],
        }

    def estimate(self, metric: str, rows: Rows | slice = slice(None)) -> Estimate | None:
        return self._mean(self.scores[metric], rows)

    def _mean(self, values: Values, rows: Rows | slice = slice(None)) -> Estimate | None:
        return crossed.mean(values[rows], self.scores.run[rows], self.scores.unit[rows])


def pool_participants(runs: Iterable[Run]) -> list[Run]:
    """The same runs, but with the participants that share a folder as one `PooledRun`.

    Args:
        runs: Any runs.
    """
    groups: dict[Path, list[Run]] = {}
    for run in runs:
        groups.setdefault(run.path.parent if _is_participant(run) else run.path, []).append(run)
    return [PooledRun(group) if _is_participant(group[0]) else group[0] for group in groups.values()]


def open_run(folder: Path) -> Run:
    """The run in a folder, or the pooled run of the study in it.

    Args:
        folder: A run's folder or a study's.
    """
    inside = [] if (folder / SETTINGS).exists() else sorted(folder.glob(f"*/{SETTINGS}"))
    participants = [run for path in inside if _is_participant(run := Run(path.parent))]
    return PooledRun(participants) if participants else Run(folder)


def lead(first: Run, second: Run, metric: str, means: tuple[Values, Values]) -> crossed.Spread:
    """The first run's lead on the puzzles that two share, where at least one is a `PooledRun`.

    Args:
        first: One run.
        second: The other.
        metric: The key of the metric, which both have measured on some puzzle that they share.
        means: The mean of each run on each of its puzzles.
    """
    if not isinstance(first, PooledRun):
        found = lead(second, first, metric, (means[1], means[0]))
        return found._replace(value=-found.value)
    scores, theirs = first.scores, second.scores
    differences = scores[metric] - _on_rows(first, second, means[1])
    rows, other = ~np.isnan(differences), None
    if isinstance(second, PooledRun):
        shared = ~np.isnan(theirs[metric] - _on_rows(second, first, means[0]))
        other = crossed.spread(theirs[metric][shared], theirs.run[shared], theirs.unit[shared])
    found = crossed.difference(differences[rows], scores.run[rows], scores.unit[rows], other)
    if other is None:
        return found
    own = crossed.spread(scores[metric][rows], scores.run[rows], scores.unit[rows])
    return found._replace(value=own.value - other.value)


def _on_rows(run: Run, other: Run, means: Values) -> Values:
    """For each episode of `run`, the other's mean on its puzzle; NaN if it has none."""
    by_puzzle = dict(zip(other.scores.puzzles.tolist(), means.tolist()))
    return np.array([by_puzzle.get(puzzle, np.nan) for puzzle in run.scores.puzzles.tolist()])[run.scores.unit]


def _design(run: Run) -> dict[str, object]:
    return decisive(run.settings) | {"agent": None, "episodes": run.settings["episodes"]}


def _is_participant(run: Run) -> bool:
    return run.settings.get("agent_settings", {}).get("played_by") == PARTICIPANT


def _average(parts: list[Estimate], episodes: int) -> Estimate | None:
    """Its interval holds however the parts are correlated."""
    if not parts:
        return None
    value, low, high = map(fmean, zip(*((part["value"], part["low"], part["high"]) for part in parts)))
    return Estimate(value=value, low=low, high=high, n=episodes)
