"""An agent that is always right, from the observation alone."""

from typing import Any

from avr_gym.core.agent import Agent
from avr_gym.families.folding import perception, proof, wording
from avr_gym.families.folding.puzzle import Question, as_json
from avr_gym.families.folding.rules import Holes, opened


class SolverAgent(Agent):
    """Reads the pixels, or the text where there are none, finds the hidden steps, and unfolds the punches."""

    def act(self, obs: dict[str, Any]) -> dict[str, Any]:
        question = perception.see(obs["image"]) if "image" in obs else wording.read(obs["text"])
        return {"holes": as_json(self.holes(question)) if question else []}

    def holes(self, question: Question) -> Holes:
        """The answer to a puzzle that has been read."""
        if question.evidence is None:
            return opened(question.size, question.known_steps(), question.punches)
        found = proof.fits(question.size, question.steps, question.evidence)
        assert found is not None
        return opened(question.size, found.sequences()[0], question.punches)
