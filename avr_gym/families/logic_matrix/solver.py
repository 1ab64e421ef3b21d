"""The agent `solver`."""

from typing import Any

from avr_gym.core.agent import Agent
from avr_gym.families.logic_matrix.lattice import names_in
from avr_gym.families.logic_matrix.perception import possible_levels, see
from avr_gym.families.logic_matrix.proof import shortest_rules


class SolverAgent(Agent):
    """Reads the panels, and answers each layer by a shortest rule that fits it."""

    def act(self, obs: Any) -> dict[str, list[str]]:
        matrix = see(obs)
        for level in possible_levels(obs["text"], matrix):
            found = {layer: shortest_rules(matrix, layer, level.language) for layer in matrix.panels}
            if sum(not rules for rules in found.values()) <= level.noise:
                break
        return {
            layer: names_in(matrix.answer(rules[0]), layer, matrix.lattice) if rules else []
            for layer, rules in found.items()
        }
