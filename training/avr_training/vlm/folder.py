"""The folder of an SFT or GRPO run: its recipe, checkpoints, logs, curve and, at the end, the model itself."""

import json
import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers import TrainerCallback

from avr_agents.model_folders import RECORD_NAME, ModelRecord, TrainedStage, settings_of_format_1
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import DataError, UserError
from avr_gym.runtime.files import write_json
from avr_gym.runtime.locks import locked
from avr_gym.runtime.resume import check_same
from avr_training import curves
from avr_training.recipes import RECIPE_NAME, Report
from avr_training.vlm.models import Learner
from avr_training.vlm.recipe import Stage, VLMRecipe

FORMAT = 2
_FREE_ON_RESUME = ("*.max_steps", "*.save_*", "*.logging_*", "*.dataloader_*", "*.report_to", "*.disable_tqdm")
_PLOTTED = {
    "sft": ("loss", "mean_token_accuracy", "learning_rate"),
    "grpo": ("reward", "episode/accuracy", "entropy", "reward_terms/*", "calls/*"),
}


@contextmanager
def opened(stage: Stage, recipe: VLMRecipe, out: Path, arguments: Any, report: Report) -> Iterator["TrainingFolder"]:
    """The run in `out`, which must be new or this same run, and which no other command may write meanwhile."""
    if not (out / RECIPE_NAME).is_file() and out.exists() and any(entry.name[0] != "." for entry in out.iterdir()):
        raise UserError(f"{out} is not empty and holds no training run; choose another --out")
    # The first process holds the lock for all of a launch.
    with locked(out) if arguments.process_index == 0 else nullcontext():
        yield TrainingFolder(stage, recipe, out, report)


