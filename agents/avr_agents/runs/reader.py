"""Reads a run folder."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, cast

from avr_agents.analysis.costs import Prices, RunCost, Spending, run_cost, stored_prices
from avr_agents.analysis.metrics import Declarations
from avr_agents.analysis.scores import Ballots, Scores
from avr_agents.analysis.statistics import Estimate
from avr_agents.analysis.summary import Summary, estimate_of, notes, summarize
from avr_agents.runs import format_1
from avr_agents.runs.frames import to_frame
from avr_agents.runs.journal import read_lines, read_rows
from avr_agents.runs.records import Record, RunSettings
from avr_agents.runs.replay import replay_record, replay_settings
from avr_agents.runs.settings import FORMAT, decisive
from avr_gym import DataError, Episode, UserError
from avr_gym.core.ids import bare_id
from avr_gym.core.metrics import Rows
from avr_gym.registry import shared_env

SETTINGS, EPISODES, SUMMARY = "run.json", "episodes.jsonl", "summary.json"
FAILURES, LPIPS, JUDGE = "service_failures.jsonl", "lpips.jsonl", "judge.jsonl"
REPLIES = ".replies.jsonl"
"""The steps of a player outside the program, written as they are taken."""

PLACE_KEYS = frozenset({"index", "run"})
EPISODE_KEYS = PLACE_KEYS | {
    "puzzle_id",
    "correct",
    "reward",
    "error",
    "metrics",
    "figures",
    "traits",
    "steps",
    "usage",
}
_SETTINGS_KEYS = ("env_id", "env_settings", "setup", "agent", "model", "episodes", "runs")


class Run:
    """A run folder, finished or not. Reading takes no lock, so it also works on a run that is being written.

    Args:
        path: The folder.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.settings = _read_settings(self.path)
        """The content of run.json."""

    @property
    def label(self) -> str:
        return " ".join(filter(None, [self.settings["agent"], self.settings["model"]]))

    @property
    def prices(self) -> Prices | None:
        """Those that the user has stated for the run's tokens."""
        return stored_prices(self.settings.get("prices"))

    @property
    def has_begun(self) -> bool:
        """Whether an episode, or a step of a player outside the program, is stored."""
        return any(next(read_lines(self.path / name), None) for name in (EPISODES, REPLIES))

    def episodes(self, rows: set[int] | None = None) -> Iterator[Record]:
        """Stream the episodes in the order in which they finished, with what `avr-gym score` has added.

        Args:
            rows: Only those at these rows of `scores`.
        """
        lpips, judged = (
            {(line["run"], line["index"]): line for line in read_lines(self.path / name, PLACE_KEYS)}
            for name in (LPIPS, JUDGE)
        )
        path = self.path / EPISODES
        for record in read_lines(path, EPISODE_KEYS) if rows is None else read_rows(path, rows):
            place = record["run"], record["index"]
            if "split" not in record:
                record["split"] = format_1.split_of(record["puzzle_id"], self.settings["setup"])
            if place in lpips:
                record["figures"] |= lpips[place]["figures"]
            if place in judged:
                record["judge"] = judged[place]["judge"]
            yield record

    @cached_property
    def scores(self) -> Scores:
        """The numbers of every episode. Assign `Scores(records)` to it if you read the episodes anyway."""
        try:
            declarations = Declarations.of_run(self.settings["env_id"], self.settings.get("metrics"))
            return Scores(self.episodes(), declarations, self.prices, self._ballots(self.episodes))
        except (KeyError, TypeError, AttributeError, OverflowError) as error:
            raise DataError(self.path / EPISODES, f"an episode has a missing or wrong field ({error})") from error

    @cached_property
    def summary(self) -> Summary:
        """Computed from the episodes, so that it is right for an unfinished run too. summary.json is a copy of it."""
        settings, scores = self.settings, self.scores
        if scores.doubled:
            raise DataError(self.path / EPISODES, f"{scores.doubled:,} episodes are there twice")
        planned = settings["episodes"] * settings["runs"]
        failures = [line for line in read_lines(self.path / FAILURES) if not line.get("interrupted")]
        return {
            "format": FORMAT,
            "env_id": settings["env_id"],
            "agent": settings["agent"],
            "model": settings["model"],
            "created": settings.get("created"),
            "finished": len(scores) >= planned,
            "planned": planned,
            **summarize(scores),
            "judge": settings.get("judge"),
            "cost": _cost([self]),
            "service_failures": {
                "retried_requests": scores.totals["service_errors"],
                "failed_attempts": len(failures),
                "tokens": sum(line.get("tokens", 0) for line in failures),
            },
            "notes": settings.get("notes", []) + notes(scores),
        }

    def estimate(self, metric: str, rows: Rows | slice = slice(None)) -> Estimate | None:
        """The mean of a metric with its interval; None if it is not measured.

        Args:
            metric: Its key.
            rows: The episodes to count, as rows of `scores`. Default: all.
        """
        return estimate_of(self.scores, metric, rows)

    def stored_summary(self) -> Summary:
        """summary.json if it is there, which saves reading the episodes. A writer removes it before it adds any."""
        path = self.path / SUMMARY
        stored = json.loads(path.read_bytes()) if path.exists() else {}
        return cast(Summary, stored) if stored.get("format") == FORMAT and "pass_at" in stored else self.summary

    def spent(self, prices: Prices | None = None) -> Spending:
        """What the episodes and the attempts that were broken off have spent, at these prices or else the run's."""
        failures = map(usage_of_failure, read_lines(self.path / FAILURES))
        return _spending(chain((record["usage"] for record in self.episodes()), failures), prices or self.prices)

    def to_frame(self) -> Any:
        """A pandas data frame with a row for each episode, in the order of runs and puzzles. Needs the extra `pandas`.

        It has the verdict, the answer, tokens and dollars, each metric that is measured, and each trait.
        """
        return to_frame(self)

    def first_text(self, record: Record) -> str:
        """The text of an episode's first observation: its level's prompt, and what belongs to its puzzle."""
        return "\n\n".join(filter(None, [record.get("prompt", self.settings["prompt"]), record["statement"]]))

    def replay(self, record: Record, source: str | os.PathLike[str] | None = None) -> Episode:
        """The episode of a record, with its puzzle and every image.

        Args:
            record: One of `episodes()`.
            source: Where the run's data set is, if it is no longer where the run found it.
        """
        env_id, settings = self._for_replay
        if source is not None and not Path(settings.get("source", ".")).exists():
            settings = settings | {"source": str(source)}
        return replay_record(record, env_id, settings)

    def _ballots(self, read: Callable[[set[int]], Iterable[Record]]) -> Ballots:
        def level(puzzle_id: str) -> Any:
            env = shared_env(*self._for_replay)
            return env.task.level(env.catalog.find(bare_id(puzzle_id))[1])

        return Ballots(self.settings["env_settings"], read, level)

    @cached_property
    def _for_replay(self) -> tuple[str, dict[str, Any]]:
        return self.settings["env_id"], replay_settings(self.settings, self.path)


