"""The checks that play episodes: verdicts, the solver, leaks, tools, metrics, replay and the teacher."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from avr_gym.core import references
from avr_gym.core.family import family_of
from avr_gym.core.metrics import declared
from avr_gym.core.task import DiscreteTask
from avr_gym.core.teacher import Habits, Teacher, call
from avr_gym.registry import task_type
from avr_gym.replies import REFLECT
from avr_gym.session import Session, score
from avr_gym.testing.measurements import earned_by, solved_share, solver_of
from avr_gym.testing.trial import Trial, answered, at_level, require, solution_of


def check_answers(trial: Trial) -> None:
    """The solution earns 1, and a wrong answer at most 0.5."""
    rng, any_wrong = np.random.default_rng(0), False
    for sessions in trial.sessions():
        for session, other in _with_the_next(sessions):
            task, puzzle, where = session.env.task, session.episode.puzzle, f"on {session.puzzle_id}"
            for source, given in _right_answers(session).items():
                played = answered(session, given)
                problem = f"{source} must be right and earn 1, but {where} it earns {played.reward}"
                require(played.episode.correct and played.reward == 1, f"{problem}: {played.episode.steps[-1].text}")
            for given in (task.sample_answer(rng), solution_of(other)):
                played = answered(session, given)
                step = played.episode.steps[-1]
                require(step.status == "answer", f"{given} is refused as malformed {where}: {step.text}")
                fair = played.reward == 1 if played.episode.correct else 0 <= played.reward <= 0.5
                require(fair, f"right earns 1 and wrong 0 to 0.5, but {given} earns {played.reward} {where}")
                task.view(puzzle, played.episode.answer)  # Reports show any answer, so this must not raise.
                any_wrong |= not played.episode.correct
    require(any_wrong, "`judge` takes every answer for right, also random ones and those of other puzzles")


def _right_answers(session: Session) -> dict[str, dict[str, Any]]:
    """By where they come from: the solution, and the puzzle's stored answer if that has the same fields."""
    solution, stored = solution_of(session), session.episode.puzzle.to_dict().get("answer")
    if isinstance(stored, dict) and stored.keys() == solution.keys():
        return {"`solution`": solution, '`to_dict()["answer"]`': stored}
    return {"`solution`": solution}


def _with_the_next(sessions: list[Session]) -> Iterator[tuple[Session, Session]]:
    return zip(sessions, [*sessions[1:], sessions[0]])


def check_solver(trial: Trial) -> None:
    """The family's first agent is right at every level and in every view."""
    solver = solver_of(trial.env_id)
    if solver is None:
        require(not family_of(task_type(trial.env_id).name), "the family's `agents` must start with a solver")
        return
    if issubclass(task_type(trial.env_id), DiscreteTask) and solver.env_ids and trial.env_id not in solver.env_ids:
        return  # A discrete variant may go without a solver.
    for settings in trial.views():
        for level, env in trial.by_level(settings):
            accuracy = solved_share(solver, env, trial.env_id, trial.puzzles)
            problem = (
                f"{solver.__name__} solves {accuracy:.0%} of the puzzles{at_level(level)} with the settings {settings}"
            )
            require(accuracy >= trial.min_solver_accuracy, problem)


def check_leaks(trial: Trial) -> None:
    """The prompt, the budget, `info` and the words of `reflect` give nothing of the answer away."""
    # For the views with and without text: whether each puzzle's statement holds its solution.
    spelled: dict[bool, list[bool]] = defaultdict(list)
    for sessions in trial.sessions():
        env, episodes = sessions[0].env, [session.episode for session in sessions]
        where = f"(see {sessions[0].puzzle_id})"
        # A difficulty among the settings may be a range, and then these sessions are of several levels.
        if env.task.ladder and "difficulty" not in trial.settings:
            same = all(episode.conditions == episodes[0].conditions for episode in episodes)
            require(same, f"the instructions and the budget must depend on the level alone, not on the puzzle {where}")
        texts = [episode.prompt.removeprefix(episode.conditions.prompt) for episode in episodes]
        if not env.task.shows_text and "view" in env.task.settings_type.model_fields:
            # It may differ by level, as the instructions do.
            same = len({episode.prompt for episode in episodes}) == len({one.conditions.prompt for one in episodes})
            require(same, f"`statement` must hold nothing of the puzzle in the image view {where}")
        spelled[env.task.shows_text] += [json.dumps(solution_of(one)) in text for one, text in zip(sessions, texts)]
        info = env.reset(options={"index": 0})[1]
        require(info.keys() == {"puzzle_id", "new_image", "ignored_actions"}, f"`info` has more than it may: {info}")
        if REFLECT in episodes[0].conditions.limits:
            _check_reflect(sessions)
    # At an easy level the answer may well repeat a part of the puzzle, so only all levels together tell.
    require(not any(map(all, spelled.values())), "`statement` spells out the solution of every puzzle")


