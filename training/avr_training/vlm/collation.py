"""Turns finished episodes into SFT batches in which only the assistant's tokens carry loss."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import interpolate
from trl.trainer.sft_trainer import DataCollatorForLanguageModeling, DataCollatorForVisionLanguageModeling

from avr_gym import Episode
from avr_gym.core.messages import pil_part
from avr_gym.imaging.images import Image
from avr_training.vlm import templates
from avr_training.vlm.forms import ChatForm

IGNORED = -100
_LENGTH_STEP = 8
_CHARACTERS_A_TOKEN, _PIXELS_A_TOKEN = 4, 32 * 32
_JOINED = """
    {%- for message in messages %}
        {%- if message.role == 'assistant' %}{% generation %}{{ message.piece }}{% endgeneration %}
        {%- else %}{{ message.piece }}
        {%- endif %}
    {%- endfor %}"""
"""A template that joins pieces which are already written. Through it, a processor tells which tokens are whose."""

Schemas = list[dict[str, Any]]


class Example(NamedTuple):
    episode: Episode
    length: int
    """Its number of tokens, or an estimate of that."""
    encoded: Any
    """What the collator keeps of it until it makes the batch."""


class Collator(ABC):
    """Works in two steps, so that episodes can be sorted by their length in between."""

    @abstractmethod
    def example(self, episode: Episode, tools: Schemas | None = None) -> Example:
        """One episode, with the tools' schemas if the chat template is to write them into the prompt."""

    @abstractmethod
    def batch(self, examples: Sequence[Example]) -> dict[str, Any]:
        """The model's inputs and labels."""

    def __call__(self, episodes: Sequence[Episode]) -> dict[str, Any]:
        return self.batch([self.example(episode) for episode in episodes])


