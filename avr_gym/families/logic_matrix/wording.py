"""The prompt, the text view, and rules in words."""

from collections.abc import Iterable

from avr_gym.families.logic_matrix.lattice import LAYERS, LETTERS, names_in
from avr_gym.families.logic_matrix.levels import Level
from avr_gym.families.logic_matrix.rules import MOST_OPERANDS_OF_LINES, Expression, Join, Matrix, Moves, Operand, Rule

TASK = (
    "A matrix of panels has three columns, and its last panel is missing. Each panel is a square lattice of points, "
    "named by a letter from the left and a number from the top: a1 is the top left, and b1 is to its right. "
    "A panel has up to four layers, each a set of members:"
)
_LAYERS = (
    ("dots", "orange discs", "on points, such as b2"),
    ("shapes", "blue diamonds", "on points, such as b2"),
    ("edges", "thin black strokes", "between neighbouring points, such as a1-b1 or a1-a2"),
    ("lines", "wide yellow bands", "through a whole column or row of points, such as b or 2"),
)
ANSWER = (
    'Give all members of the missing panel, for the layers that occur: {"dots": ["a1", "c2"], "shapes": ["b3"], '
    '"edges": ["a1-b1", "c2-c3"], "lines": ["b", "3"]}.'
)
ASPECTS = {
    layer: f"If the panels have {layer}, which rule do they follow, and which does the missing panel have?"
    for layer in LAYERS
}
PLAIN_WORDS = {r"(for the layers that occur): \{.*\}": r"\1"}

_ANY_SYMMETRY = "turned by 90, 180 or 270 degrees, or mirrored left to right, top to bottom or in either diagonal"
_WRAPS = "What leaves the lattice comes back on the opposite side."
MOVES: dict[Moves, str] = {
    "none": "Operands are taken as they are.",
    "mirrors": "Each operand is taken as it is, or mirrored left to right, or mirrored top to bottom.",
    "turns": f"Each operand is taken as it is, or {_ANY_SYMMETRY}. It is never shifted.",
    "turns_or_steps": (
        f"Each operand is taken as it is, or {_ANY_SYMMETRY}. Dots and shapes may instead be shifted one point up, "
        f"down, left or right. {_WRAPS}"
    ),
    "turns_and_steps": (
        f"Each operand is taken as it is, or {_ANY_SYMMETRY}. After that, dots and shapes may also be shifted one "
        f"point up, down, left or right. {_WRAPS}"
    ),
    "turns_and_shifts": (
        f"Each operand is taken as it is, or {_ANY_SYMMETRY}. After that, dots and shapes may also be shifted any "
        f"number of points across and any number down. {_WRAPS}"
    ),
}
MIXING = "In a rule for dots or for shapes, each operand may be either the dots or the shapes, as a set of points."
COLUMNS = "A rule runs either rightwards along all rows of the matrix, or down all its columns; layers may differ."
_ROWS = "A rule runs rightwards along all rows of the matrix."


def instructions(with_looks: bool) -> str:
    layers = [f"- {name}: {looks} {where}" if with_looks else f"- {name}: {where}" for name, looks, where in _LAYERS]
    return "\n".join([TASK, *layers, ANSWER])


def level_instructions(level: Level) -> str:
    """The whole language of a level."""
    layers = "1 layer" if level.layers == 1 else f"{level.layers} layers"
    ruled = "Each layer has a rule of its own."
    if level.noise:
        ruled = (
            f"Noise fills {level.noise} of them: no rule fits such a layer, and it is not judged, so leave it out. "
            "Each other layer has a rule of its own."
        )
    length = f"at most {level.operands} operands"
    if level.operands > MOST_OPERANDS_OF_LINES:
        length += f" ({MOST_OPERANDS_OF_LINES} for lines), bracketed in any way,"
    sentences = [
        f"Here the points run from a1 to {LETTERS[level.lattice - 1]}{level.lattice}, in {layers}. {ruled}",
        COLUMNS if level.columns else _ROWS,
        f"It makes the layer of the third panel from the first two, A and B, by joining {length} with OR (in either), "
        "AND (in both), XOR (in just one) or MINUS (in the left operand and not in the right).",
        "An operand is that layer of A or of B, in any order, and a panel may give several.",
        *([MIXING] if level.mixing else []),
        MOVES[level.moves],
        "For each layer, use the rule with the fewest operands that fits.",
    ]
    return " ".join(sentences)


def listed(names: Iterable[str]) -> str:
    return " ".join(names) or "none"


def write(matrix: Matrix) -> str:
    """The text view: layer by layer, a line for each panel."""
    lines = [f"The lattice has {matrix.lattice} points a side. Panel (r,c) is in row r and column c of the matrix."]
    for layer, masks in matrix.panels.items():
        panels = [*(listed(names_in(mask, layer, matrix.lattice)) for mask in masks), "?"]
        lines += [f"{layer}:", *(f"({place // 3 + 1},{place % 3 + 1}) {text}" for place, text in enumerate(panels))]
    return "\n".join(lines)


def formula(expression: Expression) -> str:
    """Such as "dots of A XOR (shapes of B [turned by half] AND dots of B)"."""
    if isinstance(expression, Operand):
        plain, move = f"{expression.layer} of {'AB'[expression.panel]}", expression.move.words()
        return f"{plain} [{move}]" if move else plain
    sides = expression.left, expression.right
    return f" {expression.operation} ".join(f"({formula(s)})" if isinstance(s, Join) else formula(s) for s in sides)


def rule_sentence(layer: str, rule: Rule) -> str:
    return f"Along the {rule.along}, the {layer} of the third panel are: {formula(rule.expression)}."


def noise_sentence(layer: str) -> str:
    return f"No rule fits the {layer}, so they are not judged."
