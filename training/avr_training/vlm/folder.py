"""The folder of an SFT or GRPO run: its recipe, checkpoints, logs, curve and, at the end, the model itself."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers import PrinterCallback, ProgressCallback, TrainerCallback

from avr_agents.model_folders import RECORD_NAME, ModelRecord, TrainedRow, settings_of_format_1
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import DataError, UserError
from avr_gym.mixture import Mixture
from avr_gym.runtime.files import write_json
from avr_gym.runtime.locks import locked
from avr_gym.runtime.resume import check_same
from avr_training import curves
from avr_training.puzzles import BY_ROW
from avr_training.recipes import RECIPE_NAME, Report, eval_command
from avr_training.vlm import sharding
from avr_training.vlm.models import Learner
from avr_training.vlm.recipe import Stage, VLMRecipe

FORMAT = 2
_FREE_ON_RESUME = [
    f"{stage}.{name}"
    for stage in ("sft", "grpo")
    for name in ("max_steps", "save_*", "logging_*", "dataloader_*", "report_to", "disable_tqdm")
]
_PLOTTED = {
    "sft": ("loss", "mean_token_accuracy", "learning_rate"),
    "grpo": ("reward", "episode/accuracy", "entropy", "reward_terms/*", "calls/*"),
}
_PLOTTED_BY_ROW = {"sft": "exact", "grpo": "accuracy"}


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
        self._drawn_at: int | None = None
        whole = [path.parent for path in out.glob(f"checkpoints/checkpoint-*/{RECORD_NAME}")]
        self.checkpoint = max(whole, key=lambda path: int(path.name.rpartition("-")[2]), default=None)
        # A run with no checkpoint has nothing to lose, so a recipe that failed can be mended and started again.
        begun = ModelRecord.read(self.checkpoint or out)
        self.recipe = self._resumed(recipe) if begun else recipe
        earlier = ModelRecord.read(Path(recipe.model)) if recipe.model else None
        # The model that a run started from may be gone by the time that it is resumed.
        self._before = begun.model_copy(update={"stages": begun.stages[:-1]}) if begun and begun.format > 1 else earlier
        seen = begun or earlier
        self.mixture = Mixture(
            row.changed(settings=row.settings | (seen.kept_prompt(row.env, row.settings) if seen else {}))
            for row in self.recipe.rows
        )
        """The recipe's, each row with the prompt that the model has seen so far if it still fits."""

    def finished(self, arguments: Any) -> bool:
        done = ModelRecord.read(self._out)
        if done is None or done.steps < arguments.max_steps:
            return False
        self._report(f"{self._out} has already been trained for {done.steps:,} steps.")
        return True

    def train(self, trainer: Any, learner: Learner, envs: Sequence[PuzzleEnv]) -> None:
        recipe, out = self.recipe, self._out
        playing = {"result_role": "tool", "pass_tools": learner.takes_tools, "max_tokens": recipe.max_tokens}
        described = ModelRecord.of_training(recipe.rows, envs, self._before)
        self._record = described.model_copy(update=playing | {"stage": self._stage})
        printer = trainer.pop_callback(ProgressCallback) or trainer.pop_callback(PrinterCallback)
        trainer.add_callback(self)
        trainer.add_callback(printer)
        try:
            with _resumable(learner.model):
                trainer.train(resume_from_checkpoint=self.checkpoint and str(self.checkpoint))
            self._save_model(trainer)
        except KeyboardInterrupt:
            raise UserError("interrupted; run the same command again to go on from the last checkpoint") from None
        except SafetensorError as error:
            raise DataError(out, f"{error}; the last whole checkpoint is intact") from None
        if trainer.is_world_process_zero():
            rows = self._record.rows[: len(envs)]
            for name, row in zip(self.mixture.names, rows):
                if not_kept := ", ".join(name for name in row.settings if name not in row.trained_on):
                    self._report(
                        f"{name}: nothing is held out by {not_kept}, which another row or stage set otherwise."
                    )
            commands = "".join(f"\n  {command}" for command in dict.fromkeys(map(self._eval_command, rows)))
            self._report(f"Saved {out}. To test it on puzzles like those of its training:{commands}")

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
            self._write_log(state)

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
        """Keep the figures of each row and level out of the terminal. log.json and TensorBoard have them already."""
        for name in [name for name in logs if name.startswith(BY_ROW)]:
            del logs[name]

    def _eval_command(self, row: TrainedRow) -> str:
        settings = row.settings | {"split": "test" if row.settings.get("source") else None, "reward": None}
        asked = {name: value for name, value in settings.items() if value is not None and name not in row.env_settings}
        if (taken := self._record.row_for(row.env_id, asked)) and taken is not row:
            asked |= {name: value for name, value in row.env_settings.items() if taken.env_settings.get(name) != value}
        return eval_command(str(row.env_id), "foresight", f"hf/{self._out}", asked, self.recipe.template)

    def _resumed(self, recipe: VLMRecipe) -> VLMRecipe:
        """The recipe to go on with, which must be the one that the run began with."""
        path = self._out / RECIPE_NAME
        try:
            stored = json.loads(path.read_bytes())
            settings = stored["recipe"]
            if stored["format"] == 1:
                settings["env_settings"] = settings_of_format_1(settings["env_settings"])
            # Reading it again fills in the defaults of settings that were added after it was written.
            stage, before = settings.pop("stage"), VLMRecipe.read(settings).as_mixture()
            then = _settings_of(stage, before)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise DataError(path, "is damaged, or a later avr-gym wrote it") from None
        recipe = recipe.after(before.rows)
        check_same(self._out, _by_row(then), _by_row(_settings_of(self._stage, recipe)), _FREE_ON_RESUME)
        return recipe

    def _save_model(self, trainer: Any) -> None:
        """Write an ordinary model folder, with any LoRA adapter merged in, and move it into place once it is whole."""
        staging = self._out / ".saving"
        if self.recipe.lora is None:
            trainer.save_model(str(staging))
        elif (model := sharding.gathered(trainer)) is not None:
            model.merge_and_unload().save_pretrained(staging)
            trainer.processing_class.save_pretrained(staging)
        if trainer.args.should_save:
            (staging / "training_args.bin").unlink(missing_ok=True)
            for path in staging.iterdir():
                path.replace(self._out / path.name)
            shutil.rmtree(staging)
            self._write_log(trainer.state)
            self._record.model_copy(update={"steps": trainer.state.global_step}).write(self._out)

    def _write_log(self, state: Any) -> None:
        history = state.log_history
        write_json(self._out / "log.json", history)
        if self._drawn_at == state.global_step:
            return
        self._drawn_at = state.global_step
        logged = list(dict.fromkeys(name for line in history for name in line))
        names = [name for pattern in _PLOTTED[self._stage] for name in logged if fnmatch(name, pattern)]
        series = {name: [(line["step"], line[name]) for line in history if name in line] for name in logged}
        curves.plot({name: series[name] for name in names}, self._out / "curve.png", "step")
        curves.plot_families(series, _PLOTTED_BY_ROW[self._stage], self._out, "step")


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
    in_the_rows = {"env_settings", "teacher"}
    return {"stage": stage, **recipe.model_dump(mode="json", exclude=other | in_the_rows, exclude_none=True)}


def _by_row(settings: dict[str, Any]) -> dict[str, Any]:
    """With the rows under their numbers, a difference is named as `--set` names it."""
    return settings | {"mixture": dict(enumerate(settings["mixture"]))}
