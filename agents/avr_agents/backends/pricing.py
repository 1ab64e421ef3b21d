"""Prices one call: by the provider's own figure, or else by the table that comes with genai-prices.

The table is read as it is installed. The library's updater, which would fetch another, is never started.
"""

import importlib.util
from contextlib import suppress

from avr_agents.analysis.costs import PROVIDER
from avr_agents.backends.base import Priced, Reply
from avr_agents.backends.providers import PROVIDERS, Endpoint, locate
from avr_agents.backends.settings import ModelSettings


class Pricer:
    """Prices the calls of one model. It needs no key and sends nothing.

    Args:
        settings: The model's.
    """

    def __init__(self, settings: ModelSettings) -> None:
        endpoint = locate(settings) if settings.provider in PROVIDERS else None
        self._name = settings.name
        self._url = endpoint.url if endpoint and _is_in_table(endpoint) else None
        self.provider_tells = settings.provider == "openrouter" or bool(endpoint and endpoint.host == "openrouter.ai")
        """Whether the service is known to give the cost with each reply."""

    def price(self, reply: Reply) -> Priced | None:
        """None if neither the provider nor the table has a price."""
        billing = reply.billing
        if billing.dollars is not None:
            return Priced(PROVIDER, billing.dollars)
        if self._url is None:
            return None
        import genai_prices

        usage = genai_prices.Usage(
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            cache_read_tokens=billing.cache_read_tokens,
            cache_write_tokens=billing.cache_write_tokens,
            cache_write_1h_tokens=billing.cache_write_1h_tokens,
            output_reasoning_tokens=billing.reasoning_tokens,
        )
        # The name that was asked for may be an alias, and the one that was served may be too new for the table.
        for name in filter(None, (reply.model_version, self._name)):
            with suppress(LookupError, ValueError):
                found = genai_prices.calc_price(
                    usage, name, provider_api_url=self._url, price_context=dict(billing.tiers)
                )
                return Priced(f"genai-prices {genai_prices.__version__}", float(found.total_price))
        return None


def _is_in_table(endpoint: Endpoint) -> bool:
    """Whether this is a public service. A model of the same name on anyone's own server costs something else."""
    if not endpoint.url.startswith("https://") or importlib.util.find_spec("genai_prices") is None:
        return False
    if endpoint.hosted:
        return True
    from genai_prices.data_snapshot import get_snapshot

    # The table's patterns also match longer names, and the hosts that customers get from a cloud.
    literal = f"https://{endpoint.host}".replace(".", r"\.")
    return any(provider.api_pattern.startswith(literal) for provider in get_snapshot().providers)
