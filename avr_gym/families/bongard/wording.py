"""The prompt, the text view and explanations, with the readers that a solver needs for the first two."""

import re

from avr_gym.families.bongard.drawing import names_of
from avr_gym.families.bongard.levels import QUERIES, Level
from avr_gym.families.bongard.puzzle import BongardPuzzle
from avr_gym.families.bongard.rules import GROUPS, HIGHEST_NUMBER, language_of
from avr_gym.families.bongard.scenes import ATTRIBUTES, SIDE, VALUES, VOCABULARY, Board, Item, Scene
from avr_gym.scene_rules import And, Not, Or, Rule, holds, in_words

ANSWER_FORMAT = (
    f'An answer reads {{"labels": [true, false, ...]}}, with {QUERIES} values for Q1 to Q{QUERIES} in order: '
    "true if the scene follows the rule."
)
INSTRUCTIONS = (
    "Each scene has objects on a 3x3 grid. The scenes Y1, Y2, ... follow a hidden rule, and N1, N2, ... do not. Find "
    f"the simplest rule that fits them all, and say which of Q1 to Q{QUERIES} follow it. Any number of them may. "
    + ANSWER_FORMAT
)
PLAIN_WORDS = {re.escape(ANSWER_FORMAT): "", "`": '"', "An atom": "A condition", r"\batom": "condition"}
ASPECTS = {
    "objects": "Which shapes, fills, sizes and angles occur on each side, and how many of each?",
    "arrangement": "Where do objects lie in relation to each other on each side?",
    "exceptions": "Which simple rule comes nearest, and what do the examples that it gets wrong have in common?",
}

_ATOMS = {
    "at least": f"there are at least n F (n from 1 to {HIGHEST_NUMBER})",
    "exactly": f"there are exactly n F (n from 1 to {HIGHEST_NUMBER})",
    "every": "every F is a G (true if there is no F)",
    "more": "there are more F than G",
    "left of": "some F is left of some G (in a column further left, in any row)",
    "above": "some F is above some G (in a higher row, in any column)",
    "even": "the number of F is even (0 is even)",
    "all equal": "all F have the same value of one given attribute (true for 0 or 1 F)",
    "all different": "no two F have the same value of one given attribute (true for 0 or 1 F)",
    "larger than": "some F is larger than some G (by the attribute size)",
    "inside": "some F is inside some G (a small object in the cell of a large one; both count as objects)",
    "touching": "some F is touching some G (they meet at the line between their cells; inside is not touching)",
    "in line": "three F lie in a line (one in each cell of a row, a column or a diagonal)",
    "mirrored": "the occupied cells are mirrored left to right; or, another atom, top to bottom",
}
_ATTRIBUTE_NOTES = {
    "size": "A large object is about 3/4 as long as a cell, a medium one 1/2 and a small one 1/3.",
    "angle": "Its long axis is vertical if upright, diagonal if tilted and horizontal if lying.",
}
_RULES = {
    1: "The rule is one atom, or its negation.",
    2: "The rule joins at most 2 atoms, each of which may be negated, with `and` or `or`.",
    3: "The rule joins at most 3 atoms, each of which may be negated, with `and` and `or` in any grouping.",
}
_DETAIL = re.compile(r"An atom names at most (\d) value")
_LINE = re.compile(r"^[YNQ]\d+: (.*)$", re.M)
_OBJECT = re.compile(r"r(\d)c(\d) ([a-z ]+?)( inside it)?(?:;|$| \|)")
_CONTACT = re.compile(r"r(\d)c(\d) touches r(\d)c(\d)")


