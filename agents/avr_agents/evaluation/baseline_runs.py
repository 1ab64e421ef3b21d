"""Chance and the solver's ceiling for a run: `random` and the family's solver, played on its puzzles and settings."""

import math
import tempfile
from pathlib import Path
from typing import Any

from avr_agents.analysis.scores import MAJORITY, PASS, JoinedScores
from avr_agents.analysis.summary import Estimates, Summary, estimate_of
from avr_agents.evaluation.plan import EvalOptions, EvalPlan, PuzzleList
from avr_agents.evaluation.rescoring import score_run
from avr_agents.evaluation.runner import run_plan
from avr_agents.loading import RANDOM, model_free_agents
from avr_agents.runs.reader import Run
from avr_agents.runs.records import Record
from avr_agents.runs.replay import replay_settings
from avr_gym.core.errors import UserError
from avr_gym.core.family import family_of
from avr_gym.registry import task_type

CHANCE, CEILING = "chance", "solver's ceiling"

_EPISODES_OF_CHANCE, _MOST_REPEATS = 500, 10
"""Few puzzles are guessed at several times, so that the luck of one round does not pass for chance."""


def baseline_agents(env_id: str) -> dict[str, str]:
    """The agent behind each baseline of an environment. One that its family's solver does not play has only chance."""
    family = family_of(task_type(env_id).name)
    solver = next(iter(family.agents), None) if family else None
    return ({CEILING: solver} if solver and solver in model_free_agents(env_id) else {}) | {CHANCE: RANDOM}


def measure_baseline(run: Run, agent: str, source: Path | None = None, progress: bool = False) -> Summary:
    """The summary of an agent with no model on exactly the puzzles that a run has played, under its settings.

    Nothing is kept on disk. Raises `UserError` if those puzzles cannot be played here.

    Args:
        run: A run with at least one episode.
        agent: Such as `random` or `solver`.
        source: Where the run's data set is, if it is no longer where the run found it.
        progress: Show a bar, in a terminal or a notebook.
    """
    stored, indices = run.settings, set(run.scores.index.tolist())
    settings: dict[str, Any] = replay_settings(stored, run.path)
    if source is not None and not Path(settings.get("source", ".")).exists():
        settings["source"] = str(source)
    # A run may come from anyone, so a reward that is code is not run.
    if isinstance(reward := stored["env_settings"].get("reward"), str) and ":" not in reward:
        settings["reward"] = reward
    repeats = run.scores.repeats
    if agent == RANDOM:
        repeats = max(repeats, min(math.ceil(_EPISODES_OF_CHANCE / len(indices)), _MOST_REPEATS))
    options = {"agent": agent, "env": stored["env_id"], "env_settings": settings, "episodes": stored["episodes"]}
    options |= {"runs": repeats if agent == RANDOM else 1, "balance": stored["setup"].get("balance")}
    plan = EvalPlan(EvalOptions.read(options), stored.get("start", 0))
    if stored["order"] != plan.puzzles.order:
        plan.puzzles = PuzzleList(plan.options.env_id, plan.env_settings, plan.options.balance, stored["order"])
    with tempfile.TemporaryDirectory() as scratch:
        summary = run_plan(plan, Path(scratch), indices=indices, progress=progress).summary
        if Run(scratch).scores.puzzles.tobytes() != run.scores.puzzles.tobytes():
            raise UserError(f"the settings of {run.path} give other puzzles today")
        if run.scores.has_slow_numbers:
            summary = score_run(scratch, lpips=True, progress=progress)
        if agent == RANDOM:
            summary["figures"] |= _derived_from_rounds(Run(scratch), run.scores.repeats)
    figures = summary["figures"]
    if plan.settings["setup"]["reward"] != stored["setup"].get("reward"):
        figures["reward"] = summary["reward"] = None
    # Its own number of repeats means nothing to a reader. pass@k is given for the numbers that other runs may have.
    kept = {key: estimate for key, estimate in figures.items() if not key.startswith((PASS, MAJORITY))}
    summary["figures"] = kept | {f"{PASS}{k}": estimate for k, estimate in summary["pass_at"].items()}
    summary["best_of_n"] = {"n": 1, "accuracy": None}
    return summary


def _derived_from_rounds(chance: Run, repeats: int) -> Estimates:
    """The task's metrics of a whole run, from rounds of so many repeats. The best of ten guesses is not chance."""
    rounds: list[list[Record]] = [[] for _ in range(chance.scores.repeats // repeats)]
    for record in chance.episodes():
        number, run = divmod(record["run"], repeats)
        if number < len(rounds):
            rounds[number].append(record | {"run": run})
    scores = JoinedScores(rounds, chance.scores.declarations)
    return {key: estimate_of(scores, key) for key in scores.derived}
