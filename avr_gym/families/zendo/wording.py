"""The prompt and the other texts, and how the solver reads them back."""

import json
import re
from itertools import product

from avr_gym.families.zendo.board import LARGER, MOST_PIECES, NO_PIECES, VOCABULARY, Board, Scene, read_scene
from avr_gym.families.zendo.levels import Language
from avr_gym.families.zendo.rules import RICHEST, kinds_at, relations_at
from avr_gym.scene_rules import Rule, in_words

LONGEST_ANSWER = 8
"""In atoms."""

TESTED = "Scene tested."
LABELS = {True: "It follows the rule.", False: "It breaks the rule."}
FIRST_DEAL, NEXT_DEAL = "Dealt for the first test: ", "Dealt for the next test: "

NOTATION = f"""\
A scene has pieces on a 3×3 board, at most one in a cell. The columns are a, b, c from the left and the rows 1, 2, 3 \
from the top. A piece is small or large; red, blue or yellow; a circle, square or triangle. A scene is written as \
["a1 large red circle", "c2 small blue square"].

An answer reads {{"rule": RULE}}. A RULE is a condition, {{"not": RULE}}, {{"and": [RULE, ...]}}, \
{{"or": [RULE, ...]}} or {{"odd": [RULE, ...]}} (an odd number of them hold), \
with at most {LONGEST_ANSWER} conditions in all. \
Example: {{"rule": {{"not": {{"kind": "at_least", "of": {{"color": "red"}}, "number": 2}}}}}}"""

INSTRUCTIONS = f"""\
Find a hidden rule by experiment. You are shown one scene that follows the rule and one that breaks it. Your answer is \
right if it agrees with the hidden rule on every legal scene, however it is worded.

{NOTATION}"""

ASPECTS = {
    "counts": "Which counts of sizes, colours and shapes could tell the two sides of the rule apart?",
    "places": "Which relations between pieces, lines or mirror images could tell them apart?",
    "logic": "Which conditions seem necessary, and which sufficient?",
}
PLAIN_WORDS = {
    r" A scene is written as \[.*?\]\.": "",
    r'An answer reads \{"rule".*(at most \d+ conditions in all).*': (
        r'Your rule is a condition, or several that are joined by "and", by "or" or by "odd" (an odd number of them '
        r"hold), with \1. Each may be negated."
    ),
    r"\b(by) (and|or|odd)\b": r'\1 "\2"',
    "is and or or": 'is "and" or "or"',
    r': \{"color": "red"\}.*\{\} for every piece': ", such as red, or small circle; with none, it picks every piece",
    r'- \{"kind": "(\w+)".*?\}:': r"- \1:",
    r"(?<=[a-z])_(?=[a-z])": " ",
    r"\bX is ": "It is mirrored ",
    r"whether you list them or not, so list only those that you add,": "already, and you add the others",
    # The builder allows only legal scenes, and shows what is dealt.
    r" An illegal scene costs a step but no test\.": "",
    rf"(?:{FIRST_DEAL}|{NEXT_DEAL})\[.*?\]\.": "",
    r'\["|"\]|"(?=, "[a-c]\d)|"(?=[a-c]\d)': "",
    r"\[": "(",
    r"\]": ")",
    "the answer's rule": "your rule",
}

_CONDITIONS = {
    "at_least": '"of": F, "number": n}: there are n or more F',
    "exactly": '"of": F, "number": n}: there are exactly n F',
    "even": '"of": F}: the number of F is even; 0 is even',
    "more": '"of": F, "than": G}: there are more F than G',
    "every": '"of": F, "are": G}: every F is also a G; true if there is no F',
    "related": '"of": F, "relation": R, "to": G}: some F is R some other piece that is a G. R is one of ',
    "even_related": '"of": F, "relation": R, "to": G}: the number of F that are R some other piece that is a G is '
    "even; each F counts at most once, and 0 is even",
    "all_equal": '"of": F, "attribute": A}: no two F differ in A, which is "size", "color" or "shape"; '
    "true of 0 or 1 F",
    "all_different": '"of": F, "attribute": A}: no two F are equal in A; true of 0 or 1 F',
    "in_line": '"of": F}: three F fill a row, a column or a diagonal',
    "mirrored": '"axis": X}: the set of filled cells is its own mirror image, whatever the pieces are. X is '
    '"left to right" (swap columns a and c) or "top to bottom" (swap rows 1 and 3)',
}
_RELATIONS = {
    "touching": " (the cells share a side)",
    "left of": " (in a column further left, in any row)",
    "above": " (in a higher row, in any column)",
    LARGER: " (the F is large and the G small)",
}
_FORMS = {
    1: "is 1 condition, perhaps negated",
    2: "is 2 conditions, each perhaps negated, joined by and or by or",
    3: "is 3 conditions, each perhaps negated, as A * (B * C), where each * is and or or",
    4: "is 4 conditions, each perhaps negated, as A * (B * (C * D)), where each * is and or or",
}
_LANGUAGE = re.compile(
    r"legal scene has (?:exactly )?(\d)(?: to (\d))? pieces\. The hidden rule is (\d).*? at most (\d)"
)
_DEAL = re.compile(rf"(?:{FIRST_DEAL}|{NEXT_DEAL})(\[.*?\])")
_EXAMPLES = re.compile(r"^Follows the rule: (\[.*\])\nBreaks the rule: (\[.*\])$", re.MULTILINE)


