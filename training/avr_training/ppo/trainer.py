"""Runs a PPO recipe in rounds, each ending with a checkpoint from which the run can go on."""

import inspect
import shutil
import time
from collections import defaultdict
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch
from pydantic import NonNegativeInt, PositiveInt
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecMonitor

from avr_agents.baselines.policy import CHECKPOINT_FORMAT, LATEST, RECORD, WEIGHTS, load
from avr_gym.core.errors import UserError, unknown
from avr_gym.core.randomness import stable_hash
from avr_gym.core.settings import Settings
from avr_gym.curriculum import CurriculumSettings
from avr_gym.mixture import Mixture, Rows
from avr_gym.runtime.files import atomic
from avr_gym.runtime.locks import locked
from avr_gym.runtime.resume import check_same
from avr_training import curves
from avr_training.levels import Levels, within_levels
from avr_training.ppo.mixing import MixedEnv, discrete_envs, settings_of_play
from avr_training.ppo.networks import CellPolicy, ChoicePolicy
from avr_training.puzzles import BY_ROW, figure_names
from avr_training.recipes import RECIPE_NAME, Report, eval_command, named_envs, unreported

_POLICIES = {"cells": CellPolicy, "choices": ChoicePolicy, "cnn": "CnnPolicy", "mlp": "MlpPolicy"}
_SET_BY_US = {"policy", "env", "seed", "device", "tensorboard_log", "verbose", "_init_setup_model"}
_MAY_CHANGE = {"steps", "checkpoint_every", "threads", "device"}


class PPORecipe(Settings):
    """docs/ppo.md explains each setting."""

    env: str | None = None
    mixture: Rows | None = None
    env_settings: dict[str, Any] = {}  # noqa: RUF012
    curriculum: CurriculumSettings | None = None
    policy: Literal["cells", "choices", "cnn", "mlp"] = "cnn"
    steps: PositiveInt
    envs: PositiveInt = 64
    checkpoint_every: PositiveInt = 20_000
    seed: NonNegativeInt = 0
    threads: PositiveInt = 1
    device: str = "auto"
    ppo: dict[str, bool | int | float | dict[str, Any] | None] = {}  # noqa: RUF012
    """Arguments of `stable_baselines3.PPO`."""

    def rows(self) -> Mixture:
        named = named_envs(self.env, self.mixture)
        if named is None:
            raise UserError("a recipe has either `env` or `mixture`, and this has neither")
        mixture = Mixture.of(named, self.env_settings)
        return within_levels(mixture, self.curriculum) if self.curriculum else mixture

    def recorded(self, mixture: Mixture) -> dict[str, Any]:
        """What a checkpoint keeps. The agent `policy` takes its settings from `env_settings`."""
        return self.model_dump(mode="json") | {"env_settings": self.env_settings | settings_of_play(mixture)[0]}


class _Curve(BaseCallback):
    """Adds a point for the episodes of each rollout, to the checkpoint's record and to TensorBoard."""

    def __init__(self, series: dict[str, list[tuple[float, float]]], names: list[str], levels: Levels | None) -> None:
        super().__init__()
        self.series, self._names, self._levels = series, names, levels
        self._ended: dict[str, list[float]] = defaultdict(list)

    def _on_step(self) -> bool:
        for info in self.locals["infos"]:
            if "episode" in info:
                figures = {"accuracy": info["correct"], "reward": info["episode"]["r"], "length": info["episode"]["l"]}
                figures |= dict.fromkeys(
                    figure_names(self._names[info["row"]], info["level"], "accuracy"), info["correct"]
                )
                for name, value in figures.items():
                    self._ended[name].append(value)
        return True

    def _on_rollout_end(self) -> None:
        means = {name: float(sum(values) / len(values)) for name, values in self._ended.items()}
        for name, mean in (means | (self._levels.figures() if self._levels else {})).items():
            self.series.setdefault(name, []).append((self.num_timesteps, mean))
            self.logger.record(name if name.startswith(BY_ROW) else f"episodes/{name}", mean)
        self._ended.clear()


class _Puzzles(NamedTuple):
    """What a run plays."""

    mixture: Mixture
    levels: Levels | None
    envs: VecEnv