class TrainingFolder(TrainerCallback):
    """Keeps a run's folder up to date."""

    def __init__(self, stage: Stage, recipe: VLMRecipe, out: Path, report: Report) -> None:
        self._stage, self._out, self._report = stage, out, report
        whole = [path.parent for path in out.glob(f"checkpoints/checkpoint-*/{RECORD_NAME}")]
        self.checkpoint = max(whole, key=lambda path: int(path.name.rpartition("-")[2]), default=None)
        # A run with no checkpoint has nothing to lose, so a recipe that failed can be mended and started again.
        begun = ModelRecord.read(self.checkpoint or out)
        self.recipe = self._resumed(recipe) if begun else recipe
        earlier = ModelRecord.read(Path(recipe.model)) if recipe.model else None
        if begun and begun.format > 1:
            self._earlier_stages = begun.stages[:-1]
        else:
            self._earlier_stages = earlier.stages if earlier else []
        seen = begun or earlier
        kept = seen.kept_prompt(recipe.env_id, self.recipe.env_settings) if seen else {}
        self.env_settings = self.recipe.env_settings | kept
        """The recipe's, with the prompt that the model has seen so far if it still fits."""

    def finished(self, arguments: Any) -> bool:
        done = ModelRecord.read(self._out)
        if done is None or done.steps < arguments.max_steps:
            return False
        self._report(f"{self._out} has already been trained for {done.steps:,} steps.")
        return True

    def train(self, trainer: Any, learner: Learner, env: PuzzleEnv) -> None:
        recipe, out = self.recipe, self._out
        this_stage = TrainedStage(env_id=recipe.env_id, env_settings=recipe.env_settings)
        playing = {"result_role": "tool", "pass_tools": learner.takes_tools, "max_tokens": recipe.max_tokens}
        described = ModelRecord.of_training(env, [*self._earlier_stages, this_stage])
        self._record = described.model_copy(update=playing | {"stage": self._stage})
        trainer.add_callback(self)
        try:
            with _resumable(learner.model):
                trainer.train(resume_from_checkpoint=self.checkpoint and str(self.checkpoint))
            self._save_model(trainer)
        except KeyboardInterrupt:
            raise UserError("interrupted; run the same command again to go on from the last checkpoint") from None
        except SafetensorError as error:
            raise DataError(out, f"{error}; the last whole checkpoint is intact") from None
        if trainer.is_world_process_zero():
            if not_kept := [name for name in recipe.env_settings if name not in self._record.trained_on]:
                self._report(
                    f"An earlier stage did not keep to this one's {', '.join(not_kept)}, so nothing is held out by it."
                )
            self._report(f"Saved {out}. To test it on puzzles like those of its training:\n  {self._eval_command()}")

    def claim(self, arguments: Any) -> None:
        """Mark the folder as this run's, before the trainer writes into it."""
        os.environ["TENSORBOARD_LOGGING_DIR"] = str(self._out / "tensorboard")
        with arguments.main_process_first():
            if arguments.should_save:
                self._out.mkdir(parents=True, exist_ok=True)
                write_json(
                    self._out / RECIPE_NAME, {"format": FORMAT, "recipe": _settings_of(self._stage, self.recipe)}
                )

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if args.should_save:
            # This comes last, so it also marks the checkpoint as whole.
            checkpoint = Path(args.output_dir) / f"checkpoint-{state.global_step}"
            self._record.model_copy(update={"steps": state.global_step}).write(checkpoint)
            self._write_log(state.log_history)

    def _eval_command(self) -> str:
        settings = self._record.trained_on
        settings = settings | {"split": "test" if settings.get("source") else None, "reward": None}
        command = ["avr-gym", "eval", self.recipe.env_id, "--agent", "foresight", "--model", f"hf/{self._out}"]
        for name, value in settings.items():
            if value is not None and name not in self._record.env_settings:
                command += ["--set", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]
        return shlex.join(command)

    def _resumed(self, recipe: VLMRecipe) -> VLMRecipe:
        """The recipe to go on with, which must be the one that the run began with."""
        path = self._out / RECIPE_NAME
        try:
            stored = json.loads(path.read_bytes())
            settings = stored["recipe"]
            if stored["format"] == 1:
                settings["env_settings"] = settings_of_format_1(settings["env_settings"])
            # Reading it again fills in the defaults of settings that were added after it was written.
            stage, before = settings.pop("stage"), VLMRecipe.read(settings)
            then = _settings_of(stage, before)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise DataError(path, "is damaged, or a later avr-gym wrote it") from None
        recipe = recipe.after(before.env_settings)
        check_same(self._out, then, _settings_of(self._stage, recipe), _FREE_ON_RESUME)
        return recipe

    def _save_model(self, trainer: Any) -> None:
        """Write an ordinary model folder, with any LoRA adapter merged in, and move it into place once it is whole."""
        staging = self._out / ".saving"
        if self.recipe.lora is None:
            trainer.save_model(str(staging))
        elif trainer.args.should_save:
            trainer.accelerator.unwrap_model(trainer.model).merge_and_unload().save_pretrained(staging)
            trainer.processing_class.save_pretrained(staging)
        if trainer.args.should_save:
            (staging / "training_args.bin").unlink(missing_ok=True)
            for path in staging.iterdir():
                path.replace(self._out / path.name)
            shutil.rmtree(staging)
            self._write_log(trainer.state.log_history)
            self._record.model_copy(update={"steps": trainer.state.global_step}).write(self._out)

    def _write_log(self, history: Any) -> None:
        write_json(self._out / "log.json", history)
        logged = list(dict.fromkeys(name for line in history for name in line))
        names = [name for pattern in _PLOTTED[self._stage] for name in logged if fnmatch(name, pattern)]
        series = {name: [(line["step"], line[name]) for line in history if name in line] for name in names}
        curves.plot(series, self._out / "curve.png", "step")


@contextmanager
def _resumable(model: Any) -> Iterator[None]:
    """Save weights under the names that they have in memory.

    By default transformers saves LLaVA and others under older names, which `Trainer` then passes over when it resumes:
    it would go on from the starting weights, with only a warning.
    """
    model.save_pretrained = partial(model.save_pretrained, save_original_format=False)
    try:
        yield
    finally:
        del model.save_pretrained


def _settings_of(stage: Stage, recipe: VLMRecipe) -> dict[str, Any]:
    other = {"sft": {"grpo"}, "grpo": {"sft"}}[stage]
    return {"stage": stage, **recipe.model_dump(mode="json", exclude=other, exclude_none=True)}
