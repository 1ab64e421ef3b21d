"""How right the suite's level and score are, on simulated agents of known skill: `python -m benchmarks.suite`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from avr_agents.analysis import ladders
from avr_agents.analysis.ladders import Tally
from avr_agents.evaluation.protocols import DEFAULT_PRESET, Counts, read_preset

LEVELS = np.arange(10)
FAMILIES = 9


def falling(middle: float, width: float, best: float = 1, least: float = 0) -> np.ndarray:
    return least + (best - least) / (1 + np.exp((LEVELS - middle) / width))


SKILLS = {
    "weak": falling(1.3, 0.7),
    "middling": falling(4.5, 1),
    "strong": falling(7.2, 1),
    "a sudden fall": falling(3.4, 0.25),
    "a slow fall": falling(4, 2.5),
    "slips on 20%, guesses 2%": falling(5, 0.8, 0.8, 0.02),
    "starts below 50%": falling(-1, 1),
    "never falls": falling(11, 1.5),
}
"""The true accuracy at each level."""


class Findings(NamedTuple):
    level: float
    bias: float
    bias_in_full: float
    """With every level played in full."""
    coverage: float
    width: float
    score_bias: float
    score_coverage: float
    played: float
    """As a share of what playing every level in full takes."""


def climb(verdicts: Sequence[np.ndarray], counts: Counts) -> list[Tally]:
    tallies: list[Tally] = []
    for level, right in enumerate(verdicts):
        count = counts.next(tallies)
        tallies.append(Tally(level, int(right[:count].sum()), count))
    return tallies


def simulate(accuracies: np.ndarray, repeats: int, seed: int = 0) -> Findings:
    """The score is that of nine families with this curve."""
    rng, counts = np.random.default_rng(seed), read_preset(DEFAULT_PRESET).counts
    never_stops = counts.model_copy(update={"probes": counts.episodes})
    level, score = float(np.interp(0.5, accuracies[::-1], LEVELS[::-1])), float(accuracies.mean())
    rows = []
    for _ in range(repeats):
        verdicts = rng.random((FAMILIES, len(LEVELS), counts.episodes)) < accuracies[:, None]
        climbs = [climb(family, counts) for family in verdicts]
        found, in_full = ladders.reach(climbs[0]), ladders.reach(climb(verdicts[0], never_stops))
        total = ladders.score(climbs)
        rows.append(
            Findings(
                level,
                found.value - level,
                in_full.value - level,
                found.low <= level <= found.high,
                found.high - found.low,
                total["value"] - score,
                total["low"] <= score <= total["high"],
                total["n"] / verdicts.size,
            )
        )
    return Findings(*np.mean(rows, axis=0))


def main(repeats: int = 2000) -> None:
    print("| agent | true level | bias | with no stopping | coverage | width | score: bias | coverage | played |")
    print("|---|---|---|---|---|---|---|---|---|")
    for name, accuracies in SKILLS.items():
        found = simulate(accuracies, repeats)
        print(
            f"| {name} | {found.level:.2f} | {found.bias:+.3f} | {found.bias_in_full:+.3f} | {found.coverage:.1%} | "
            f"{found.width:.2f} | {100 * found.score_bias:+.2f} | {found.score_coverage:.1%} | {found.played:.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
