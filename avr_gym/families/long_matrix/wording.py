"""The prompt, the text view and the explanations, with the readers that take the first two back."""

import re
from collections.abc import Mapping

from avr_gym.families.long_matrix.levels import NAMES, ROWS, RULE_NAMES, Level
from avr_gym.families.long_matrix.puzzle import LongMatrixPuzzle
from avr_gym.families.long_matrix.rules import Link, Rule, Values

INSTRUCTIONS = (
    "A matrix has three rows of panels, and the last panel is missing. A panel holds a whole number for each "
    "attribute; attributes are named by letters. Some attributes follow one rule each, the same in all rows, and any "
    "others are noise. Find the simplest rule for each attribute that has one, and give its value in the missing "
    'panel. Noise is not scored, and may be left out. An answer reads {"values": {"A": 4, "B": 7}}.'
)

_MEANINGS = {
    "constant": "the value stays the same along a row",
    "step": "from each panel to the next, the value changes by one fixed amount: +1, +2, -1 or -2",
    "rotation": "each row is the row above, rotated by one place, always to the left or always to the right",
    "sum": "a row's last value is the sum of the others",
    "difference": "a row's last value is the first minus all those between",
    "alternating": "a row's last value is the first - the second + the third - ..., over all the others",
}
_WRAP = "All arithmetic is modulo"
_SIZES = re.compile(r"Rows have (\d+) panels\. Values run from 0 to (\d+)\. Attributes with a rule: (\d+) of (\d+)")
_LINKS = re.compile(r"- link \(exactly (\d+) of the rules\): in every panel from column (\d+) on, .*? at most (\d+) ")
_PANEL = re.compile(r"^Column \d+: (.*)$", re.M)
ASPECTS = {
    "patterns": "Which attributes are constant, go in steps or rotate from row to row, and what comes next?",
    "sums": "Which attributes end each row in a sum, a difference or an alternating sum of the rest?",
    "links": "Which attributes are computed from other values, and from which? Which are noise?",
}


def language(level: Level) -> str:
    """The sizes and the rules of a level."""
    lines = [
        f"Rows have {level.columns} panels. Values run from 0 to {level.range - 1}. "
        f"Attributes with a rule: {level.attributes} of {len(level.names)}. The possible rules:"
    ]
    lines += [f"- {kind}: {_MEANINGS[kind]}." for kind in level.row_rules]
    if level.links:
        sources = ["another attribute of the same panel that has a rule of its own, which may be a link"]
        if level.reach:
            panels = "the panel just left of it" if level.reach == 1 else f"one of the {level.reach} panels before it"
            sources.append(f"any attribute (noise, or this one, too) of {panels} in its row")
        lines.append(
            f"- link (exactly {level.links} of the rules): in every panel from column {level.reach + 1} on, the value "
            f"is one fixed sum of at most {level.terms} different terms, each added or subtracted, modulo "
            f"{level.range}. A term is {', or '.join(sources)}. There are no factors and no constants."
        )
    if level.wrap and level.row_rules:
        lines.append(f"{_WRAP} {level.range}.")
    return "\n".join(lines)


def read_language(text: str) -> Level | None:
    """The level whose `language` is in a text, if any."""
    if not (sizes := _SIZES.search(text)):
        return None
    columns, highest, attributes, count = map(int, sizes.groups())
    rules = tuple(kind for kind in RULE_NAMES if f"- {kind}: " in text)
    level = Level(columns, highest + 1, attributes, count - attributes, rules, _WRAP in text)
    if links := _LINKS.search(text):
        return level._replace(links=int(links[1]), reach=int(links[2]) - 1, terms=int(links[3]))
    return level


def write_panel(panel: Mapping[str, int]) -> str:
    return " ".join(f"{name}={value}" for name, value in panel.items())


def write_matrix(values: Values) -> str:
    """The text view: a line for each panel."""
    lines = []
    for row in range(ROWS):
        lines.append(f"Row {row + 1}")
        for column, panel in enumerate(zip(*(rows[row] for rows in values)), 1):
            is_missing = (row, column) == (ROWS - 1, len(values[0][0]))
            lines.append(f"Column {column}: {'?' if is_missing else write_panel(dict(zip(NAMES, panel)))}")
    return "\n".join(lines)


