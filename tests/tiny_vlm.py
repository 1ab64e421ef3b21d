"""One small model that has learned to call tools, trained once for all the tests that need one."""

import pytest

from avr_training import recipes

CHANGES = {
    "env_settings.tools": ["zoom", "reflect"],
    "env_settings.max_steps": 3,
    "teacher.tools": "always",
    "teacher.reflect": 0.7,
    "scratch.image_size": 48,
    "scratch.patch_size": 16,
    "scratch.width": 64,
    "scratch.text_layers": 2,
    "scratch.tokenizer_traces": 200,
    "sft.max_steps": 130,
    "sft.per_device_train_batch_size": 6,
    "sft.learning_rate": 1e-2,
    "sft.warmup_steps": 5,
    "sft.logging_steps": 10,
    "sft.disable_tqdm": True,
}
_trained = []


def recipe(**changes):
    """In a name, `__` stands for a dot."""
    return recipes.load("cpu-sft", CHANGES | {name.replace("__", "."): value for name, value in changes.items()})


def trained(tmp_path_factory):
    if not _trained:
        folder = tmp_path_factory.mktemp("tiny") / "sft"
        pytest.importorskip("avr_training.sft").train(recipe(), folder)
        _trained.append(folder)
    return _trained[0]
