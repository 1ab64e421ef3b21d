"""What agents are told, and the text view with its reader."""

import re
from collections.abc import Iterable

from avr_gym.families.folding.levels import MOST_HOLES, Level, TestSheet
from avr_gym.families.folding.puzzle import Evidence, Hidden, Question
from avr_gym.families.folding.rules import DIRECTIONS, TURNS, Hole, Holes, Step, Turn, all_folds

TASK = (
    "A square sheet of paper covers a table of cells. It is folded in numbered steps, punched through all its layers, "
    "and opened by undoing every step, so that it lies as it did at first. Say where its holes are then.\n"
    "A cell is (row, column), counted from 1 at the table's top left; the table never moves. A fold mirrors all paper "
    "on one side of a crease onto the other side. There is paper on both sides, however little. The flap may reach "
    "past the other paper, but never past the table. A turn rotates all paper around the centre of the table. Each "
    "punch hits paper and touches no crease, old or new, in any layer."
)
PICTURE = "The frames read row by row. Holes are black."
_SHOWN_FOLDS = (
    "A step's frame shows the paper before that step, darker where it has more layers. The paper is blue; a "
    "pale grey area is bare table that the previous step uncovered. The crease is dashed, and the arrow shows where "
    "the flap goes."
)
ANSWER = (
    f'List all holes, of which there are at most {MOST_HOLES}: {{"holes": [{{"row": 2, "column": 3, "shape": "NAME"}}, '
    "...]}."
)
ASPECTS = {
    "steps": "What is each step: where is its crease and which way does it go? Infer the hidden ones.",
    "places": "Which cells of the opened sheet lay under a punch?",
    "shapes": "How is the punch's shape mirrored and turned in each layer?",
}
PLAIN_WORDS = {r"List (all holes, of which there are at most \d+): \{.*\}": r"Mark \1"}
_SHAPES = {
    "plain": 'A hole\'s shape is "round" or "square".',
    "triangles": 'Your sheet\'s holes are triangles, named for where the sharp tip points: "up", "right", "down" or '
    '"left". They are mirrored and turned with the paper.',
    "flags": "Your sheet's holes are flags: a pole with a pennant at its tip. A flag is named for where the pole's tip "
    'points, then for the side on which the pennant flies: the letter P stands like "up-right", and the digit 9 like '
    '"up-left". The others are "right-up", "right-down", "down-left", "down-right", "left-up" and "left-down". They '
    "are mirrored and turned with the paper.",
}
_TURNS = {1: "Turn a quarter clockwise", 2: "Turn by half", 3: "Turn a quarter anticlockwise"}
_HOLE = re.compile(r"\((\d+), (\d+)\) ([A-Z]|[a-z-]+)")
_TEST_PUNCHED, _PUNCHED = "The test sheet is punched at", "Your sheet is punched at"
_TEST_OPENED: dict[TestSheet, str] = {
    "whole": "All holes of the opened test sheet",
    "patched": "Some holes of the opened test sheet",
    "paired": "One hole of each punch in the opened test sheet",
    "unpaired": "One hole of each punch in the opened test sheet, unpaired",
}
_TEST_SHOWN: dict[TestSheet, str] = {
    "whole": "All of its holes are shown.",
    "patched": "Only some of its holes are shown, and a punch may have none of its holes among them. Any other cell "
    "may or may not have a hole.",
    "paired": "Its punches are lettered. Just one of the holes that each made is shown, with the same letter: the "
    "steps bring that cell of the flat sheet under that punch. Any other cell may or may not have a hole.",
    "unpaired": "Just one of the holes that each punch made is shown, and you are not told which punch made which: "
    "the steps bring each of those cells of the flat sheet under a different punch. Any other cell may or may not "
    "have a hole.",
}


def level_instructions(level: Level, pictured: bool) -> str:
    """How a level's shown folds are drawn, what its hidden steps may be, and its shapes."""
    lines = [_SHOWN_FOLDS] if pictured and level.hidden < level.folds else []
    if level.hidden:
        lines.append(_hidden_steps(level, pictured))
    return "\n".join([*lines, _SHAPES[level.shapes]])


def _hidden_steps(level: Level, pictured: bool) -> str:
    parts = [
        "Some steps are hidden. A hidden fold is one fold, either way, over any grid line or over any diagonal that "
        "runs through the corners of cells.",
        "A hidden turn is a quarter turn either way, or a half turn." if level.hidden_turn else "",
        "After the first hidden step, the frames show the table without the paper." if pictured else "",
        "A test sheet went through the very same steps, was punched elsewhere with round holes, and was opened.",
        _TEST_SHOWN[level.test_sheet],
        "Every choice of hidden steps that explains the test sheet gives the same holes in yours.",
    ]
    return " ".join(filter(None, parts))


def step_words(step: Step | Hidden) -> str:
    if isinstance(step, Hidden):
        return f"A hidden {step.kind}"
    if isinstance(step, Turn):
        return _TURNS[step.quarters]
    down, right = DIRECTIONS[step.direction]
    if step.diagonal:
        sign = "+" if down == right else "-"
        crease = f"the diagonal through the cells with row {sign} column = {down * step.offset // 2}"
    else:
        before = abs(step.offset) // 2
        crease = f"the line between {'rows' if down else 'columns'} {before} and {before + 1}"
    return f"Fold {step.direction} over {crease}"


def hole_words(holes: Iterable[Hole]) -> str:
    return ", ".join(f"({hole.row}, {hole.column}) {hole.shape}" for hole in holes) or "none"


def write(question: Question) -> str:
    """The text view."""
    lines = [f"The sheet has {question.size} by {question.size} cells. A fold is named for where its flap moves."]
    lines += [f"{number}. {step_words(step)}." for number, step in enumerate(question.steps, 1)]
    if evidence := question.evidence:
        lines.append(f"{_TEST_PUNCHED}: {hole_words(evidence.punches)}.")
        lines.append(f"{_TEST_OPENED[evidence.kind]}: {hole_words(evidence.holes)}.")
    return "\n".join([*lines, f"{_PUNCHED}: {hole_words(question.punches)}."])


def read(text: str) -> Question | None:
    """The reverse of `write`, on a text that ends in a puzzle. None if it does not."""
    _, *found = re.split(r"The sheet has (\d+) by \1 cells\.", text)
    if not found:
        return None
    size, body = int(found[-2]), found[-1]
    known: tuple[Step | Hidden, ...] = (*all_folds(size), *TURNS, Hidden("fold"), Hidden("turn"))
    by_words = {step_words(step): step for step in known}
    steps = tuple(by_words[words] for words in re.findall(r"^\d+\. (.+)\.$", body, re.M))
    lists: dict[str, Holes] = {
        heading: tuple(Hole(int(row), int(column), shape) for row, column, shape in _HOLE.findall(holes))
        for heading, holes in re.findall(r"^([\w ,]+): (.+)$", body, re.M)
    }
    evidence = None
    for kind, heading in _TEST_OPENED.items():
        if heading in lists:
            evidence = Evidence(lists[_TEST_PUNCHED], lists[heading], kind)
    return Question(size, steps, lists[_PUNCHED], evidence)
