"""Quicker rollouts for a small model on a CPU.

There, every row of a batch costs time, and transformers computes all of them until the longest has ended. But a group's
rollouts share their prompt and often most of their reply, and in a mixture one reply can be four times another.
"""

from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache


def samples_plainly(arguments: Any) -> bool:
    """Whether a `GRPOConfig` draws each token by the temperature alone, as `sample_by_branch` does."""
    is_cut = arguments.top_k or arguments.top_p < 1 or arguments.min_p
    return not is_cut and arguments.repetition_penalty == 1 and not arguments.generation_kwargs


def sample_by_branch(model: Any) -> None:
    """Make `generate` compute the rollouts that are equal so far only once, and none that has ended.

    Each rollout still draws its own tokens, with the same chances.
    """
    model.generate = partial(_sample, model)


def _sample(
    model: Any, input_ids: Tensor, attention_mask: Tensor, generation_config: Any, pixel_values: Tensor | None = None
) -> Tensor:
    """A *branch* is a row of the model's batch. `going` holds the rollouts that have not ended, `branch` their rows."""
    replies = torch.full((len(input_ids), generation_config.max_new_tokens), generation_config.pad_token_id)
    ends = torch.tensor(generation_config.eos_token_id)
    is_first, pixels = _first_of_equal_prompts(model.config, input_ids, pixel_values)
    going, branch, mask = torch.arange(len(input_ids)), is_first.cumsum(0) - 1, attention_mask[is_first]
    new, cache = input_ids[is_first], DynamicCache()
    for place in range(replies.shape[1]):
        positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -new.shape[1] :]
        logits = model(
            input_ids=new,
            pixel_values=pixels,
            attention_mask=mask,
            position_ids=positions,
            cache=cache,
            logits_to_keep=1,
        ).logits[:, -1]
        logits[:, generation_config.suppress_tokens or []] = -torch.inf
        # Much quicker than `torch.multinomial`, which draws a number for every token of the vocabulary.
        sums = (logits.float() / generation_config.temperature).softmax(1).cumsum(1)[branch]
        tokens = torch.searchsorted(sums, (1 - torch.rand(len(sums), 1)) * sums[:, -1:])[:, 0]
        replies[going, place] = tokens
        goes_on = ~torch.isin(tokens, ends)
        if not goes_on.any():
            break
        going, vocabulary = going[goes_on], sums.shape[1]
        forks, branch = (branch * vocabulary + tokens)[goes_on].unique(return_inverse=True)
        parents, new, pixels = forks // vocabulary, (forks % vocabulary)[:, None], None
        if not torch.equal(parents, torch.arange(len(mask))):
            cache.batch_select_indices(parents)
        mask = torch.column_stack([mask[parents], torch.ones_like(new)])
    return torch.column_stack([input_ids, replies[:, : place + 1]])


def _first_of_equal_prompts(config: Any, input_ids: Tensor, pixels: Tensor | None) -> tuple[Tensor, Tensor | None]:
    """Whether each prompt differs from the one before it, and the images of those that do."""
    is_first = torch.ones(len(input_ids), dtype=torch.bool)
    is_first[1:] = (input_ids[1:] != input_ids[:-1]).any(1)
    if pixels is None:
        return is_first, None
    counts = (input_ids == config.image_token_id).sum(1) // config.image_seq_length
    images = pixels.split(counts.tolist())
    is_first[1:] |= torch.tensor([not torch.equal(*pair) for pair in pairwise(images)], dtype=torch.bool)
    return is_first, pixels[is_first.repeat_interleave(counts)]
