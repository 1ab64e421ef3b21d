"""The numbers of a run's episodes as columns: some tens of bytes an episode, whatever its transcript holds."""

from __future__ import annotations

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Final, NamedTuple

import numpy as np
from pydantic import ValidationError

from avr_agents.analysis.costs import Prices, Spending
from avr_agents.analysis.metrics import COMMON, Declarations
from avr_agents.analysis.repeats import pass_at, winners
from avr_gym.core.errors import UserError
from avr_gym.core.ids import bare_id
from avr_gym.core.metrics import Column, Metric, Rows
from avr_gym.core.sources import natural_key
from avr_gym.core.task import Task

if TYPE_CHECKING:
    from avr_agents.runs.records import Record, UsageRecord

USAGE_COUNTS: Final = ("input_tokens", "output_tokens", "calls", "service_errors", "refusals", "cut_off", "malformed")
TOKEN_DETAILS: Final = ("cache_read_tokens", "cache_write_tokens", "reasoning_tokens")
_VERDICT, _MEASURED = "verdict/", "measured/"
_BATCH = 1024
PASS, MAJORITY = "pass@", "maj@"
"""How the keys of the two metrics of repeated runs begin. The number of repeats follows."""


class Ballots(NamedTuple):
    """Where the vote of maj@N gets the answers, which are too large to keep in memory."""

    env_settings: Mapping[str, Any]
    read: Callable[[set[int]], Iterable[Record]]
    """Gives the records at these rows, in the order of the rows."""
    level: Callable[[str], Any]
    """Gives the level of the puzzle that has this id."""


