"""Finds every rule that fits a matrix, by running half of each rule forwards and the other half backwards."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from avr_gym.families.zoom_search.rules import BASE, DIGITS, MARKS, STEPS, Mark, Rule, third

Codes = NDArray[np.int64]
"""Marks as their places in `MARKS`."""

_DIGITS = np.array(MARKS).T.copy()
_WEIGHTS = BASE ** np.arange(DIGITS)[::-1]


def _codes(digits: Sequence[Codes] | Mark) -> Codes:
    return _WEIGHTS @ (np.array(digits) % BASE)


_PLAIN = {step: _codes(step.apply(*_DIGITS)) for step in STEPS if step.kind != "join"}


def _tables(second: Mark) -> Codes:
    """For each step and each mark, the mark that it becomes in a row with this second mark."""
    return np.array([_PLAIN[step] if step in _PLAIN else _codes(step.apply(*_DIGITS, *second)) for step in STEPS])


def _undoing(tables: Codes) -> Codes:
    undone = np.empty_like(tables)
    np.put_along_axis(undone, tables, np.arange(len(MARKS))[None], axis=1)
    return undone


def _reached(tables: Sequence[Codes], marks: Sequence[Mark], most: int) -> Iterator[Codes]:
    """For 0 to `most` steps, what each run of so many makes of all rows, as one number. `_run` has their order."""
    rows = [_codes(mark).reshape(1) for mark in marks]
    for steps in range(most + 1):
        if steps:
            rows = [table[:, row].ravel() for table, row in zip(tables, rows)]
        yield len(MARKS) ** np.arange(len(rows)) @ np.array(rows)


def _run(index: int, steps: int) -> Rule:
    return tuple(index // len(STEPS) ** place % len(STEPS) for place in range(steps))


def fitting_rules(shown: Sequence[Mark], depth: int) -> list[Rule]:
    """All rules that fit the whole rows of a matrix, the shortest first and then in the order of `STEPS`.

    Args:
        shown: The marks in reading order, without the last.
        depth: The most steps that a rule may have.
    """
    firsts, seconds, thirds = (shown[column:-2:3] for column in range(3))
    tables = [_tables(second) for second in seconds]
    ahead = list(_reached(tables, firsts, (depth + 1) // 2))
    behind = list(_reached([_undoing(table) for table in tables], thirds, depth // 2))
    rules = []
    for length in range(depth + 1):
        head, tail = (length + 1) // 2, length // 2
        order = np.argsort(behind[tail])
        starts, ends = (np.searchsorted(behind[tail][order], ahead[head], side) for side in ("left", "right"))
        for index in np.flatnonzero(starts < ends).tolist():
            rules += [
                _run(index, head) + _run(back, tail)[::-1] for back in order[starts[index] : ends[index]].tolist()
            ]
    return sorted(rules, key=lambda rule: (len(rule), rule))


def is_proved(shown: Sequence[Mark], rule: Rule) -> bool:
    """Whether a rule is the first that fits, and all that fit and are no longer give its answer.

    Being the first means that no shorter rule fits, and that a rule is drawn no more often for having many spellings.
    """
    rules = fitting_rules(shown, len(rule))
    return rules[0] == rule and len({third(other, *shown[-2:]) for other in rules}) == 1
