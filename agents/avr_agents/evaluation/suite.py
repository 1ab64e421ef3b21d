"""The suite: one agent on every family, up each ladder. Each level of each view is an ordinary run folder."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from avr_agents.analysis import ladders
from avr_agents.analysis.costs import Spending
from avr_agents.analysis.ladders import Reach, Tally
from avr_agents.analysis.statistics import Estimate
from avr_agents.evaluation import budgets, protocols, series
from avr_agents.evaluation.budgets import Forecast
from avr_agents.evaluation.plan import EvalOptions, EvalPlan
from avr_agents.evaluation.protocols import Choices, Protocol, View
from avr_agents.evaluation.resuming import folder_name
from avr_agents.evaluation.series import SharedBudget
from avr_agents.loading import SOLVER
from avr_agents.runs.reader import SETTINGS, Run
from avr_gym.core.errors import UserError
from avr_gym.core.family import ENV_IDS, family_of
from avr_gym.core.randomness import stable_hash
from avr_gym.core.settings import EpisodeSettings, as_list
from avr_gym.registry import shared_env, task_type

_NOT_FOR_THE_SUITE = ("env", "runs", "balance", "source", "difficulty", "view")
_FREE_SETTINGS = ("difficulty", "view", "coordinates")
"""They make no result deviate: the first two are the suite's own, and each model gets boxes in its usual units."""


class Climb(NamedTuple):
    """One environment in one view. `reach` and `score` are None until every level has been played."""

    env_id: str
    view: View
    tallies: list[Tally]
    reach: Reach | None
    score: Estimate | None
    """The mean accuracy over its levels."""


@dataclass(frozen=True)
class SuiteResult:
    """What `suite` returns.

    Attributes:
        agent: The agent's name.
        model: Its model, if it has one.
        preset: The preset that the result is held against.
        deviations: Each way in which it differs from that. Two results with none can be compared.
        protocol: What was to be played.
        climbs: The result of each environment in each view.
        tokens: Input and output tokens of the episodes that count.
        notes: What the runs say that a reader should know.
        dollars: What the episodes that count have cost; None if that is not measured.
        priced_by: The sources of that figure.
    """

    agent: str
    model: str | None
    preset: str
    deviations: list[str]
    protocol: Protocol
    climbs: list[Climb]
    tokens: int
    notes: list[str]
    dollars: float | None = None
    priced_by: Sequence[str] = ()

    @property
    def finished(self) -> bool:
        return all(climb.score for climb in self.climbs)

    @property
    def score(self) -> Estimate | None:
        """The mean over families of the mean accuracy over levels, in the image view."""
        return self.score_of("image")

    def score_of(self, view: View, beside: View | None = None) -> Estimate | None:
        """The score in one view; None if that was not played, or the suite is unfinished.

        Args:
            view: "image" or "text".
            beside: Count only the families that were played in this view too.
        """
        shared = {climb.env_id for climb in self.climbs if climb.view == (beside or view)}
        counted = [climb.tallies for climb in self.climbs if climb.view == view and climb.env_id in shared]
        return ladders.score(counted) if counted and self.finished else None


