"""The numbers of a run's episodes as columns: some tens of bytes an episode, whatever its transcript holds."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from avr_agents.runs.records import Record
from avr_gym.core.ids import bare_id
from avr_gym.core.randomness import SPLITS

Column = NDArray[np.float64]

USAGE_COUNTS = ("input_tokens", "output_tokens", "calls", "service_errors", "refusals", "cut_off", "malformed")
JUDGE_LABELS = ("cot_score", "hallucination", "misquote")
_BATCH = 1024


class Scores:
    """A row an episode. `scores[name]` is a column, with NaN where an episode has no such number."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.totals: Counter[str] = Counter()
        self.unanswered: Counter[str] = Counter()
        self.model_versions: Counter[str] = Counter()
        self.tool_calls: Counter[str] = Counter()
        self.splits: Counter[str] = Counter()
        self.usage_notes: Counter[str] = Counter()
        """In how many episodes each note of `Usage` stands."""
        self.groups: defaultdict[tuple[str, str], array[int]] = defaultdict(lambda: array("I"))
        """The rows of each (kind, group), such as ("layout", "grid_2x2")."""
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

    def __len__(self) -> int:
        return len(self._puzzles)

    def __getitem__(self, name: str) -> Column:
        return np.array(self._columns[name], np.float64) if name in self._columns else np.full(len(self), np.nan)

    @property
    def names(self) -> list[str]:
        return list(self._columns)

    def _append(self, batch: list[dict[str, float]]) -> None:
        for name in sorted(set().union(*batch) - self._columns.keys()):
            self._columns[name] = array("f", [np.nan]) * (len(self) - len(batch))
        for name, column in self._columns.items():
            column.extend([row.get(name, np.nan) for row in batch])

    def _take(self, record: Record) -> dict[str, float]:
        usage, error, totals = record["usage"], record["error"], self.totals
        for kind, groups in record["traits"].items():
            for group in set(groups):
                self.groups[kind, group].append(len(self._puzzles))
        self._puzzles.append(hash(bare_id(record["puzzle_id"])))
        self._places.append(record["run"] << 32 | record["index"])
        for name in USAGE_COUNTS:
            totals[name] += usage[name]
        self.splits[record.get("split") or _split_in(record["puzzle_id"])] += 1
        for note in set(usage.get("notes", ())):
            self.usage_notes[note] += 1
        totals["unreadable_ratings"] += usage.get("unreadable_ratings", 0)
        totals["seconds"] += record["seconds"]
        totals["steps"] += len(record["steps"])
        if usage["model_version"]:
            self.model_versions[usage["model_version"]] += 1
        stumbled = usage["malformed"] > 0
        for step in record["steps"]:
            stumbled |= step["status"] == "invalid"
            if step["status"] == "tool":
                self.tool_calls[step["action"]] += 1
        # The environment's own SSIM and LPIPS are against the repaired answer; the figures are against the stored one.
        row = {name: value for name, value in record["metrics"].items() if name not in ("ssim", "lpips")}
        row |= record["figures"]
        for name, value in record.get("box_readings", {}).items():
            row[f"box/{name}"] = value
        if usage.get("unreadable_ratings"):
            row["unreadable_ratings"] = 1
        row["accuracy"], row["reward"] = record["correct"], record["reward"]
        row["coverage"], row["first_try_coverage"] = not error, not (error or stumbled)
        row["invalid_format"] = error == "invalid_format"
        if error:
            cause = _cause(error, usage)
            self.unanswered[cause] += 1
            row[f"unanswered/{cause}"] = 1
        if judge := record.get("judge"):
            row |= {f"judge/{name}": judge[name] for name in JUDGE_LABELS if name in judge}
        return row


def _split_in(puzzle_id: str) -> str:
    """Format 1 stored no split, and only the id of a generated puzzle tells it."""
    split = puzzle_id.partition("/")[2].partition("/")[0]
    return split if split in SPLITS else "unknown"


def _cause(error: str, usage: dict[str, int]) -> str:
    if error != "invalid_format":
        return "no_answer"
    if usage["refusals"] or usage["cut_off"]:
        return "refusal" if usage["refusals"] >= usage["cut_off"] else "cut_off"
    return "unparseable"
