"""The agents `copy`, `nearest` and `guess`, which infer no rule: the floor of every comparison."""

from typing import Any

from avr_gym.core.agent import Agent
from avr_gym.core.randomness import pick, stream
from avr_gym.families.logic_matrix.generator import draw_rule
from avr_gym.families.logic_matrix.lattice import names_in
from avr_gym.families.logic_matrix.perception import possible_levels, see
from avr_gym.families.logic_matrix.rules import Matrix


class CopyAgent(Agent):
    """Any one of the panels that are shown."""

    def act(self, obs: Any) -> dict[str, list[str]]:
        matrix = see(obs)
        return _panel(matrix, pick(stream(f"copy/{self.briefing.seed}"), range(3 * matrix.rows - 1)))


class NearestAgent(Agent):
    """The third panel of the row whose first two are most like those of the last row."""

    def act(self, obs: Any) -> dict[str, list[str]]:
        matrix = see(obs)
        *examples, last = matrix.triples("rows")

        def distance(row: range) -> int:
            pairs = list(zip(row[:2], last))
            return sum((masks[a] ^ masks[b]).bit_count() for masks in matrix.panels.values() for a, b in pairs)

        return _panel(matrix, min(examples, key=distance)[2])


class GuessAgent(Agent):
    """For each layer, a rule of the level's language that is drawn without a look at the examples."""

    def act(self, obs: Any) -> dict[str, list[str]]:
        matrix, draw = see(obs), stream(f"guess/{self.briefing.seed}")
        level = possible_levels(obs["text"], matrix)[0]
        masks = {layer: matrix.answer(draw_rule(draw, level, layer)) for layer in matrix.panels}
        return {layer: names_in(mask, layer, matrix.lattice) for layer, mask in masks.items()}


def _panel(matrix: Matrix, place: int) -> dict[str, list[str]]:
    return {layer: names_in(masks[place], layer, matrix.lattice) for layer, masks in matrix.panels.items()}
