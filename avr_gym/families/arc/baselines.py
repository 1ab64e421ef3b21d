"""Agents that take a shortcut, to measure what can be earned without finding the rule."""

from typing import Any

from avr_gym.core.agent import Agent
from avr_gym.core.randomness import pick, stream
from avr_gym.families.arc import invention, tracing
from avr_gym.families.arc.language import Cast
from avr_gym.families.arc.levels import LADDER
from avr_gym.families.arc.perception import perceive
from avr_gym.families.arc.puzzle import Pair, as_lists
from avr_gym.families.arc.scenes import Grid
from avr_gym.families.arc.solver import apply

_GUESSES = 50


class CopyAgent(Agent):
    """Answers with the test input."""

    def act(self, obs: dict[str, Any]) -> dict[str, Any] | None:
        seen = perceive(obs)
        return {"grid": as_lists(self.choose(*seen))} if seen else None

    def choose(self, examples: list[Pair], test: Grid) -> Grid:
        return test


class BlankAgent(CopyAgent):
    """Answers with a black grid of the test input's size."""

    def choose(self, examples: list[Pair], test: Grid) -> Grid:
        return tuple(bytes(len(row)) for row in test)


class NearestAgent(CopyAgent):
    """Answers with the output of the example whose input shares the most cells with the test's."""

    def choose(self, examples: list[Pair], test: Grid) -> Grid:
        def shared(pair: Pair) -> int:
            return sum(mine == theirs for rows in zip(pair[0], test) for mine, theirs in zip(*rows))

        return max(examples, key=shared)[1]


class GuessAgent(CopyAgent):
    """Draws rules as the generator does, without the examples, and applies the first that changes the test input."""

    def choose(self, examples: list[Pair], test: Grid) -> Grid:
        draw, keyed = stream(f"guess/{self.briefing.seed}"), tracing.has_key(test)
        if not (read := tracing.read_scene(test, keyed)):
            return test
        pieces = read[0].pieces
        cast = Cast(tuple(piece.color for piece in pieces), tuple(piece.shape for piece in pieces), keyed)
        levels = [level for level in LADDER.rows if level.objects == len(pieces)] or LADDER.rows
        for _ in range(_GUESSES):
            rule = invention.draw_rule(draw, pick(draw, levels), cast)
            if rule and (output := apply(rule, test)) and output != test:
                return output
        return test
