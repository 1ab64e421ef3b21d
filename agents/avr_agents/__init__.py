"""Agents for avr-gym, and their evaluation."""

from avr_agents.evaluation.ablation import ablate
from avr_agents.evaluation.rescoring import score_run
from avr_agents.evaluation.runner import evaluate
from avr_agents.evaluation.suite import suite
from avr_agents.runs.comparison import compare
from avr_agents.runs.reader import Run
from avr_gym.core.agent import Agent, Briefing, ServiceError, Usage

__all__ = ["Agent", "Briefing", "Run", "ServiceError", "Usage", "ablate", "compare", "evaluate", "score_run", "suite"]
