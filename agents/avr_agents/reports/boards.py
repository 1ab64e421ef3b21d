"""Sorts runs into boards. Only runs on one board, which share an environment and its settings, are ranked together."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product
from typing import Any

from avr_agents.analysis.metrics import Description
from avr_agents.analysis.statistics import Estimate
from avr_agents.analysis.summary import Summary
from avr_agents.reports.naming import agent_options, board_key, board_setup, run_keys, telling_settings, variant
from avr_agents.reports.text import counted, one_line
from avr_agents.runs.comparison import Comparison, paired_tests
from avr_agents.runs.people import PooledRun
from avr_agents.runs.reader import Run

MOST_RUNS_PAIRED = 100
"""Past this, a run is tested only against its board's first and against its namesakes on other boards."""
_ROUNDING = 1e-12
"""A mean of participants' means may differ from an equal mean of episodes in its last digit."""


@dataclass(eq=False)
class RunEntry:
    """A run in a report."""

    run: Run
    agent: str
    model: str
    options: dict[str, Any]
    variant: str = ""
    """What tells it from the board's other runs of this agent and model."""
    rank: int | None = None
    flags: list[str] = field(default_factory=list)
    """What a reader must know before comparing its metrics with the others'."""
    number: int = 0
    """Its place in the report."""
    key: str = ""
    """What links call it. Unlike `number`, it does not depend on the report's other runs."""

    @property
    def label(self) -> str:
        return " ".join(filter(None, [self.agent, self.model, self.variant and f"({self.variant})"]))

    def estimate(self, metric: str) -> Estimate | None:
        return self.run.summary["figures"].get(metric)

    @property
    def accuracy(self) -> float:
        return self.run.summary["accuracy"] or 0.0

    @property
    def tokens(self) -> float | None:
        """The mean of an episode; None for an agent that reports none."""
        usage, episodes = self.run.summary["usage"], self.run.summary["episodes"]
        return (usage["input_tokens"] + usage["output_tokens"]) / max(episodes, 1) or None

    @property
    def dollars(self) -> float | None:
        """The mean cost of an episode; None if it is not measured."""
        return self.run.summary["cost"]["per_episode"]


Pair = tuple[RunEntry, RunEntry]


@dataclass(eq=False)
class Board:
    env_id: str
    entries: list[RunEntry]
    """The ranked ones, best first, then the others."""
    puzzles: int
    """How many the ranked runs played."""
    settings: list[str] = field(default_factory=list)
    baselines: dict[str, Summary] = field(default_factory=dict)
    """The solver's ceiling and chance on its puzzles, once `add_baselines` has measured them."""

    @property
    def title(self) -> str:
        return f"{self.env_id} ({', '.join(self.settings)})" if self.settings else self.env_id

    @property
    def key(self) -> str:
        """What links call it."""
        return board_key(self.entries[0].run)

    @property
    def metrics(self) -> dict[str, Description]:
        """The common metrics and those of its task, by key."""
        return {key: metric for entry in self.entries for key, metric in entry.run.summary["metrics"].items()}

    @property
    def shows_choices(self) -> bool:
        return bool(self.entries[0].run.settings.get("shows_choices"))

    @property
    def size(self) -> str:
        split = self.entries[0].run.settings["setup"].get("split", "all")
        return counted(self.puzzles, "puzzle" if split == "all" else f"{split} puzzle")

    @property
    def caption(self) -> str:
        return f"{self.size}, choices shown" if self.shows_choices else self.size


