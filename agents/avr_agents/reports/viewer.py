"""The data of the episode viewer: the outcome of every episode, and as many whole ones as the page has room for."""

import shlex
from collections.abc import Callable, Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avr_agents.analysis.metrics import column
from avr_agents.analysis.scores import Scores
from avr_agents.reports.boards import Board, Entry, Standings
from avr_agents.reports.episodes import Replayer, View
from avr_agents.reports.gallery import Gallery
from avr_agents.reports.pages import embedded_size
from avr_agents.reports.tables import group_order

Mask = NDArray[np.bool_]

OUTCOMES: dict[str, Callable[[Scores], Mask]] = {
    "right": lambda scores: scores["accuracy"] == 1,
    "wrong": lambda scores: (scores["accuracy"] == 0) & (scores["coverage"] == 1),
    "no answer": lambda scores: scores["coverage"] == 0,
}
ERROR_TYPES: dict[str, Callable[[Scores], Mask]] = {
    "semantic hallucination": lambda scores: column(scores, "hallucination") == 1,
    "numeric misperception": lambda scores: column(scores, "numeric_error") == 1,
    "minor deviation": lambda scores: scores["minor_deviation"] == 1,
    "box misses the item": lambda scores: (scores["iou"] < 0.5) & (scores["f1"] >= 0) & (scores["coverage"] == 1),
    "wrong features": lambda scores: (scores["f1"] < 1) & (scores["coverage"] == 1),
    "invalid format": lambda scores: scores["invalid_format"] == 1,
    "refusal": lambda scores: scores["unanswered/refusal"] == 1,
    "cut off": lambda scores: scores["unanswered/cut_off"] == 1,
    "out of steps, or gave up": lambda scores: scores["unanswered/no_answer"] == 1,
    "answered after a retry": lambda scores: scores["coverage"] > scores["first_try_coverage"],
}

MOST_TEXT_CHARS = 20_000
# Replaying and encoding take time even where they add few bytes, so the room is counted in all three.
_EPISODES_PER_MB, _PIXELS_PER_MB = 200, 14_000_000


def viewer_data(standings: Standings, megabytes: float, taken: int, source: Path | None) -> dict[str, Any]:
    """For a page of `megabytes`, of which `taken` bytes are in use. Whole episodes get at least a tenth."""
    marks = {entry: _marks(entry.run.scores) for entry in standings.entries}
    puzzles = np.unique(np.concatenate([entry.run.scores.puzzles for entry in standings.entries]))
    numbers = {entry: np.searchsorted(puzzles, entry.run.scores.puzzles)[entry.run.scores.unit] for entry in marks}
    traits: dict[tuple[str, str], set[int]] = {}
    for entry, number in numbers.items():
        for group, rows in entry.run.scores.groups.items():
            traits.setdefault(group, set()).update(number[np.asarray(rows)].tolist())
    runs = [
        {
            "folder": shlex.quote(str(entry.run.path)),
            "prompt": entry.run.settings.get("prompt", ""),
            "index": entry.run.scores.index.tolist(),
            "repeat": entry.run.scores.run.tolist() if entry.run.scores.run.any() else None,
            "puzzle": numbers[entry].tolist(),
            "marks": marks[entry].tolist(),
        }
        for entry in standings.entries
    ]
    data = {
        "outcomes": list(OUTCOMES),
        "errors": list(ERROR_TYPES),
        "traits": [[*group, sorted(traits[group])] for group in sorted(traits, key=lambda group: group_order(*group))],
        "runs": runs,
    }
    gallery, room = Gallery(exact=False), max(megabytes - (taken + embedded_size(data)) / 1e6, megabytes / 10)
    for run, held in zip(runs, _fill(standings, marks, gallery, room, source).values()):
        run["held"] = held
    return data | {"images": gallery.uris}


def _marks(scores: Scores) -> NDArray[np.int64]:
    """For each episode, a bit for each outcome and then for each error type."""
    tests = [*OUTCOMES.values(), *ERROR_TYPES.values()]
    return np.sum([test(scores).astype(np.int64) << bit for bit, test in enumerate(tests)], axis=0)


def _fill(
    standings: Standings, marks: dict[Entry, Any], gallery: Gallery, megabytes: float, source: Path | None
) -> dict[Entry, dict[int, View]]:
    """Take a puzzle from each board in turn, with all its runs' episodes, so that any two can stand side by side."""
    most = int(megabytes * _EPISODES_PER_MB)
    turns = zip_longest(*(_in_order_of_interest(board, marks) for board in standings.boards))
    planned = list(islice((pick for turn in turns for picks in turn for pick in picks or ()), most))
    wanted: dict[Entry, set[int]] = {entry: set() for entry in standings.entries}
    for entry, row in planned:
        wanted[entry].add(row)
    records = {entry: dict(zip(sorted(rows), entry.run.episodes(rows))) for entry, rows in wanted.items() if rows}
    replayers = {entry: Replayer(entry.run, source) for entry in wanted}
    held: dict[Entry, dict[int, View]] = {entry: {} for entry in wanted}
    size = 0
    for entry, row in planned:
        if size + gallery.bytes > megabytes * 1e6 or gallery.pixels > megabytes * _PIXELS_PER_MB:
            break
        view = held[entry][row] = replayers[entry].view(records[entry].pop(row), gallery, MOST_TEXT_CHARS)
        size += embedded_size(view)
    return held


def _in_order_of_interest(board: Board, marks: dict[Entry, Any]) -> Iterator[list[tuple[Entry, int]]]:
    """The (entry, row) of each (repeat, index): first those that bring an outcome, error type or group that is new."""
    places = {entry: entry.run.scores.run << 32 | entry.run.scores.index for entry in board.entries}
    every = np.unique(np.concatenate(list(places.values())))
    rows = np.full((len(places), len(every)), -1)
    kinds: dict[Any, Mask] = {}
    for line, (entry, place) in zip(rows, places.items()):
        spots = np.searchsorted(every, place)
        line[spots] = np.arange(len(spots))
        members: dict[Any, Any] = {group: np.asarray(part) for group, part in entry.run.scores.groups.items()}
        members |= {(entry, bit): marks[entry] >> bit & 1 == 1 for bit in range(len(OUTCOMES) + len(ERROR_TYPES))}
        for kind, part in members.items():
            kinds.setdefault(kind, np.zeros(len(every), bool))[spots[part]] = True
    unseen = np.array([kind for kind in kinds.values() if kind.any()])
    first: list[int] = []
    while len(unseen):
        first.append(int(unseen.sum(axis=0).argmax()))
        unseen = unseen[~unseen[:, first[-1]]]
    for spot in dict.fromkeys([*first, *range(len(every))]):
        yield [(entry, int(row)) for entry, row in zip(places, rows[:, spot]) if row >= 0]
