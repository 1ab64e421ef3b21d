"""Runs a PPO recipe in rounds, each ending with a checkpoint from which the run can go on."""

import inspect
import shutil
import time
from pathlib import Path
from typing import Any, Literal

import gymnasium as gym
import torch
from pydantic import NonNegativeInt, PositiveInt
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecMonitor

import avr_gym
from avr_agents.baselines.policy import CHECKPOINT_FORMAT, LATEST, RECORD, WEIGHTS, load
from avr_gym.core.errors import UserError, unknown
from avr_gym.core.randomness import stable_hash
from avr_gym.core.settings import Settings
from avr_gym.runtime.files import atomic
from avr_gym.runtime.locks import locked
from avr_gym.runtime.resume import check_same
from avr_training import curves
from avr_training.ppo.networks import CellPolicy, ChoicePolicy
from avr_training.puzzles import training_settings
from avr_training.recipes import RECIPE_NAME, Report, unreported

_POLICIES = {"cells": CellPolicy, "choices": ChoicePolicy, "cnn": "CnnPolicy", "mlp": "MlpPolicy"}
_SET_BY_US = {"policy", "env", "seed", "device", "tensorboard_log", "verbose", "_init_setup_model"}
_MAY_CHANGE = {"steps", "checkpoint_every", "threads", "device"}


class PPORecipe(Settings):
    """docs/ppo.md explains each setting."""

    env: str
    env_settings: dict[str, Any] = {}  # noqa: RUF012
    policy: Literal["cells", "choices", "cnn", "mlp"] = "cnn"
    steps: PositiveInt
    envs: PositiveInt = 64
    checkpoint_every: PositiveInt = 20_000
    seed: NonNegativeInt = 0
    threads: PositiveInt = 1
    device: str = "auto"
    ppo: dict[str, bool | int | float | dict[str, Any] | None] = {}  # noqa: RUF012
    """Arguments of `stable_baselines3.PPO`."""


class _Curve(BaseCallback):
    """Adds a point for the episodes of each rollout, to the checkpoint's record and to TensorBoard."""

    def __init__(self, series: dict[str, list[tuple[float, float]]]) -> None:
        super().__init__()
        self.series = series
        self._ended: list[tuple[float, ...]] = []

    def _on_step(self) -> bool:
        ended = (info for info in self.locals["infos"] if "episode" in info)
        self._ended += [(info["correct"], info["episode"]["r"], info["episode"]["l"]) for info in ended]
        return True

    def _on_rollout_end(self) -> None:
        for name, values in zip(("accuracy", "reward", "length"), zip(*self._ended)):
            mean = float(sum(values) / len(values))
            self.series.setdefault(name, []).append((self.num_timesteps, mean))
            self.logger.record(f"episodes/{name}", mean)
        self._ended = []


def train(recipe: dict[str, Any], out: Path, report: Report = unreported) -> None:
    """Train to the recipe's `steps`, or go on from the last checkpoint in `out`.

    Args:
        recipe: A recipe, as `avr_training.recipes.load` gives it.
        out: The folder for the model, its checkpoints and its logs.
        report: Is given each line that tells how the run goes.
    """
    settings, out = PPORecipe.read(recipe), Path(out)
    torch.set_num_threads(settings.threads)
    envs = _environments(settings)
    model = _start(settings, envs)
    with locked(out):
        if (out / RECIPE_NAME).exists():
            raise UserError(f"{out} holds a run of SFT or GRPO; choose another --out")
        if (out / WEIGHTS).exists():
            raise UserError(f"{out} holds a supervised network or another model; choose another --out")
        _learn(_resume(settings, out) if (out / LATEST).exists() else model, settings, envs, out, report)


def _learn(model: PPO, settings: PPORecipe, envs: VecEnv, out: Path, report: Report) -> None:
    (out / "checkpoints").mkdir(parents=True, exist_ok=True)
    model.set_logger(configure(str(out / "logs"), ["tensorboard"]))
    series = getattr(model, RECORD)["curve"]
    began = time.monotonic()
    try:
        while model.num_timesteps < settings.steps:
            # Each round is seeded afresh, so a resumed run meets new puzzles, and the very ones of an unbroken run.
            model.set_env(envs)
            model.set_random_seed(stable_hash(f"{settings.seed}/{model.num_timesteps}") % 2**31)
            steps = min(settings.checkpoint_every, settings.steps - model.num_timesteps)
            model.learn(steps, _Curve(series), reset_num_timesteps=False)
            _save(model, out)
            accuracy = f"accuracy {series['accuracy'][-1][1]:.1%}" if series else "no episode has ended"
            report(f"{model.num_timesteps:,} of {settings.steps:,} steps, {time.monotonic() - began:.0f} s: {accuracy}")
    finally:
        model.logger.close()
    curves.plot(series, out / "curve.png", "steps")
    report(f"Evaluate it with: avr-gym eval {settings.env} --agent policy --model sb3/{out} --out RUN")


def _environments(settings: PPORecipe) -> VecEnv:
    def make() -> gym.Env:
        env = avr_gym.make(settings.env, **training_settings(settings.env_settings))
        if not isinstance(env.action_space, gym.spaces.Discrete):
            raise UserError(f"PPO needs discrete actions, and those of {settings.env} are text")
        return env

    return VecMonitor(DummyVecEnv([make] * settings.envs))


def _start(settings: PPORecipe, envs: VecEnv) -> PPO:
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
    setattr(model, RECORD, {"format": CHECKPOINT_FORMAT, "recipe": settings.model_dump(mode="json"), "curve": {}})
    return model


def _resume(settings: PPORecipe, out: Path) -> PPO:
    model = load(out, settings.device)
    if not hasattr(model, RECORD):
        raise UserError(f"{out / LATEST} was not trained from a recipe; choose another --out")
    check_same(out, getattr(model, RECORD)["recipe"], settings.model_dump(mode="json"), _MAY_CHANGE)
    return model


def _save(model: PPO, out: Path) -> None:
    checkpoint = out / "checkpoints" / f"{model.num_timesteps}.zip"
    with atomic(checkpoint) as scratch, scratch.open("wb") as file:
        model.save(file)
    with atomic(out / LATEST) as scratch:
        shutil.copyfile(checkpoint, scratch)
