"""Adds metrics to a run from its transcripts. They go into files of their own, so the episodes are never rewritten."""

import os
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from avr_agents.analysis.costs import Prices
from avr_agents.analysis.metrics import measure
from avr_agents.analysis.summary import Summary
from avr_agents.evaluation.event_loop import BackgroundLoop
from avr_agents.evaluation.plan import DEFAULT_CONCURRENCY
from avr_agents.evaluation.progress import progress_bar
from avr_agents.runs.journal import Journal
from avr_agents.runs.reader import JUDGE, LPIPS, PLACE_KEYS, SETTINGS, SUMMARY, Run
from avr_agents.runs.records import Record
from avr_agents.runs.writer import token_counts, write_summary
from avr_gym.core.agent import Usage
from avr_gym.core.errors import UserError
from avr_gym.runtime.files import write_json
from avr_gym.runtime.locks import locked
from avr_gym.runtime.parallel import parallel_map

Scorer = Callable[[Iterator[Record]], Generator[dict[str, Any], None, None]]


def score_run(
    path: str | os.PathLike[str],
    *,
    lpips: bool = False,
    judge: str | None = None,
    concurrency: int = DEFAULT_CONCURRENCY,
    workers: int = 1,
    prices: Mapping[str, float] | None = None,
    progress: bool = True,
    **judge_settings: Any,
) -> Summary:
    """Add the slow metrics, or a judge's labels, to the episodes that lack them, and return the summary.

    Args:
        path: The run folder.
        lpips: Measure the task's slow metrics, which are those that need LPIPS.
        judge: The model that grades each episode's reasoning.
        concurrency: Calls to the judge at once.
        workers: Processes that measure the slow metrics.
        prices: Dollars for a million tokens: the judge's if one is named, and else the run's own.
        progress: Show a bar, in a terminal or a notebook.
        **judge_settings: Those of the judge's model, such as `base_url`.
    """
    folder = Path(path).expanduser()
    run = Run(folder)
    if judge is None and judge_settings:
        raise UserError(f"{', '.join(judge_settings)}: this is for a judge, and none is named")
    stated = Prices.read(dict(prices)).model_dump(exclude_none=True) if prices else None
    if judge is None and not lpips and not stated:
        return run.summary
    slow = run.scores.declarations.slow
    if lpips and not slow:
        raise UserError(f"{folder} has nothing for LPIPS, since its task declares no slow metric")
    with locked(folder):
        (folder / SUMMARY).unlink(missing_ok=True)
        try:
            if stated and judge is None:
                write_json(folder / SETTINGS, Run(folder).settings | {"prices": stated})
            if lpips:
                scorer = partial(parallel_map, partial(_lpips, Run(folder)), workers=workers)
                _fill(folder, LPIPS, lambda record: any(name in record["figures"] for name in slow), scorer, progress)
            if judge is not None:
                _judge(folder, {"model": judge, **judge_settings}, stated, concurrency, progress)
        except BaseException:
            with suppress(OSError):
                write_summary(folder)
            raise
        return write_summary(folder)


def _fill(folder: Path, name: str, has: Callable[[Record], bool], scorer: Scorer, progress: bool) -> None:
    run = Run(folder)
    with closing(Journal(folder / name, PLACE_KEYS)) as journal:
        for _ in journal.recover():
            pass
        already, lacking = sum(map(has, run.episodes())), (record for record in run.episodes() if not has(record))
        bar = progress_bar(journal.path.stem, len(run.scores), already, progress)
        with bar as advance, closing(scorer(lacking)) as lines:
            for done, line in enumerate(lines, already + 1):
                journal.append(line)
                advance(done)


def _place(record: Record) -> dict[str, int]:
    return {"index": record["index"], "run": record["run"]}


def _lpips(run: Run, record: Record) -> dict[str, Any]:
    return _place(record) | {"figures": measure(run.replay(record), slow=True)}


def _judge(
    folder: Path, given: dict[str, Any], prices: dict[str, float] | None, concurrency: int, progress: bool
) -> None:
    from avr_agents import backends
    from avr_agents.evaluation.judge import grade

    settings, run = backends.ModelSettings.read(given), Run(folder)
    backend = backends.connect(settings)
    if run.summary["figures"]["cot_score"] and run.settings.get("judge") != settings.model:
        earlier = run.settings.get("judge")
        raise UserError(f"{folder} was judged by {earlier}; for another judge, move its {JUDGE} away first")
    same_judge = run.settings.get("judge") == settings.model
    kept = {name: value for name, value in run.settings.items() if same_judge or name != "judge_prices"}
    stated = {"judge_prices": prices} if prices else {}
    write_json(folder / SETTINGS, {**kept, "judge": settings.model, **stated})

    async def label(record: Record) -> dict[str, Any]:
        usage = Usage()
        labels = await grade(backend, run.replay(record), record, usage)
        return _place(record) | {"judge": labels, "usage": token_counts(usage)}

    with closing(BackgroundLoop(backend.aclose)) as loop:
        scorer = partial(loop.map, label, at_once=concurrency)
        _fill(folder, JUDGE, lambda record: "cot_score" in record.get("judge", ()), scorer, progress)