class Scores:
    """The `Columns` of a run. `scores[key]` is the column of a metric, with NaN for episodes that do not count in it.

    The task's numbers are kept apart from the common ones, so that no name can be taken for another.

    Args:
        records: The lines of episodes.jsonl.
        declarations: Those of the run's task.
        prices: Those that the user has stated for its tokens.
        ballots: Without them, maj@N is measured only if no puzzle has both right and wrong answers.
    """

    def __init__(
        self,
        records: Iterable[Record],
        declarations: Declarations | None = None,
        prices: Prices | None = None,
        ballots: Ballots | None = None,
    ) -> None:
        self._ballots = ballots
        self.spending = Spending(prices)
        self.declarations = declarations or Declarations()
        self.totals: Counter[str] = Counter()
        self.seconds = 0.0
        self.unanswered: Counter[str] = Counter()
        self.model_versions: Counter[str] = Counter()
        self.tool_calls: Counter[str] = Counter()
        self.splits: Counter[str] = Counter()
        self.usage_notes: Counter[str] = Counter()
        """In how many episodes each note of `Usage` stands."""
        self._groups: defaultdict[str, dict[str, array[int]]] = defaultdict(lambda: defaultdict(lambda: array("I")))
        self._puzzles, self._places = array("q"), array("q")
        self._columns: dict[str, array[float]] = {}
        rows = map(self._take, records)
        while batch := list(islice(rows, _BATCH)):
            self._append(batch)
        self.puzzles, self.unit = np.unique(np.asarray(self._puzzles), return_inverse=True)
        """A hash of each distinct puzzle id, valid in this process; and for each row, its puzzle's place among them."""
        places = np.asarray(self._places)
        self.run, self.index = places >> 32, places & 0xFFFFFFFF
        self.doubled = len(places) - len(np.unique(places))
        self.right, self.answered = self.common("accuracy") == 1, self.common("coverage") == 1

    def __len__(self) -> int:
        return len(self._puzzles)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """By key. A number that the task gave without declaring it is one too, and is 0 where there is no answer."""
        known = {metric.name for metric in self.declarations.metrics}
        found = {name: self.measured(name) for name in self.measured_names if "/" not in name}
        found |= {name: self.verdict(name) for name in self._names(_VERDICT)}
        by_key = self.declarations.by_key([self._undeclared(name, found[name]) for name in found if name not in known])
        return {"accuracy": by_key["accuracy"], **self.metrics_of_repeats, **by_key}

    @cached_property
    def repeats(self) -> int:
        """How often every puzzle has been played. In an unfinished run, some have been played more often."""
        return int(np.unique(self.index, return_counts=True)[1].min()) if len(self) else 0

    @cached_property
    def metrics_of_repeats(self) -> dict[str, Metric]:
        """pass@N and maj@N, for a run of N repeats. Their columns have a value in one row of each puzzle."""
        count = self.repeats
        if count < 2:
            return {}
        columns: dict[str, tuple[Callable[[Any], Column], str]] = {
            f"{PASS}{count}": (lambda _: self.pass_at(count), f"At least one of {count} tries is right."),
            f"{MAJORITY}{count}": (lambda _: self._majority, f"The most common answer of {count} tries is right."),
        }
        return {
            key: Metric(key, share=True, over="puzzles", derive=derive, leaderboard=key, about=about)
            for key, (derive, about) in columns.items()
        }

    def pass_at(self, k: int) -> Column:
        """The column of pass@k, for a k of at most `repeats`."""
        column = np.full(len(self), np.nan)
        _, first, puzzle, played = np.unique(self.index, return_index=True, return_inverse=True, return_counts=True)
        right = np.bincount(puzzle, self.right).astype(int)
        tallies, place = np.unique(np.column_stack([right, played]), axis=0, return_inverse=True)
        column[first] = np.array([pass_at(k, *tally) for tally in tallies.tolist()])[place.ravel()]
        return column

    @cached_property
    def _majority(self) -> Column:
        """The share of each puzzle's winning answers that are right: the mean of breaking its tie at random."""
        column, order = np.full(len(self), np.nan), np.lexsort((self.run, self.index))
        starts = np.unique(self.index[order], return_index=True)[1]
        rows = order[starts[:, None] + np.arange(self.repeats)]
        right, answered = self.right[rows].sum(axis=1), self.answered[rows].sum(axis=1)
        column[rows[:, 0]] = right > 0
        # Where all answers are right, or none is, it does not matter which wins.
        disputed = rows[(right > 0) & (right < answered)]
        if not len(disputed):
            return column
        task_type, ballots = self.declarations.task, self._ballots
        if task_type is None or ballots is None:
            return np.full(len(self), np.nan)
        wanted = sorted(disputed.ravel().tolist())
        answers, puzzle_ids = {}, {}
        for row, record in zip(wanted, ballots.read(set(wanted))):
            answers[row], puzzle_ids[row] = record["answer"], record["puzzle_id"]
        # Finding a level takes the puzzle, and with it the run's source.
        needs_level = task_type.agreement_at is not Task.agreement_at
        names = task_type.settings_type.model_fields.keys() - set(task_type.settings_type.path_fields())
        try:
            task = task_type(
                task_type.settings_type.read({k: v for k, v in ballots.env_settings.items() if k in names})
            )
            for voters in disputed:
                level = ballots.level(puzzle_ids[voters[0]]) if needs_level else None
                column[voters[0]] = self.right[voters[winners(task, [answers[row] for row in voters], level)]].mean()
        except (UserError, ValidationError):
            # The task has changed since the run was played, and would not take its settings or answers, or its
            # source is gone.
            return np.full(len(self), np.nan)
        return column

    def __getitem__(self, key: str) -> Column:
        metric = self.metrics.get(key)
        # If the run has grown since it was scored, or scoring broke off, a part must not pass for the whole.
        if metric is None or (metric.slow and not self.has_slow_numbers):
            return np.full(len(self), np.nan)
        if metric is COMMON.get(key) or (metric.replaces_common and key in self.declarations.lacking):
            return self.common(key)
        if metric.derive:
            return np.asarray(metric.derive(self), np.float64)
        return self.measured(metric.name) if metric.measure else self.verdict(metric.name)

    def common(self, name: str) -> Column:
        derive = COMMON[name].derive if name in COMMON else None
        return derive(self) if derive else self._column(name)

    def verdict(self, name: str) -> Column:
        return self._column(_VERDICT + name)

    def measured(self, name: str) -> Column:
        return self._column(_MEASURED + name)

    @property
    def measured_names(self) -> list[str]:
        return self._names(_MEASURED)

    @property
    def traits(self) -> list[str]:
        """Those that are shown: the declared ones in their order, and then the others by name."""
        shown = self.declarations.traits
        return [
            name
            for name in dict.fromkeys([*shown, *sorted(self._groups)])
            if shown.get(name, True) and name in self._groups
        ]

    def groups(self, trait: str) -> dict[str, Rows]:
        groups = self._groups.get(trait, {})
        return {group: np.asarray(groups[group], np.intp) for group in sorted(groups, key=natural_key)}

    def _column(self, name: str) -> Column:
        return np.array(self._columns[name], np.float64) if name in self._columns else np.full(len(self), np.nan)

    def _names(self, prefix: str) -> list[str]:
        return sorted(name.removeprefix(prefix) for name in self._columns if name.startswith(prefix))

    def _undeclared(self, name: str, values: Column) -> Metric:
        return Metric(name, derive=lambda _: np.where(~self.answered & np.isnan(values), 0.0, values))

    @cached_property
    def has_slow_numbers(self) -> bool:
        """Whether `avr-gym score --lpips` has measured every episode."""
        return bool(np.any([~np.isnan(self.measured(name)) for name in self.declarations.slow], axis=0).all())

    def _append(self, batch: list[dict[str, float]]) -> None:
        for name in sorted(set().union(*batch) - self._columns.keys()):
            self._columns[name] = array("f", [np.nan]) * (len(self) - len(batch))
        for name, column in self._columns.items():
            column.extend([row.get(name, np.nan) for row in batch])

    def _take(self, record: Record) -> dict[str, float]:
        usage, error, totals = record["usage"], record["error"], self.totals
        for kind, groups in record["traits"].items():
            for group in set(groups):
                self._groups[kind][str(group)].append(len(self._puzzles))
        self._puzzles.append(hash(bare_id(record["puzzle_id"])))
        self._places.append(record["run"] << 32 | record["index"])
        for name in USAGE_COUNTS:
            totals[name] += usage[name]
        details: Mapping[str, Any] = usage
        for detail in TOKEN_DETAILS:
            totals[detail] += details.get(detail, 0)
        self.spending.add(usage)
        self.splits[record.get("split", "unknown")] += 1
        for note in set(usage.get("notes", ())):
            self.usage_notes[note] += 1
        totals["unreadable_ratings"] += usage.get("unreadable_ratings", 0)
        self.seconds += record["seconds"]
        totals["steps"] += len(record["steps"])
        if usage["model_version"]:
            self.model_versions[usage["model_version"]] += 1
        stumbled = usage["malformed"] > 0
        for step in record["steps"]:
            stumbled |= step["status"] == "invalid"
            if step["status"] == "tool":
                self.tool_calls[step["action"]] += 1
        row = {_VERDICT + name: value for name, value in record["metrics"].items()}
        row |= {_MEASURED + name: value for name, value in record["figures"].items()}
        for name, value in record.get("box_readings", {}).items():
            row[f"box/{name}"] = value
        if usage.get("unreadable_ratings"):
            row["rating_was_unreadable"] = 1
        row["accuracy"], row["reward"] = record["correct"], record["reward"]
        row["coverage"], row["first_try_coverage"] = not error, not (error or stumbled)
        row["invalid_format"] = error == "invalid_format"
        if error:
            cause = _cause(error, usage)
            self.unanswered[cause] += 1
            row[f"unanswered/{cause}"] = 1
        if "cot_score" in (judge := record.get("judge") or {}):
            row["cot_score"] = judge["cot_score"]
            if not error:
                row["hallucination"], row["numeric_error"] = judge["hallucination"], judge["misquote"]
        return row


