"""How many tests Zendo's solver needs at each level: `python -m benchmarks.zendo [--puzzles N] [--levels ...]`."""

import argparse
import statistics
import time

import avr_gym
from avr_gym.families.zendo.proof import inquiry, tests_allowed
from avr_gym.families.zendo.verdict import judge


def level_row(difficulty, puzzles, split):
    env, needs, right, start = avr_gym.make("Zendo-v0", difficulty=difficulty, split=split), [], 0, time.process_time()
    for index in range(puzzles):
        puzzle = env.catalog.get(index)[1]
        *earlier, (known, _) = inquiry(puzzle.level.language, puzzle.examples, puzzle.rule)
        needs.append(len(earlier))
        right += judge(puzzle, known.rule()).correct
    return {
        "level": difficulty,
        "atoms": len(known.atoms.atoms),
        "right": f"{right} of {puzzles}",
        "mean tests": f"{statistics.fmean(needs):.1f}",
        "most tests": max(needs),
        "budget": tests_allowed(puzzle.level),
        "CPU time a puzzle": f"{(time.process_time() - start) / puzzles:.2f} s",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--puzzles", type=int, default=200)
    parser.add_argument("--levels", type=int, nargs="*", default=range(10))
    parser.add_argument("--split", default="val", help="the budgets were set on val")
    given = parser.parse_args()
    for number, difficulty in enumerate(given.levels):
        row = level_row(difficulty, given.puzzles, given.split)
        if not number:
            print(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
        print(f"| {' | '.join(map(str, row.values()))} |", flush=True)


if __name__ == "__main__":
    main()