def train(recipe: dict[str, Any], out: Path, report: Report = unreported) -> None:
    """Train to the recipe's `steps`, or go on from the last checkpoint in `out`.

    Args:
        recipe: A recipe, as `avr_training.recipes.load` gives it.
        out: The folder for the model, its checkpoints and its logs.
        report: Is given each line that tells how the run goes.
    """
    settings, out = PPORecipe.read(recipe), Path(out)
    torch.set_num_threads(settings.threads)
    puzzles = _puzzles(settings)
    recorded = settings.recorded(puzzles.mixture)
    model = _start(settings, puzzles.envs, recorded)
    with locked(out):
        if (out / RECIPE_NAME).exists():
            raise UserError(f"{out} holds a run of SFT or GRPO; choose another --out")
        if (out / WEIGHTS).exists():
            raise UserError(f"{out} holds a supervised network or another model; choose another --out")
        _learn(_resume(settings, out, recorded) if (out / LATEST).exists() else model, settings, puzzles, out, report)


def _learn(model: PPO, settings: PPORecipe, puzzles: _Puzzles, out: Path, report: Report) -> None:
    (out / "checkpoints").mkdir(parents=True, exist_ok=True)
    model.set_logger(configure(str(out / "logs"), ["tensorboard"]))
    (mixture, levels, envs), record = puzzles, getattr(model, RECORD)
    series = record["curve"]
    if levels and "levels" in record:
        levels.state = record["levels"]
    began = time.monotonic()
    try:
        while model.num_timesteps < settings.steps:
            # Each round is seeded afresh, so a resumed run meets new puzzles, and the very ones of an unbroken run.
            model.set_env(envs)
            model.set_random_seed(stable_hash(f"{settings.seed}/{model.num_timesteps}") % 2**31)
            steps = min(settings.checkpoint_every, settings.steps - model.num_timesteps)
            model.learn(steps, _Curve(series, mixture.names, levels), reset_num_timesteps=False)
            if levels:
                record["levels"] = levels.state
            _save(model, out)
            accuracy = f"accuracy {series['accuracy'][-1][1]:.1%}" if "accuracy" in series else "no episode has ended"
            report(f"{model.num_timesteps:,} of {settings.steps:,} steps, {time.monotonic() - began:.0f} s: {accuracy}")
    finally:
        model.logger.close()
    curves.plot({name: series[name] for name in series if not name.startswith(BY_ROW)}, out / "curve.png", "steps")
    curves.plot_families(series, "accuracy", out, "steps")
    for env_id in dict.fromkeys(row.env for row in mixture):
        report(f"Evaluate it with: {eval_command(env_id, 'policy', f'sb3/{out}', {})} --out RUN")


def _puzzles(settings: PPORecipe) -> _Puzzles:
    mixture, curriculum = settings.rows(), settings.curriculum
    levels = Levels(mixture.names, discrete_envs(mixture), curriculum, grouped=False) if curriculum else None
    envs = DummyVecEnv([lambda: MixedEnv(discrete_envs(mixture), mixture.shares, levels)] * settings.envs)
    return _Puzzles(mixture, levels, VecMonitor(envs))


def _start(settings: PPORecipe, envs: VecEnv, recorded: dict[str, Any]) -> PPO:
    valid = [name for name in inspect.signature(PPO).parameters if name not in _SET_BY_US]
    for name in settings.ppo.keys() - valid:
        raise unknown("ppo setting", name, valid)
    options = {"n_steps": 8} | settings.ppo
    try:
        model = PPO(_POLICIES[settings.policy], envs, seed=settings.seed, device=settings.device, **options)
    except UserError:
        raise
    except (AssertionError, RuntimeError, TypeError, ValueError) as error:
        raise UserError(f"Stable-Baselines3 refuses the recipe: {str(error).splitlines()[0]}") from error
    setattr(model, RECORD, {"format": CHECKPOINT_FORMAT, "recipe": recorded, "curve": {}})
    return model


def _resume(settings: PPORecipe, out: Path, recorded: dict[str, Any]) -> PPO:
    model = load(out, settings.device)
    if not hasattr(model, RECORD):
        raise UserError(f"{out / LATEST} was not trained from a recipe; choose another --out")
    check_same(out, getattr(model, RECORD)["recipe"], recorded, _MAY_CHANGE)
    return model


def _save(model: PPO, out: Path) -> None:
    checkpoint = out / "checkpoints" / f"{model.num_timesteps}.zip"
    with atomic(checkpoint) as scratch, scratch.open("wb") as file:
        model.save(file)
    with atomic(out / LATEST) as scratch:
        shutil.copyfile(checkpoint, scratch)
