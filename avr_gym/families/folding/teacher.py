"""The built-in teacher: read the steps, check the hidden ones on the test sheet, and unfold step by step."""

from collections.abc import Sequence

from avr_gym.core.randomness import Draw, pick
from avr_gym.core.teacher import Approach, Teacher, answer, call, think, verify
from avr_gym.families.folding import drawing
from avr_gym.families.folding.levels import ONE_OF_EACH
from avr_gym.families.folding.puzzle import Evidence, FoldingPuzzle, Hidden, as_json
from avr_gym.families.folding.rules import LETTERS, SHAPES, Hole, Holes, Step, moved
from avr_gym.families.folding.wording import hole_words, step_words


class FoldingTeacher(Teacher):
    values = SHAPES

    def needs_tools(self, puzzle: FoldingPuzzle) -> bool:
        return puzzle.level.size > 8 or puzzle.level.shapes == "flags" or puzzle.level.hidden > 0

    def follow(self, puzzle: FoldingPuzzle, approach: Approach, draw: Draw) -> list[str]:
        replies = self._zooms(puzzle)[: approach.limits.get("zoom", 0)] if approach.look else []
        solution, working = self.task.solution(puzzle), think(*_steps(puzzle), *_unfolding(puzzle))
        if approach.draft == "none":
            return [*replies, working + answer(solution)]
        if approach.draft == "right":
            check = verify(f"The draft has all {len(puzzle.holes)} holes, one for each layer under a punch.")
            return [*replies, working + call("reflect", draft=solution), check + answer(solution)]
        lost = pick(draw, puzzle.holes)
        draft = {"holes": as_json(tuple(hole for hole in puzzle.holes if hole != lost))}
        check = verify(f"I found {len(puzzle.holes)} holes, but the draft lacks {hole_words([lost])}. I add it.")
        return [*replies, working + call("reflect", draft=draft), check + answer(solution)]

    def _zooms(self, puzzle: FoldingPuzzle) -> list[str]:
        question = puzzle.question
        frames = drawing.frames_of(question)
        looks = []
        if question.evidence:
            looks = [(frames[-4], "the punches of the test sheet"), (frames[-3], "the holes of the test sheet")]
        replies = []
        for panel, subject in [*looks, (frames[-2], "the place and the shape of each punch")]:
            box = self.task.frame.from_pixels((panel.x, panel.y, panel.x + panel.span, panel.y + panel.span))
            replies.append(think(f"I need to read {subject}.") + call("zoom", bbox=[round(side) for side in box]))
        return replies


def _steps(puzzle: FoldingPuzzle) -> list[str]:
    question, numbered = puzzle.question, list(enumerate(puzzle.steps, 1))
    lines = [f"Step {number}: {step_words(shown)}." for number, shown in enumerate(question.steps, 1)]
    if question.evidence is None:
        return lines
    if question.evidence.kind in ONE_OF_EACH:
        return _one_of_each(puzzle, question.evidence)
    trail = _trail(question.size, puzzle.steps, question.evidence.holes)
    lines.append(f"The test sheet shows {hole_words(trail[0])}.")
    lines.append(f"The steps must bring each of these to a punch: {hole_words(question.evidence.punches)}.")
    for (number, step), shown, holes in zip(numbered, question.steps, trail[1:]):
        lead = f"Try for step {number}" if isinstance(shown, Hidden) else f"Step {number}"
        places = ", ".join(str(hole.cell) for hole in holes)
        lines.append(f"{lead}: {step_words(step)}. They lie at {places}.")
    return [*lines, "Each is under a punch, so these steps explain the test sheet."]


def _one_of_each(puzzle: FoldingPuzzle, evidence: Evidence) -> list[str]:
    """Follows each hole by its letter, and names only those that a step moves."""
    question, holes = puzzle.question, list(evidence.holes)
    if evidence.kind == "paired":
        holes.sort(key=lambda hole: hole.shape)
        goal, punches = "the punch with its letter", _lettered(sorted(evidence.punches, key=lambda hole: hole.shape))
        lines = [f"The test sheet shows the holes {_lettered(holes)}."]
    else:
        holes = [hole._replace(shape=letter) for hole, letter in zip(holes, LETTERS)]
        goal, punches = "a different punch", ", ".join(str(punch.cell) for punch in evidence.punches)
        lines = [f"I give the holes of the test sheet letters, to follow them: {_lettered(holes)}."]
    lines.append(f"The steps must bring each to {goal}. The punches are {punches}.")
    lines.append("No hidden step can be checked alone, so I take a whole sequence and follow the holes through it.")
    for number, (step, shown) in enumerate(zip(puzzle.steps, question.steps), 1):
        before, holes = holes, [moved(hole, step, question.size) for hole in holes]
        movers = [hole for hole in holes if hole not in before]
        effect = ", ".join(f"{hole.shape} to {hole.cell}" for hole in movers) or "no hole"
        lead = f"Try for step {number}" if isinstance(shown, Hidden) else f"Step {number}"
        lines.append(f"{lead}: {step_words(step)}. It moves {effect}.")
    lines.append(f"They end at {_lettered(holes)}.")
    return [*lines, f"Each is under {goal}, so these steps explain the test sheet. I apply them to my sheet."]


def _lettered(holes: Sequence[Hole]) -> str:
    return ", ".join(f"{hole.shape} {hole.cell}" for hole in holes)


def _unfolding(puzzle: FoldingPuzzle) -> list[str]:
    trail = _trail(puzzle.question.size, puzzle.steps, puzzle.holes)
    return [
        f"My sheet is punched at {hole_words(trail[-1])}.",
        "Opening a fold mirrors the holes in its flap back over the crease, and leaves those in the paper below.",
        *(f"Undo step {at + 1}: {hole_words(trail[at])}." for at in reversed(range(len(puzzle.steps)))),
    ]


def _trail(size: int, steps: Sequence[Step], holes: Holes) -> list[Holes]:
    """Where holes lie on the flat sheet, and after each step."""
    trail = [holes]
    for step in steps:
        trail.append(tuple(sorted({moved(hole, step, size) for hole in trail[-1]})))
    return trail
