"""Logic matrices worked out a second way: on sets of names, with none of the family's code."""

import re
from functools import partial
from itertools import product

from samples import first_puzzles

ENV = "LogicMatrix-v0"
OPERATIONS = {"OR": frozenset.union, "AND": frozenset.intersection}
OPERATIONS |= {"XOR": frozenset.symmetric_difference, "MINUS": frozenset.difference}
# x runs to the right and y down, and `last` is the highest of either.
SYMMETRIES = {
    "": lambda x, y, last: (x, y),
    "mirrored left to right": lambda x, y, last: (last - x, y),
    "mirrored top to bottom": lambda x, y, last: (x, last - y),
    "turned a quarter clockwise": lambda x, y, last: (last - y, x),
    "turned by half": lambda x, y, last: (last - x, last - y),
    "turned a quarter anticlockwise": lambda x, y, last: (y, last - x),
    "mirrored in the diagonal from the top left": lambda x, y, last: (y, x),
    "mirrored in the diagonal from the top right": lambda x, y, last: (last - y, last - x),
}


puzzles = partial(first_puzzles, ENV, split="test")


def move(name, lattice, symmetry="", right=0, down=0):
    if len(name) == 1:
        ends = [name + "1", name + "2"] if name.isalpha() else ["a" + name, "b" + name]
        one, other = (move(end, lattice, symmetry) for end in ends)
        return one[0] if one[0] == other[0] else one[1]
    if "-" in name:
        return "-".join(sorted(move(end, lattice, symmetry) for end in name.split("-")))
    x, y = SYMMETRIES[symmetry](ord(name[0]) - ord("a"), int(name[1]) - 1, lattice - 1)
    return chr(ord("a") + (x + right) % lattice) + str((y + down) % lattice + 1)


def triples(data, along):
    """The panels of each row or column. The missing one is None."""
    panels = [*data["panels"], None]
    rows = [panels[start : start + 3] for start in range(0, len(panels), 3)]
    return rows if along == "rows" else list(zip(*rows))


def worked_out(formula, triple, lattice):
    """What a rule in words gives. Also checks that the sides of each operation overlap without nesting."""
    values = []

    def keep(value):
        values.append(value)
        return str(len(values) - 1)

    def operand(found):
        layer, panel, words = found.groups("")
        symmetry, _, shift = words.partition("shifted")
        steps = {way: int(count) for count, way in re.findall(r"(\d) (\w+)", shift)}
        right, down = steps.get("right", 0) - steps.get("left", 0), steps.get("down", 0) - steps.get("up", 0)
        given = triple["AB".index(panel)][layer]
        return keep(frozenset(move(name, lattice, symmetry.removesuffix(", then "), right, down) for name in given))

    def join(found):
        left, right = values[int(found[1])], values[int(found[3])]
        assert all([left & right, left - right, right - left])
        return keep(OPERATIONS[found[2]](left, right))

    text = "(" + re.sub(r"(\w+) of ([AB])(?: \[(.*?)\])?", operand, formula) + ")"
    while not text.isdecimal():
        text = re.sub(r"\((\d+) (\w+) (\d+)\)", join, text)
    return values[int(text)]


def is_right(data, answer):
    wanted = {layer: set() for layer in ("dots", "shapes", "edges", "lines") if layer not in data["noise"]}
    for layer, rule in data["rules"].items():
        wanted[layer] = worked_out(rule["formula"], triples(data, rule["along"])[-1], data["lattice"])
    return all(set(answer.get(layer, ())) == names for layer, names in wanted.items())


def moves_for(layer, moves):
    symmetries = list(SYMMETRIES)[: {"none": 1, "mirrors": 3}.get(moves, 8)]
    found = [(symmetry, 0, 0) for symmetry in symmetries]
    if layer in ("dots", "shapes") and moves == "turns_or_steps":
        found += [("", 1, 0), ("", -1, 0), ("", 0, 1), ("", 0, -1)]
    return found


def brute_force(data, layer, language):
    """The fewest operands of a rule that fits, and the answers of all those rules, by building every expression."""
    sources = ("dots", "shapes") if language.mixing and layer in ("dots", "shapes") else (layer,)
    ways = ["rows", "columns"][: 1 + language.columns]
    # A value holds (the row or column, a name) for every row or column at once, with a bit for each.
    bits = {}

    def value_of(members):
        return sum(bits.setdefault(member, 1 << len(bits)) for member in set(members))

    values = {along: {} for along in ways}
    for size in range(1, (2 if layer == "lines" else language.operands) + 1):
        answers = set()
        for along in ways:
            lines, known = triples(data, along), values[along]
            if size == 1:
                known[1] = {
                    value_of(
                        (place, move(name, data["lattice"], *moved))
                        for place, line in enumerate(lines)
                        for name in line[panel][source]
                    )
                    for source, panel, moved in product(sources, (0, 1), moves_for(layer, language.moves))
                }
            else:
                pairs = (pair for left in range(1, size) for pair in product(known[left], known[size - left]))
                known[size] = {value for a, b in pairs for value in (a | b, a & b, a ^ b, a & ~b)}
            shown = value_of((place, name) for place, line in enumerate(lines[:-1]) for name in line[2][layer])
            last = {name: bit for (place, name), bit in bits.items() if place == len(lines) - 1}
            elsewhere = ~sum(last.values())
            for value in known[size]:
                if value & elsewhere == shown:
                    answers.add(frozenset(name for name, bit in last.items() if value & bit))
        if answers:
            return size, answers
    return None, set()
