"""The agent `solver`. It shows that every puzzle can be solved from what an agent is shown."""

from typing import Any

from avr_gym.core.agent import Agent
from avr_gym.families.raven import verdict
from avr_gym.families.raven.integrity import labels_of
from avr_gym.families.raven.reading import read
from avr_gym.families.raven.seeing import see


class SolverAgent(Agent):
    """Reads the panels from the text or the pixels, finds the rules that fit, and answers by them."""

    env_ids: tuple[str, ...] | None = ("RavenFair-v0", "RavenFairChoice-v0")

    def act(self, obs: dict[str, Any]) -> dict[str, Any]:
        context, choices, packed = see(obs)
        readings = read(context, packed)
        if choices:
            mistakes = [len(verdict.judge(readings, choice).mistakes) for choice in choices]
            answer: dict[str, Any] = {"choice": mistakes.index(min(mistakes)) + 1}
        else:
            answer = verdict.complete(readings, context[-1].layout, context[-1]).to_dict()
        return {"name": "submit", "arguments": answer | {"rules": [label._asdict() for label in labels_of(readings)]}}
