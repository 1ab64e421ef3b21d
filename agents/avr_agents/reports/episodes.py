"""An episode as the pages show it: the recorded transcript, with the pictures and the truth from a replay."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from avr_agents.analysis.scores import Scores
from avr_agents.reports.gallery import Gallery
from avr_agents.reports.text import one_line
from avr_agents.runs.reader import Run
from avr_agents.runs.records import Record
from avr_gym import DataError, Episode, UserError
from avr_gym.core.fields import Arguments
from avr_gym.core.metrics import declared

View = dict[str, Any]
"""JSON for episode.js."""

_AS_RECORDED = ("index", "run", "puzzle_id", "correct", "reward", "error", "traits", "prompt")
_UNANSWERED = {"refusal": "refusal", "cut_off": "cut off", "unparseable": "invalid format", "no_answer": "no answer"}


def checked_source(source: Path | None, runs: Sequence[Run]) -> Path | None:
    """The path that `--source` gave, if it is there and holds the puzzles of a run whose data set has moved.

    Args:
        source: The path, if one was given.
        runs: Those that are to be shown.
    """
    if source is None:
        return None
    source, failure = source.expanduser(), None
    if not source.exists():
        raise DataError(source, "no such file or folder")
    for run in runs:
        moved = not Path(run.settings["env_settings"].get("source") or ".").exists()
        for record in run.episodes({0}) if moved else ():
            try:
                with warnings.catch_warnings(action="ignore"):
                    run.replay(record, source)
                return source
            except (UserError, OSError) as error:
                failure = failure or f"--source {source} is not the data set of {run.path}: {one_line(error)}"
    if failure:
        raise UserError(failure)
    return source


def episode_view(
    run: Run, record: Record, gallery: Gallery, source: Path | None = None, most_chars: int | None = None
) -> View:
    """A stored episode for the page's script. If its puzzle cannot be rebuilt, only the pictures are missing.

    Args:
        run: The run.
        record: One of its episodes.
        gallery: Takes the images.
        source: Where the run's data set is, if it has moved.
        most_chars: A longer text loses its middle.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            episode = run.replay(record, source)
    except (UserError, OSError) as error:
        hint = " If the data set has moved, pass --source." if "source" in run.settings["env_settings"] else ""
        return _recorded(record, most_chars) | {"missing": f"No pictures: {one_line(error)}.{hint}"}
    return replayed(record, episode, gallery, most_chars)


def _recorded(record: Record, most_chars: int | None) -> View:
    """What a run folder holds of an episode. Texts over `most_chars` lose their middle."""

    def clip(text: str) -> str:
        if most_chars is None or len(text) <= most_chars:
            return text
        cut, half = len(text) - most_chars, most_chars // 2
        return f"{text[:half]}\n\n[… {cut:,} characters are left out; avr-gym show has them …]\n\n{text[-half:]}"

    usage, replies = record["usage"], [step["reply"] for step in record["steps"]]
    calls = usage.get("exchanges", [])
    if [call["reply"] for call in calls] == replies and not any(call["prompt"] for call in calls):
        calls = []
    return {
        **{name: value for name, value in record.items() if name in _AS_RECORDED},
        "verdict": _verdict(record),
        "mistakes": record.get("mistakes", []),
        "metrics": {name: round(value, 4) for name, value in record["metrics"].items()},
        "tokens": usage["input_tokens"] + usage["output_tokens"],
        "seconds": record["seconds"],
        "statement": clip(record.get("statement", "")),
        "steps": [{**step, "reply": clip(step["reply"]), "arguments": None} for step in record["steps"]],
        "calls": [{name: clip(text) for name, text in call.items()} for call in calls],
        "judge": record.get("judge"),
        "answer": {"lines": [json.dumps(record["answer"])]} if record.get("answer") else None,
    }


def _verdict(record: Record) -> str:
    """Right or wrong, or why there is no answer, as the run's summary counts it."""
    if record["error"]:
        (cause,) = Scores([record]).unanswered
        return _UNANSWERED[cause]
    return "right" if record["correct"] else "wrong"


def replayed(record: Record, episode: Episode, gallery: Gallery, most_chars: int | None = None) -> View:
    """The record with the images, the reference and the explanation of its finished `episode`."""
    view, task, puzzle = _recorded(record, most_chars), episode.task, episode.puzzle
    for shown, step in zip(view["steps"], episode.steps):
        if step.image is not None:
            shown["image"] = gallery.add(step.image)
    answer = episode.answer
    reference = task.answer_type.model_validate(task.solution(puzzle, answer))
    labels = {metric.name: metric.label for metric in declared(task.metrics) if metric.label}
    view |= {
        "labels": {name: labels[name] for name in view["metrics"] if name in labels},
        "picture": gallery.add(episode.picture),
        "saw_picture": task.shows_image,
        "why": task.explain(puzzle),
        "answer": view["answer"] if answer is None else _answer_view(episode, answer, gallery),
        "reference": _answer_view(episode, reference, gallery),
    }
    return view


def _answer_view(episode: Episode, answer: Arguments, gallery: Gallery) -> View:
    lines, image, box = episode.task.view(episode.puzzle, answer)
    shown: View = {"lines": lines}
    if image is not None:
        shown["image"] = gallery.add(image)
    if box is not None:
        shown["box"] = episode.task.frame.shares(box)
    return shown