class SuitePlan:
    """Every run of a suite, checked before anything is played or written.

    Args:
        choices: What is to be played.
        given: The agent, other options of `eval`, and settings. A setting goes to each environment that has it.
    """

    def __init__(self, choices: Choices, given: dict[str, Any]) -> None:
        self.preset, self.protocol = choices.preset or protocols.DEFAULT_PRESET, protocols.choose(choices)
        self._given = series.split_options(given, _NOT_FOR_THE_SUITE, "the suite")
        for name in self._given["env_settings"]:
            if not any(name in _settings_of(env_id) for env_id in self.protocol.envs):
                raise UserError(f"none of {', '.join(self.protocol.envs)} has the setting {name}")
        self._plans = {
            (env_id, view): {
                level: self._plan(env_id, view, level) for level in range(scope.levels[0], scope.levels[1] + 1)
            }
            for env_id, scope in self.protocol.envs.items()
            for view in scope.views
        }
        self._first = next(self._all_plans())
        self.options = self._first.options

    def default_root(self) -> Path:
        """The same for any families, levels, views and counts, so that a larger suite builds on a smaller one."""
        asked = sorted(self._given["env_settings"].items()), self._given.get("seed", 0)
        return series.default_root("suite", self._first, asked)

    def costs(self, root: Path) -> tuple[Forecast, Forecast]:
        """What is left to play if the agent fails every puzzle from here on, and if it solves every one."""
        least: list[Forecast] = []
        most: list[Forecast] = []
        for (env_id, view), plans in self._plans.items():
            failing: list[Tally] = []
            solving: list[Tally] = []
            for level, plan in plans.items():
                folder = _folder(root, env_id, view, level)
                each, stored = series.cost_of_episode(self._sized(plan, folder, 1), folder), _verdicts(folder)
                for costs, below, assumed in ((least, failing, False), (most, solving, True)):
                    count = self.protocol.counts.next(below)
                    below.append(Tally(level, sum(stored.get(index, assumed) for index in range(count)), count))
                    costs.append(each.times(sum(index not in stored for index in range(count))))
        return budgets.total(least), budgets.total(most)

    def run(self, root: Path, progress: bool = True, on_climb: Callable[[Climb], None] | None = None) -> SuiteResult:
        """Play what the folders under `root` lack. Call `costs` first, which checks every one of them."""
        runs = [
            (plan, _folder(root, env_id, view, level))
            for (env_id, view), plans in self._plans.items()
            for level, plan in plans.items()
        ]
        budget, climbs, spent = SharedBudget(runs, progress), [], Spending()
        notes = Counter[str]()
        for (env_id, view), plans in self._plans.items():
            tallies: list[Tally] = []
            for level, plan in plans.items():
                folder, count = _folder(root, env_id, view, level), self.protocol.counts.next(tallies)
                budget.play(self._sized(plan, folder, count), folder, range(count))
                records = []
                if (folder / SETTINGS).exists():
                    stored = Run(folder)
                    records = [record for record in stored.episodes() if record["index"] < count]
                    spent.prices = stored.prices
                for record in records:
                    spent.add(record["usage"])
                    notes.update(set(record["usage"].get("notes", ())))
                    if record["error"]:
                        notes["no well-formed answer was given, which counts as wrong"] += 1
                if len(records) < count:
                    break
                tallies.append(Tally(level, sum(record["correct"] for record in records), count))
            if len(tallies) == len(plans):
                climbs.append(Climb(env_id, view, tallies, ladders.reach(tallies), ladders.score([tallies])))
            else:
                climbs.append(Climb(env_id, view, tallies, None, None))
            if on_climb:
                on_climb(climbs[-1])
        said = list(dict.fromkeys(note for plan in self._all_plans() for note in plan.settings["notes"]))
        said += [f"In {count:,} of the episodes: {note}" for note, count in notes.items()]
        agent, model = self._first.settings["agent"], self._first.settings["model"]
        cost = spent.dollars, list(spent.by_source)
        return SuiteResult(
            agent, model, self.preset, self.deviations(), self.protocol, climbs, spent.tokens, said, *cost
        )

    def deviations(self) -> list[str]:
        """How the runs differ from the preset, also by settings that a checkpoint brought along."""
        changed = {
            name
            for plan in self._all_plans()
            for name, value in plan.env_settings.items()
            if name not in _FREE_SETTINGS and value != _settings_of(plan.options.env_id).get(name)
        }
        found = list(protocols.differences(self.protocol, protocols.read_preset(self.preset)))
        return found + ([f"other settings: {', '.join(sorted(changed))}"] if changed else [])

    def _all_plans(self) -> Iterator[EvalPlan]:
        return (plan for plans in self._plans.values() for plan in plans.values())

    def _plan(self, env_id: str, view: View, level: int) -> EvalPlan:
        task, known = task_type(env_id), _settings_of(env_id)
        asked = self._given["env_settings"] | {"view": view} | ({"difficulty": level} if task.ladder else {})
        settings = {name: value for name, value in asked.items() if name in known}
        if settings.get("tools") and settings["tools"] is not True:
            settings["tools"] = _tools_for(env_id, settings)
        options = EvalOptions.read(self._given | {"env": env_id, "env_settings": settings})
        # With one seed, an agent that draws at random would have the same luck at every level.
        changes: dict[str, Any] = {"seed": stable_hash(f"{options.seed}/{env_id}/{level}") % 2**31}
        family = family_of(task.name)
        if options.agent == SOLVER and family and family.agents and SOLVER not in family.agents:
            changes |= {"agent": next(iter(family.agents)), "name": options.name or SOLVER}
        plan = EvalPlan(options.model_copy(update=changes))
        if plan.agent.code is not None:
            plan.agent.factory(env_id, plan.env_settings)  # It refuses an environment that the agent does not play.
        return plan

    @staticmethod
    def _sized(plan: EvalPlan, folder: Path, count: int) -> EvalPlan:
        """A run can only grow, so a folder that holds more than `count` puzzles keeps them, and they do not count."""
        plan.settings["episodes"] = episodes = max([count, *(index + 1 for index in _verdicts(folder))])
        plan.options = plan.options.model_copy(update={"episodes": episodes, "runs": 1})
        return plan


