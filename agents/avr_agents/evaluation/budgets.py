"""Budgets in tokens and in dollars, and the estimate of what is still to be played."""

from collections.abc import Collection
from typing import NamedTuple

from avr_agents.analysis.costs import STATED, Prices, Spending
from avr_agents.backends.base import Priced, Reply
from avr_agents.backends.pricing import Pricer
from avr_agents.evaluation.plan import EvalPlan
from avr_agents.runs import fingerprints
from avr_gym.core.errors import UserError

OUTPUT_TOKENS = 1000
"""Nothing tells how much a model will write, so an estimate gives the price of this many tokens a call."""

_CANNOT_BE_KEPT = "a budget in dollars cannot be kept, since"
_HOW_TO_PRICE = "state dollars for a million tokens with --price input=X --price output=Y, or use --budget TOKENS"
_ENOUGH_TO_TRUST = 8
"""After fewer episodes the dearest may be far from the dearest to come, so more is held back for those in flight."""
_ROUNDING = 1e-9


class Budget(NamedTuple):
    """The most that one run folder may have spent. None is no limit."""

    tokens: int | None = None
    dollars: float | None = None
    own_agent: bool = False
    """A user's agent may call a model and report nothing of it."""

    @classmethod
    def of(cls, plan: EvalPlan) -> "Budget":
        """That of a plan. An agent of ours with no language model costs nothing, and so has none in dollars."""
        agent = plan.agent
        is_free = agent.llm is None and (agent.code is None or fingerprints.is_built_in(agent.code))
        return cls(plan.options.budget, None if is_free else plan.options.budget_usd, agent.llm is None)

    def allows_another(self, spent: Spending, done: int, in_flight: int) -> bool:
        """Whether one more episode may start. Until the cost of one is known, no second does.

        Args:
            spent: By the folder, in all.
            done: The episodes that it holds.
            in_flight: Those that have started and not ended.
        """
        if self.tokens is None and self.dollars is None:
            return True
        if in_flight and not done:
            return False
        if self.tokens is not None and spent.tokens * (1 + in_flight / max(done, 1)) >= self.tokens:
            return False
        if self.dollars is None:
            return True
        self.check_measured(spent, done)
        held_back = spent.dearest * (1 + in_flight * max(1, _ENOUGH_TO_TRUST / max(done, 1)))
        return (spent.dollars or 0) + held_back <= self.dollars + _ROUNDING

    def check_measured(self, spent: Spending, done: int) -> None:
        """Refuse a budget in dollars for a run whose `done` episodes have an unknown cost."""
        if self.dollars is not None and spent.unpriced:
            raise UserError(f"{_CANNOT_BE_KEPT} the run's tokens have no price; {_HOW_TO_PRICE}")
        if self.dollars is not None and self.own_agent and done and spent.dollars is None:
            raise UserError(f"{_CANNOT_BE_KEPT} the agent reports no tokens in its usage")


def check_priced(plan: EvalPlan, prices: Prices | None) -> None:
    """Refuse a budget in dollars, before any call, for a model whose calls would have no price."""
    if plan.options.budget_usd is None or plan.agent.llm is None or prices:
        return
    pricer = Pricer(plan.agent.llm)
    if not pricer.provider_tells and pricer.price(Reply("", input_tokens=1)) is None:
        where = " at this address" if plan.agent.llm.base_url else ""
        raise UserError(f"{_CANNOT_BE_KEPT} no price is known for {plan.agent.model}{where}; {_HOW_TO_PRICE}")


class Forecast(NamedTuple):
    """What is still to be played. Each call of a model is taken to be as long as its episode's first."""

    episodes: int = 0
    calls: int = 0
    input_tokens: int = 0
    input_dollars: float = 0.0
    output_dollars: float = 0.0
    """If each call writes `OUTPUT_TOKENS`."""
    unpriced_calls: int = 0

    def times(self, count: int) -> "Forecast":
        return Forecast._make(number * max(count, 0) for number in self)


def total(forecasts: Collection[Forecast]) -> Forecast:
    return Forecast(*map(sum, zip(*forecasts)))


def forecast_of_episode(plan: EvalPlan, prices: Prices | None, calls: int, input_tokens: int) -> Forecast:
    """That of one episode of an LLM architecture.

    Args:
        plan: Has the model.
        prices: Those that the user has stated.
        calls: How many the episode makes.
        input_tokens: Of each.
    """
    assert plan.agent.llm is not None
    pricer = Pricer(plan.agent.llm)
    silent, writing = (
        Priced(STATED, prices.of({"input_tokens": input_tokens, "output_tokens": written}))
        if prices
        else pricer.price(Reply("", input_tokens=input_tokens, output_tokens=written))
        for written in (0, OUTPUT_TOKENS)
    )
    if silent is None or writing is None:
        return Forecast(1, calls, calls * input_tokens, unpriced_calls=calls)
    return Forecast(1, calls, calls * input_tokens, calls * silent.dollars, calls * (writing.dollars - silent.dollars))
