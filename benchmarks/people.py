"""How often the interval of a pooled row of people holds the truth: `python -m benchmarks.people [STUDIES]`."""

import sys

import numpy as np
from scipy.special import ndtr, ndtri

from avr_agents.analysis import crossed, statistics
from benchmarks.tables import table

PEOPLE_SD, PUZZLE_SD = 0.6, 1.0
ACCURACIES = (0.2, 0.5, 0.8, 0.95)
DESIGNS = ((5, 20, False), (20, 20, False), (20, 20, True), (10, 100, False), (100, 20, False), (50, 50, True))


def simulate(rng, people, puzzles, accuracy, dropouts):
    """The answers of one study, who gave them, to which puzzle, and those of a model that is exactly as good."""
    centre = ndtri(accuracy) * np.sqrt(1 + PEOPLE_SD**2 + PUZZLE_SD**2)
    skill, ease = rng.normal(0, PEOPLE_SD, people), rng.normal(0, PUZZLE_SD, puzzles)
    right = rng.random((people, puzzles)) < ndtr(centre + skill[:, None] + ease)
    model = rng.random(puzzles) < ndtr((centre + ease) / np.sqrt(1 + PEOPLE_SD**2))
    quits = dropouts & (rng.random(people) < np.where(skill < 0, 0.6, 0.1))
    answered = np.where(quits, rng.integers(1, puzzles, people), puzzles)
    who, which = np.nonzero(rng.random((people, puzzles)).argsort(axis=1) < answered[:, None])
    return right[who, which].astype(float), who, which, model.astype(float)


def coverage(people, puzzles, accuracy, dropouts, studies):
    """Of the pooled interval, of one that allows for puzzles only, and of the interval for the lead over the model."""
    rng, held = np.random.default_rng(0), []
    for _ in range(studies):
        values, who, which, model = simulate(rng, people, puzzles, accuracy, dropouts)
        estimates = crossed.mean(values, who, which), statistics.mean(values, which)
        lead = crossed.difference(values - model[which], who, which)
        held.append([*(one["low"] <= accuracy <= one["high"] for one in estimates), lead.p >= statistics.ALPHA])
    return np.mean(held, axis=0)


def rows(studies):
    for people, puzzles, dropouts in DESIGNS:
        found = np.array([coverage(people, puzzles, accuracy, dropouts, studies) for accuracy in ACCURACIES])
        name = f"{people} × {puzzles}{', with dropouts' if dropouts else ''}"
        yield [name, *(f"{share:.1%}" for share in (*found[:, 0], *found[:, 1:].min(axis=0)))]


if __name__ == "__main__":
    header = ["people × puzzles", *(f"a = {a:.0%}" for a in ACCURACIES), "puzzles only, least", "lead, least"]
    table(header, rows(int(sys.argv[1]) if sys.argv[1:] else 2000))
