"""The summary of runs on several environments: agents by families, scored as `avr-gym suite` scores one agent."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from statistics import fmean
from typing import Any, NamedTuple

from avr_agents.analysis import ladders
from avr_agents.analysis.ladders import Tally
from avr_agents.analysis.statistics import Estimate, z_value
from avr_agents.loading import SOLVER
from avr_agents.reports.boards import Board, RunEntry, Standings
from avr_agents.reports.naming import board_setup, folder_among, telling_options
from avr_agents.reports.suite import reach_words
from avr_agents.reports.tables import Cell, Table, estimate_cell
from avr_agents.reports.text import counted
from avr_agents.runs.people import PooledRun
from avr_gym import ENV_IDS

_BY_FAMILY = ("coordinates", "played_by")
"""One agent may have another value of these in each family, so they part only runs that share a board."""


class Player(NamedTuple):
    """A row of the summary: the runs of one agent with one model and one set of options, whatever their seeds."""

    agent: str
    model: str
    variant: str

    @property
    def label(self) -> str:
        return " ".join(filter(None, [self.agent, self.model, self.variant and f"({self.variant})"]))


class Result(NamedTuple):
    """What a player has on a board, in a column or in all of a section."""

    estimate: Estimate | None
    tallies: list[Tally]
    entries: list[RunEntry]
    dollars: float | None = None
    """An episode, weighted as the accuracy is."""
    caveat: str = ""
    """Why it counts in no mean."""


@dataclass(eq=False)
class Column:
    """One board, or the boards that differ only in their single level, from the lowest."""

    boards: list[Board]
    players: dict[RunEntry, Player]

    @property
    def env_id(self) -> str:
        return self.boards[0].env_id

    @property
    def view(self) -> str:
        return str(_setup(self.boards[0]).get("view", "image"))

    @property
    def levels(self) -> list[int]:
        return [_level(board) or 0 for board in self.boards]

    @property
    def is_ladder(self) -> bool:
        return len(self.boards) > 1

    @property
    def has_every_level(self) -> bool:
        return self.levels == list(range(self.levels[0], self.levels[-1] + 1))

    @property
    def settings(self) -> list[str]:
        """What a reader must know of it, beside its id."""
        first, *others = self.boards
        shared = [name for name in first.settings if all(name in other.settings for other in others)]
        found = [name for name in shared if name != "view=image"]
        if self.is_ladder:
            span = f"{self.levels[0]}–{self.levels[-1]}" if self.has_every_level else ", ".join(map(str, self.levels))
            found.append(f"levels {span}")
        return [*found, "choices shown"] if first.shows_choices else found

    @property
    def title(self) -> str:
        return f"{self.env_id} ({', '.join(self.settings)})" if self.settings else self.env_id

    @cached_property
    def by_board(self) -> dict[Player, dict[Board, Result]]:
        runs: dict[Player, dict[Board, list[RunEntry]]] = {}
        for board in self.boards:
            for entry in board.entries:
                runs.setdefault(self.players[entry], {}).setdefault(board, []).append(entry)
        return {
            player: {board: _on_board(board, entries, self.is_ladder) for board, entries in own.items()}
            for player, own in runs.items()
        }

    @cached_property
    def results(self) -> dict[Player, Result]:
        """Of the players that have a run in it."""
        return {
            player: _mean(list(own.values()), len(self.boards), "levels") if self.is_ladder else own[self.boards[0]]
            for player, own in self.by_board.items()
        }


@dataclass(eq=False)
class Section:
    """A table of the summary."""

    title: str
    columns: list[Column]
    averaged: bool
    """Whether each column is another family, so that they have a mean."""

    @cached_property
    def means(self) -> dict[Player, Result]:
        """The best first, and then those with no mean, by how much they played."""
        found: dict[Player, list[Result]] = {}
        for column in self.columns:
            for player, result in column.results.items():
                found.setdefault(player, []).append(result)
        means = {player: _mean(results, len(self.columns), "families") for player, results in found.items()}

        def place(player: Player) -> tuple[Any, ...]:
            values = [result.estimate["value"] if result.estimate else 0 for result in found[player]]
            return means[player].estimate is None, -len(values), -fmean(values), player

        return {player: means[player] for player in sorted(means, key=place)}

    @property
    def players(self) -> tuple[list[Player], list[Player]]:
        """Those of the table, and those that are set aside: baselines of one family, if other agents played more."""
        played = {player: sum(player in column.results for column in self.columns) for player in self.means}
        built_in = {name for family in ENV_IDS.values() for name in family.agents}
        aside = [one for one, count in played.items() if count == 1 and one.agent in built_in and not one.model]
        if not self.averaged or max(played.values()) == 1:
            aside = []
        return [player for player in played if player not in aside], aside


class Overview:
    """The summary of a report. It has `sections` only if the runs are of several environments.

    Args:
        standings: The report's boards.
    """

    def __init__(self, standings: Standings) -> None:
        players = _players(standings)
        groups: dict[str, list[Board]] = {}
        for board in standings.boards:
            groups.setdefault(_ladder_key(board), []).append(board)
        self.columns: list[Column] = []
        for group in groups.values():
            # A level is there twice if its default prompt or budgets have changed between runs. That is no one ladder.
            parts = [group] if len(set(map(_level, group))) == len(group) else [[board] for board in group]
            self.columns += [Column(sorted(part, key=lambda board: _level(board) or 0), players) for part in parts]
        several = len({board.env_id for board in standings.boards}) > 1
        self.sections = list(_sections(self.columns)) if several else []


def _setup(board: Board) -> dict[str, Any]:
    return board_setup(board.entries[0].run)


def _level(board: Board) -> int | None:
    match _setup(board).get("difficulty"):
        case [int(lowest), highest] if lowest == highest:
            return lowest
    return None


def _ladder_key(board: Board) -> str:
    """Equal for the levels of one ladder. Budgets and the prompt go by level, so they count only if they were set."""
    if _level(board) is None:
        return board.key
    given = min((entry.run.settings["env_settings"] for entry in board.entries), key=len)
    setup = _setup(board) | dict.fromkeys(("difficulty", "prompt_hash"))
    asked = {name: given.get(name) for name in ("tools", "max_steps", "prompt")}
    return json.dumps([board.env_id, setup | asked], sort_keys=True)


def _agent(entry: RunEntry) -> str:
    """A family's solver may have a second name. Under the common one, the solvers of all families make one row."""
    family = ENV_IDS.get(entry.run.settings["env_id"])
    agents = family.agents if family and not entry.model else {}
    return SOLVER if SOLVER in agents and agents.get(entry.agent) == agents[SOLVER] else entry.agent


