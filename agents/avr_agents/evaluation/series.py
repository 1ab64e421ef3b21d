"""What studies, the suite and the ablation share: several runs under one folder, one budget and one estimate."""

import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from avr_agents.analysis.costs import Spending, stored_prices
from avr_agents.evaluation.budgets import Budget, Forecast, check_priced, forecast_of_episode
from avr_agents.evaluation.plan import EvalOptions, EvalPlan
from avr_agents.evaluation.resuming import folder_name, settings_for
from avr_agents.evaluation.runner import EvalResult, run_plan
from avr_agents.runs import fingerprints
from avr_agents.runs.reader import SETTINGS, Run
from avr_gym.core.agent import ServiceError
from avr_gym.core.errors import UserError


def cost_of_episode(plan: EvalPlan, folder: Path) -> Forecast:
    """Also refuses a folder in which the run could not go on, and a budget that could not be kept.

    It makes no call and writes no file.
    """
    prices = stored_prices(settings_for(plan, folder).get("prices"))
    agent, env_id = plan.agent, plan.options.env_id
    if agent.llm is None:
        return Forecast(1)
    from avr_agents import llm

    session = plan.puzzles.start(0)
    briefing = session.briefing(env_id)
    first = llm.first_request(agent.name, agent.llm, env_id, plan.env_settings, briefing, session.observation)
    check_priced(plan, prices)
    return forecast_of_episode(plan, prices, first["calls"], first["input_tokens"])


class SharedBudget:
    """Plays runs one after another, until together they have spent their budget.

    What their folders already hold counts from the start.

    Args:
        runs: The plan and the folder of each. The plans have the budget.
        progress: Show a bar, in a terminal or a notebook.
        shares_tokens: If false, each run has the budget of tokens to itself.
    """

    def __init__(self, runs: Iterable[tuple[EvalPlan, Path]], progress: bool, shares_tokens: bool = True) -> None:
        self._progress, self._shares_tokens = progress, shares_tokens
        self._spent: dict[Path, Spending] = {}
        self._next_episode = 0.0
        """What the first episode of a new run is taken to cost: as much as the dearest of the run before it."""
        self._out_of_dollars = False
        for plan, folder in runs:
            self._recount(plan, folder)

    def play(self, plan: EvalPlan, folder: Path, indices: Collection[int] | None = None) -> EvalResult | None:
        """Play what the folder lacks, as far as the budget lasts. None says that the run could not begin."""
        own = Budget.of(plan)
        tokens, dollars = own.tokens, own.dollars
        others = [spent for other, spent in self._spent.items() if other != folder]
        if tokens is not None and self._shares_tokens:
            tokens -= sum(spent.tokens for spent in others)
        if dollars is not None:
            dollars = -1.0 if self._out_of_dollars else dollars - sum(spent.dollars or 0 for spent in others)
        too_few = (tokens is not None and tokens <= 0) or (dollars is not None and dollars < self._next_episode)
        if too_few and not (folder / SETTINGS).exists():
            self._out_of_dollars |= dollars is not None and dollars < self._next_episode
            return None
        left = own._replace(tokens=tokens, dollars=dollars)
        try:
            result = run_plan(plan, folder, indices=indices, budget=left, progress=self._progress)
        except ServiceError:
            self._recount(plan, folder)
            raise
        spent = self._spent[folder] = result.spent
        if dollars is not None:
            own.check_measured(spent, result.summary["episodes"])
            self._next_episode = spent.dearest
            # A later run must not take what is too little for this one, since its episodes may cost more.
            self._out_of_dollars |= not result.summary["finished"] and (spent.dollars or 0) + spent.dearest > dollars
        return result

    def _recount(self, plan: EvalPlan, folder: Path) -> None:
        budget = Budget.of(plan)
        if (budget.tokens or budget.dollars) and (folder / SETTINGS).exists():
            self._spent[folder] = spent = Run(folder).spent(plan.options.prices)
            budget.check_measured(spent, 0)


def split_options(given: Mapping[str, Any], refused: Collection[str], command: str) -> dict[str, Any]:
    """Keyword arguments as the fields of `EvalOptions`: what is no option is a setting of the environment."""
    options = {name: value for name, value in given.items() if name in EvalOptions.model_fields}
    settings = options.get("env_settings", {}) | {name: value for name, value in given.items() if name not in options}
    for name in refused:
        if name in options or name in settings:
            raise UserError(f"{command} takes no {name}; use eval for that")
    return options | {"env_settings": settings}


def default_root(title: str, plan: EvalPlan, asked: object) -> Path:
    """A folder under runs/ that the same agent finds again if `asked` is the same."""
    agent, model, agent_settings = plan.settings["agent"], plan.settings["model"], plan.settings["agent_settings"]
    words = folder_name("_".join(filter(None, (title, agent, model))))
    return Path("runs", f"{words}_{fingerprints.of_text(repr((agent_settings, asked)))[:6]}")


@contextmanager
def root_or_scratch(out: str | os.PathLike[str] | None) -> Iterator[Path]:
    if out is not None:
        yield Path(out).expanduser()
        return
    with tempfile.TemporaryDirectory() as scratch:
        yield Path(scratch)