def read_matrix(text: str, level: Level) -> Values | None:
    """The values of the text view, with 0 in the missing panel, or None if it has no matrix of the level's size."""
    panels = [[int(value) for value in re.findall(r"=(\d+)", line)] for line in _PANEL.findall(text)[:-1]]
    if [len(panel) for panel in panels] != [len(level.names)] * (ROWS * level.columns - 1):
        return None
    return by_attribute(panels, level)


def by_attribute(shown: list[list[int]], level: Level) -> Values:
    """A matrix from its shown panels in reading order, with 0 in the missing one."""
    starts = range(0, ROWS * level.columns, level.columns)
    return [[[*track, 0][start : start + level.columns] for start in starts] for track in zip(*shown)]


def describe_rule(rule: Rule, attribute: int, level: Level) -> str:
    """A rule in plain words."""
    name, modulo = NAMES[attribute], f", modulo {level.range}" if level.wrap or isinstance(rule, Link) else ""
    if isinstance(rule, Link):
        where = [
            " of the same panel",
            " one panel back",
            *(f" {back} panels back" for back in range(2, level.reach + 1)),
        ]
        return f"{name} is {_signed([(sign, NAMES[other] + where[back]) for back, other, sign in rule.terms])}{modulo}."
    if rule.kind == "constant":
        return f"{name} stays the same along a row."
    if rule.kind == "step":
        return f"{name} goes {'up' if rule.amount > 0 else 'down'} by {abs(rule.amount)} from panel to panel{modulo}."
    if rule.kind == "rotation":
        return f"{name} rotates one place to the {'right' if rule.amount > 0 else 'left'} from row to row."
    return f"For {name}, {_MEANINGS[rule.kind]}{modulo}."


def working(puzzle: LongMatrixPuzzle, attribute: int, row: int) -> str:
    """How an attribute's rule gives the last value of a row, in numbers."""
    rule, values, last = dict(puzzle.rules)[attribute], puzzle.values, puzzle.level.columns - 1
    before, result = values[attribute][row][:last], values[attribute][row][last]
    if isinstance(rule, Link):
        terms = [(sign, values[other][row][last - back]) for back, other, sign in rule.terms]
    elif rule.kind == "constant":
        return f"{result}, as in the panel before"
    elif rule.kind == "rotation":
        return f"{result}, from column {(last - rule.amount) % (last + 1) + 1} of the row above"
    elif rule.kind == "step":
        terms = [(1, before[-1]), (rule.amount, abs(rule.amount))]
    else:
        signs = {"sum": [1] * last, "difference": [1] + [-1] * last, "alternating": [1, -1] * last}[rule.kind]
        terms = list(zip(signs, before))
    total = sum(value if sign > 0 else -value for sign, value in terms)
    reduced = "" if total == result else f", which is {result} modulo {puzzle.level.range}"
    return f"{_signed([(sign, str(value)) for sign, value in terms])} = {total}{reduced}"


def explain(puzzle: LongMatrixPuzzle) -> list[str]:
    """Each rule with the value that it gives, and then the attributes that have none."""
    lines = [
        f"{describe_rule(rule, attribute, puzzle.level)} In the missing panel: {working(puzzle, attribute, ROWS - 1)}."
        for attribute, rule in puzzle.rules
    ]
    return lines + describe_noise(puzzle)


def describe_noise(puzzle: LongMatrixPuzzle) -> list[str]:
    """A sentence on the confounders, if there are any."""
    noise = [name for name in puzzle.level.names if name not in puzzle.answer]
    return [f"Noise, with no rule: {', '.join(noise)}."] if noise else []


def _signed(terms: list[tuple[int, str]]) -> str:
    return " ".join(f"{'+' if sign > 0 else '-'} {term}" for sign, term in terms).removeprefix("+ ")
