"""The leaderboards as text for the terminal."""

from collections.abc import Iterator

from avr_agents.reports.boards import Standings
from avr_agents.reports.overview import Overview
from avr_agents.reports.pivots import Pivot
from avr_agents.reports.text import cells
from avr_cli.summaries import align


def format_standings(standings: Standings) -> str:
    tables = [list(_rows(standings, number)) for number in range(len(standings.boards))]
    lines = iter(align([row for table in tables for row in table]))
    boards = (
        "\n".join([f"{board.title}: {board.caption}", *(next(lines) for _ in table)])
        for board, table in zip(standings.boards, tables)
    )
    return "\n\n".join([*boards, *_means(standings)])


def _means(standings: Standings) -> Iterator[str]:
    """They come last, where a long output leaves them in sight."""
    for section in Overview(standings).sections:
        means = {player: mean.estimate for player, mean in section.means.items() if mean.estimate}
        if section.averaged and means:
            rows = [(f"     {player.label}", *cells(estimate)[:2]) for player, estimate in means.items()]
            lines = align([("     agent", "accuracy", "95% interval"), *rows])
            yield "\n".join([f"{section.title}: the mean of {len(section.columns)}", *lines])


def _rows(standings: Standings, number: int) -> Iterator[tuple[str, ...]]:
    yield "     agent", "accuracy", "95% interval", "reward", ""
    for entry in standings.boards[number].entries:
        value, interval, _ = cells(entry.estimate("accuracy"))
        reward = cells(entry.estimate("reward"), share=False)[0]
        yield f"{entry.rank or '-':>3}  {entry.label}", value, interval, reward, "; ".join(entry.flags)
    for name, summary in standings.boards[number].baselines.items():
        figures = summary["figures"]
        yield f"     {name}", *cells(figures["accuracy"])[:2], cells(figures["reward"], share=False)[0], ""


def format_pivot(pivot: Pivot) -> str:
    table = pivot.table()
    rows = [[cell.text for cell in table.header]]
    for row in table.rows:
        rows += [[cell.text for cell in row], [cell.note for cell in row]]
    return "\n".join([table.title, *align(rows), pivot.caption])
