"""The providers that `--model provider/name` may name, and which key may go to which host."""

import os
import socket
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from avr_agents.backends.settings import ModelSettings
from avr_gym.core.errors import UserError
from avr_gym.runtime.hosts import is_loopback

OTHER_HOST_KEY = "AVR_GYM_API_KEY"

_SECONDS_TO_ACCEPT = 10


class Provider(NamedTuple):
    api: Literal["openai", "anthropic"]
    url: str
    key_variable: str
    url_variable: str = ""
    """The SDK's own variable for another address. Whoever sets it has set the key to go with it."""

    @property
    def home(self) -> str:
        return os.environ.get(self.url_variable) or self.url


PROVIDERS = {
    "openai": Provider("openai", "https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "anthropic": Provider("anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
    "gemini": Provider("openai", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "groq": Provider("openai", "https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "openrouter": Provider("openai", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "ollama": Provider("openai", "http://localhost:11434/v1", "OLLAMA_API_KEY"),
    "vllm": Provider("openai", "http://localhost:8000/v1", "VLLM_API_KEY"),
}


class Endpoint(NamedTuple):
    api: Literal["openai", "anthropic"]
    url: str
    key_variable: str
    at_home: bool
    """Whether this is the SDK's own provider, which may also get the SDK's other variables, such as its headers."""
    hosted: bool
    """Whether this is a provider's public service, which answers no call without a key."""

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def on_this_machine(self) -> bool:
        """A server that listens on all interfaces prints its address as 0.0.0.0, and people copy that."""
        name = urlsplit(self.url).hostname
        return is_loopback(name) or name in ("0.0.0.0", "::")

    def key(self) -> str:
        """Read when it is needed, so that no settings or pickle holds it."""
        key = os.environ.get(self.key_variable, "").strip()
        if not key and self.hosted:
            raise UserError(f"set the environment variable {self.key_variable} to your key for {self.host}")
        if not all("!" <= character <= "~" for character in key):
            raise UserError(f"{self.key_variable} holds a space or another character that no key has")
        return key

    def check_started(self) -> None:
        """A server on this machine that was never started would otherwise take a minute of retries to report."""
        _, name, port = _origin(self.url)
        if is_loopback(name):
            try:
                socket.create_connection((name, port), timeout=_SECONDS_TO_ACCEPT).close()
            except OSError:
                raise UserError(f"no server is running at {self.host}; start it, or give its --base-url") from None


def locate(settings: ModelSettings) -> Endpoint:
    """A provider's key goes to that provider's host or to this machine. Any other host gets OTHER_HOST_KEY."""
    provider = PROVIDERS[settings.provider]
    url = settings.base_url or provider.home
    if provider.api == "anthropic":
        url = url.rstrip("/").removesuffix("/v1")
    if is_loopback(urlsplit(url).hostname):
        owner: Provider | None = provider
    else:
        owner = next((other for other in (provider, *PROVIDERS.values()) if _origin(other.home) == _origin(url)), None)
    return Endpoint(
        provider.api,
        url,
        owner.key_variable if owner else OTHER_HOST_KEY,
        at_home=_origin(url) == _origin(PROVIDERS[provider.api].home),
        hosted=any(_origin(url) == _origin(other.url) for other in PROVIDERS.values() if other.url.startswith("https")),
    )


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
