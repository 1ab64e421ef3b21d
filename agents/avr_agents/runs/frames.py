"""A run's episodes as a pandas data frame."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from avr_agents.analysis.costs import dollars_by_source
from avr_agents.analysis.metrics import MACRO_F1
from avr_agents.analysis.scores import TOKEN_DETAILS
from avr_gym.core.errors import needs_extra

if TYPE_CHECKING:
    from avr_agents.runs.reader import Run

_OF_THE_RECORD = ("index", "run", "puzzle_id", "split", "correct", "reward", "error", "answer", "seconds")
_OF_THE_USAGE = ("input_tokens", "output_tokens", *TOKEN_DETAILS, "calls")


def to_frame(run: Run) -> Any:
    """See `Run.to_frame`."""
    with needs_extra("pandas"):
        import pandas

    scores, prices, rows = run.scores, run.prices, []
    # The run may have grown since it was scored.
    for _, record in zip(range(len(scores)), run.episodes()):
        cost = dollars_by_source(record["usage"], prices)
        rows.append(
            [
                *map(record.get, _OF_THE_RECORD),
                len(record["steps"]),
                sum(step["status"] == "tool" for step in record["steps"]),
                *map(record["usage"].get, _OF_THE_USAGE),
                sum(cost.values()) if cost else float("nan"),
                record["traits"],
            ]
        )
    frame = pandas.DataFrame(
        rows, columns=[*_OF_THE_RECORD, "steps", "tool_calls", *_OF_THE_USAGE, "dollars", "traits"]
    )
    traits = frame.pop("traits")
    for place, name in enumerate(("env_id", "agent", "model")):
        frame.insert(place, name, run.settings.get(name))
    left_out = {"reward", *scores.metrics_of_repeats, *([MACRO_F1] if scores.declarations.label_noun else [])}
    columns: dict[str, Any] = {}
    for key in (key for key in scores.metrics if key not in left_out and run.summary["figures"][key]):
        columns[f"task/{key}" if key in frame else key] = scores[key]
    for trait in scores.traits:
        groups = ["+".join(sorted(set(map(str, found.get(trait, ()))))) or None for found in traits]
        columns[f"trait/{trait}" if trait in frame or trait in columns else trait] = groups
    return frame.assign(**columns).sort_values(["run", "index"], ignore_index=True)
