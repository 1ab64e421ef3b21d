"""A small VLM with random weights, of stock transformers classes: LLaVA with a SigLIP tower and a Qwen3 decoder."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import (
    LlavaConfig,
    LlavaForConditionalGeneration,
    LlavaProcessor,
    PreTrainedTokenizerFast,
    Qwen3Config,
    SiglipImageProcessor,
    SiglipVisionConfig,
)

from avr_gym.imaging.images import Image, fresh_rgb
from avr_training.vlm import templates
from avr_training.vlm.recipe import HEAD_WIDTH, Scratch
from avr_training.vlm.templates import ASSISTANT, END, IMAGE, PAD, USER

_MOST_TOKENS = 4096
_LONGEST_EPISODE = 8192
_BILINEAR = 2


def make_tokenizer(texts: Iterable[str], values: Sequence[str]) -> Any:
    """A byte-level BPE with one token for each number and each of `values`, and one for each stretch between them.

    A trace is mostly fixed wording and JSON punctuation, so this makes it several times shorter than a general
    tokenizer does. No token spans two values, so a value is the same token wherever it stands.
    """
    longest_first = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    # A value is a whole word, but a digit may follow it, as in the name "F7".
    words = rf"(?<!\w)(?:{longest_first})(?![^\W\d])|" if values else ""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(rf"\s?(?:{words}\d+(?:\.\d+)?)"), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=_MOST_TOKENS,
        special_tokens=[PAD, USER, ASSISTANT, END, IMAGE],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        pad_token=PAD,
        eos_token=END,
        extra_special_tokens={"image_token": IMAGE},
        model_input_names=["input_ids", "attention_mask"],
        response_template=templates.response_template(ASSISTANT, re.escape(END)),
    )


def make_processor(sizes: Scratch, tokenizer: Any, images: Sequence[Image]) -> Any:
    """Scales images to `image_size`, and normalises them so that the usual background of `images` is 0."""
    pixels = np.concatenate([fresh_rgb(image)[::3, ::3].reshape(-1, 3) for image in images]) / 255
    image_processor = SiglipImageProcessor(
        size={"height": sizes.image_size, "width": sizes.image_size},
        resample=_BILINEAR,
        image_mean=np.median(pixels, axis=0).tolist(),
        image_std=[float(pixels.std())] * 3,
    )
    return LlavaProcessor(image_processor, tokenizer, sizes.patch_size, "full", templates.SCRATCH)


def make_model(sizes: Scratch, tokenizer: Any) -> Any:
    shared = {"hidden_size": sizes.width, "num_attention_heads": sizes.width // HEAD_WIDTH}
    ids = {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id, "bos_token_id": None}
    vision = SiglipVisionConfig(
        **shared,
        intermediate_size=4 * sizes.width,
        num_hidden_layers=sizes.vision_layers,
        image_size=sizes.image_size,
        patch_size=sizes.patch_size,
        vision_use_head=False,
    )
    text = Qwen3Config(
        **shared,
        **ids,
        vocab_size=len(tokenizer),
        intermediate_size=2 * sizes.width,
        num_hidden_layers=sizes.text_layers,
        num_key_value_heads=shared["num_attention_heads"],
        head_dim=HEAD_WIDTH,
        max_position_embeddings=_LONGEST_EPISODE,
        rope_parameters={"rope_type": "default", "rope_theta": 1000.0},
        initializer_range=sizes.width**-0.5 / 2,
    )
    config = LlavaConfig(
        vision_config=vision,
        text_config=text,
        image_token_index=tokenizer.image_token_id,
        image_seq_length=(sizes.image_size // sizes.patch_size) ** 2,
        vision_feature_layer=-1,
        vision_feature_select_strategy="full",
        tie_word_embeddings=False,
    )
    model = LlavaForConditionalGeneration(config)
    model.generation_config.update(**ids)
    _start_from_grid(model.model.vision_tower, sizes)
    return model


@torch.no_grad()
def _start_from_grid(tower: Any, sizes: Scratch) -> None:
    """Make a patch's position the sum of a row's vector and a column's, so that "the same row" needs no learning."""
    side = sizes.image_size // sizes.patch_size
    rows, columns = torch.randn(2, side, sizes.width) / 2
    tower.embeddings.position_embedding.weight.copy_((rows[:, None] + columns[None]).flatten(0, 1))
