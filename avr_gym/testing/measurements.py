"""What solvers and blind answers earn at each level, and how many puzzles differ."""

import asyncio
import inspect
import json
from collections import Counter
from collections.abc import Iterator
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from avr_gym.core import references
from avr_gym.core.agent import Agent, Usage
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import UserError
from avr_gym.core.family import family_of
from avr_gym.registry import make, task_type
from avr_gym.session import Session

Level = int | None
"""A difficulty, or None for a task that has no levels."""

_CONSTANTS_TRIED = 6


class Earned(NamedTuple):
    """What one way of answering earned, on average."""

    accuracy: float
    reward: float
    puzzles: int


def levels_of(env_id: str, **settings: Any) -> list[Level]:
    """The difficulties of an environment; only None if it has none, or if the settings choose them."""
    if "difficulty" in settings or "difficulty" not in task_type(env_id).controls_type.model_fields:
        return [None]
    return list(make(env_id, **settings).task.difficulties)


def solver_accuracy(env_id: str, puzzles: int = 100, **settings: Any) -> dict[Level, float]:
    """For each level, the share of test puzzles that the family's first agent solves from its observations.

    Args:
        env_id: An environment of a family.
        puzzles: How many to play at each level.
        **settings: Those of `gym.make`, such as `view`.
    """
    solver = solver_of(env_id)
    if solver is None:
        raise UserError(f"{env_id} has no solver")
    return {level: solved_share(solver, env, env_id, puzzles) for level, env in by_level(env_id, settings)}


def blind_answers(env_id: str, puzzles: int = 1000, **settings: Any) -> dict[Level, dict[str, Earned]]:
    """For each level, what two kinds of answer earn that are given without looking at the puzzle.

    "random" is the task's `sample_answer`. "constant" is one answer for all puzzles: the best of the commonest
    solutions of other puzzles, chosen on those.

    Args:
        env_id: An environment's id.
        puzzles: How many test puzzles to answer at each level. Half as many again choose the constant.
        **settings: Those of `gym.make`.
    """
    return {level: earned_blindly(env, puzzles) for level, env in by_level(env_id, settings)}


def distinct_puzzles(env_id: str, puzzles: int = 1000, **settings: Any) -> dict[Level, int]:
    """For each level, how many of the first test puzzles differ in their `digest`.

    Args:
        env_id: An environment's id.
        puzzles: How many to draw at each level.
        **settings: Those of `gym.make`, such as another `split`.
    """
    return {
        level: len({env.catalog.get(index)[1].digest() for index in range(puzzles)})
        for level, env in by_level(env_id, settings)
    }


def by_level(env_id: str, settings: dict[str, Any]) -> Iterator[tuple[Level, PuzzleEnv]]:
    """An environment for each level, on the test split unless the settings name another."""
    for level in levels_of(env_id, **settings):
        yield level, make(env_id, **{"split": "test"} | settings | ({} if level is None else {"difficulty": level}))


def earned_blindly(env: PuzzleEnv, puzzles: int) -> dict[str, Earned]:
    """`blind_answers` for one level."""
    drawn = [env.catalog.get(index)[1] for index in range(puzzles + max(puzzles // 2, 1))]
    tested, others, rng = drawn[:puzzles], drawn[puzzles:], np.random.default_rng(0)
    solutions = Counter(json.dumps(env.task.solution(puzzle)) for puzzle in others)
    common = [json.loads(text) for text, _ in solutions.most_common(_CONSTANTS_TRIED)]
    best = max(common, key=lambda constant: earned_by(env, others, [constant] * len(others)).reward)
    return {
        "random": earned_by(env, tested, [env.task.sample_answer(rng) for _ in tested]),
        "constant": earned_by(env, tested, [best] * puzzles),
    }


def earned_by(env: PuzzleEnv, puzzles: list[Any], answers: list[dict[str, Any]]) -> Earned:
    task = env.task
    judged = [task.judge(puzzle, task.answer_type.model_validate(given)) for puzzle, given in zip(puzzles, answers)]
    return Earned(fmean(one.correct for one in judged), fmean(one.reward for one in judged), len(judged))


def solver_of(env_id: str) -> type[Agent] | None:
    """The first agent of the environment's family, if there is one."""
    family = family_of(task_type(env_id).name)
    if family is None or not family.agents:
        return None
    return references.load(family.reference(next(iter(family.agents.values()))))


def solved_share(solver: type[Agent], env: PuzzleEnv, env_id: str, puzzles: int) -> float:
    return fmean(_solves(solver(), Session(env, index), env_id) for index in range(puzzles))


def _solves(agent: Agent, session: Session, env_id: str) -> bool:
    agent.briefing, agent.usage = session.briefing(env_id), Usage()
    while not session.done:
        agent.new_image = session.new_image
        action = agent.act(session.observation)
        action = asyncio.run(action) if inspect.iscoroutine(action) else action
        if action is None:
            break
        session.reply(action)
    return session.give_up().correct
