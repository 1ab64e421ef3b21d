"""The suite that every family passes, ours and other people's, and the measurements that it rests on."""

import asyncio
import inspect
import json
import math
import os
import pickle
import re
import subprocess
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import check_env, data_equivalence
from scipy.special import bdtrc

from avr_gym.core import references
from avr_gym.core.agent import Usage
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import UserError, unknown
from avr_gym.core.family import FAMILIES, Family, family_of, register
from avr_gym.core.metrics import declared
from avr_gym.core.randomness import SPLITS, short_hash
from avr_gym.core.task import NO_TARGET, DiscreteTask
from avr_gym.core.teacher import Habits, Teacher, answer, call
from avr_gym.export import export
from avr_gym.export.formats import formats_of
from avr_gym.registry import make, registered_id, task_type
from avr_gym.replies import REFLECT
from avr_gym.session import Session, score

Level = int | None
"""A difficulty, or None for a task that has no levels."""

_CONSTANTS_TRIED = 6
_CHANCE_OF_A_FALSE_ALARM = 0.001


class CheckError(AssertionError):
    """A family failed checks. `problems` has each as (the check's name, the environment's id, what to mend)."""

    def __init__(self, problems: list[tuple[str, str, str]]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(f"{env_id} fails `{check}`: {problem}" for check, env_id, problem in self.problems)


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
    solver = _solver(env_id)
    if solver is None:
        raise UserError(f"{env_id} has no solver")
    return {
        level: fmean(_solves(solver(), Session(env, index), env_id) for index in range(puzzles))
        for level, env in _by_level(env_id, settings)
    }


def blind_answers(env_id: str, puzzles: int = 1000, **settings: Any) -> dict[Level, dict[str, Earned]]:
    """For each level, what two kinds of answer earn that are given without looking at the puzzle.

    "random" is the task's `sample_answer`. "constant" is one answer for all puzzles: the best of the commonest
    solutions of other puzzles, chosen on those.

    Args:
        env_id: An environment's id.
        puzzles: How many test puzzles to answer at each level. Half as many again choose the constant.
        **settings: Those of `gym.make`.
    """
    found = {}
    for level, env in _by_level(env_id, settings):
        drawn = [env.catalog.get(index)[1] for index in range(puzzles + max(puzzles // 2, 1))]
        tested, others, rng = drawn[:puzzles], drawn[puzzles:], np.random.default_rng(0)
        solutions = Counter(json.dumps(env.task.solution(puzzle)) for puzzle in others)
        common = [json.loads(text) for text, _ in solutions.most_common(_CONSTANTS_TRIED)]
        best = max(common, key=lambda constant: _earned(env, others, [constant] * len(others)).reward)
        found[level] = {
            "random": _earned(env, tested, [env.task.sample_answer(rng) for _ in tested]),
            "constant": _earned(env, tested, [best] * puzzles),
        }
    return found


def distinct_puzzles(env_id: str, puzzles: int = 1000, **settings: Any) -> dict[Level, int]:
    """For each level, how many of the first test puzzles differ in their `digest`.

    Args:
        env_id: An environment's id.
        puzzles: How many to draw at each level.
        **settings: Those of `gym.make`, such as another `split`.
    """
    return {level: len(_digests(env, puzzles)) for level, env in _by_level(env_id, settings)}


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
    family = FAMILIES.get(family, family) if isinstance(family, str) else register(family)
    problems = []
    for env_id in [family] if isinstance(family, str) else family.tasks:
        make(env_id, **settings)
        trial = _Trial(env_id, settings, puzzles, sample, min_solver_accuracy, max_blind_accuracy, max_blind_reward)
        for name, check in CHECKS.items():
            if name not in skip and (only is None or name in only):
                try:
                    check(trial)
                except Exception as error:
                    problems.append((name, env_id, error))
    if problems:
        messages = [(name, env_id, _message(error)) for name, env_id, error in problems]
        raise CheckError(messages) from ExceptionGroup("the checks that failed", [error for *_, error in problems])


@dataclass(frozen=True)
class _Trial:
    """One environment under check, with the arguments of `check_family`."""

    env_id: str
    settings: dict[str, Any]
    puzzles: int
    sample: int
    min_solver_accuracy: float
    max_blind_accuracy: float
    max_blind_reward: float

    def views(self) -> list[dict[str, Any]]:
        """The settings of each view."""
        settings_type = task_type(self.env_id).settings_type
        if "view" in self.settings or "view" not in settings_type.model_fields:
            return [self.settings]
        return [self.settings | {"view": view} for view in ("image", "text", "both")]

    def sessions(self, **more: Any) -> Iterator[list[Session]]:
        """New sessions on a few puzzles, for each view and level."""
        for settings in self.views():
            for _, env in _by_level(self.env_id, settings | more):
                yield [Session(env, index) for index in range(self.puzzles)]

    def each_session(self) -> Iterator[Session]:
        return (session for sessions in self.sessions() for session in sessions)


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise AssertionError(problem)


def _message(error: Exception) -> str:
    return str(error) if type(error) is AssertionError and str(error) else f"it raised {error!r}"


def _by_level(env_id: str, settings: dict[str, Any]) -> Iterator[tuple[Level, PuzzleEnv]]:
    for level in levels_of(env_id, **settings):
        yield level, make(env_id, **{"split": "test"} | settings | ({} if level is None else {"difficulty": level}))


def _at(level: Level) -> str:
    return "" if level is None else f" at difficulty {level}"


def _digests(env: PuzzleEnv, count: int) -> set[str]:
    return {env.catalog.get(index)[1].digest() for index in range(count)}


def _earned(env: PuzzleEnv, puzzles: list[Any], answers: list[dict[str, Any]]) -> Earned:
    task = env.task
    judged = [task.judge(puzzle, task.answer_type.model_validate(given)) for puzzle, given in zip(puzzles, answers)]
    return Earned(fmean(one.correct for one in judged), fmean(one.reward for one in judged), len(judged))


def _solution(session: Session) -> dict[str, Any]:
    return session.env.task.solution(session.episode.puzzle)


def _solver(env_id: str) -> Any:
    family = family_of(task_type(env_id).name)
    if family is None or not family.agents:
        return None
    return references.load(family.reference(next(iter(family.agents.values()))))


def _solves(agent: Any, session: Session, env_id: str) -> bool:
    agent.briefing, agent.usage = session.briefing(env_id), Usage()
    while not session.done:
        agent.new_image = session.new_image
        action = agent.act(session.observation)
        action = asyncio.run(action) if inspect.iscoroutine(action) else action
        if action is None:
            break
        session.reply(action)
    return session.give_up().correct


def _random_play(env: gym.Env[Any, Any], steps: int) -> list[Any]:
    """All that an environment returns for sampled actions."""
    env.action_space.seed(0)
    seen: list[Any] = []
    for _ in range(steps):
        seen.append(env.step(env.action_space.sample()))
        if seen[-1][2]:
            seen.append(env.reset())
    return seen


def _fingerprints(env_id: str, settings: dict[str, Any], indices: list[int]) -> dict[str, str]:
    """For each puzzle's id, a hash of its content, its first text and its picture."""
    found = {}
    for _, env in _by_level(env_id, settings):
        for index in indices:
            episode = Session(env, index).episode
            content = json.dumps([episode.puzzle.to_dict(), episode.puzzle.digest(), episode.prompt], sort_keys=True)
            found[episode.puzzle_id] = short_hash(content.encode() + episode.picture.tobytes())
    return found


def _check_declaration(trial: _Trial) -> None:
    task = make(trial.env_id, **trial.settings).task
    _require(re.fullmatch(r"[\w-]+-v\d+", task.name), f"the task's name must read like `name-v0`, not {task.name!r}")
    for family in FAMILIES.values():
        if trial.env_id in family.tasks:
            _require(family.puzzles == task.name, f"the family's `puzzles` must be the task's name, {task.name!r}")
            for reference in filter(None, [*family.agents.values(), family.teacher, *family.presets.values()]):
                references.load(family.reference(reference))


def _check_dials(trial: _Trial) -> None:
    task = task_type(trial.env_id)
    if task.ladder:
        missing = sorted({"difficulty", *task.ladder.rows[0]._fields} - task.controls_type.model_fields.keys())
        _require(not missing, f"`controls_type` needs a field for the difficulty and each dial; it lacks {missing}")


def _check_gymnasium(trial: _Trial) -> None:
    for settings in trial.views():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            check_env(make(trial.env_id, **settings))
        _require(not caught, f"Gymnasium's checker warns: {[str(warning.message) for warning in caught]}")


def _check_copies(trial: _Trial) -> None:
    env = make(trial.env_id, **trial.settings)
    env.reset(seed=0)
    try:
        twin = pickle.loads(pickle.dumps(env))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise AssertionError(
            f"the task, its generator and its puzzles must pickle, so use no lambda: {error}"
        ) from error
    same = data_equivalence(_random_play(env, 8), _random_play(twin, 8), exact=True)
    _require(same, "a pickled environment goes on otherwise than its original: keep no state outside the episode")
    vector = gym.make_vec(registered_id(trial.env_id), 2, vectorization_mode="sync", **trial.settings)
    vector.reset(seed=0)
    vector.action_space.seed(0)
    for _ in range(8):
        _require(
            vector.step(vector.action_space.sample())[0] in vector.observation_space, "a batch is not in its space"
        )


_OTHER_PROCESS = """
import importlib, json, pickle, sys
importlib.import_module(sys.argv[1])
from avr_gym.testing import _fingerprints
print(json.dumps([_fingerprints(*arguments) for arguments in pickle.load(sys.stdin.buffer)]))
"""


def _check_determinism(trial: _Trial) -> None:
    advice = "draw only from `stream(puzzle_id)`, keep no state, and never depend on the order of a set"
    indices = list(range(trial.puzzles))
    first = [_fingerprints(trial.env_id, settings, indices) for settings in trial.views()]
    backwards = [(trial.env_id, settings, indices[::-1]) for settings in trial.views()]
    _require(first == [_fingerprints(*again) for again in backwards], f"one id gives two puzzles or pictures: {advice}")
    family = next((family for family in FAMILIES.values() if trial.env_id in family.tasks), None)
    module = family.package if family else task_type(trial.env_id).__module__
    _require(module != "__main__", "another process must import the task, so move it from the script into a module")
    hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    done = subprocess.run(
        [sys.executable, "-c", _OTHER_PROCESS, module],
        input=pickle.dumps(backwards),
        env=os.environ | {"PYTHONHASHSEED": hash_seed, "PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
    )
    _require(not done.returncode, f"another process cannot play it: {done.stderr.decode(errors='replace')[-500:]}")
    _require(first == json.loads(done.stdout.splitlines()[-1]), f"another process gets other puzzles: {advice}")


def _check_splits(trial: _Trial) -> None:
    seen: dict[str, set[str]] = {split: set() for split in SPLITS}
    for split in SPLITS:
        for level, env in _by_level(trial.env_id, trial.settings | {"split": split}):
            drawn = [env.catalog.get(index)[1] for index in range(trial.sample)]
            _require(
                {puzzle.split for puzzle in drawn} == {split}, f"asked for {split}, it gives another split's puzzle"
            )
            digests = {puzzle.digest() for puzzle in drawn}
            _require(
                2 * len(digests) > trial.sample, f"only {len(digests)} of {trial.sample} puzzles differ{_at(level)}"
            )
            # A digest that holds the id or the split would hide a shared puzzle, and a picture does not.
            seen[split] |= digests | {short_hash(env.task.picture(puzzle).tobytes()) for puzzle in drawn}
    for one, other in combinations(SPLITS, 2):
        _require(
            not seen[one] & seen[other], f"{one} and {other} share a puzzle: take the split from `split_of(content)`"
        )


def _check_frame(trial: _Trial) -> None:
    for settings in trial.views():
        env = make(trial.env_id, **settings)
        size = env.task.frame.height, env.task.frame.width
        for level in levels_of(trial.env_id, **settings):
            obs, _ = env.reset(seed=0, options={} if level is None else {"difficulty": level})
            picture = env.episode.picture
            fits = picture.shape[:2] == size and picture.dtype == np.uint8
            _require(
                fits, f"the picture{_at(level)} is {picture.dtype} {picture.shape}, and `frame` needs uint8 {size}"
            )
            seen = [obs, *(returned[0] for returned in _random_play(env, 4))]
            _require(
                all(obs in env.observation_space for obs in seen), f"an observation{_at(level)} is not in its space"
            )


def _check_answers(trial: _Trial) -> None:
    rng, wrong = np.random.default_rng(0), 0
    for sessions in trial.sessions():
        for session, other in zip(sessions, [*sessions[1:], sessions[0]]):
            task, puzzle, where = session.env.task, session.episode.puzzle, f"on {session.puzzle_id}"
            right = {"`solution`": _solution(session)}
            if isinstance(stored := puzzle.to_dict().get("answer"), dict):
                right |= {'`to_dict()["answer"]`': stored} if stored.keys() == right["`solution`"].keys() else {}
            for source, given in right.items():
                step = (played := session.restarted()).reply(answer(given))
                earned = played.episode.correct and played.reward == 1
                _require(
                    earned, f"{source} must be right and earn 1, but {where} it earns {played.reward}: {step.text}"
                )
            for given in (task.sample_answer(rng), _solution(other)):
                step = (played := session.restarted()).reply(answer(given))
                _require(step.status == "answer", f"{given} is refused as malformed {where}: {step.text}")
                fair = played.reward == 1 if played.episode.correct else 0 <= played.reward <= 0.5
                _require(fair, f"right earns 1 and wrong 0 to 0.5, but {given} earns {played.reward} {where}")
                task.view(puzzle, played.episode.answer)
                wrong += not played.episode.correct
    _require(wrong, "`judge` takes every answer for right, also random ones and those of other puzzles")


def _check_solver(trial: _Trial) -> None:
    solver = _solver(trial.env_id)
    if solver is None:
        _require(not family_of(task_type(trial.env_id).name), "the family's `agents` must start with a solver")
        return
    if issubclass(task_type(trial.env_id), DiscreteTask) and trial.env_id not in (solver.env_ids or [trial.env_id]):
        return
    for settings in trial.views():
        for level, accuracy in solver_accuracy(trial.env_id, trial.puzzles, **settings).items():
            problem = f"{solver.__name__} solves {accuracy:.0%} of the puzzles{_at(level)} with the settings {settings}"
            _require(accuracy >= trial.min_solver_accuracy, problem)


def _check_blind(trial: _Trial) -> None:
    task, chance = make(trial.env_id, **trial.settings).task, 0.0
    if task.shows_choices or isinstance(task, DiscreteTask):
        rng = np.random.default_rng(0)
        chance = 1 / len({json.dumps(task.sample_answer(rng)) for _ in range(1000)})
    limits = {"accuracy": max(trial.max_blind_accuracy, chance), "reward": max(trial.max_blind_reward, chance)}
    for level, ways in blind_answers(trial.env_id, trial.sample, **trial.settings).items():
        for way, earned in ways.items():
            for name, limit in limits.items():
                mean = getattr(earned, name)
                # No reward between 0 and 1 varies more than one that is 0 or 1, so the binomial test serves both.
                luck = bdtrc(math.floor(mean * earned.puzzles + 1e-9) - 1, earned.puzzles, min(limit, 1))
                problem = f"a {way} answer has a mean {name} of {mean:.2f}{_at(level)}, and the limit is {limit:.2f}"
                _require(luck > _CHANCE_OF_A_FALSE_ALARM, f"{problem}: spread the answers, or pay less for wrong ones")


def _check_leaks(trial: _Trial) -> None:
    spelled: dict[bool, list[bool]] = defaultdict(list)
    for sessions in trial.sessions():
        env, episodes = sessions[0].env, [session.episode for session in sessions]
        where = f"(see {sessions[0].puzzle_id})"
        if env.task.ladder:
            same = (
                all(episode.conditions == episodes[0].conditions for episode in episodes)
                or "difficulty" in trial.settings
            )
            _require(same, f"the instructions and the budget must depend on the level alone, not on the puzzle {where}")
        texts = [episode.prompt.removeprefix(episode.conditions.prompt) for episode in episodes]
        if not env.task.shows_text and "view" in env.task.settings_type.model_fields:
            # It may differ by level, as the instructions do.
            same = len({episode.prompt for episode in episodes}) == len({one.conditions.prompt for one in episodes})
            _require(same, f"`statement` must hold nothing of the puzzle in the image view {where}")
        spelled[env.task.shows_text] += [json.dumps(_solution(one)) in text for one, text in zip(sessions, texts)]
        info = env.reset(options={"index": 0})[1]
        _require(info.keys() == {"puzzle_id", "new_image", "ignored_actions"}, f"`info` has more than it may: {info}")
        if REFLECT in episodes[0].conditions.limits:
            _check_reflect(sessions)
    # At an easy level the answer may well repeat a part of the puzzle, so only all levels together tell.
    _require(not any(map(all, spelled.values())), "`statement` spells out the solution of every puzzle")


def _check_reflect(sessions: list[Session]) -> None:
    """Each solution is drafted on its own puzzle and on the next one. No word may tell the two apart every time."""
    differences = []
    for session, other in zip(sessions, [*sessions[1:], sessions[0]]):
        draft = _solution(session)
        if not _earned(other.env, [other.episode.puzzle], [draft]).accuracy:
            right, wrong = (
                set(one.restarted().reply(call(REFLECT, draft=draft)).text.split()) for one in (session, other)
            )
            differences.append(
                {("right", word) for word in right - wrong} | {("wrong", word) for word in wrong - right}
            )
    telling = set.intersection(*differences) if len(differences) > 1 else set()
    _require(
        not telling, f"`reflect` tells whether a draft is right, by the words {sorted(word for _, word in telling)}"
    )


def _check_tools(trial: _Trial) -> None:
    rng = np.random.default_rng(0)
    for sessions, placebos in zip(trial.sessions(), trial.sessions(placebo=True)):
        for name in sessions[0].episode.conditions.limits:
            tool = sessions[0].env.tool_type(name)
            arguments = tool.sample(sessions[0].env.task, rng)
            if arguments is None or tool.limits_next_call or sessions[0].episode.conditions.max_steps < 2:
                continue
            action, before = call(name, **arguments), sessions[0].episode.picture.copy()
            step = sessions[0].restarted().reply(action)
            _require(step.status == "tool", f"{name} refuses its own `sample`, {arguments}: {step.text}")
            _require(np.array_equal(before, sessions[0].episode.picture), f"{name} must draw on a copy of the picture")
            first, *others = (placebo.restarted().reply(action) for placebo in placebos)
            # Budgets may differ where the settings mix levels, so the last sentence, on the steps left, is left out.
            same = all(
                step.text.rpartition(". ")[0] == first.text.rpartition(". ")[0]
                and np.array_equal(step.image, first.image)  # type: ignore[arg-type]
                for step in others
            )
            _require(same, f"the `placebo` of {name} must return the same on every puzzle")


def _check_metrics(trial: _Trial) -> None:
    rng = np.random.default_rng(0)
    for session in trial.each_session():
        task = session.env.task
        metrics = declared(task.metrics)
        for given in (_solution(session), task.sample_answer(rng)):
            (played := session.restarted()).reply(answer(given))
            values = played.give_up().metrics
            undeclared = sorted(values.keys() - {metric.name for metric in metrics})
            _require(
                not undeclared, f"`judge` returns metrics that the task's `metrics` does not declare: {undeclared}"
            )
            _require(all(map(math.isfinite, values.values())), f"a metric must be a finite number: {values}")
            missing = sorted(session.restarted().give_up().metrics.keys() - values.keys())
            _require(not missing, f"`judge` must return {missing}, or their `unanswered` must be None")
        groups = session.episode.puzzle.traits()
        words = all(
            isinstance(names, list) and all(isinstance(name, str) for name in names) for names in groups.values()
        )
        _require(words, f"`traits` must give a list of words for each kind, not {groups}")


def _check_targets(trial: _Trial) -> None:
    shapes: dict[str, tuple[int, ...]] = {}
    for _, env in _by_level(trial.env_id, trial.settings):
        declared = env.task.target_classes
        for index in range(trial.puzzles):
            arrays = env.task.targets(env.catalog.get(index)[1])
            _require(
                arrays.keys() == declared.keys(), f"`targets` must return {list(declared)}, as in `target_classes`"
            )
            for name, array in arrays.items():
                _require(shapes.setdefault(name, array.shape) == array.shape, f"the target {name} changes its shape")
                _require(
                    array.dtype == np.int64 and np.isin(array, [NO_TARGET, *range(len(declared[name]))]).all(),
                    f"the target {name} must be int64, and hold numbers of its classes or {NO_TARGET}",
                )


def _check_score(trial: _Trial) -> None:
    rng = np.random.default_rng(0)
    passed = {name: value for name, value in trial.settings.items() if name in ("reward", "tools", "prompt")}
    for session in trial.each_session():
        again = Session.from_id(session.puzzle_id, **passed)
        same = again.puzzle_id == session.puzzle_id and again.episode.puzzle.digest() == session.episode.puzzle.digest()
        _require(same, f"{session.puzzle_id} gives another puzzle: a control must read back as it is written")
        for given in (_solution(session), session.env.task.sample_answer(rng)):
            (played := session.restarted()).reply(answer(given))
            paid = score(session.puzzle_id, played.replies, **passed)
            _require(paid == played.reward, f"`score` pays {paid} and `step` {played.reward} on {session.puzzle_id}")


def _check_teacher(trial: _Trial) -> None:
    family = family_of(task_type(trial.env_id).name)
    teacher = references.load(family.reference(family.teacher)) if family and family.teacher else Teacher
    for session in trial.each_session():
        if isinstance(session.env.task, DiscreteTask):
            return
        for habits in (Habits(tools="never"), Habits(tools="always", reflect=1, corrected=0.5)):
            played = session.restarted()
            for reply in teacher(session.env.task, habits).write(played.episode, True):
                step = played.reply(reply)
                _require(step.status in ("tool", "answer"), f"a trace of {session.puzzle_id} is told: {step.text}")
            _require(played.episode.correct, f"a trace of {session.puzzle_id} does not end in a right answer")


def _check_export(trial: _Trial) -> None:
    controls = task_type(trial.env_id).controls_type.model_fields
    shown = {name: value for name, value in trial.settings.items() if name not in (*controls, "split")}
    formats = [name for name in formats_of(task_type(trial.env_id)) if not name.startswith("verl")]
    for name, split in product(formats, SPLITS):
        settings: dict[str, Any] = trial.settings | {"split": split}
        with tempfile.TemporaryDirectory() as folder:
            export(trial.env_id, Path(folder, "out"), format=name, size=trial.puzzles, **settings)
            original, read = make(trial.env_id, **settings), make(trial.env_id, source=Path(folder, "out"), **shown)
            copies = [Session(read, index) for index in range(read.num_puzzles or 0)]
            _require(len(copies) == trial.puzzles, f"{trial.puzzles} were written as {name}, and {len(copies)} read")
            for before in (Session(original, index) for index in range(trial.puzzles)):
                where = f"{before.puzzle_id} is read back from {name}"
                after = next(
                    (one for one in copies if np.array_equal(one.episode.picture, before.episode.picture)), None
                )
                if after is None:
                    raise AssertionError(f"{where} with another picture")
                _require(after.episode.puzzle.split == split, f"{where} in another split")
                (played := after.restarted()).reply(answer(_solution(before)))
                _require(played.episode.correct, f"{where} with another answer")


CHECKS: dict[str, Callable[[_Trial], None]] = {
    "declaration": _check_declaration,
    "dials": _check_dials,
    "gymnasium": _check_gymnasium,
    "copies": _check_copies,
    "determinism": _check_determinism,
    "splits": _check_splits,
    "frame": _check_frame,
    "answers": _check_answers,
    "solver": _check_solver,
    "blind": _check_blind,
    "leaks": _check_leaks,
    "tools": _check_tools,
    "metrics": _check_metrics,
    "targets": _check_targets,
    "score": _check_score,
    "teacher": _check_teacher,
    "export": _check_export,
}
"""The checks by name, for `only` and `skip`."""
