"""Seeded damage to replies, values and files. AVR_GYM_FUZZ=1000000 runs the fuzz tests at full size."""

import math
import os
import time
from collections import Counter

SPECIAL = "<|image_pad|>"
PIECES = [
    *"{}[]\"',:\\ \n-.09",
    "null",
    "true",
    "NaN",
    "1e999",
    "-1e308",
    "1e-320",
    "9" * 400,
    "[]",
    "{}",
    SPECIAL,
    "\ud83d",
]
PIECES += [
    f"<{slash}{tag}>" for slash in ("", "/") for tag in ("think", "answer", "tool_call", "draft_answer", "verify")
]
KEYS = ["name", "arguments", "function", "draft", "note", "bbox", "objects", "positions", "empty_positions", "rules"]
KEYS += ["config_type", "position", "shape", "size", "color", "angle", "choice", "features", "answer"]
ATOMS = [
    None,
    True,
    0,
    1,
    -1,
    3,
    0.5,
    1e308,
    10**30,
    "none",
    "zoom",
    "submit",
    "reflect",
    "grid_2x2",
    "",
    SPECIAL,
    [],
    {},
]
FORMS = ["%s", "So: %s.", "```json\n%s\n```", "<answer>%s</answer>", "<tool_call>%s</tool_call>", "<think>x</think>%s"]
HIDDEN = ["<think>%s</think>", "%s</think>", "<verify>%s</verify>", "<draft_answer>%s</draft_answer>", "<think>%s"]


def restructured(rng, value):
    """The value with something, at some depth, replaced, dropped or added."""
    if isinstance(value, dict | list) and value and rng.random() < 0.8:
        value, key = value.copy(), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if rng.random() < 0.15:
            del value[key]
        elif isinstance(value, dict) and rng.random() < 0.2:
            value[rng.choice(KEYS)] = restructured(rng, rng.choice([value[key], ATOMS]))
        else:
            value[key] = restructured(rng, value[key])
        return value
    return rng.choice([*ATOMS, [value], [value] * 2])


def garbled(rng, text):
    for _ in range(rng.randrange(4)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", *PIECES]) + text[at + rng.choice([0, 0, 1, 5, 10**6]) :]
    return text


def mutated(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = rng.randrange(min(len(data), rng.choice([130, 10**9])) or 1)
        piece = rng.choice([b"", rng.randbytes(1), b"9", b"-1", b"null", b"[" * 3000, b"1e999", b'""', b"9" * 5000])
        data[at : at + rng.choice([0, 1, 1, 1, 20, 10**9])] = piece
    return bytes(data)


def tries(share, usually=4000):
    """How many inputs a test gets that has this share of its fuzz."""
    return math.ceil(int(os.environ.get("AVR_GYM_FUZZ", usually)) * share)


def with_one_leaf(rng, value, change):
    """The value with one number, text or empty list, at any depth, changed."""
    if not isinstance(value, dict | list) or not value:
        return change(value)
    value, key = value.copy(), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = with_one_leaf(rng, value[key], change)
    return value


def nudged(rng, value, words=()):
    """The value with a small slip that keeps its form, so that most readers take it.

    A text gives way to another of its group in `words`.
    """

    def change(leaf):
        if isinstance(leaf, bool):
            return not leaf
        if isinstance(leaf, int):
            return leaf + rng.choice([-1, 1, 1, 2, 10])
        if isinstance(leaf, str) and leaf.isdecimal():
            return str(change(int(leaf)))
        return rng.choice(next((group for group in words if leaf in group), [leaf]))

    return with_one_leaf(rng, value, change)


def retyped(rng, value):
    """The same value with one number as a text or a float, as other programs write them."""
    return with_one_leaf(rng, value, lambda leaf: rng.choice([str, float])(leaf) if type(leaf) is int else leaf)


class Tally(Counter):
    """What became of the inputs, and the CPU time that they took. `pytest -rP` shows it."""

    def __init__(self):
        super().__init__()
        self._start, self._last, self._slowest = None, None, 0.0

    def __setitem__(self, outcome, count):
        now = time.process_time()
        self._slowest = max(self._slowest, now - (self._last or now))
        self._start, self._last = self._start or now, now
        super().__setitem__(outcome, count)

    def report(self, name):
        seconds = f"{self._last - self._start:.2f} s, the slowest {self._slowest:.3f} s"
        print(f"fuzzed {name}: {self.total()} inputs in {seconds}, {dict(sorted(self.items()))}")
