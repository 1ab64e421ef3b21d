"""The fast proof against a plain one that lists every rule, and shares no code with it."""

import random
from itertools import combinations, product

import pytest

import avr_gym
from avr_gym.families.long_matrix.levels import Level
from avr_gym.families.long_matrix.proof import fitting_links, is_sound
from avr_gym.families.long_matrix.rules import Link, RowRule, Term


def plain_row_answers(rows, level):
    """The last value under each row rule that rebuilds all that is shown."""
    (first, *_), answers = rows, []
    rebuilt = {
        "constant": [[[row[0]] * len(row) for row in rows]],
        "step": [[[row[0] + step * k for k in range(len(row))] for row in rows] for step in (-2, -1, 1, 2)],
        "rotation": [[first[k * way :] + first[: k * way] for k in range(3)] for way in (1, -1)],
        "sum": [[[*row[:-1], sum(row[:-1])] for row in rows]],
        "difference": [[[*row[:-1], 2 * row[0] - sum(row[:-1])] for row in rows]],
        "alternating": [[[*row[:-1], sum((-1) ** k * v for k, v in enumerate(row[:-1]))] for row in rows]],
    }
    for kind in level["rules"] if level["links"] < level["attributes"] else []:
        for matrix in rebuilt[kind]:
            flat = [value % level["range"] if level["wrap"] else value for row in matrix for value in row]
            if flat[:-1] == [value for row in rows for value in row][:-1]:
                answers.append(flat[-1])
    return answers


def plain_links(values, columns, size, terms, reach):
    """(attribute, terms, the value that they give the last panel) for each link that holds where it is shown."""
    *shown, last = product(range(3), range(reach, columns))
    for target in range(len(values)):
        operands = [pair for pair in product(range(reach + 1), range(len(values))) if pair != (0, target)]
        for length in range(1, terms + 1):
            for chosen, signs in product(combinations(operands, length), product((1, -1), repeat=length)):
                link = tuple((*operand, sign) for operand, sign in zip(chosen, signs))

                def at(row, column, link=link):
                    return sum(sign * values[other][row][column - back] for back, other, sign in link) % size

                if all(at(row, column) == values[target][row][column] for row, column in shown):
                    yield target, link, at(*last)


@pytest.mark.parametrize(
    ("terms", "reach", "count"), [(1, 1, 4), (2, 0, 5), (3, 1, 3), (4, 2, 2), (5, 1, 3), (6, 1, 4)]
)
def test_meeting_in_the_middle_finds_exactly_the_links_that_fit(terms, reach, count):
    rng, found = random.Random(terms), 0
    for _ in range(40 // terms):
        # Few different values and short rows, so that many links fit by chance.
        level = Level(reach + 2, 10, 1, count - 1, links=1, terms=terms, reach=reach)
        values = [
            [[rng.choice((0, 0, 0, 0, 0, 0, 1, 9)) for _ in range(reach + 2)] for _ in range(3)] for _ in range(count)
        ]
        plain = sorted(found[:2] for found in plain_links(values, level.columns, 10, terms, reach))
        assert sorted((attribute, link.terms) for attribute, link in fitting_links(values, level)) == plain
        found += len(plain)
    assert found


def test_a_link_that_fails_only_outside_the_key_is_not_taken():
    rng, level = random.Random(0), Level(20, 1000, 1, 1, links=1, terms=1, reach=0)
    rows = [[rng.randrange(1000) for _ in range(20)] for _ in range(3)]
    assert len(fitting_links([rows, rows], level)) == 2
    for row, column in list(product(range(3), range(20)))[:-1]:
        changed = [list(one) for one in rows]
        changed[row][column] = (rows[row][column] + 1) % 1000
        assert not fitting_links([rows, changed], level)


CRAMPED = {"difficulty": 4, "range": 10, "columns": 3}


@pytest.mark.parametrize(
    ("settings", "count"),
    [
        *(({"difficulty": level}, 25) for level in range(6)),
        ({"difficulty": 6}, 5),
        ({"difficulty": 7}, 1),
        (CRAMPED, 80),
    ],
)
def test_all_rules_that_fit_give_the_answer_and_none_fits_noise(settings, count):
    catalog = avr_gym.make("LongMatrix-v0", **settings).catalog
    for index in range(count):
        puzzle = catalog.get(index)[1].to_dict()
        level, names, values = puzzle["level"], list(puzzle["matrix"]), list(puzzle["matrix"].values())
        answers = {(name, value) for name, rows in zip(names, values) for value in plain_row_answers(rows, level)}
        if level["links"]:
            dials = (level[dial] for dial in ("columns", "range", "terms", "reach"))
            answers |= {(names[target], value) for target, _, value in plain_links(values, *dials)}
        assert sorted(answers) == sorted(puzzle["answer"]["values"].items())
        assert len(answers) == level["attributes"]
        assert all(0 <= value < level["range"] for rows in values for row in rows for value in row)


def test_a_rival_with_another_answer_or_a_rule_on_noise_is_unsound():
    rules = {0: RowRule("sum")}
    clear, also_a_step = [[1, 5, 6], [3, 4, 7], [2, 2, 4]], [[1, 2, 3], [1, 2, 3], [2, 3, 5]]
    assert is_sound([clear], rules, Level(3, 10, 1, 0))
    assert not is_sound([also_a_step], rules, Level(3, 10, 1, 0))
    assert not is_sound([clear, [[4, 4, 4], [9, 9, 9], [1, 1, 7]]], rules, Level(3, 10, 1, 1))


def test_a_link_with_an_idle_term_is_unsound():
    source, idle = [[17, 40, 3, 8], [61, 5, 29, 77], [90, 12, 54, 6]], [[0, 0, 0, 31], [0, 0, 0, 2], [0, 0, 0, 9]]
    values = [[[50, *row[:-1]] for row in source], source, idle]
    level = Level(4, 97, 1, 2, links=1, terms=2, reach=1)
    assert not is_sound(values, {0: Link((Term(1, 1, 1), Term(1, 2, 1)))}, level)
