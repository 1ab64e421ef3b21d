"""Gives each board of a report its rows for chance and for the solver's ceiling."""

from pathlib import Path

from avr_agents.evaluation.baseline_runs import baseline_agents, measure_baseline
from avr_agents.reports.boards import Board, Standings
from avr_agents.reports.text import one_line
from avr_gym import UserError


def add_baselines(standings: Standings, source: Path | None = None, progress: bool = False) -> list[str]:
    """Fill each board's `baselines`, on the puzzles of its first run. Returns a note for each that cannot be measured.

    An agent that is already ranked on a board is not played again.

    Args:
        standings: The boards.
        source: Where a run's data set is, if it is no longer where the run found it.
        progress: Show a bar, in a terminal or a notebook.
    """
    notes = []
    for board in standings.boards:
        run = board.entries[0].run
        if not len(run.scores):
            continue
        try:
            agents = baseline_agents(run.settings["env_id"])
        except UserError:
            notes.append(f"{board.title} has no baselines, since its task is not installed")
            continue
        for name, agent in agents.items():
            if _is_ranked(agent, board):
                continue
            try:
                board.baselines[name] = measure_baseline(run, agent, source, progress)
            # A solver may not read a prompt or a picture of the user's own, and that is no reason to write no report.
            except Exception as error:
                notes.append(f"{board.title} has no row for {name}: {one_line(error) or type(error).__name__}")
    return notes


def _is_ranked(agent: str, board: Board) -> bool:
    return any(
        entry.rank and (entry.agent, entry.model) == (agent, "") and "played_by" not in entry.options
        for entry in board.entries
    )
