"""Puzzles for the tests, and the family's rules written again from the words of its prompt."""

import itertools
import re
from functools import cache

from samples import first_puzzles

import avr_gym

ENV = "ZoomSearch-v0"


@cache
def env_at(difficulty, **settings):
    return avr_gym.make(ENV, **{"split": "test"} | settings, difficulty=difficulty)


def session_at(difficulty, index=0, **settings):
    return avr_gym.Session(env_at(difficulty, **settings), index)


def searches(difficulty, count, **settings):
    return first_puzzles(ENV, count, **{"split": "test"} | settings, difficulty=difficulty)


@cache
def stated_steps():
    """The steps as the prompt writes them, each as a function of the eight digits."""
    formulas = re.findall(r"^(\w+): ([a-dp-s\d+*^, -]+)$", session_at(9).episode.prompt, re.M)
    return {name: eval(f"lambda a, b, c, d, p, q, r, s: ({text.replace('^', '**')})") for name, text in formulas}


def apply(names, first, second):
    for name in names:
        first = tuple(digit % 7 for digit in stated_steps()[name](*first, *second))
    return first


def fitting(marks, depth):
    """Every rule of up to `depth` steps, tried on every whole row."""
    rules = (rule for length in range(depth + 1) for rule in itertools.product(stated_steps(), repeat=length))
    rows = [marks[start : start + 3] for start in range(0, len(marks) - 2, 3)]
    return [rule for rule in rules if all(apply(rule, first, second) == third for first, second, third in rows)]


def walk(data):
    """The names and the marks of the chain's tiles, from the clue, the looks and the marks of `to_dict`."""
    shapes, level = ["circle", "triangle", "square", "diamond", "star", "cross", "hourglass"], data["level"]
    width, height = level["columns"], len(data["looks"]) // level["columns"]
    places = list(itertools.product(range(height), range(width)))
    shape = {place: shapes.index(look.split()[0]) for place, look in zip(places, data["looks"])}
    number = {place: int(look.split()[1]) for place, look in zip(places, data["looks"])}
    mark = {place: tuple(map(int, digits)) for place, digits in zip(places, data["marks"])}
    alike = [place for place, look in zip(places, data["looks"]) if look == data["clue"]["look"]]
    assert len(alike) == level["candidates"]
    (start,) = [place for place in alike if data["clue"]["digit"] in (None, mark[place][0])]
    path = [start]
    while len(path) < len(data["path"]):
        row, column = here = path[-1]
        a, b, c, d = mark[here]
        if level["link"] == "step":
            path.append(((row + a + b) % height, (column + c + d) % width))
            continue
        if level["link"] == "sum":
            a, b = (a + c + shape[here]) % 7, (b + d + number[here]) % 7
        while shape[row, column := (column + 1) % width] != a:
            pass
        while number[row := (row + 1) % height, column] != b:
            pass
        path.append((row, column))
    return [f"{chr(65 + row)}{column + 1}" for row, column in path], [mark[place] for place in path]
