"""The progress bar of an evaluation. It shows in a terminal or notebook, and leaves nothing in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from avr_agents.analysis.costs import Spending, in_dollars


@contextmanager
def progress_bar(title: str, total: int, done: int, shown: bool) -> Iterator[Callable[..., None]]:
    """Gives a function of the episodes done and, if they are known, those that were right and what was spent."""
    from rich.console import Console

    console = Console(stderr=True)
    if not (shown and (console.is_terminal or console.is_jupyter)):
        yield lambda *_: None
        return
    from rich import progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[status]}"),
        console=console,
        transient=True,
        refresh_per_second=4,
    )
    task = bar.add_task(title, total=total, completed=done, status="")

    def advance(done: int, right: int | None = None, spent: Spending | None = None) -> None:
        parts = [f"{right / done:.1%} right"] if right is not None and done else []
        if spent and spent.tokens:
            parts.append(f"{spent.tokens:,} tokens")
        if spent and spent.dollars is not None:
            parts.append(in_dollars(spent.dollars))
        bar.update(task, completed=done, status=", ".join(parts))

    with bar:
        yield advance
