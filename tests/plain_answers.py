"""Answers for the fuzz tests: how a model may write each family's, and a plain check that shares no code with it."""

import json
import random
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fuzzing import FORMS, HIDDEN, garbled, nudged, restructured, retyped
from plain_zendo import RELATIONS, plainly

from avr_gym.registry import task_type

CELLS = [column + row for column in "abc" for row in "123"]
WORDS = {"size": ["small", "large"], "color": ["red", "blue", "yellow"], "shape": ["circle", "square", "triangle"]}


def random_pieces(rng, count):
    """As texts of a Zendo scene."""
    return [" ".join([cell, *map(rng.choice, WORDS.values())]) for cell in rng.sample(CELLS, count)]


def piece_of(text):
    words = re.findall(r"\w+", text.lower())
    (cell,) = set(words) & set(CELLS)
    looks = {name: word for name, values in WORDS.items() for word in words if word in values}
    return looks | {"x": "abc".index(cell[0]), "y": int(cell[1]) - 1}


_rng = random.Random(0)
_SCENES = [[piece_of(text) for text in random_pieces(_rng, 1 + number % 6)] for number in range(300)]
_same_rules = {}


def _same_rule(given, puzzle):
    """On a sample of the legal scenes, so a rule that passes may still be wrong."""
    rule, truth = given.get("rule", given), puzzle["answer"]["rule"]
    if (key := repr((rule, truth))) not in _same_rules:
        legal = (scene for scene in _SCENES if len(scene) >= puzzle["level"]["fewest"])
        _same_rules[key] = rule == truth or all(plainly(rule, scene) == plainly(truth, scene) for scene in legal)
    return _same_rules[key]


def _numbers(given):
    return [float(number) for number in given]


def _same_grid(given, puzzle):
    return [_numbers(row) for row in given["grid"]] == puzzle["answer"]["grid"]


def _same_values(given, puzzle):
    values = {name: float(value) for name, value in given["values"].items() if value is not None}
    return puzzle["answer"]["values"].items() <= values.items()


def _same_labels(given, puzzle):
    return _numbers(given["labels"]) == puzzle["answer"]["labels"]


def _same_holes(given, puzzle):
    def places(holes):
        return {(float(hole["row"]), float(hole["column"]), hole.get("shape") or "round") for hole in holes}

    return places(given["holes"]) == places(puzzle["answer"]["holes"])


def _same_layers(given, puzzle):
    def members(layer):
        return {re.sub(r"\W", "", str(name)) for name in layer} - {"", "none", "None"}

    def listed(layer):
        return layer if isinstance(layer, list) else [layer]

    judged = {"dots", "shapes", "edges", "lines"} - set(puzzle["noise"])
    return all(members(listed(given.get(name))) == members(puzzle["answer"].get(name, ())) for name in judged)


def _same_find(given, puzzle):
    return {"tile": given["tile"].upper(), "mark": _numbers(given["mark"])} == puzzle["answer"]


def _joined(items, separator):
    return separator.join(map(str, items))


class Plain(NamedTuple):
    is_right: Callable
    """Takes an answer as it was sent, and the puzzle's `to_dict()`."""
    in_words: Callable
    """The same answer with text in place of its lists."""
    words: Sequence = ()
    """Groups of texts that a slip may exchange."""


PLAIN = {
    "Arc-v0": Plain(_same_grid, lambda a: {"grid": "\n".join(_joined(row, " ") for row in a["grid"])}),
    "Bongard-v0": Plain(_same_labels, lambda a: {"labels": ", ".join(("no", "yes")[flag] for flag in a["labels"])}),
    "Folding-v0": Plain(
        _same_holes,
        lambda a: {"holes": "; ".join("({row}, {column}) {shape}".format(**hole) for hole in a["holes"])},
        [["round", "square", "up", "left"]],
    ),
    "LogicMatrix-v0": Plain(
        _same_layers,
        lambda a: {name.title(): _joined(layer, ", ").upper() for name, layer in a.items()},
        [CELLS, list("abc123")],
    ),
    "LongMatrix-v0": Plain(
        _same_values, lambda a: {"values": ", ".join(f"{name} = {value}" for name, value in a["values"].items())}
    ),
    "Zendo-v0": Plain(_same_rule, lambda a: a["rule"], [*WORDS.values(), ["exactly", "at_least"], list(RELATIONS)]),
    "ZoomSearch-v0": Plain(
        _same_find,
        lambda a: {"tile": a["tile"].lower(), "mark": _joined(a["mark"], "")},
        [[f"{row}{column}" for row in "ABCDEFGHJ" for column in range(1, 13)]],
    ),
}


def without_pictures(env_id):
    """The settings under which an environment draws least."""
    return {"view": "text"} if "view" in task_type(env_id).settings_type.model_fields else {"tools": []}


class Attempt(NamedTuple):
    reply: str
    meant: dict | None
    """The answer that the reply states. It is empty if it states none, and None if damage has left that open."""


def fuzzed_answer(rng, env_id, right):
    """An answer that is right, nearly right or broken: the one to send, and what it means."""
    plain, chance = PLAIN[env_id], rng.random()
    meant = nudged(rng, right, plain.words) if rng.random() < 0.5 else right
    if env_id == "Zendo-v0" and rng.random() < 0.3:
        parts = [meant["rule"], nudged(rng, right["rule"], plain.words)][: rng.randint(1, 2)]
        meant = {"rule": {rng.choice(["and", "or", "odd"]): parts}}
    if chance < 0.4:
        broken = restructured(rng, meant)
        return broken, broken if isinstance(broken, dict) and broken.keys() == right.keys() else None
    return (meant if chance < 0.6 else plain.in_words(meant) if chance < 0.8 else retyped(rng, meant)), meant


def fuzzed_reply(rng, env_id, right):
    sent, meant = fuzzed_answer(rng, env_id, right)
    chance = rng.random()
    if chance < 0.08:
        text = json.dumps(right)
        return Attempt(rng.choice([form % text for form in HIDDEN] + [text[: rng.randrange(len(text))]]), {})
    if chance < 0.16:
        return Attempt(json.dumps({"name": "reflect", "arguments": {"draft": sent}}), {})
    if chance < 0.26 and isinstance(sent, dict) and len(sent) == 1:
        (value,) = sent.values()
        reply = rng.choice(["%s", "Answer: %s", "<answer>%s</answer>"]) % (value,)
        meant = meant if isinstance(value, str | list) and sent is not meant else None
    else:
        reply = rng.choice(FORMS) % rng.choice([json.dumps, json.dumps, repr])(sent)
    return Attempt(garbled(rng, reply), None) if rng.random() < 0.25 else Attempt(reply, meant)


def check_pay(env_id, puzzle, meant, read, correct, reward):
    """Fail unless an episode's pay was earned, and say what it was.

    Args:
        env_id: The environment.
        puzzle: Its `to_dict()`.
        meant: As in `Attempt`.
        read: The answer that the episode recorded, if any.
        correct: The verdict.
        reward: The pay.
    """
    if read is None:
        assert (correct, reward) == (False, 0)
        return "no answer"
    assert meant != {}
    for answer in filter(None, (read, meant)):
        is_right = PLAIN[env_id].is_right(answer, puzzle)
        assert correct == is_right or (env_id == "Zendo-v0" and is_right)
    assert reward == 1 if correct else 0 <= reward <= 0.5
    return "right" if correct else "wrong"


def check_text(text):
    """What a step tells the model holds none of the model's own strange text."""
    assert len(text) < 3000
    assert not re.search(r"<\||[^\n -~]", text)
