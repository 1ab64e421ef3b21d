"""One episode of a run, whole: for the terminal, and as a page with its pictures."""

from collections.abc import Iterator
from pathlib import Path

from avr_agents.reports.episodes import checked_source, episode_view
from avr_agents.reports.gallery import Gallery
from avr_agents.reports.pages import fill, save
from avr_agents.reports.text import counted, one_line, printable
from avr_agents.runs.reader import Run
from avr_gym import UserError


class SingleEpisode:
    """One episode of a run.

    Args:
        run: The run.
        index: The puzzle's index in it.
        repeat: Which of its `--runs`, from 0.
        source: Where the run's data set is, if it has moved.
    """

    def __init__(self, run: Run, index: int, repeat: int = 0, source: Path | None = None) -> None:
        record = next(
            (record for record in run.episodes() if (record["index"], record["run"]) == (index, repeat)), None
        )
        if record is None:
            which = f"episode {index} of run {repeat}" if repeat else f"episode {index}"
            raise UserError(f"{run.path} has no {which}: {_why_missing(run, index, repeat)}")
        self._run, self._gallery = run, Gallery()
        self._view = episode_view(run, record, self._gallery, checked_source(source, [run]))
        self._title = one_line(f"{run.label} on {run.settings['env_id']}, episode {index}")

    def text(self) -> str:
        return printable("\n".join(self._lines()))

    def write_page(self, out: Path) -> None:
        run = {"label": one_line(self._run.label), "prompt": self._run.settings.get("prompt", "")}
        data = {"view": self._view, "run": run, "images": self._gallery.uris}
        save(out, fill("reports/single.html", title=self._title, data=data))

    def _lines(self) -> Iterator[str]:
        view = self._view
        yield f"{self._title}: {view['verdict']}, reward {view['reward']:.3f}, {counted(len(view['steps']), 'step')}"
        yield view["puzzle_id"]
        yield from (f"{kind}: {', '.join(map(str, groups))}" for kind, groups in view["traits"].items() if groups)
        sections = [("Puzzle", [view["statement"]])]
        for number, call in enumerate(view["calls"], 1):
            sections.append((f"Model call {number}: {call['purpose']}", [_quoted(call["prompt"]), call["reply"]]))
        for number, step in enumerate(view["steps"], 1):
            sections.append((f"Step {number}: {step['action'] or 'no action'}", [step["reply"], _quoted(step["text"])]))
        sections += [(name.capitalize(), (view.get(name) or {}).get("lines", [])) for name in ("answer", "reference")]
        sections += [("What was wrong", view["mistakes"]), ("Why", view.get("why", []))]
        sections.append(
            ("Judge, model-labelled", [f"{name}: {label}" for name, label in (view["judge"] or {}).items()])
        )
        sections.append(("Note", [view.get("missing", "")]))
        for heading, texts in sections:
            if any(texts):
                yield f"\n{heading}"
                yield from (f"  {line}" for text in texts for line in text.splitlines())


def _why_missing(run: Run, index: int, repeat: int) -> str:
    first, runs = run.settings.get("start", 0), run.settings["runs"]
    last = first + run.settings["episodes"] - 1
    if first <= index <= last and repeat < runs:
        return "it has not been played yet"
    indices = f"its indices are {first:,} to {last:,}"
    return f"{indices} and its runs 0 to {runs - 1}" if runs > 1 or repeat else indices


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())
