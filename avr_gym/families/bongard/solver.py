"""An agent that solves every puzzle from its first observation."""

from typing import Any

import numpy as np

from avr_gym.core.agent import Agent
from avr_gym.core.bits import packed, unpacked
from avr_gym.families.bongard import perception, wording
from avr_gym.families.bongard.batches import batch_of
from avr_gym.families.bongard.levels import LADDER, QUERIES
from avr_gym.families.bongard.proof import Search, literals_of, verdicts
from avr_gym.families.bongard.rules import Language, language_of
from avr_gym.families.bongard.scenes import ATTRIBUTES, VALUES, Board


def board_in(obs: dict[str, Any]) -> Board:
    """The scenes of a first observation: from its pixels if it has any."""
    return perception.see(obs["image"]) if "image" in obs else wording.read(obs["text"])


def language_in(obs: dict[str, Any], board: Board) -> Language:
    """The language that the prompt states. Under a prompt that states none, the widest of the levels that look so."""
    if stated := wording.read_language(obs["text"]):
        return language_of(*stated)
    items = [item for scene in board.scenes for item in scene.items]
    attributes = max(sum(any(getattr(item, name) != VALUES[name][0] for item in items) for name in ATTRIBUTES), 2)
    alike = [row for row in LADDER.rows if (row.attributes, row.examples) == (attributes, len(board.positives))]
    return language_of(attributes, *max((row.kinds, row.detail) for row in alike or LADDER.rows))


class SolverAgent(Agent):
    """Searches the level's language for the shortest rule that fits the examples."""

    def act(self, obs: dict[str, Any]) -> dict[str, Any]:
        board = board_in(obs)
        truths = language_in(obs, board).truths(batch_of(board.scenes))
        search = Search(truths[:, :-QUERIES], np.repeat([True, False], len(board.positives)))
        for size in (1, 2, 3):
            if len(rules := search.fitting(size)):
                labels = unpacked(verdicts(rules[:1], literals_of(packed(truths[:, -QUERIES:]))), QUERIES)
                return {"labels": labels[0].tolist()}
        return {"labels": [False] * QUERIES}
