"""Each level of each family, played by its solver and without looking: python -m benchmarks.levels [ID ...]"""

import sys

import avr_gym
from avr_gym.testing import blind_answers, distinct_puzzles, solver_accuracy
from benchmarks.tables import table

SOLVED, SAMPLED = 100, 1000


def rows(env_id):
    solved, distinct = solver_accuracy(env_id, SOLVED), distinct_puzzles(env_id, SAMPLED)
    for level, strategies in blind_answers(env_id, SAMPLED).items():
        name, best = max(strategies.items(), key=lambda item: item[1].reward)
        yield level, f"{solved[level]:.0%}", f"{distinct[level]:,}", name, f"{best.reward:.3f}", f"{best.accuracy:.1%}"


def main(env_ids):
    for env_id in env_ids or [next(iter(family.tasks)) for family in avr_gym.FAMILIES.values()]:
        header = f"`{env_id}`", f"solver, of {SOLVED}", f"distinct, of {SAMPLED:,}", "best blind answer"
        table((*header, "its reward", "its accuracy"), rows(env_id))


if __name__ == "__main__":
    main(sys.argv[1:])
