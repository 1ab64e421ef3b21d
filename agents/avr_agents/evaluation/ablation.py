"""Do tools help? One agent on the same puzzles with no tools, with placebos, with each tool alone and with all."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from avr_agents.analysis import statistics
from avr_agents.analysis.statistics import Estimate
from avr_agents.evaluation import budgets, series
from avr_agents.evaluation.budgets import Forecast
from avr_agents.evaluation.plan import EvalOptions, EvalPlan
from avr_agents.evaluation.resuming import folder_name
from avr_agents.evaluation.series import SharedBudget
from avr_agents.runs.comparison import Comparison, paired_tests
from avr_agents.runs.reader import SETTINGS, Run
from avr_agents.runs.settings import decisive
from avr_gym.core.errors import UserError
from avr_gym.core.settings import as_list
from avr_gym.replies import REFLECT, SUBMIT

NONE, PLACEBOS, ALL = "no tools", "placebos", "all tools"


class Drafts(NamedTuple):
    """The episodes in which `reflect` was called, by their first draft and their answer."""

    shown: int
    mended: int
    """The draft was wrong, and the answer right."""
    spoiled: int
    """The draft was right, and the answer wrong or missing."""


class Condition(NamedTuple):
    """One row of an ablation."""

    name: str
    run: Run
    accuracy: Estimate | None
    gain: Comparison | None
    """Its accuracy less that with no tools, paired by puzzle."""
    calls: float
    """Tool calls an episode."""
    with_call: Estimate | None
    without_call: Estimate | None
    """Accuracy where the agent called a tool and where it did not. It chose which, so the two are no experiment."""
    drafts: Drafts


@dataclass(frozen=True)
class Ablation:
    """What `ablate` returns.

    Attributes:
        conditions: By name: "no tools", "placebos", "zoom alone" and the like, and "all tools".
        seeing: Accuracy with all tools less that with placebos, paired: the gain from what the tools show.
        finished: False if the budget ran out first.
    """

    conditions: dict[str, Condition]
    seeing: Comparison | None
    finished: bool


class AblationPlan:
    """Every run of an ablation, checked before anything is played or written.

    Args:
        given: The agent, the environment, other options of `eval`, and settings. `tools` names those that are tried.
    """

    def __init__(self, given: dict[str, Any]) -> None:
        self._all = whole = EvalPlan(EvalOptions.read(series.split_options(given, ["placebo"], "an ablation")))
        options, agent = whole.options, whole.agent
        self.options = options
        if not whole.puzzles.env.tools:
            raise UserError(f"{options.env_id} has no tools with these settings, so there is nothing to take away")
        if agent.llm is not None:
            from avr_agents import llm

            if not llm.uses_tools(agent.name, agent.llm, options.env_id, whole.env_settings):
                raise UserError(f"the agent {agent.name} calls no tools; use foresight, or an agent of your own")

        def changed(**settings: Any) -> EvalPlan:
            # The size is written out, so that every folder has the same one whatever it held before.
            size = {"episodes": whole.settings["episodes"], "runs": whole.settings["runs"]}
            return EvalPlan(options.model_copy(update=size | {"env_settings": options.env_settings | settings}))

        self._plans = {NONE: changed(tools=[]), PLACEBOS: changed(placebo=True)}
        if len(whole.puzzles.env.tools) > 1:
            for plan in (changed(tools=choice) for choice in _each_alone(whole)):
                self._plans |= {f"{name} alone": plan for name in plan.puzzles.env.tools}
        self._plans[ALL] = changed()

    def default_root(self) -> Path:
        return series.default_root(f"ablate_{self._all.options.env_id}", self._all, decisive(self._all.settings))

    def cost(self, root: Path) -> Forecast:
        """What is left to play."""
        costs = []
        for name, plan in self._plans.items():
            folder, planned = root / folder_name(name), plan.settings["episodes"] * plan.settings["runs"]
            stored = len(Run(folder).scores) if (folder / SETTINGS).exists() else 0
            costs.append(series.cost_of_episode(plan, folder).times(planned - stored))
        return budgets.total(costs)

    def run(self, root: Path, progress: bool = True) -> Ablation:
        """Play what the folders under `root` lack. Call `cost` first, which checks every one of them."""
        budget = SharedBudget(((plan, root / folder_name(name)) for name, plan in self._plans.items()), progress)
        runs = {}
        for name, plan in self._plans.items():
            budget.play(plan, folder := root / folder_name(name))
            if (folder / SETTINGS).exists() and Run(folder).has_begun:
                runs[name] = Run(folder)
        names = list(runs)
        wanted = [*((name, NONE) for name in names if name != NONE), (ALL, PLACEBOS)]
        pairs = [(names.index(one), names.index(other)) for one, other in wanted if one in runs and other in runs]
        tests = paired_tests(list(runs.values()), "accuracy", pairs) if pairs else []
        found = {(names[test.first], names[test.second]): test for test in tests}
        conditions = {name: self._condition(name, run, found.get((name, NONE))) for name, run in runs.items()}
        finished = len(runs) == len(self._plans) and all(run.summary["finished"] for run in runs.values())
        return Ablation(conditions, found.get((ALL, PLACEBOS)), finished)

    def _condition(self, name: str, run: Run, gain: Comparison | None) -> Condition:
        calls, drafts = [], []
        for record in run.episodes():
            steps = [step for step in record["steps"] if step["status"] == "tool"]
            calls.append(len(steps))
            if draft := next((step["arguments"].get("draft") for step in steps if step["action"] == REFLECT), None):
                session = self._plans[name].puzzles.start(record["index"])
                session.reply({"name": SUBMIT, "arguments": draft})
                drafts.append((session.episode.correct, record["correct"]))
        right, units, called = run.scores["accuracy"], run.scores.unit, np.array(calls) > 0
        return Condition(
            name,
            run,
            statistics.mean(right, units),
            gain,
            float(np.mean(calls)),
            statistics.mean(right[called], units[called]),
            statistics.mean(right[~called], units[~called]),
            Drafts(len(drafts), drafts.count((False, True)), drafts.count((True, False))),
        )


def _each_alone(plan: EvalPlan) -> list[Any]:
    """For each tool, the value of the setting `tools` that leaves only it on, with the limit that it had."""
    chosen = plan.env_settings.get("tools")
    if isinstance(chosen, Mapping):
        return [{tool: limit} for tool, limit in chosen.items()]
    return [[tool] for tool in (plan.puzzles.env.tools if chosen in (None, True) else as_list(chosen))]


def ablate(
    agent: Any, env_id: str, *, out: str | os.PathLike[str] | None = None, progress: bool = True, **settings: Any
) -> Ablation:
    """Play `agent` on the same puzzles with no tools, with placebos, with each tool alone and with all.

    Args:
        agent: As for `evaluate`.
        env_id: An environment's id, or a task as `my_module:MyTask`.
        out: The folder for the runs. The same call goes on where it stopped. With none, nothing is saved.
        progress: Show a bar, in a terminal or a notebook.
        **settings: The other options of `evaluate` (`episodes`, `model`, ...), and the settings of `gym.make`.
    """
    plan = AblationPlan(settings | {"agent": agent, "env": env_id})
    with series.root_or_scratch(out) as root:
        plan.cost(root)
        return plan.run(root, progress)