def _tools_for(env_id: str, settings: dict[str, Any]) -> Any:
    """The tools that were asked for, less those that belong only to other families or views."""
    asked = settings["tools"]
    if isinstance(asked, str):
        asked = [] if asked.lower() == "none" else as_list(asked)
    offered = shared_env(env_id, {name: settings[name] for name in settings.keys() & {"view"}}).tool_types
    elsewhere = {name for other in ENV_IDS for name in shared_env(other, {}).tool_types} - offered.keys()
    kept = [tool for tool in asked if tool not in elsewhere]
    return {tool: asked[tool] for tool in kept} if isinstance(asked, Mapping) else kept


def suite(
    agent: Any,
    *,
    out: str | os.PathLike[str] | None = None,
    preset: str | None = None,
    envs: Sequence[str] | None = None,
    levels: int | range | tuple[int, int] | None = None,
    views: Sequence[str] | None = None,
    episodes: int | None = None,
    progress: bool = True,
    **settings: Any,
) -> SuiteResult:
    """Play `agent` on every family, up each ladder, and return the levels that it reaches and its score.

    Args:
        agent: As for `evaluate`. "solver" stands for each family's own.
        out: The folder for the runs. The same call goes on where it stopped. With none, nothing is saved.
        preset: Play exactly this preset. By default every installed family is played, with the default preset's counts.
        envs: Only these environments.
        levels: Only this level, or these from the lowest to the highest.
        views: Only these of "image" and "text".
        episodes: Puzzles at each level within the agent's reach.
        progress: Show a bar, in a terminal or a notebook.
        **settings: The other options of `evaluate` (`model`, `budget_usd`, ...), and settings of `gym.make`, each of
            which goes to the environments that have it.
    """
    choices = Choices.read({"preset": preset, "envs": envs, "levels": levels, "views": views, "episodes": episodes})
    plan = SuitePlan(choices, settings | {"agent": agent})
    with series.root_or_scratch(out) as root:
        plan.costs(root)
        return plan.run(root, progress)


def _folder(root: Path, env_id: str, view: View, level: int) -> Path:
    return root / folder_name(env_id) / f"{view}-{level}"


def _verdicts(folder: Path) -> dict[int, bool]:
    """Whether each stored episode was right, by the index of its puzzle."""
    if not (folder / SETTINGS).exists():
        return {}
    scores = Run(folder).scores
    return dict(zip(scores.index.tolist(), scores.right.tolist()))


def _settings_of(env_id: str) -> dict[str, Any]:
    """The settings that an environment takes, each with the value that it has in an evaluation by default."""
    task = task_type(env_id)
    models = EpisodeSettings, task.settings_type, task.controls_type
    return {"split": "test"} | {name: field.default for model in models for name, field in model.model_fields.items()}
