"""A quicker loss for a small model on a CPU.

There, TRL's trainers score every position in float32, in chunks that suit a large vocabulary. For our own model, most
of whose positions are patches of images, that takes a third of a step.
"""

from functools import wraps
from typing import Any

import torch
from trl.trainer.utils import FusedCausalLMOutput

from avr_training.vlm.collation import IGNORED


def score_only_labels(model: Any) -> None:
    """Give a model that an `SFTTrainer` has taken the same outputs, worked out only where there is a label."""
    trl_forward = model.forward

    @wraps(trl_forward)
    def forward(*arguments: Any, fused_lm_head: bool = False, **inputs: Any) -> Any:
        return _scored(model, **inputs) if fused_lm_head else trl_forward(*arguments, **inputs)

    model.forward = forward


def _scored(model: Any, labels: Any, num_items_in_batch: Any = None, **inputs: Any) -> Any:
    mask = labels[:, 1:] != IGNORED
    wanted = labels[:, 1:][mask]
    hidden = model.base_model(**inputs).last_hidden_state[:, :-1][mask]
    log_probs = model.get_output_embeddings()(hidden).float().log_softmax(-1)
    of_labels = log_probs.gather(1, wanted[:, None])[:, 0]
    with torch.no_grad():
        entropy = -(log_probs.exp() * log_probs).sum(1)
        is_top1 = of_labels == log_probs.amax(1)

    def by_position(values: Any) -> Any:
        return values.new_zeros(mask.shape).masked_scatter(mask, values)

    return FusedCausalLMOutput(
        loss=-of_labels.sum() / (num_items_in_batch or len(wanted)),
        log_probs=by_position(of_labels),
        entropy=by_position(entropy),
        is_top1=by_position(is_top1),
        label_mask=mask,
    )