class JoinedScores(Scores):
    """The episodes of several players as one table. Nothing adds up one player's answers with another's.

    So it has no pass@N and no vote, and a metric that the task derives from a whole run, such as the better of two
    attempts, is derived for each player alone.

    Args:
        players: The records of each, whose `run` counts from 0. In the table, the runs are numbered throughout.
        declarations: Those of their task.
    """

    def __init__(self, players: Sequence[Sequence[Record]], declarations: Declarations) -> None:
        self._players = [Scores(records, declarations) for records in players]
        first_runs = np.cumsum([0, *(player.run.max() + 1 for player in self._players)]).tolist()
        renumbered = (
            (record | {"run": first + record["run"]} for record in records)
            for records, first in zip(players, first_runs)
        )
        super().__init__((record for records in renumbered for record in records), declarations)
        self.repeats = 1

    @cached_property
    def derived(self) -> list[str]:
        """The keys of the metrics that are derived for each player alone."""
        functions = [metric.derive for metric in self.declarations.metrics if metric.derive and not metric.slow]
        return [key for key, metric in self.metrics.items() if metric.derive in functions]

    def __getitem__(self, key: str) -> Column:
        if key in self.derived and self._players:
            return np.concatenate([player[key] for player in self._players])
        return super().__getitem__(key)


def _cause(error: str, usage: UsageRecord) -> str:
    if error != "invalid_format":
        return "no_answer"
    if usage["refusals"] or usage["cut_off"]:
        return "refusal" if usage["refusals"] >= usage["cut_off"] else "cut_off"
    return "unparseable"
