"""What episodes cost in dollars, and which source says so. See docs/cost.md."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypedDict

from pydantic import Field

from avr_gym.core.settings import Settings

PROVIDER, STATED, EMBEDDINGS = "provider", "stated prices", "embeddings"
"""Keys of `Usage.dollars` and of `priced_by`. Any other is the price table, with its version."""

_Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Prices(Settings):
    """Dollars for a million tokens, as a user states them. Cached tokens cost as other input does, unless given."""

    input: _Price
    output: _Price
    cache_read: _Price | None = None
    cache_write: _Price | None = None

    def of(self, usage: Mapping[str, Any]) -> float:
        """The price of the tokens in a record of usage. There are no tiers, so it may be the sum of many calls."""
        read, written = usage.get("cache_read_tokens", 0), usage.get("cache_write_tokens", 0)
        return (
            max(usage["input_tokens"] - read - written, 0) * self.input
            + read * (self.input if self.cache_read is None else self.cache_read)
            + written * (self.input if self.cache_write is None else self.cache_write)
            + usage["output_tokens"] * self.output
        ) / 1e6


def stored_prices(stored: Mapping[str, float] | None) -> Prices | None:
    return Prices.read(dict(stored)) if stored else None


def dollars_by_source(usage: Mapping[str, Any], prices: Prices | None) -> dict[str, float] | None:
    """What one episode cost: empty if it used no model, and None if some call of it has no price.

    The provider's own figure comes first, then the user's prices, then the table's.

    Args:
        usage: The fields of `Usage`.
        prices: Those that the user has stated for the run.
    """
    recorded: dict[str, float] = usage.get("dollars", {})
    if not (usage["input_tokens"] or usage["output_tokens"]):
        return recorded
    sources = set() if usage.get("unpriced_calls") else recorded.keys() - {EMBEDDINGS}
    if prices and sources != {PROVIDER}:
        return {STATED: prices.of(usage)} | {name: recorded[name] for name in recorded.keys() & {EMBEDDINGS}}
    return recorded if sources else None


class Spending:
    """Adds up what episodes have cost.

    Args:
        prices: Those that the user has stated.
    """

    def __init__(self, prices: Prices | None = None) -> None:
        self.prices = prices
        self.by_source: defaultdict[str, float] = defaultdict(float)
        self.tokens = 0
        self.unpriced = 0
        """How many episodes used tokens that have no price."""
        self.dearest = 0.0
        """The most that one episode has cost."""

    def add(self, usage: Mapping[str, Any]) -> None:
        self.tokens += usage["input_tokens"] + usage["output_tokens"]
        found = dollars_by_source(usage, self.prices)
        if found is None:
            self.unpriced += 1
        elif found:
            for source, dollars in found.items():
                self.by_source[source] += dollars
            self.dearest = max(self.dearest, sum(found.values()))

    @classmethod
    def total(cls, parts: Iterable["Spending"]) -> "Spending":
        """The sum of several, each at its own prices."""
        whole = cls()
        for part in parts:
            for source, dollars in part.by_source.items():
                whole.by_source[source] += dollars
            whole.tokens += part.tokens
            whole.unpriced += part.unpriced
            whole.dearest = max(whole.dearest, part.dearest)
        return whole

    @property
    def dollars(self) -> float | None:
        """None if nothing was priced, and also if only a part was, since that must not pass for the whole."""
        return sum(self.by_source.values()) if self.by_source and not self.unpriced else None


class RunCost(TypedDict):
    """`cost` in a summary, in dollars. What is not measured is None, never 0."""

    dollars: float | None
    """Of the episodes that count."""
    per_episode: float | None
    priced_by: dict[str, float]
    """The part of `dollars` that each source gave."""
    unpriced_episodes: int
    broken_off: float | None
    """Of attempts that a failing service or an interrupt broke off. They are not in `dollars`."""
    judge: float | None


def run_cost(episodes: Spending, count: int, broken_off: Spending, judge: Spending) -> RunCost:
    """The cost of a run.

    Args:
        episodes: What the episodes that count have spent.
        count: How many they are.
        broken_off: What other attempts have spent.
        judge: What the judge has spent.
    """
    dollars = episodes.dollars
    return RunCost(
        dollars=dollars,
        per_episode=None if dollars is None else dollars / count,
        priced_by={} if dollars is None else dict(episodes.by_source),
        unpriced_episodes=episodes.unpriced,
        broken_off=broken_off.dollars,
        judge=judge.dollars,
    )


def in_dollars(amount: float) -> str:
    """With cents, and with three digits where cents would say too little."""
    if amount >= 1 or not amount:
        return f"${amount:,.2f}"
    decimals = 2 - int(f"{amount:.2e}".partition("e")[2])
    whole, _, fraction = f"{amount:.{decimals}f}".partition(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"
