"""Makes agents by the name of their architecture."""

import json
from typing import Any, TypedDict

from avr_agents import backends
from avr_agents.llm.base import LLMAgent, SingleShot
from avr_agents.llm.chats import ChatSetup
from avr_agents.llm.embedding import Embedding
from avr_agents.llm.foresight import Foresight, Trained
from avr_agents.llm.multi_agent import Hybrid, MultiAgent
from avr_agents.llm.self_consistency import SelfConsistency
from avr_agents.llm.self_reflection import SelfReflection
from avr_agents.llm.settings import LLMSettings, Options
from avr_agents.model_folders import read_record
from avr_gym.core.agent import Briefing
from avr_gym.core.errors import UserError, unknown
from avr_gym.core.messages import to_messages

_TYPES: dict[str, type[LLMAgent]] = {
    "single-shot": SingleShot,
    "embedding": Embedding,
    "self-reflection": SelfReflection,
    "self-consistency": SelfConsistency,
    "multi-agent": MultiAgent,
    "hybrid": Hybrid,
    "foresight": Foresight,
}
ARCHITECTURES = tuple(_TYPES)

_CHARACTERS_A_TOKEN = 3.5
_PIXELS_A_TOKEN = 750


class Factory:
    """Makes an agent for each episode. They share one back end, which a copy in another process opens anew."""

    def __init__(self, name: str, settings: LLMSettings, env_id: str, env_settings: dict[str, Any]) -> None:
        self._arguments = name, settings, env_id, env_settings
        self._type, self._options, self._setup = _prepare(*self._arguments)
        self._backend = backends.connect(settings)
        self._helpers = self._type.helpers(self._options)

    def __call__(self) -> LLMAgent:
        return self._type(self._setup, self._options, self._backend, **self._helpers)

    def __reduce__(self) -> tuple[Any, ...]:
        return Factory, self._arguments

    async def aclose(self) -> None:
        for shared in (self._backend, *self._helpers.values()):
            await shared.aclose()


class FirstRequest(TypedDict):
    """What `--dry-run` shows of an episode."""

    text: str
    input_tokens: int
    """A rough count."""
    calls: int
    """How many calls to expect in the whole episode."""


def factory(name: str, settings: LLMSettings, env_id: str, env_settings: dict[str, Any]) -> Factory:
    """What makes the agents. Raises `UserError` for whatever can be found wrong without calling the model.

    Args:
        name: The architecture.
        settings: The model and the architecture's options.
        env_id: The environment that is evaluated.
        env_settings: Its settings, as for `gym.make`.
    """
    return Factory(name, settings, env_id, env_settings)


def first_request(
    name: str, settings: LLMSettings, env_id: str, env_settings: dict[str, Any], briefing: Briefing, obs: Any
) -> FirstRequest:
    """An episode's first request. It needs no key.

    Args:
        name: The architecture.
        settings: The model and the architecture's options.
        env_id: The environment that is evaluated.
        env_settings: Its settings, as for `gym.make`.
        briefing: That of the episode.
        obs: Its first observation.
    """
    agent_type, options, setup = _prepare(name, settings, env_id, env_settings)
    chat = agent_type.first_chat(setup, options, briefing, setup.opening(briefing, obs))
    lines, pixels = ["[system]", chat.system, ""] if chat.system else [], 0
    for message in to_messages(chat.turns):
        lines.append(f"[{message['role']}]")
        for part in message["content"]:
            width, height = part["image"].size if part["type"] == "image" else (0, 0)
            lines.append(part.get("text", f"(an image of {width} x {height} pixels)"))
            pixels += width * height
        lines.append("")
    if chat.tools:
        lines += ["[tools]", *(json.dumps(tool["function"]) for tool in chat.tools)]
    text = "\n".join(lines).strip()
    tokens = round(len(text) / _CHARACTERS_A_TOKEN + pixels / _PIXELS_A_TOKEN)
    return {"text": text, "input_tokens": tokens, "calls": agent_type.expected_calls(setup, options, briefing)}


def uses_tools(name: str, settings: LLMSettings, env_id: str, env_settings: dict[str, Any]) -> bool:
    """Whether an architecture ever calls a tool. The arguments are those of `factory`."""
    return _prepare(name, settings, env_id, env_settings)[0].uses_tools


def changed_since_0_1(name: str, settings: LLMSettings, env_id: str, env_settings: dict[str, Any]) -> str | None:
    """Why a run that release 0.1 began cannot go on with these settings; None if its model is asked the same.

    Args:
        name: The architecture.
        settings: The model and the architecture's options.
        env_id: The environment that is evaluated.
        env_settings: Its settings, as for `gym.make`.
    """
    agent_type, _, setup = _prepare(name, settings, env_id, env_settings)
    if agent_type is Trained:
        return None
    if setup.wording.prompt != "default":
        return f"{name} adds no format to a prompt of your own"
    if setup.hides_tools:
        return f"the prompt of {name} lists no tools and one step"
    if setup.wording.reasoning == "private":
        return "a thinking model is not told to write out its reasoning"
    if agent_type is SelfReflection:
        return f"{name} reads more forms of rating, and stops at one that it cannot read"
    if settings.provider == "hf" and not read_record(settings.model):
        return "a local model is shown tools and earlier turns in the form of its chat template"
    return None


def _prepare(
    name: str, settings: LLMSettings, env_id: str, env_settings: dict[str, Any]
) -> tuple[type[LLMAgent], Options, ChatSetup]:
    if name not in _TYPES:
        raise unknown("architecture", name, _TYPES)
    backends.check_model(settings)
    agent_type = _TYPES[name]
    if agent_type in (SingleShot, Foresight) and read_record(settings.model):
        agent_type = Trained
    try:
        options = agent_type.options_type.read(settings.agent_args)
    except UserError as error:
        raise UserError(f"agent_args of {name}: {error}") from None
    if agent_type is Trained and not options.cot:
        raise UserError(f"{settings.model} is shown only the text that it was trained on, so cot=false has no effect")
    setup = ChatSetup(settings, env_id, env_settings, options.cot, agent_type.uses_tools)
    if agent_type in (SingleShot, Foresight) and setup.wording.prompt == "exact" and not options.cot:
        raise UserError("an exact prompt is sent with no word added, so cot=false has no effect; say it in the prompt")
    return agent_type, options, setup