def language(level: Level) -> str:
    """The level's language of rules."""
    spoken = language_of(level.attributes, level.kinds, level.detail)
    attributes = "; ".join(f"{name} ({', '.join(VALUES[name])})" for name in spoken.attributes)
    notes = [_ATTRIBUTE_NOTES[name] for name in spoken.attributes if name in _ATTRIBUTE_NOTES]
    groups = "F and G each stand" if level.kinds > 1 else "F stands"
    most = f"{level.detail} values" if level.detail > 1 else "1 value"
    examples = ["`object`", "`oval`", "`solid object`", *(["`solid oval`"] if level.detail > 1 else [])]
    return "\n".join(
        [
            " ".join([f"The attributes are {attributes}.", *notes]),
            f"{_RULES[level.atoms]} Fewer atoms are simpler. The atoms are:",
            *(f"- {_ATOMS[kind]}" for kind in spoken.kinds),
            f"{groups} for the objects that have all of some values, such as {', '.join(examples)}. "
            f"An atom names at most {most} in {'F and G together' if level.kinds > 1 else 'F'}.",
        ]
    )


def read_language(text: str) -> tuple[int, int, int] | None:
    """The dials `attributes`, `kinds` and `detail` of the language that a prompt states, if it states one."""
    detail = _DETAIL.search(text)
    attributes = sum(f"{name} ({', '.join(values)})" in text for name, values in VALUES.items())
    kinds = sum(_ATOMS[group[-1]] in text for group in GROUPS)
    return (attributes, kinds, int(detail[1])) if detail and attributes and kinds else None


def write(board: Board, level: Level) -> str:
    """The text view. Attributes that do not vary at the level are left out."""
    shown = [name for name in VOCABULARY.attributes if name in ATTRIBUTES[: level.attributes]]
    lines = ["The scenes, where r1c3 is the cell in row 1 from the top and column 3 from the left:"]
    for name, scene in zip(names_of(len(board.positives)), board.scenes):
        objects = [
            " ".join([_cell(item.cell), *(getattr(item, one) for one in shown), *(["inside it"] if item.inner else [])])
            for item in scene.items
        ]
        contacts = [f" | {_cell(first)} touches {_cell(second)}" for first, second in scene.contacts]
        lines.append(f"{name}: {'; '.join(objects)}{''.join(contacts)}")
    return "\n".join(lines)


def read(text: str) -> Board:
    """The reverse of `write`, from a prompt that ends in the text view."""
    return Board.of([_read_scene(line) for line in _LINE.findall(text.rpartition("The scenes, where")[2])])


def _cell(cell: int) -> str:
    return f"r{cell // SIDE + 1}c{cell % SIDE + 1}"


def _read_scene(line: str) -> Scene:
    def cell(row: str, column: str) -> int:
        return (int(row) - 1) * SIDE + int(column) - 1

    items = []
    for row, column, words, inner in _OBJECT.findall(line.partition(" |")[0]):
        look = [next((value for value in values if value in words.split()), values[0]) for values in VALUES.values()]
        items.append(Item(cell(row, column), bool(inner), *look))
    return Scene(tuple(items), tuple((cell(a, b), cell(c, d)) for a, b, c, d in _CONTACT.findall(line)))


def literals_in(rule: Rule) -> list[Rule]:
    """The atoms of a rule, each with its negation if it has one."""
    return [one for part in rule.rules for one in literals_in(part)] if isinstance(rule, And | Or) else [rule]


def reason(rule: Rule, scene: Scene) -> str:
    """What is true of a scene that decides whether it follows a rule."""
    truth = holds(rule, scene)
    if isinstance(rule, And | Or):
        return " and ".join(reason(part, scene) for part in rule.rules if holds(part, scene) == truth)
    opposite = rule.rule if isinstance(rule, Not) else Not(rule)
    return in_words(rule if truth else opposite, VOCABULARY)


def about_query(puzzle: BongardPuzzle, query: int) -> str:
    """Why a query, counted from 0, has its label."""
    verdict = "follows" if puzzle.labels[query] else "does not follow"
    return f"Q{query + 1} {verdict} the rule: {reason(puzzle.rule, puzzle.board.queries[query])}."


def explain(puzzle: BongardPuzzle) -> list[str]:
    """The rule, and why each query has its label."""
    return [f"The rule: {in_words(puzzle.rule, VOCABULARY)}.", *(about_query(puzzle, at) for at in range(QUERIES))]
