"""What a run reports beside accuracy: how near the rule is, and how much the agent's tests told."""

import math

from avr_gym.core.episode import Episode
from avr_gym.core.metrics import Metric, Trait
from avr_gym.families.zendo import wording
from avr_gym.families.zendo.answers import Experiment
from avr_gym.families.zendo.board import read_scene
from avr_gym.families.zendo.proof import Example, inquiry, survivors

_LONGEST_COUNTED = 3
"""Counting the rules of more atoms than this takes minutes an episode."""


def tested(episode: Episode) -> list[Example]:
    """The scenes whose labels the agent was told. A placebo tells none."""
    tests = [step for step in episode.steps if step.action == Experiment.name and step.status == "tool"]
    return [
        Example(read_scene(step.arguments["scene"]).beside(episode.puzzle.dealt(number)), follows)
        for number, step in enumerate(tests)
        for follows, label in wording.LABELS.items()
        if label in step.text
    ]


def information(episode: Episode) -> dict[str, float]:
    """The bits that the tests gained: log2 of the rules that fitted before them, over those that fit after them."""
    puzzle, tests = episode.puzzle, tested(episode)
    if puzzle.level.atoms > _LONGEST_COUNTED:
        return {}
    if not tests:
        return {"bits": 0.0, "information": 0.0, "test_efficiency": 0.0}
    known = survivors(puzzle.level.language, puzzle.examples)
    at_first = known.count
    for example in tests:
        known = known.after(example)
    # Large counts are estimates, which can miss the one rule that is sure to fit, or exceed an earlier one.
    bits = math.log2(at_first / min(max(known.count, 1), at_first))
    steps = inquiry(puzzle.level.language, puzzle.examples, puzzle.rule)
    solver = [math.log2(at_first / step.count) for step, _ in steps]
    in_as_many = solver[min(len(tests), len(solver) - 1)]
    return {
        "bits": bits,
        "information": bits / solver[-1] if solver[-1] > 0 else 1.0,
        "test_efficiency": bits / in_as_many if in_as_many > 0 else 1.0,
    }


METRICS = (
    Metric("scenes_right", "random scenes that the rule sorts rightly", share=True),
    Metric("bits", "bits gained by tests", measure=information),
    Metric(
        "information",
        "information gained, of what settles the rule",
        share=True,
        measure=information,
        leaderboard="information",
        about="The bits that the agent's tests gained, as a share of those that the solver's tests gain.",
    ),
    Metric("test_efficiency", "bits gained, over the solver's in as many tests", measure=information),
    Trait("difficulty"),
    Trait("form"),
    Trait("atom"),
)