def pooled_summary(runs: Sequence[Run]) -> Summary:
    """One summary of runs that differ only in their player's name and in the puzzle at which they start."""
    first, *others = runs
    for run in others:
        before, now = decisive(first.settings), decisive(run.settings)
        if differing := {name for name in before | now if before.get(name) != now.get(name)} - {"agent", "start"}:
            raise UserError(
                f"{first.path} and {run.path} cannot be pooled: they differ in {', '.join(sorted(differing))}"
            )

    def records(rows: set[int] | None = None) -> Iterator[Record]:
        every = chain.from_iterable(run.episodes() for run in runs)
        return (record for row, record in enumerate(every) if rows is None or row in rows)

    scores = Scores(records(), first.scores.declarations, None, first._ballots(records))
    if scores.doubled:
        raise UserError(f"the runs cannot be pooled: {scores.doubled:,} episodes are in more than one of them")
    summaries = [run.summary for run in runs]
    pooled: Summary = {
        **first.summary,
        **summarize(scores),
        "cost": _cost(runs),
        "service_failures": {
            name: sum(summary["service_failures"][name] for summary in summaries)
            for name in first.summary["service_failures"]
        },
        "agent": ", ".join(dict.fromkeys(summary["agent"] for summary in summaries)),
        "finished": all(summary["finished"] for summary in summaries),
        "planned": sum(summary["planned"] for summary in summaries),
        "notes": first.settings.get("notes", []) + notes(scores),
    }
    return pooled


def usage_of_failure(line: Mapping[str, Any]) -> Mapping[str, Any]:
    """What a line of service_failures.jsonl has spent. Format 1 has only a sum of tokens, which is taken as input."""
    return line.get("usage") or {"input_tokens": line.get("tokens", 0), "output_tokens": 0}


def _spending(usages: Iterable[Mapping[str, Any]], prices: Prices | None) -> Spending:
    spending = Spending(prices)
    for usage in usages:
        spending.add(usage)
    return spending


def _cost(runs: Sequence[Run]) -> RunCost:
    """Each run counts at its own prices."""
    broken_off = [_spending(map(usage_of_failure, read_lines(run.path / FAILURES)), run.prices) for run in runs]
    judged: list[list[Any]] = [[line.get("usage") for line in read_lines(run.path / JUDGE)] for run in runs]
    judges = (_spending(usages, stored_prices(run.settings.get("judge_prices"))) for run, usages in zip(runs, judged))
    return run_cost(
        Spending.total(run.scores.spending for run in runs),
        sum(len(run.scores) for run in runs),
        Spending.total(broken_off),
        # A judge of format 1 left no count, and the rest must not pass for the whole.
        Spending.total(judges if all(chain(*judged)) else ()),
    )


def _read_settings(folder: Path) -> RunSettings:
    path = folder / SETTINGS
    if not path.is_file():
        raise DataError(folder, f"not a run folder: it has no {SETTINGS}")
    try:
        settings = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise DataError(path, f"not JSON ({error})") from None
    version = settings.get("format") if isinstance(settings, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise DataError(path, f"it has format {version}, and this release reads up to {FORMAT}: upgrade avr-gym")
    if version not in (1, FORMAT) or not all(key in settings for key in _SETTINGS_KEYS):
        raise DataError(path, "not the settings of an avr-gym run")
    return cast(RunSettings, format_1.migrated(settings) if version == 1 else settings)
