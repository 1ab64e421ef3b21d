"""An agent that finds the shortest rule of the language that fits the examples. It is not told the level."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any

from avr_gym.core.agent import Agent
from avr_gym.families.arc import rules, scenes, tracing
from avr_gym.families.arc.perception import perceive
from avr_gym.families.arc.proof import LONGEST_STEP, Done, Evidence
from avr_gym.families.arc.puzzle import Pair, as_lists, size_of
from avr_gym.families.arc.rules import ASPECTS, Rule, Step
from avr_gym.families.arc.scenes import Grid


def find_rule(examples: Sequence[Pair]) -> Rule | None:
    """The shortest rule that fits. Grids that are not made of the generator's objects are given up at once."""
    keyed, traces = tracing.has_key(examples[0][0]), []
    for pair in examples:
        before, after = (tracing.read_scene(grid, keyed) for grid in pair)
        if not before or not after or before[1] or not (trace := tracing.trace(before[0], *after)):
            return None
        traces.append(trace)
    evidence = Evidence(traces)
    aspects = [aspect for aspect in ASPECTS if evidence.changes(aspect)]
    orders = [order for order in permutations(aspects) if "presence" not in order[1:] and "mark" not in order[:-1]]
    places = [[(aspect, tuple(sorted(order[:number]))) for number, aspect in enumerate(order)] for order in orders]
    shortest: dict[tuple[str, Done], Step] = {}
    for aspect in aspects:
        histories = dict.fromkeys(done for order in places for other, done in order if other == aspect)
        shortest |= {(aspect, done): step for done, step in _shortest(evidence, aspect, list(histories)).items()}
    crops = any(size_of(before) != size_of(after) for before, after in examples)
    found = (Rule(tuple(shortest[place] for place in order), crops) for order in places if shortest.keys() >= {*order})
    return next(found, None)


def _shortest(evidence: Evidence, aspect: str, histories: list[Done]) -> dict[Done, Step]:
    """A step of the least length that fits at all, for each history that has one."""
    for length in range(1, LONGEST_STEP + 1):
        fitting = {done: next(evidence.fitting(aspect, done, length), None) for done in histories}
        if found := {done: fit[0] for done, fit in fitting.items() if fit}:
            return found
    return {}


def apply(rule: Rule, grid: Grid) -> Grid | None:
    """What a rule makes of a grid, if it makes anything of it."""
    read = tracing.read_scene(grid, tracing.has_key(grid))
    stages = rules.stages(rule, read[0]) if read else None
    return scenes.render(stages[-1]) if stages else None


class SolverAgent(Agent):
    """Where no rule of the language fits, as on nearly all tasks of ARC-AGI, it gives up."""

    def act(self, obs: dict[str, Any]) -> dict[str, Any] | None:
        seen = perceive(obs)
        rule = find_rule(seen[0]) if seen else None
        output = apply(rule, seen[1]) if seen and rule else None
        return {"grid": as_lists(output)} if output else None
