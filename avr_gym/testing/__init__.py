"""The suite that every family passes, ours and other people's, and the measurements that it rests on."""

from collections.abc import Callable, Collection
from typing import Any

from avr_gym.core.errors import UserError, unknown
from avr_gym.core.family import FAMILIES, Family, register
from avr_gym.registry import make
from avr_gym.testing import environment, episodes, generation
from avr_gym.testing.measurements import Earned, Level, blind_answers, distinct_puzzles, levels_of, solver_accuracy
from avr_gym.testing.trial import Trial

__all__ = [
    "CHECKS",
    "CheckError",
    "Earned",
    "Level",
    "blind_answers",
    "check_family",
    "distinct_puzzles",
    "levels_of",
    "solver_accuracy",
]

CHECKS: dict[str, Callable[[Trial], None]] = {
    "declaration": generation.check_declaration,
    "dials": generation.check_dials,
    "gymnasium": environment.check_gymnasium,
    "copies": environment.check_copies,
    "determinism": generation.check_determinism,
    "splits": generation.check_splits,
    "frame": environment.check_frame,
    "answers": episodes.check_answers,
    "solver": episodes.check_solver,
    "blind": generation.check_blind,
    "leaks": episodes.check_leaks,
    "tools": episodes.check_tools,
    "metrics": episodes.check_metrics,
    "targets": generation.check_targets,
    "score": episodes.check_score,
    "teacher": episodes.check_teacher,
    "export": generation.check_export,
}
"""The checks by name, for `only` and `skip`."""


class CheckError(AssertionError):
    """A family failed checks. `problems` has each as (the check's name, the environment's id, what to mend)."""

    def __init__(self, problems: list[tuple[str, str, str]]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(f"{env_id} fails `{check}`: {problem}" for check, env_id, problem in self.problems)


def check_family(
    family: Family | str,
    *,
    puzzles: int = 3,
    sample: int = 60,
    min_solver_accuracy: float = 1.0,
    max_blind_accuracy: float = 0.02,
    max_blind_reward: float = 0.1,
    only: Collection[str] | None = None,
    skip: Collection[str] = (),
    **settings: Any,
) -> None:
    """Run every check in `CHECKS`, and raise one `CheckError` that says what to mend.

    A blind answer fails only if it is too far above its limit to be luck, so a larger `sample` is a stricter check.
    Where an answer is picked from a few, as among choices or discrete actions, the limits are at least one in so many.

    Args:
        family: A family or its name, for all its environments; or one environment, also as `my_module:MyTask`.
        puzzles: How many are played at each level and in each view.
        sample: How many are drawn at each level, to compare the splits and to measure blind answers.
        min_solver_accuracy: The share of puzzles that the family's first agent must solve, at each level.
        max_blind_accuracy: How often an answer that ignores the puzzle may be right.
        max_blind_reward: What it may earn on average.
        only: The names of the checks to run; by default all.
        skip: The names of checks to leave out.
        **settings: Those of `gym.make`, such as a held-out regime or one `difficulty`.

    Examples:
        >>> check_family("RavenFairChoice-v0", only=["answers", "score"], difficulty=0)
    """
    for name in {*(only or ()), *skip} - CHECKS.keys():
        raise unknown("check", name, CHECKS)
    if min(puzzles, sample) < 2:
        raise UserError("the checks compare puzzles, so `puzzles` and `sample` must be at least 2")
    chosen = {name: check for name, check in CHECKS.items() if name not in skip and (only is None or name in only)}
    problems = []
    for env_id in _env_ids(family):
        # A wrong id or setting is the caller's mistake, so it is raised as it is, and not once for each check.
        make(env_id, **settings)
        trial = Trial(env_id, settings, puzzles, sample, min_solver_accuracy, max_blind_accuracy, max_blind_reward)
        for name, check in chosen.items():
            try:
                check(trial)
            except Exception as error:
                problems.append((name, env_id, error))
    if problems:
        messages = [(name, env_id, _message(error)) for name, env_id, error in problems]
        raise CheckError(messages) from ExceptionGroup("the checks that failed", [error for *_, error in problems])


def _env_ids(family: Family | str) -> list[str]:
    if isinstance(family, Family):
        return list(register(family).tasks)
    return list(FAMILIES[family].tasks) if family in FAMILIES else [family]


def _message(error: Exception) -> str:
    """What a check required, or else the error that the family's code raised."""
    return str(error) if type(error) is AssertionError and str(error) else f"it raised {error!r}"
