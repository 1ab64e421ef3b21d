"""An episode as the pages show it: the recorded transcript, with the pictures and the truth from a replay."""

import json
import warnings
from pathlib import Path
from typing import Any

from avr_agents.reports.answers import show_answer
from avr_agents.reports.gallery import Gallery
from avr_agents.reports.text import one_line
from avr_agents.runs.reader import Run
from avr_agents.runs.records import Record
from avr_agents.runs.replay import replay_record
from avr_gym import Episode, UserError

View = dict[str, Any]


class Replayer:
    """Replays the episodes of one run. `source` stands in for a data set that is no longer where the run found it."""

    def __init__(self, run: Run, source: Path | None = None) -> None:
        self._env_id = run.settings["env_id"]
        self._settings = dict(run.settings["env_settings"])
        if source is not None and not Path(self._settings.get("source", ".")).exists():
            self._settings["source"] = str(source)

    def view(self, record: Record, gallery: Gallery, most_chars: int | None = None) -> View:
        """A puzzle that cannot be rebuilt costs the view its pictures, and nothing else."""
        try:
            with warnings.catch_warnings(action="ignore"):
                episode = replay_record(record, self._env_id, self._settings)
        except (UserError, OSError) as error:
            hint = " If the data set has moved, pass --source." if "source" in self._settings else ""
            return recorded(record, most_chars) | {"missing": f"No pictures: {one_line(error)}.{hint}"}
        return replayed(record, episode, gallery, most_chars)


def recorded(record: Record, most_chars: int | None = None) -> View:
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
        **{name: record[name] for name in ("index", "run", "puzzle_id", "correct", "reward", "error", "traits")},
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


def replayed(record: Record, episode: Episode, gallery: Gallery, most_chars: int | None = None) -> View:
    """The record with the images, the reference and the explanation of its finished `episode`."""
    view, task, puzzle = recorded(record, most_chars), episode.task, episode.puzzle
    for shown, step in zip(view["steps"], episode.steps):
        if step.image is not None:
            shown["image"] = gallery.add(step.image)
    answer = episode.answer
    reference = task.answer_type.model_validate(task.solution(puzzle, answer))
    view |= {
        "picture": gallery.add(episode.picture),
        "saw_picture": task.shows_image,
        "why": task.explain(puzzle),
        "answer": view["answer"] if answer is None else show_answer(episode, answer, gallery),
        "reference": show_answer(episode, reference, gallery),
    }
    return view
