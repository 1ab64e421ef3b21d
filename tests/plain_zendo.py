"""What a rule of Zendo means, written a second time for the tests."""

from itertools import combinations, permutations

from avr_gym.families.zendo.board import PIECES


def pieces_of(scene):
    return [PIECES[kind] | {"x": cell % 3, "y": cell // 3} for cell, kind in enumerate(scene.cells) if kind]


RELATIONS = {
    "touching": lambda a, b: (a["x"] - b["x"]) ** 2 + (a["y"] - b["y"]) ** 2 == 1,
    "left of": lambda a, b: a["x"] < b["x"],
    "above": lambda a, b: a["y"] < b["y"],
    "in the same row as": lambda a, b: a["y"] == b["y"],
    "in the same column as": lambda a, b: a["x"] == b["x"],
    "larger than": lambda a, b: a["size"] == "large" and b["size"] == "small",
}


def plainly(rule, pieces):
    """The prompt's words, on the answer's JSON, with none of the family's code."""
    if "not" in rule:
        return not plainly(rule["not"], pieces)
    if "odd" in rule:
        return [plainly(part, pieces) for part in rule["odd"]].count(True) in (1, 3, 5, 7)
    if "kind" not in rule:
        return (all if "and" in rule else any)(plainly(part, pieces) for part in rule.get("and") or rule["or"])
    chosen = [piece for piece in pieces if rule.get("of", {}).items() <= piece.items()]
    match rule["kind"]:
        case "at_least":
            return len(chosen) >= rule["number"]
        case "exactly":
            return len(chosen) == rule["number"]
        case "even":
            return len(chosen) % 2 == 0
        case "more":
            return len(chosen) > sum(rule["than"].items() <= piece.items() for piece in pieces)
        case "every":
            return all(rule["are"].items() <= piece.items() for piece in chosen)
        case "related":
            pairs = [(a, b) for a, b in permutations(pieces, 2) if a in chosen and rule["to"].items() <= b.items()]
            return any(RELATIONS[rule["relation"]](a, b) for a, b in pairs)
        case "even_related":
            pairs = [(a, b) for a, b in permutations(pieces, 2) if a in chosen and rule["to"].items() <= b.items()]
            return len({(a["x"], a["y"]) for a, b in pairs if RELATIONS[rule["relation"]](a, b)}) % 2 == 0
        case "all_equal" | "all_different":
            same = [a[rule["attribute"]] == b[rule["attribute"]] for a, b in combinations(chosen, 2)]
            return all(same) if rule["kind"] == "all_equal" else not any(same)
        case "in_line":
            triples = combinations(chosen, 3)
            return any(
                (b["x"] - a["x"]) * (c["y"] - a["y"]) == (c["x"] - a["x"]) * (b["y"] - a["y"]) for a, b, c in triples
            )
    cells = {(piece["x"], piece["y"]) for piece in pieces}
    return cells == {(2 - x, y) if rule["axis"] == "left to right" else (x, 2 - y) for x, y in cells}
