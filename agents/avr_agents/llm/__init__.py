"""Agents that are built on a language or vision-language model. docs/agents.md describes each architecture."""

from avr_agents.llm.building import ARCHITECTURES, changed_since_0_1, factory, first_request, uses_tools
from avr_agents.llm.settings import LLMSettings

__all__ = ["ARCHITECTURES", "LLMSettings", "changed_since_0_1", "factory", "first_request", "uses_tools"]
