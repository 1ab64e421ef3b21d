"""The data of the episode viewer: the outcome of every episode, and as many whole ones as the page has room for."""

import shlex
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avr_agents.analysis.scores import Scores
from avr_agents.reports.boards import Board, RunEntry, Standings
from avr_agents.reports.episodes import View, episode_view
from avr_agents.reports.gallery import Gallery
from avr_agents.reports.naming import run_keys
from avr_agents.reports.pages import embedded_size
from avr_agents.reports.text import one_line
from avr_agents.runs.people import PooledRun
from avr_agents.runs.reader import Run
from avr_gym import UserError
from avr_gym.core.metrics import Mask, Rows
from avr_gym.core.sources import natural_key

OUTCOMES = ("right", "wrong", "no answer")
_MOST_MARKS = 53
"""The bits of a whole number in JavaScript."""

MOST_TEXT_CHARS = 20_000
# Replaying and encoding take time even where they add few bytes, so the room is counted in all three.
_EPISODES_PER_MB, _PIXELS_PER_MB = 200, 14_000_000


def viewer_data(standings: Standings, megabytes: float, taken: int, source: Path | None) -> dict[str, Any]:
    """For a page of `megabytes`, of which `taken` bytes are in use. Whole episodes get at least a tenth."""
    errors = {entry: _error_types(entry.run) for entry in standings.entries}
    marks = {entry: _marks(entry.run.scores, errors[entry]) for entry in standings.entries}
    puzzles = np.unique(np.concatenate([entry.run.scores.puzzles for entry in standings.entries]))
    numbers = {entry: np.searchsorted(puzzles, entry.run.scores.puzzles)[entry.run.scores.unit] for entry in marks}
    # Each board has its own list of groups, in the order of its task's traits.
    traits: dict[Board, dict[str, dict[str, set[int]]]] = {board: {} for board in standings.boards}
    for entry, number in numbers.items():
        for (trait, group), rows in _groups(entry.run.scores).items():
            groups = traits[standings.board_of[entry.number]].setdefault(trait, {})
            groups.setdefault(group, set()).update(number[rows].tolist())
    runs = [
        {
            "folder": shlex.quote(str(entry.run.path)),
            "prompt": entry.run.settings.get("prompt", ""),
            "index": entry.run.scores.index.tolist(),
            "repeat": entry.run.scores.run.tolist() if entry.run.scores.run.any() else None,
            # A participant's place in a study's row moves when others join, so links go by these.
            "participants": run_keys(entry.run.participants) if isinstance(entry.run, PooledRun) else None,
            "puzzle": numbers[entry].tolist(),
            "errors": list(errors[entry]),
            "marks": marks[entry].tolist(),
            "lowers": _f1_errors(entry.run),
        }
        for entry in standings.entries
    ]
    data = {
        "outcomes": list(OUTCOMES),
        "traits": [
            [
                [one_line(trait), one_line(group), sorted(groups[group])]
                for trait, groups in found.items()
                for group in sorted(groups, key=natural_key)
            ]
            for found in traits.values()
        ],
        "runs": runs,
    }
    gallery, room = Gallery(exact=False), max(megabytes - (taken + embedded_size(data)) / 1e6, megabytes / 10)
    for run, held in zip(runs, _fill(standings, marks, gallery, room, source).values()):
        run["held"] = held
    return data | {"images": gallery.uris}


def _groups(scores: Scores) -> dict[tuple[str, str], Rows]:
    return {(trait, group): rows for trait in scores.traits for group, rows in scores.groups(trait).items()}


def _f1_errors(run: Run) -> dict[str, list[int]]:
    """For each label, the rows of the episodes that miss it or name it wrongly."""
    return {
        one_line(label): np.flatnonzero(
            run.scores.measured(f"fp/{label}") + run.scores.measured(f"fn/{label}") > 0
        ).tolist()
        for label in run.summary["f1_by_feature"]
    }


