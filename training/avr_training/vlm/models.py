"""Loads or builds the model that a recipe starts from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from peft import LoraConfig
from transformers import set_seed
from trl.chat_template_utils import supports_tool_calling

from avr_agents.backends.loading import ADAPTER_CONFIG, load_model, load_processor
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import UserError
from avr_gym.mixture import Mixture
from avr_training.traces.stream import trace_sources
from avr_training.vlm import scratch, sharding, templates
from avr_training.vlm.forms import ChatForm
from avr_training.vlm.muon import Muon
from avr_training.vlm.recipe import VLMRecipe

_IMAGES_FOR_STATISTICS = 64


class Learner(NamedTuple):
    """The keyword arguments that both of TRL's trainers take for the model."""

    model: Any
    processing_class: Any
    peft_config: Any
    optimizers: tuple[Any, None]

    @property
    def is_scratch(self) -> bool:
        return self.processing_class.chat_template == templates.SCRATCH

    @property
    def stops(self) -> list[int]:
        stops = self.model.generation_config.eos_token_id
        return [stops] if isinstance(stops, int) else stops or []

    @property
    def takes_tools(self) -> bool:
        """Whether the chat template writes the tools' schemas into the prompt. Ours leave that to the task's text."""
        return self.processing_class.chat_template not in (templates.SCRATCH, templates.SMOLVLM)


def prepare(recipe: VLMRecipe, envs: Sequence[PuzzleEnv], arguments: Any, checkpoint: Path | None) -> Learner:
    """The model that training starts from. If it goes on from a `checkpoint`, the trainer loads those weights."""
    sharding.check(recipe, envs, arguments)
    set_seed(arguments.seed)
    model, processor = _build(recipe, checkpoint) if recipe.model is None else _load(recipe, envs)
    if (image_token := getattr(model.config, "image_token_id", None)) is not None:
        # A sampled image token would have no image to go with it, and the next forward pass would fail.
        model.generation_config.suppress_tokens = [image_token]
    if processor.chat_template == templates.SCRATCH:
        # cuDNN plans its attention anew for each shape of batch, which takes longer than a small model's step.
        torch.backends.cuda.enable_cudnn_sdp(False)
        if arguments.bf16 and arguments.device.type == "cpu":
            # In bfloat16, the fused attention of CPUs takes several times as long as the plain one.
            model.set_attn_implementation("eager")
    if recipe.freeze is not None:
        frozen = [
            parameter.requires_grad_(False) for name, parameter in model.named_parameters() if recipe.freeze in name
        ]
        if not frozen:
            raise UserError(f"freeze: no weight of the model has {recipe.freeze!r} in its name")
    try:
        lora = None if recipe.lora is None else LoraConfig(**recipe.lora)
    except (TypeError, ValueError) as error:
        raise UserError(f"lora: {error}") from None
    optimizer = None
    if recipe.optimizer == "muon":
        if lora is not None:
            raise UserError("optimizer: muon trains whole matrices; use adamw with lora")
        optimizer = Muon(model.to(arguments.device), arguments.learning_rate, arguments.weight_decay, arguments.bf16)
    return Learner(model, processor, lora, (optimizer, None))


def _build(recipe: VLMRecipe, checkpoint: Path | None) -> tuple[Any, Any]:
    assert recipe.scratch is not None
    if checkpoint is not None:
        # The weights belong to this tokenizer, and one that another release trains may number its tokens otherwise.
        processor = load_processor(str(checkpoint))
        return scratch.make_model(recipe.scratch, processor.tokenizer), processor
    texts: list[str] = []
    images: list[Any] = []
    wider = recipe.scratch.tokenizer_settings
    sources = trace_sources(Mixture(row.changed(settings=row.settings | wider) for row in recipe.rows), recipe.traces)
    # Each row has the same part in the tokenizer, so that one with a small weight gets short traces too.
    for traces in sources:
        for number, trace in enumerate(traces.sample(-(-recipe.scratch.tokenizer_traces // len(sources)))):
            texts += [text for turn in trace.episode.turns for text in (turn.reply, turn.text) if text]
            if number * len(sources) < _IMAGES_FOR_STATISTICS:
                images.append(trace.episode.picture)
    tokenizer = scratch.make_tokenizer(texts, list(dict.fromkeys(v for traces in sources for v in traces.values)))
    return scratch.make_model(recipe.scratch, tokenizer), scratch.make_processor(recipe.scratch, tokenizer, images)


def _load(recipe: VLMRecipe, envs: Sequence[PuzzleEnv]) -> tuple[Any, Any]:
    assert recipe.model is not None
    if (Path(recipe.model) / ADAPTER_CONFIG).is_file():
        raise UserError(f"model: {recipe.model} holds only a LoRA adapter; start from the folder of the finished run")
    processor = load_processor(recipe.model, **recipe.processor)
    if any(env.task.shows_image for env in envs) and not hasattr(processor, "tokenizer"):
        raise UserError(f"model: {recipe.model} takes no images; if the task has it, set env_settings.view=text")
    templates.add_tool_calling(processor)
    if not supports_tool_calling(processor):
        raise UserError(f"model: the chat template of {recipe.model} cannot write tool calls and their results")
    shows_results = any(env.task.shows_image and env.tools for env in envs)
    if shows_results and not ChatForm(processor).shows_images_of_results():
        raise UserError(f"model: the chat template of {recipe.model} drops the image of a tool's result; set tools=[]")
    # Updates are too small for bfloat16 weights to hold. Under LoRA the weights are frozen, so a GPU can keep them so.
    dtype = "auto" if recipe.lora is not None and torch.accelerator.is_available() else torch.float32
    return load_model(recipe.model, dtype=dtype), processor
