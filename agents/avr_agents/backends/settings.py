"""Which model to call, and how."""

import hashlib
import re
from typing import Any
from urllib.parse import urlsplit

from pydantic import AnyHttpUrl, Field, TypeAdapter, field_validator

from avr_gym.core.settings import Settings

_URL = TypeAdapter(AnyHttpUrl)
_SECRET_NAME = re.compile(r"(api|secret|access|auth)[-_]?(key|token)|^(hf_)?token$|^key$|authorization|headers", re.I)
_PLAIN_SEGMENT = re.compile(r"|api|openai|anthropic|inference|v\d{1,2}(alpha|beta)?\d?|hidden-[0-9a-f]{12}")
# The models that think unless they are told not to. gpt-5.1 to gpt-5.4 think only when they are given an effort.
_THINKING_NAME = re.compile(
    r"^(o\d|gpt-oss|gpt-(5(?!\.[1-4]\b)|[6-9])(?!.*-chat))|claude-([a-z]+-[5-9]\b|mythos)"
    r"|^gemini-(2\.5(?!-flash-lite)|[3-9])|thinking|reasoner|deepseek-r1|^q[wv]q"
)


def public_url(url: str | None) -> str | None:
    """A server's address as it may be stored or shown. It tells servers apart, but cannot always be connected to.

    Some gateways take a token in the path, so each part of it but the usual ones, such as `v1`, becomes a hash.

    Args:
        url: A base URL. One that this function returned is returned as it is.
    """
    if url is None:
        return None
    parts = urlsplit(url)
    secrets = path_secrets(url)
    path = [
        f"hidden-{hashlib.sha256(segment.encode()).hexdigest()[:12]}" if segment in secrets else segment
        for segment in parts.path.rstrip("/").split("/")
    ]
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{'/'.join(path)}"


def path_secrets(url: str) -> list[str]:
    """The parts of an address's path that may be a token."""
    return [segment for segment in urlsplit(url).path.split("/") if not _PLAIN_SEGMENT.fullmatch(segment)]


class ModelSettings(Settings):
    """Run folders store these, with `public_url` for `base_url`, so none of the others may hold a key."""

    model_config = Settings.model_config | {"hide_input_in_errors": True}

    model: str
    """`provider/name`."""
    base_url: str | None = Field(None, repr=False)
    temperature: float | None = Field(None, ge=0, le=2)
    max_tokens: int | None = Field(None, ge=1)
    reasoning_effort: str | None = None
    model_args: dict[str, Any] = Field(default_factory=dict)

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = _URL.validate_python(url)
        if parts.username or parts.password or parts.query:
            raise ValueError("must hold no password and no query; keys are read from environment variables")
        return str(parts).rstrip("/")

    @field_validator("model_args")
    @classmethod
    def _no_keys(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        for name in arguments:
            if _SECRET_NAME.search(name):
                raise ValueError(f"{name} would be saved with the run; keys are read from environment variables")
        return arguments

    @property
    def provider(self) -> str:
        return self.model.partition("/")[0].lower()

    @property
    def name(self) -> str:
        return self.model.partition("/")[2]

    @property
    def public_url(self) -> str | None:
        """`base_url` as it may be stored or shown."""
        return public_url(self.base_url)

    @property
    def thinks(self) -> bool:
        """Whether the model reasons by itself before it replies, so that it need not be told to write that out."""
        if self.reasoning_effort:
            return self.reasoning_effort != "none"
        arguments = self.model_args
        if isinstance(thinking := arguments.get("thinking"), dict):
            return thinking.get("type") != "disabled"
        for given in (arguments, arguments.get("chat_template_kwargs")):
            if isinstance(given, dict) and "enable_thinking" in given:
                return bool(given["enable_thinking"])
        return bool(_THINKING_NAME.search(self.name.lower().rpartition("/")[2]))