def _error_types(run: Run) -> dict[str, Mask]:
    """The common ones and the task's own, as far as some episode has them."""
    scores, judged = run.scores, run.summary["model_labelled"]
    graded = {"hallucination": "semantic hallucination", "numeric_error": "numeric misperception"}
    found = {
        **{f"{label} (model-labelled)" if key in judged else label: scores[key] == 1 for key, label in graded.items()},
        **{error.label: error.applies(scores) for error in scores.declarations.error_types},
        "invalid format": scores.common("unanswered/unparseable") == 1,
        "refusal": scores.common("unanswered/refusal") == 1,
        "cut off": scores.common("unanswered/cut_off") == 1,
        "out of steps, or gave up": scores.common("unanswered/no_answer") == 1,
        "answered after a retry": scores["coverage"] > scores["first_try_coverage"],
    }
    found = {label: mask for label, mask in found.items() if mask.any()}
    if len(OUTCOMES) + len(found) > _MOST_MARKS:
        raise UserError(f"a run has {len(found)} error types, and the viewer holds {_MOST_MARKS - len(OUTCOMES)}")
    return found


def _marks(scores: Scores, errors: dict[str, Mask]) -> NDArray[np.int64]:
    """For each episode, a bit for each outcome and then for each of its run's error types."""
    masks = [scores.right, scores.answered & ~scores.right, ~scores.answered, *errors.values()]
    return np.sum([mask.astype(np.int64) << bit for bit, mask in enumerate(masks)], axis=0)


def _fill(
    standings: Standings, marks: dict[RunEntry, Any], gallery: Gallery, megabytes: float, source: Path | None
) -> dict[RunEntry, dict[int, View]]:
    """Take a puzzle from each board in turn, with all its runs' episodes, so that any two can stand side by side."""
    most = int(megabytes * _EPISODES_PER_MB)
    turns = zip_longest(*(_in_order_of_interest(board, marks) for board in standings.boards))
    planned = list(islice((pick for turn in turns for picks in turn for pick in picks or ()), most))
    wanted: dict[RunEntry, set[int]] = {entry: set() for entry in standings.entries}
    for entry, row in planned:
        wanted[entry].add(row)
    records = {entry: dict(zip(sorted(rows), entry.run.episodes(rows))) for entry, rows in wanted.items() if rows}
    held: dict[RunEntry, dict[int, View]] = {entry: {} for entry in wanted}
    size = 0
    for entry, row in planned:
        if size + gallery.bytes > megabytes * 1e6 or gallery.pixels > megabytes * _PIXELS_PER_MB:
            break
        view = held[entry][row] = episode_view(entry.run, records[entry].pop(row), gallery, source, MOST_TEXT_CHARS)
        size += embedded_size(view)
    return held


def _in_order_of_interest(board: Board, marks: dict[RunEntry, Any]) -> Iterator[list[tuple[RunEntry, int]]]:
    """The (entry, row) of each (repeat, index): first those that bring an outcome, error type or group that is new."""
    places = {entry: entry.run.scores.run << 32 | entry.run.scores.index for entry in board.entries}
    every = np.unique(np.concatenate(list(places.values())))
    rows = np.full((len(places), len(every)), -1)
    kinds: dict[Any, Mask] = {}
    for line, (entry, place) in zip(rows, places.items()):
        spots = np.searchsorted(every, place)
        line[spots] = np.arange(len(spots))
        members: dict[Any, Any] = _groups(entry.run.scores)
        members |= {
            (entry, bit): marks[entry] >> bit & 1 == 1 for bit in range(int(marks[entry].max(initial=0)).bit_length())
        }
        for kind, part in members.items():
            kinds.setdefault(kind, np.zeros(len(every), bool))[spots[part]] = True
    unseen = np.array([kind for kind in kinds.values() if kind.any()])
    first: list[int] = []
    while len(unseen):
        first.append(int(unseen.sum(axis=0).argmax()))
        unseen = unseen[~unseen[:, first[-1]]]
    for spot in dict.fromkeys([*first, *range(len(every))]):
        yield [(entry, int(row)) for entry, row in zip(places, rows[:, spot]) if row >= 0]