def _players(standings: Standings) -> dict[RunEntry, Player]:
    namesakes: dict[tuple[str, str], list[RunEntry]] = {}
    for entry in standings.entries:
        namesakes.setdefault((_agent(entry), entry.model), []).append(entry)
    players = {}
    for (agent, model), entries in namesakes.items():
        ignored = {"seed"}
        for name in _BY_FAMILY:
            values = {(standings.board_of[entry.number], str(entry.options.get(name))) for entry in entries}
            if len(values) == len({board for board, _ in values}):
                ignored.add(name)
        options = [{name: value for name, value in e.options.items() if name not in ignored} for e in entries]
        for entry, own in zip(entries, options):
            # Two studies, such as a pilot and the real one, are of other people, and are no seeds of one agent.
            twins = [e.run for e in standings.board_of[entry.number].entries if _are_twin_studies(e, entry)]
            if len(twins) > 1:
                own["folder"] = folder_among(entry.run, twins)
        for entry, own in zip(entries, options):
            players[entry] = Player(agent, model, ", ".join(telling_options(own, options)))
    return players


def _are_twin_studies(one: RunEntry, other: RunEntry) -> bool:
    return isinstance(one.run, PooledRun) and one.options == other.options


def _on_board(board: Board, entries: list[RunEntry], in_ladder: bool) -> Result:
    """On a ladder a run needs no rank to count, since the suite gives fewer puzzles to an agent that is failing."""
    whole = [entry for entry in entries if entry.rank or (in_ladder and entry.run.summary["finished"])]
    if not whole:
        fullest = max(entries, key=lambda entry: entry.run.summary["episodes"])
        return Result(fullest.estimate("accuracy"), [], [fullest], caveat=fullest.flags[0].partition(":")[0])
    episodes = [entry.run.summary["episodes"] for entry in whole]
    # Playing a puzzle again is no new evidence, so it counts once, by the share of its episodes that are right.
    puzzles: Any = max(map(_evidence, whole))
    right = puzzles * fmean([entry.accuracy for entry in whole], episodes)
    tallies = [Tally(_level(board) or 0, right, puzzles)]
    estimate = whole[0].estimate("accuracy") if len(whole) == 1 else ladders.score([tallies])
    return Result(estimate, tallies, whole, _mean_cost([entry.dollars for entry in whole], episodes))


def _evidence(entry: RunEntry) -> float:
    """Its number of puzzles, or the fewer that its interval is worth: that of people also allows for who they were."""
    summary, accuracy = entry.run.summary, entry.estimate("accuracy")
    if accuracy is None or (summary["episodes"] == summary["puzzles"] and not isinstance(entry.run, PooledRun)):
        return summary["puzzles"]
    # Wilson's bound, solved for the size of the sample.
    bound = accuracy["high"] if accuracy["value"] < 0.5 else accuracy["low"]
    worth = bound * (1 - bound) * (z_value() / (bound - accuracy["value"])) ** 2
    return max(1.0, min(summary["puzzles"], worth))


