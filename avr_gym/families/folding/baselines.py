"""Shortcuts, as agents. They read the puzzle as well as the solver does, and then skip the reasoning."""

from avr_gym.core.randomness import Draw, pick, stream
from avr_gym.families.folding import paper
from avr_gym.families.folding.generator import random_fold
from avr_gym.families.folding.puzzle import Hidden, Question
from avr_gym.families.folding.rules import TURNS, Fold, Hole, Holes, Step, index_of, opened
from avr_gym.families.folding.solver import SolverAgent

_GUESSES = 200


class CopyAgent(SolverAgent):
    """Answers with the punches."""

    def holes(self, question: Question) -> Holes:
        return question.punches


class NearestAgent(SolverAgent):
    """Answers with the holes of the test sheet, in the shape of a punch; with no test sheet, with the punches."""

    def holes(self, question: Question) -> Holes:
        if question.evidence is None:
            return question.punches
        return tuple(Hole(*hole.cell, question.punches[0].shape) for hole in question.evidence.holes)


class GuessAgent(SolverAgent):
    """Ignores the test sheet, and draws the hidden steps as the generator would, until the punches hit paper.

    Where no step is hidden, it draws all the folds in that way.
    """

    def holes(self, question: Question) -> Holes:
        draw = stream(f"guess/{self.briefing.seed}")
        if question.evidence is None:
            steps = tuple(Hidden("fold") if isinstance(step, Fold) else step for step in question.steps)
            question = question._replace(steps=steps)
        guesses = (_guess(draw, question) for _ in range(_GUESSES))
        return opened(question.size, next(filter(None, guesses), []), question.punches)


def _guess(draw: Draw, question: Question) -> list[Step] | None:
    size, places, steps = question.size, paper.flat(question.size), []
    for shown in question.steps:
        if shown == Hidden("fold"):
            folded = random_fold(draw, size, paper.outline_of(places), diagonals=True)
            step: Step | None = folded[0] if folded else None
        elif isinstance(shown, Hidden):
            step = pick(draw, TURNS)
        else:
            step = shown
        if step is None or paper.OFF_THE_TABLE in (places := paper.quarter_map(size, step)[places]):
            return None
        steps.append(step)
    thickness = paper.punchable(places)
    return steps if all(thickness[index_of(punch.cell, size)] for punch in question.punches) else None