def _check_reflect(sessions: list[Session]) -> None:
    """Each solution is drafted on its own puzzle and on the next one. No word may tell the two apart every time."""
    differences = []
    for session, other in _with_the_next(sessions):
        draft = solution_of(session)
        if not earned_by(other.env, [other.episode.puzzle], [draft]).accuracy:
            right, wrong = (
                set(one.restarted().reply(call(REFLECT, draft=draft)).text.split()) for one in (session, other)
            )
            differences.append(
                {("right", word) for word in right - wrong} | {("wrong", word) for word in wrong - right}
            )
    telling = set.intersection(*differences) if len(differences) > 1 else set()
    require(
        not telling, f"`reflect` tells whether a draft is right, by the words {sorted(word for _, word in telling)}"
    )


def check_tools(trial: Trial) -> None:
    """Each tool takes its own sample and leaves the picture alone, and its placebo tells nothing of the puzzle."""
    rng = np.random.default_rng(0)
    for sessions, placebos in zip(trial.sessions(), trial.sessions(placebo=True)):
        session = sessions[0]
        episode = session.episode
        for name in episode.conditions.limits:
            tool = session.env.tool_type(name)
            arguments = tool.sample(session.env.task, rng)
            if arguments is None or tool.limits_next_call or episode.conditions.max_steps < 2:
                continue  # There is no call that it must take.
            action, before = call(name, **arguments), episode.picture.copy()
            step = session.restarted().reply(action)
            require(step.status == "tool", f"{name} refuses its own `sample`, {arguments}: {step.text}")
            require(np.array_equal(before, episode.picture), f"{name} must draw on a copy of the picture")
            first, *others = (placebo.restarted().reply(action) for placebo in placebos)
            # Budgets may differ where the settings mix levels, so the last sentence, on the steps left, is left out.
            same = all(
                step.text.rpartition(". ")[0] == first.text.rpartition(". ")[0]
                and np.array_equal(step.image, first.image)  # type: ignore[arg-type]
                for step in others
            )
            require(same, f"the `placebo` of {name} must return the same on every puzzle")


def check_metrics(trial: Trial) -> None:
    """A verdict has the declared metrics and no others, and a puzzle's traits are lists of words."""
    rng = np.random.default_rng(0)
    for session in trial.each_session():
        task = session.env.task
        metrics = declared(task.metrics)
        for given in (solution_of(session), task.sample_answer(rng)):
            values = answered(session, given).give_up().metrics
            undeclared = sorted(values.keys() - {metric.name for metric in metrics})
            require(not undeclared, f"`judge` returns metrics that the task's `metrics` does not declare: {undeclared}")
            require(all(map(math.isfinite, values.values())), f"a metric must be a finite number: {values}")
            missing = sorted(session.restarted().give_up().metrics.keys() - values.keys())
            require(not missing, f"`judge` must return {missing}, or their `unanswered` must be None")
        groups = session.episode.puzzle.traits()
        words = all(
            isinstance(names, list) and all(isinstance(name, str) for name in names) for names in groups.values()
        )
        require(words, f"`traits` must give a list of words for each kind, not {groups}")


def check_score(trial: Trial) -> None:
    """The id alone gives back the puzzle, and with the replies the reward."""
    rng = np.random.default_rng(0)
    passed = {name: value for name, value in trial.settings.items() if name in ("reward", "tools", "prompt")}
    for session in trial.each_session():
        again = Session.from_id(session.puzzle_id, **passed)
        same = again.puzzle_id == session.puzzle_id and again.episode.puzzle.digest() == session.episode.puzzle.digest()
        require(same, f"{session.puzzle_id} gives another puzzle: a control must read back as it is written")
        for given in (solution_of(session), session.env.task.sample_answer(rng)):
            played = answered(session, given)
            paid = score(session.puzzle_id, played.replies, **passed)
            require(paid == played.reward, f"`score` pays {paid} and `step` {played.reward} on {session.puzzle_id}")


def check_teacher(trial: Trial) -> None:
    """Traces keep within the budget and end in a right answer."""
    if issubclass(task_type(trial.env_id), DiscreteTask):
        return  # Its actions are numbers, and traces are text.
    family = family_of(task_type(trial.env_id).name)
    teacher = references.load(family.reference(family.teacher)) if family and family.teacher else Teacher
    for session in trial.each_session():
        for habits in (Habits(tools="never"), Habits(tools="always", reflect=1, corrected=0.5)):
            played = session.restarted()
            for reply in teacher(session.env.task, habits).write(played.episode, True):
                step = played.reply(reply)
                require(step.status in ("tool", "answer"), f"a trace of {session.puzzle_id} is told: {step.text}")
            require(played.episode.correct, f"a trace of {session.puzzle_id} does not end in a right answer")