def conditions(vocabulary: int) -> str:
    """What a filter is, and a line for each kind of condition."""
    lines = {kind: f'- {{"kind": "{kind}", {_CONDITIONS[kind]}' for kind in kinds_at(vocabulary)}
    if "related" in lines:
        lines["related"] += ", ".join(f'"{name}"{_RELATIONS.get(name, "")}' for name in relations_at(vocabulary))
    filters = "F and G are filters" if "more" in lines else "F is a filter"
    heading = (
        f'In a condition, {filters}. A filter picks the pieces that have all of the values named: {{"color": "red"}}, '
        '{"size": "small", "shape": "circle"}, or {} for every piece. The conditions are:'
    )
    return "\n".join([heading, *lines.values()])


def legal(board: Board) -> str:
    number = f"exactly {board.most}" if board.fewest == board.most else f"{board.fewest} to {board.most}"
    return f"A legal scene has {number} pieces."


def _dealing(given: int) -> str:
    return (
        f"For each test the board deals {given} of the pieces, on their cells: afresh, at random and regardless of the "
        "rule. They are in the scene whether you list them or not, so list only those that you add, on free cells. "
        "A test's result gives the next deal. The rule is about the whole scene, whoever placed a piece."
    )


def describe_language(language: Language) -> str:
    values = "1 value" if language.words == 1 else f"{language.words} values"
    each, form = "", _FORMS[language.atoms]
    if language.parity and language.atoms > 1:
        form = f"is {language.atoms} conditions, each perhaps negated, joined by odd"
    if language.atoms > 1:
        each = (
            ", about 10-90% meet each condition, and about 8% or more change sides if any one condition is taken for "
            "always true, or for always false"
        )
    text = (
        f"{legal(language.board)} The hidden rule {form}. The filters of one condition name at most "
        f"{values} in all. Of random legal scenes, 20-80% follow the rule{each}.\n"
        f"{conditions(language.vocabulary)}"
    )
    return f"{text}\n\n{_dealing(language.given)}" if language.given else text


def read_language(prompt: str) -> Language | None:
    """The language that `describe_language` put into a prompt, if it did."""
    if (found := _LANGUAGE.search(prompt)) is None or int(found[3]) not in _FORMS:
        return None
    board = Board(int(found[1]), int(found[2] or found[1]))
    # The text of a smaller vocabulary, or of no deal, can be the start of another, so it is tried last.
    choices = product(range(RICHEST, -1, -1), (False, True), range(MOST_PIECES - 1, -1, -1))
    languages = (Language(int(found[3]), tier, int(found[4]), board, parity, given) for tier, parity, given in choices)
    return next((language for language in languages if describe_language(language) in prompt), None)


def write_scene(scene: Scene) -> str:
    return json.dumps(scene.to_json())


def write_examples(positive: Scene, negative: Scene) -> str:
    return f"Follows the rule: {write_scene(positive)}\nBreaks the rule: {write_scene(negative)}"


def read_examples(text: str) -> tuple[Scene, Scene]:
    """The scenes that `write_examples` put at the end of a text."""
    positive, negative = _EXAMPLES.findall(text)[-1]
    return read_scene(json.loads(positive)), read_scene(json.loads(negative))


def write_deal(dealt: Scene, heading: str = NEXT_DEAL) -> str:
    return f"{heading}{write_scene(dealt)}."


def read_deal(text: str) -> Scene:
    """The pieces that `write_deal` put into a text last, or none."""
    found = _DEAL.findall(text)
    return read_scene(json.loads(found[-1])) if found else NO_PIECES


def what_is_left(tests: int, dealt: Scene) -> str:
    """How the result of a test ends."""
    left = {0: "No tests left.", 1: "1 test left."}.get(tests, f"{tests} tests left.")
    return f"{left} {write_deal(dealt)}" if len(dealt) else left


def say(rule: Rule) -> str:
    return in_words(rule, VOCABULARY)


def say_scene(scene: Scene) -> str:
    return ", ".join(scene.to_json())
