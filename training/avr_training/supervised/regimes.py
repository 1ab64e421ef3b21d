"""Trains one network for each held-out regime, and tests it on the rules that it has seen and on those it has not."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

import avr_gym
from avr_agents.analysis.statistics import Estimate
from avr_agents.evaluation.plan import EvalOptions, EvalPlan
from avr_agents.evaluation.runner import run_plan
from avr_agents.reports.exports import to_csv
from avr_gym.core.errors import UserError, unknown
from avr_gym.core.randomness import SPLITS
from avr_gym.runtime.files import atomic
from avr_training.puzzles import training_settings
from avr_training.recipes import Report, unreported
from avr_training.supervised.recipe import SupervisedRecipe
from avr_training.supervised.trainer import Training

TABLE = "regimes.csv"


class RegimeResult(NamedTuple):
    """The accuracies of the network that was trained under one regime."""

    regime: str
    steps: int
    val: Estimate
    """On new puzzles with the rules of its training."""
    test: Estimate
    """On puzzles with the held-out rules."""


def regime_table(
    recipe: dict[str, Any], out: Path, regimes: Sequence[str] = (), episodes: int = 2000, report: Report = unreported
) -> list[RegimeResult]:
    """Train and evaluate whatever `out` still lacks, and write the table there.

    Args:
        recipe: A supervised recipe that sets no regime, as `avr_training.recipes.load` gives it.
        out: Gets a folder for each regime, with its model and its two runs.
        regimes: Their names. By default, all that the recipe's puzzles allow.
        episodes: Puzzles of the val split and of the test split; of a source, at most all that it has.
        report: Is given each line that tells how it goes.
    """
    settings, out, results = SupervisedRecipe.read(recipe), Path(out), []
    for regime, sizes in _playable(settings, regimes, report).items():
        report(f"Regime {regime}")
        under = settings.model_copy(update={"env_settings": settings.env_settings | {"regime": regime}})
        model = out / regime / "model"
        steps = Training(under).run(model, report)
        # The runs are named for the steps, so a model that was trained further is tested again.
        val, test = (
            _accuracy(under, model, split, min(episodes, sizes[split] or episodes), out / regime / f"{split}-{steps}")
            for split in ("val", "test")
        )
        results.append(RegimeResult(regime, steps, val, test))
    with atomic(out / TABLE) as scratch:
        scratch.write_text(to_csv([_row(result) for result in results]), encoding="utf-8")
    return results


def _playable(recipe: SupervisedRecipe, asked: Sequence[str], report: Report) -> dict[str, dict[str, int | None]]:
    """The regimes to train under, each with the sizes of its splits. All are checked before any is trained."""
    if recipe.env_settings.get("regime") is not None:
        raise UserError("the recipe sets a regime itself; leave that out, and choose regimes with --regime")
    task = avr_gym.make(recipe.env, **training_settings(recipe.env_settings)).task
    control = task.controls_type.model_fields.get("regime")
    known = list(_literals(control.annotation)) if control else []
    if not known:
        raise UserError(f"{recipe.env} has no held-out regimes")
    playable = {}
    for regime in asked or known:
        if regime not in known:
            raise unknown("regime", regime, known)
        settings = recipe.env_settings | {"regime": regime}
        try:
            playable[regime] = {
                str(split): avr_gym.make(recipe.env, **settings | {"split": split}).num_puzzles for split in SPLITS
            }
        except UserError as error:
            if asked:
                raise
            report(f"The regime {regime} is left out: {error}")
    if not playable:
        raise UserError("the recipe's env_settings allow none of the regimes")
    return playable


def _literals(annotation: Any) -> Iterator[str]:
    if get_origin(annotation) is Literal:
        yield from get_args(annotation)
    else:
        for part in get_args(annotation):
            yield from _literals(part)


def _accuracy(recipe: SupervisedRecipe, model: Path, split: str, episodes: int, folder: Path) -> Estimate:
    settings = recipe.env_settings | {"split": split}
    options = EvalOptions(
        agent="policy", model=str(model.resolve()), env=recipe.env, env_settings=settings, episodes=episodes
    )
    accuracy = run_plan(EvalPlan(options), folder, progress=False).summary["figures"]["accuracy"]
    assert accuracy is not None
    return accuracy


def _row(result: RegimeResult) -> dict[str, Any]:
    row: dict[str, Any] = {"regime": result.regime, "steps": result.steps}
    for split, estimate in (("val", result.val), ("test", result.test)):
        row |= {split: estimate["value"], f"{split}_low": estimate["low"], f"{split}_high": estimate["high"]}
        row[f"{split}_puzzles"] = estimate["n"]
    return row
