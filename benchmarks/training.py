"""The share of a GRPO step that the environment takes: `python -m benchmarks.training [MODEL_FOLDER ...]`.

The smaller the model, the larger the share, so with no folder it briefly trains the smallest recipes until they call
tools, and one model on a mixture, which GRPO then plays with the adaptive curriculum. Times are CPU times.
"""

import contextlib
import io
import os
import sys
import tempfile
import time
from collections import Counter
from functools import wraps
from pathlib import Path
from unittest.mock import patch

from benchmarks.tables import table

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

GRPO_STEPS = 12
BRIEFLY = {
    "sft.max_steps": 100,
    "sft.per_device_train_batch_size": 8,
    "sft.warmup_steps": 5,
    "sft.learning_rate": 1e-2,
    "sft.dataloader_num_workers": 0,
    "sft.disable_tqdm": True,
}
MIXED = {
    "mixture": [
        {"env": "RavenFair-v0", "settings": {"layouts": "singleton_center", "prompt": "Give the missing panel."}},
        {"env": "OddOneOut-v0", "settings": {"tools": ["zoom"], "max_steps": 2, "prompt": "Find the odd one."}},
        {"env": "ZoomSearch-v0", "settings": {"tools": ["zoom"], "max_steps": 3, "prompt": "Find it."}},
        {"env": "LogicMatrix-v0", "settings": {"prompt": "Complete the matrix."}},
    ],
    "env_settings": {"difficulty": 0, "tools": [], "max_steps": 1, "exact_prompt": True},
    "teacher": {"tools": "always", "box_step": 10},
    "scratch.tokenizer_traces": 400,
}
MIXED_GRPO = {
    "curriculum.lowest": 1,
    "grpo.per_device_train_batch_size": 16,
    "grpo.gradient_accumulation_steps": 4,
    "grpo.max_completion_length": 512,
}


def timed(owner, method, spent, name):
    function = getattr(owner, method)

    @wraps(function)
    def wrapper(*arguments, **named):
        start = time.process_time()
        try:
            return function(*arguments, **named)
        finally:
            spent[name] += time.process_time() - start
            spent[method] += 1

    return patch.object(owner, method, wrapper)


def measure(model, out):
    from trl import GRPOTrainer

    from avr_agents.model_folders import ModelRecord
    from avr_training import grpo, recipes
    from avr_training.rollouts import EpisodeReward, Rollout

    spent, rows = Counter(), ModelRecord.read(Path(model)).stages[-1]
    changes = {"model": str(model), "grpo.max_steps": GRPO_STEPS, "grpo.disable_tqdm": True}
    if len(rows) > 1:
        changes |= MIXED_GRPO
    with (
        timed(GRPOTrainer, "training_step", spent, "step"),
        timed(Rollout, "reset", spent, "env"),
        timed(Rollout, "_play", spent, "env"),
        timed(EpisodeReward, "__call__", spent, "env"),
        timed(grpo._Curriculum, "assign", spent, "env"),
        timed(grpo._Curriculum, "note", spent, "env"),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        grpo.train(recipes.load("cpu-grpo", changes), out)
    return (
        ", ".join(row.env for row in rows),
        spent["reset"] // GRPO_STEPS,
        f"{spent['_play'] / spent['reset']:.1f}",
        f"{spent['step'] / GRPO_STEPS:.2f} s",
        f"{1000 * spent['env'] / GRPO_STEPS:.0f} ms",
        f"{spent['env'] / spent['step']:.1%}",
    )


def briefly_trained(scratch):
    from avr_training import recipes, sft

    for number, (name, changes) in enumerate([("cpu-sft", {}), ("gpu-sft-odd", {}), ("cpu-sft", MIXED)]):
        with contextlib.redirect_stdout(io.StringIO()):
            sft.train(recipes.load(name, BRIEFLY | changes), scratch / f"sft-{number}")
        yield scratch / f"sft-{number}"


def main(folders):
    with tempfile.TemporaryDirectory() as scratch:
        models = folders or briefly_trained(Path(scratch))
        rows = [measure(model, Path(scratch, f"grpo-{number}")) for number, model in enumerate(models)]
    table(["environment", "rollouts a step", "tool calls a rollout", "GRPO step", "environment", "share"], rows)


if __name__ == "__main__":
    main(sys.argv[1:])