def _mean(parts: list[Result], needed: int, nouns: str) -> Result:
    """Over levels or over families, each of which counts alike. A mean of only some would pass for one of all."""
    whole = [part for part in parts if not part.caveat]
    entries = list(chain.from_iterable(part.entries for part in parts))
    if len(whole) < needed:
        return Result(None, [], entries, caveat=f"{len(whole)} of {needed} {nouns}")
    tallies = [part.tallies for part in whole]
    dollars = _mean_cost([part.dollars for part in whole])
    return Result(ladders.score(tallies), list(chain.from_iterable(tallies)), entries, dollars)


def _mean_cost(costs: list[float | None], weights: list[int] | None = None) -> float | None:
    known = [cost for cost in costs if cost is not None]
    return fmean(known, weights) if len(known) == len(costs) else None


def _sections(columns: list[Column]) -> Iterator[Section]:
    """In each view, a family is represented by the column that most agents played, and else by its first id."""
    order, rest = {env_id: place for place, env_id in enumerate(ENV_IDS)}, list(columns)

    def place(column: Column) -> int:
        return order.get(column.env_id, len(order))

    for view, title in (("image", "Accuracy by family"), ("text", "Accuracy by family in the text view")):
        leading: dict[str, Column] = {}
        for column in sorted(columns, key=lambda c: (-len(c.results), place(c), -len(c.boards), len(c.settings))):
            if column.view == view:
                family = ENV_IDS.get(column.env_id)
                leading.setdefault(family.package if family else column.env_id, column)
        if len(leading) > 1:
            yield Section(title, sorted(leading.values(), key=place), averaged=True)
            rest = [column for column in rest if column not in leading.values()]
    if rest:
        title = "Other environments and settings" if len(rest) < len(columns) else "Accuracy by environment"
        yield Section(title, sorted(rest, key=place), averaged=False)


def section_table(section: Section, players: Sequence[Player], with_mean: bool = True) -> Table:
    """Agents by columns. A heading or a cell leads to its leaderboard.

    Args:
        section: The section.
        players: The rows.
        with_mean: Whether to give the mean over the columns, if they have one.
    """
    columns = [column for column in section.columns if any(player in column.results for player in players)]
    links = [_link(column.boards[0]) for column in columns]
    header = [Cell(column.env_id, ", ".join(column.settings), link=link) for column, link in zip(columns, links)]
    rows = [[_cell(column.results.get(player), link) for column, link in zip(columns, links)] for player in players]
    if section.averaged and with_mean:
        header.insert(0, Cell("Mean", f"of {len(section.columns)} families", strong=True))
        for player, row in zip(players, rows):
            row.insert(0, _cell(section.means[player])._replace(strong=True))
    return Table(section.title, [Cell("Agent"), *header], [[_name(player), *row] for player, row in zip(players, rows)])


def ladder_table(column: Column) -> Table:
    """Agents by levels, with the mean and the level at which each falls to 50%."""
    links = [_link(board) for board in column.boards]
    header = [Cell("Agent"), Cell("Mean", f"of {len(links)} levels", strong=True)]
    header += [Cell(f"Level {level}", link=link) for level, link in zip(column.levels, links)]
    header += [Cell("Falls to 50%", "at level")] if column.has_every_level else []
    rows = []
    for player in Section("", [column], averaged=False).means:
        result, own = column.results[player], column.by_board[player]
        row = [_name(player), _cell(result)._replace(strong=True)]
        row += [_cell(own.get(board), link) for board, link in zip(column.boards, links)]
        if column.has_every_level:
            row.append(_reach_cell(result))
        rows.append(row)
    return Table("Accuracy by level", header, rows)


def _reach_cell(result: Result) -> Cell:
    if result.caveat:
        return Cell("")
    level, interval = reach_words(ladders.reach(result.tallies), result.tallies)
    return Cell(level, "" if interval == level else interval)


def _link(board: Board) -> str:
    return f"#view=leaderboard&board={board.key}"


def _name(player: Player) -> Cell:
    return Cell(player.agent, " · ".join(filter(None, [player.model, player.variant])))


def _cell(result: Result | None, link: str = "") -> Cell:
    if result is None:
        return Cell("")
    if result.estimate is None:
        return Cell("–", result.caveat, link=link)
    cell, pooled = estimate_cell(result.estimate), len(result.entries) > len(result.tallies)
    remark = result.caveat or (counted(len(result.entries), "run") if pooled and link else "")
    return cell._replace(note=", ".join(filter(None, [cell.note, remark])), link=link)
