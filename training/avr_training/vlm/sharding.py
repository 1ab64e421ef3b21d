"""FSDP, under which each process holds a part of the weights, so all must make the same passes through the model."""

import copy
from collections.abc import Sequence
from typing import Any

from accelerate import FullyShardedDataParallelPlugin, init_empty_weights
from accelerate.utils import parse_flag_from_env
from peft import get_peft_model

from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import UserError
from avr_training.vlm.recipe import VLMRecipe


def check(recipe: VLMRecipe, envs: Sequence[PuzzleEnv], arguments: Any) -> None:
    """Refuse what would fail or hang under FSDP, some of it only after the last step.

    Args:
        recipe: That of the run.
        envs: The environment of each of its rows.
        arguments: TRL's config for the stage.
    """
    if not (arguments.fsdp or parse_flag_from_env("ACCELERATE_USE_FSDP")):
        return
    if recipe.optimizer == "muon":
        raise UserError("optimizer: muon needs whole matrices, and FSDP splits them; use adamw")
    plugin = FullyShardedDataParallelPlugin(**arguments.fsdp_plugin_args or {})
    if "FULL_STATE_DICT" not in str(plugin.state_dict_type):
        raise UserError("under FSDP, transformers saves no model unless fsdp_state_dict_type is FULL_STATE_DICT")
    if arguments.world_size == 1:
        return
    if len({env.task.shows_image for env in envs}) > 1:
        raise UserError(
            "under FSDP, all rows or none must show images, or a process would wait for ever for the others"
        )
    if getattr(arguments, "max_tool_calling_iterations", 0) and not arguments.use_vllm:
        raise UserError(
            "under FSDP, a process with no call left leaves TRL's tool loop and the others wait for ever; "
            "set grpo.use_vllm=true, or launch without FSDP"
        )


def gathered(trainer: Any) -> Any:
    """A trainer's LoRA model with whole weights, in the process that saves; None in the others. All must call this."""
    model = trainer.accelerator.unwrap_model(trainer.model)
    if not trainer.is_fsdp_enabled:
        return model if trainer.args.should_save else None
    weights = trainer.accelerator.get_state_dict(trainer.model)
    if not trainer.args.should_save:
        return None
    base = model.get_base_model()
    with init_empty_weights():
        whole = get_peft_model(type(base)(copy.deepcopy(base.config)), model.active_peft_config)
    whole.load_state_dict(weights, assign=True)
    whole.get_base_model().tie_weights()
    whole.get_base_model().generation_config = base.generation_config
    return whole
