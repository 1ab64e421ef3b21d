"""Agents that are built on a language or vision-language model. docs/agents.md describes each architecture."""

from avr_agents.llm.building import ARCHITECTURES, changed_since_0_1, factory, first_request
from avr_agents.llm.settings import PAPER_AGENT_ARGS, LLMSettings
from avr_agents.model_folders import recorded_env_settings

__all__ = [
    "ARCHITECTURES",
    "PAPER_AGENT_ARGS",
    "LLMSettings",
    "changed_since_0_1",
    "factory",
    "first_request",
    "recorded_env_settings",
]
