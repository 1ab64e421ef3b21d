"""A family's ladder, level by level: `python -m benchmarks.families [FAMILY ...] [--puzzles N] [--draws N]`.

The times are CPU times of the process, with nothing pinned or set, on test puzzles.
"""

import argparse
import sys
import time
from functools import cache, partial
from statistics import fmean
from unittest.mock import patch

import avr_agents
import avr_gym
from avr_agents.loading import model_free_agents
from avr_gym import testing
from avr_gym.core.generation import LadderGenerator
from avr_gym.runtime.parallel import parallel_map
from benchmarks.timing import PEER

ROUND = 25


@cache
def rearc():
    """Makes an item of reasoning-gym's `rearc`, which has no image and no proof."""
    sys.path.append(str(PEER))
    import reasoning_gym

    return reasoning_gym.create_dataset("rearc", size=10**6, seed=0).__getitem__


def cpu_ms(work, indices):
    start = time.process_time()
    for index in indices:
        work(index)
    return (time.process_time() - start) * 1000 / len(indices)


def resetting(env_id, count, **settings):
    """Resets to a test puzzle by its number, after a quarter of `count` others have filled the caches."""
    env = avr_gym.make(env_id, split="test", **settings)
    for index in range(count // 4 + 1):
        env.reset(options={"index": 10**9 + index})
    return lambda index: env.reset(options={"index": 10**6 + index})


def reset_ms(env_id, count, **settings):
    return cpu_ms(resetting(env_id, count, **settings), range(count))


def against_rearc(env_id, count):
    """The time of a reset at the default levels, and of an item. They take turns, since a machine's speed drifts."""
    works = resetting(env_id, count), rearc()
    rounds = [[cpu_ms(work, range(start, start + ROUND)) for work in works] for start in range(0, count, ROUND)]
    return [fmean(times) for times in zip(*rounds)]


def level_row(env_id, puzzles, draws, level):
    row = {"level": level, "reset": f"{reset_ms(env_id, max(puzzles // 4, 4), difficulty=level):.1f} ms"}
    # All that follows plays the same puzzles, and a high level's proof is too costly to be made for each agent again.
    made, generate = {}, LadderGenerator.__call__

    def remembered(generator, puzzle_id):
        if puzzle_id in made:
            return made[puzzle_id]
        puzzle = generate(generator, puzzle_id)
        return made.setdefault(puzzle_id, puzzle) if len(made) < 2 * puzzles else puzzle

    with patch.object(LadderGenerator, "__call__", remembered):
        return row | measured(env_id, puzzles, draws, level)


def measured(env_id, puzzles, draws, level):
    """The solver in each view, the puzzles that differ, and what each answer earns that needs no reasoning."""
    at, row = {"difficulty": level}, {}
    views = ("image", "text") if "view" in avr_gym.make(env_id).task.settings_type.model_fields else (None,)
    for view in views:
        (share,) = testing.solver_accuracy(env_id, puzzles, **at, **({"view": view} if view else {})).values()
        row[f"solver, {view or 'image'}"] = f"{round(share * puzzles)} of {puzzles}"
    (blind,) = testing.blind_answers(env_id, puzzles, **at).values()
    row |= {name: f"{earned.accuracy:.1%}, {earned.reward:.3f}" for name, earned in blind.items()}
    solver = next(iter(avr_gym.ENV_IDS[env_id].agents))
    for agent in model_free_agents(env_id):
        if agent not in (solver, "solver", "random"):
            summary = avr_agents.evaluate(agent, env_id, episodes=puzzles, progress=False, **at)
            row[agent] = f"{summary['accuracy']:.1%}, {summary['reward']:.3f}"
    (distinct,) = testing.distinct_puzzles(env_id, draws, **at).values()
    return row | {"different": f"{distinct:,} of {draws:,}"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(avr_gym.FAMILIES))
    parser.add_argument("--puzzles", type=int, default=200, help="for the solver and the shortcuts, at each level")
    parser.add_argument("--draws", type=int, default=10_000, help="among which the different puzzles are counted")
    parser.add_argument("--levels", type=int, nargs="*")
    parser.add_argument("--workers", type=int, default=1)
    given = parser.parse_args()
    for name in given.families:
        env_id = next(iter(avr_gym.FAMILIES[name].tasks))
        usual, theirs = against_rearc(env_id, 2 * given.puzzles)
        print(f"\n{env_id}: reset at the default levels takes {usual:.2f} ms, {theirs / usual:.1f}× as fast as")
        print(f"rearc ({theirs:.1f} ms). Shortcuts: right, and mean reward.\n")
        work = partial(level_row, env_id, given.puzzles, given.draws)
        for number, row in enumerate(
            parallel_map(work, given.levels or testing.levels_of(env_id), workers=given.workers)
        ):
            if not number:
                print(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
            print(f"| {' | '.join(map(str, row.values()))} |", flush=True)


if __name__ == "__main__":
    main()
