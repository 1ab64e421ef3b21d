"""A quicker loss for a small model on a CPU.

There, TRL's trainers score every position in float32, in chunks that suit a large vocabulary. For our own model, most
of whose positions are patches of images, that takes a third of a step.
"""

from functools import wraps
from typing import Any

from trl.trainer.utils import FusedCausalLMOutput

from avr_training.vlm.collation import IGNORED


def score_only_labels(model: Any, temperature: float = 1) -> None:
    """Give a model that a trainer has taken the same outputs, worked out only where there is a label.

    Args:
        model: The model, after TRL's trainer has been made.
        temperature: That of GRPO's rollouts, by which the logits are divided.
    """
    trl_forward = model.forward

    @wraps(trl_forward)
    def forward(*arguments: Any, fused_lm_head: bool = False, **inputs: Any) -> Any:
        return _scored(model, temperature, **inputs) if fused_lm_head else trl_forward(*arguments, **inputs)

    model.forward = forward


def _scored(model: Any, temperature: float, labels: Any, num_items_in_batch: Any = None, **inputs: Any) -> Any:
    mask = labels[:, 1:] != IGNORED
    wanted = labels[:, 1:][mask]
    hidden = model.base_model(**inputs).last_hidden_state[:, :-1][mask]
    log_probs = model.get_output_embeddings()(hidden / temperature).float().log_softmax(-1)
    of_labels = log_probs.gather(1, wanted[:, None])[:, 0]
    entropy = -(log_probs.exp() * log_probs).sum(1)  # GRPO's entropy bonus takes its gradient.
    is_top1 = of_labels == log_probs.detach().amax(1)

    def by_position(values: Any) -> Any:
        return values.new_zeros(mask.shape).masked_scatter(mask, values)

    return FusedCausalLMOutput(
        loss=-of_labels.sum() / (num_items_in_batch or len(wanted)),
        log_probs=by_position(of_labels),
        entropy=by_position(entropy),
        is_top1=by_position(is_top1),
        label_mask=mask,
    )