class TemplateCollator(Collator):
    """For any model: the text of a rollout in its chat template's form, through TRL's collator. See `ChatForm`."""

    def __init__(self, processor: Any, stops: Collection[int] = (), **variables: Any) -> None:
        self._processor, self._form = processor, ChatForm(processor, stops, **variables)

    def example(self, episode: Episode, tools: Schemas | None = None) -> Example:
        pieces = self._form.pieces(episode, tools)
        pixels = sum(image.shape[0] * image.shape[1] for image in _images(episode))
        return Example(episode, sum(map(len, pieces)) // _CHARACTERS_A_TOKEN + pixels // _PIXELS_A_TOKEN, pieces)

    def batch(self, examples: Sequence[Example]) -> dict[str, Any]:
        chats = [
            [{"role": role, "content": [], "piece": piece} for role, piece in zip(cycle(("user", "assistant")), pieces)]
            for *_, pieces in examples
        ]
        if not hasattr(self._processor, "tokenizer"):
            return DataCollatorForLanguageModeling(self._processor.pad_token_id)(list(map(self._text_row, chats)))
        for chat, example in zip(chats, examples):
            chat[0]["content"] = [pil_part(image) for image in _images(example.episode)]
        collate = DataCollatorForVisionLanguageModeling(
            self._processor, assistant_only_loss=True, chat_template=_JOINED
        )
        return dict(collate([{"messages": chat, "images": []} for chat in chats]))

    def _text_row(self, chat: list[dict[str, Any]]) -> dict[str, Any]:
        row = self._processor.apply_chat_template(chat, chat_template=_JOINED, return_assistant_tokens_mask=True)
        labels = np.where(row["assistant_masks"], row["input_ids"], IGNORED).tolist()
        return {"input_ids": row["input_ids"], "labels": labels}


class ScratchCollator(Collator):
    """The same batch for our own small model, which trains faster than a processor can feed it.

    Images are scaled here, in the loader's worker. They stay bytes, and grey if they all are, until `processed` is
    called on the model's device.
    """

    def __init__(self, processor: Any) -> None:
        self._tokenizer = processor.tokenizer.backend_tokenizer
        specials = (templates.USER, templates.ASSISTANT, templates.END, templates.IMAGE, templates.PAD)
        self._user, self._assistant, self._end, image, self._pad = map(self._tokenizer.token_to_id, specials)
        self._side = processor.image_processor.size["height"]
        self._image = [image] * (self._side // processor.patch_size) ** 2

    def example(self, episode: Episode, tools: Schemas | None = None) -> Example:
        ids, labels = self._row(episode)
        return Example(episode, len(ids), (ids, labels))

    def batch(self, examples: Sequence[Example]) -> dict[str, Any]:
        length = -(-max(example.length for example in examples) // _LENGTH_STEP) * _LENGTH_STEP
        input_ids, labels = np.full((len(examples), length), self._pad), np.full((len(examples), length), IGNORED)
        for number, (*_, (ids, learned)) in enumerate(examples):
            input_ids[number, : len(ids)], labels[number, : len(ids)] = ids, learned
        # Padding comes last, where causal attention hides it. A mask with no zeros lets the fastest kernel run.
        batch = {"input_ids": input_ids, "labels": labels, "attention_mask": np.ones_like(input_ids)}
        tensors: dict[str, Any] = {name: torch.from_numpy(array) for name, array in batch.items()}
        if images := [_scaled(image, self._side) for example in examples for image in _images(example.episode)]:
            tensors["pixel_values"] = torch.cat(torch.broadcast_tensors(*images))
        return tensors

    def _row(self, episode: Episode) -> tuple[list[int], list[int]]:
        ids: list[int] = []
        labels: list[int] = []
        for reply, text, image in episode.turns:
            if reply is not None:
                said = [*self._encode(reply), self._end]
                ids += [self._assistant, *said]
                labels += [IGNORED, *said]
            if text or image is not None:
                shown = [self._user, *(() if image is None else self._image), *self._encode(text)]
                ids += shown
                labels += [IGNORED] * len(shown)
        return ids, labels

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids


def by_length(lengths: Sequence[int], price: float, count: int | None = None) -> list[list[int]]:
    """Cut a batch into parts of like length, so that padding each part to its longest costs the fewest tokens.

    Args:
        lengths: That of each example.
        price: What one more pass through the model costs, in tokens.
        count: The number of parts, if it is not free.

    Returns:
        The numbers of the examples in each part.
    """
    order = np.argsort(lengths, kind="stable")
    longest = np.concatenate([[0], np.take(lengths, order)])
    ends = np.arange(len(longest))
    sizes = ends[None] - ends[:, None]
    part = np.where(sizes > 0, sizes * longest[None] + price, np.inf)
    # `cost[end]` is the least that the first `end` examples cost in so many parts, of which the last has `starts[end]`.
    cost = part[0]
    all_starts: list[Any] = []
    while len(all_starts) + 1 < (count or len(order)):
        with_one_more = cost[:, None] + part
        if count is None and with_one_more[:, -1].min() >= cost[-1]:
            break
        all_starts.append(with_one_more.argmin(0))
        cost = with_one_more.min(0)
    cuts = [len(order)]
    for starts in reversed(all_starts):
        cuts.insert(0, starts[cuts[0]])
    return [sorted(numbers.tolist()) for numbers in np.split(order, cuts[:-1])]


def _images(episode: Episode) -> list[Image]:
    return [turn.image for turn in episode.turns if turn.image is not None]


def _scaled(image: Image, side: int) -> Any:
    """As the image processor scales it, in bytes: (1, channels, side, side)."""
    pixels = torch.tensor(np.atleast_3d(image))[None].permute(0, 3, 1, 2)
    return interpolate(pixels, (side, side), mode="bilinear", antialias=True)


def processed(pixels: Any, image_processor: Any) -> Any:
    """What the image processor would have made of the `pixel_values` of a `ScratchCollator`."""
    mean, std = (
        torch.tensor(values, device=pixels.device).view(1, 3, 1, 1) * 255
        for values in (image_processor.image_mean, image_processor.image_std)
    )
    return torch.addcmul(-mean / std, pixels, 1 / std)