class Standings:
    """The boards of some runs, and their paired tests. Each board is a family of tests, and so is `across`."""

    def __init__(self, runs: Sequence[Run]) -> None:
        groups: dict[tuple[str, str], list[RunEntry]] = {}
        for run in runs:
            key = run.settings["env_id"], json.dumps(board_setup(run), sort_keys=True)
            groups.setdefault(key, []).append(_enter(run))
        env_ids = [one_line(env_id) for env_id, _ in groups]
        boards = map(_rank, groups.values())
        self.boards = sorted(boards, key=lambda board: (env_ids.index(board.env_id), -len(board.entries)))
        """The environments in the order in which their runs were given, and of each the fullest board first."""
        self.entries = [entry for board in self.boards for entry in board.entries]
        for number, (entry, name) in enumerate(zip(self.entries, run_keys([entry.run for entry in self.entries]))):
            entry.number, entry.key = number, name
        for board in self.boards:
            siblings = [other for other in self.boards if other.env_id == board.env_id and other is not board]
            # What one run spelled out, such as a checkpoint's copy of the default prompt, does not name the board.
            plainest = min((entry.run for entry in board.entries), key=lambda run: len(run.settings["env_settings"]))
            board.settings = telling_settings(plainest, [other.entries[0].run for other in siblings])
        titles = [board.title for board in self.boards]
        for place, board in enumerate(self.boards):
            if titles.count(titles[place]) > 1:
                board.settings.append(f"board {place + 1}")
        self.board_of = [board for board in self.boards for _ in board.entries]
        self.within = {test[:2]: test for board in self.boards for test in self._compare(_pairs_on(board))}
        self.across = self._compare(_pairs_across(self.boards))

    def against_best(self, entry: RunEntry) -> Comparison | None:
        """Its board's first run, less this one."""
        return self.within.get((self.board_of[entry.number].entries[0].number, entry.number))

    def _compare(self, pairs: Iterable[Pair]) -> list[Comparison]:
        played = [(a.number, b.number) for a, b in pairs if len(a.run.scores) and len(b.run.scores)]
        return paired_tests([entry.run for entry in self.entries], "accuracy", played) if played else []


def _pairs_on(board: Board) -> Iterable[Pair]:
    first, *others = board.entries
    return combinations(board.entries, 2) if len(others) < MOST_RUNS_PAIRED else product([first], others)


def _pairs_across(boards: list[Board]) -> Iterable[Pair]:
    few = sum(len(board.entries) for board in boards) <= MOST_RUNS_PAIRED
    pairs = (pair for one, other in combinations(boards, 2) for pair in product(one.entries, other.entries))
    return (pair for pair in pairs if few or pair[0].label == pair[1].label)


def _enter(run: Run) -> RunEntry:
    return RunEntry(run, one_line(run.settings["agent"]), one_line(run.settings["model"] or ""), agent_options(run))


def _rank(entries: list[RunEntry]) -> Board:
    """Rank the finished runs on the set of puzzles that most of them played."""
    puzzles = {entry: entry.run.scores.puzzles.tobytes() for entry in entries}
    votes = Counter(puzzles[entry] for entry in entries if entry.run.summary["finished"])
    usual = max(votes, key=lambda played: (votes[played], len(played)), default=None)
    ranked = [entry for entry in entries if entry.run.summary["finished"] and puzzles[entry] == usual]
    size = max(entry.run.summary["puzzles"] for entry in ranked or entries)
    for entry in entries:
        summary = entry.run.summary
        if entry in ranked:
            entry.rank = 1 + sum(other.accuracy > entry.accuracy + _ROUNDING for other in ranked)
        elif summary["finished"] and summary["puzzles"] == size:
            entry.flags.append("other puzzles")
        elif summary["finished"]:
            entry.flags.append(f"other puzzles: {summary['puzzles']:,}, not {size:,}")
        else:
            entry.flags.append(f"unfinished: {summary['episodes']:,} of {summary['planned']:,}")
        if isinstance(entry.run, PooledRun):
            entry.flags.append(entry.run.headcount)
        entry.variant = variant(entry.run, [e.run for e in entries if (e.agent, e.model) == (entry.agent, entry.model)])
    entries.sort(key=lambda entry: (entry.rank is None, -entry.accuracy, entry.label))
    return Board(one_line(entries[0].run.settings["env_id"]), entries, size)
