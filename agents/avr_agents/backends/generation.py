"""Generates replies to a batch of chats with a transformers model and its own chat template."""

import re
from collections.abc import Callable
from typing import Any

import torch

from avr_agents.backends.base import Chat, Reply, cannot_see
from avr_agents.backends.chat_templates import ChatTemplate
from avr_agents.backends.loading import load_model, load_processor
from avr_agents.backends.settings import ModelSettings
from avr_agents.model_folders import read_record
from avr_gym.core.errors import UserError, unknown

DEFAULT_MAX_TOKENS = 1024
VARIED_TEMPERATURE = 0.7

_DTYPES = ("auto", "float32", "float16", "bfloat16")
_LOWEST_REAL_TOP_P = 0.1
# A GPU says when a batch is too large, but a CPU runs out of memory by killing the process.
_MOST_PIXEL_VALUES_ON_CPU = 50_000_000


class TextGenerator:
    def __init__(self, source: str, settings: ModelSettings) -> None:
        self._settings = settings
        arguments = dict(settings.model_args)
        arguments.pop("batch_size", None)
        device, dtype, revision = (arguments.pop(name, None) for name in ("device", "dtype", "revision"))
        if dtype not in (None, *_DTYPES):
            raise unknown("dtype", dtype, _DTYPES)
        device = str(device or torch.accelerator.current_accelerator(check_available=True) or "cpu")
        dtype = dtype or ("float32" if device == "cpu" else "auto")
        self._processor = load_processor(source, revision)
        self._model = load_model(source, revision, device_map=device, dtype=dtype).eval()
        self._abandoned: Callable[[], bool] = lambda: False
        # Not a stopping criterion: on a CPU, reading a batch's images can take minutes before the first token.
        for module in self._model.modules():
            if isinstance(module, torch.nn.Linear):
                module.register_forward_pre_hook(self._stop_if_abandoned)
        self._tokenizer = getattr(self._processor, "tokenizer", self._processor)
        self._sees = self._tokenizer is not self._processor
        self._tokenizer.padding_side = "left"
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        template = self._processor.chat_template or self._tokenizer.chat_template
        if not template:
            raise UserError(f"{settings.model} has no chat template; use an instruction-tuned model")
        self._processor.chat_template = template

        record = read_record(settings.model)
        pass_tools = arguments.pop("native_tools", record.pass_tools if record else True)
        _allow_sampling(self._model.generation_config)
        self._max_tokens = settings.max_tokens or (record and record.max_tokens) or DEFAULT_MAX_TOKENS
        stops = self._model.generation_config.eos_token_id
        self._stops = {*(stops if isinstance(stops, list) else [stops]), self._tokenizer.eos_token_id} - {None}

        self._decoding: dict[str, Any] = {}
        variables: dict[str, Any] = {}
        if settings.reasoning_effort is not None:
            arguments["reasoning_effort"] = settings.reasoning_effort
        for name, value in arguments.items():
            if hasattr(self._model.generation_config, name):
                self._decoding[name] = value
            elif self._sees and hasattr(self._processor.image_processor, name):
                setattr(self._processor.image_processor, name, value)
            elif re.search(rf"\b{re.escape(name)}\b", str(template)):
                variables[name] = value
            else:
                raise UserError(f"{name} is no setting of the generation, images or chat template of {settings.model}")
        self._template = ChatTemplate(settings.model, self._processor, variables, pass_tools, record)

    def generate(self, chats: list[Chat], abandoned: Callable[[], bool]) -> list[Reply]:
        """The chats must agree in `tools`, `varied` and `has_images`."""
        self._abandoned = abandoned
        try:
            return self._generate(chats)
        except torch.OutOfMemoryError:
            if len(chats) == 1:
                raise UserError(f"one episode of {self._settings.model} does not fit in the GPU's memory") from None
        half = len(chats) // 2
        return self.generate(chats[:half], abandoned) + self.generate(chats[half:], abandoned)

    def _stop_if_abandoned(self, *_: Any) -> None:
        if self._abandoned():
            raise InterruptedError("nobody waits for this batch")

    def encode(self, chats: list[Chat]) -> Any:
        if chats[0].has_images and not self._sees:
            raise cannot_see(self._settings.model)
        return self._template.encode(chats)

    def _generate(self, chats: list[Chat]) -> list[Reply]:
        inputs = self.encode(chats).to(self._model.device)
        pixels = sum(value.numel() for value in inputs.values() if _is_float(value))
        if self._model.device.type == "cpu" and len(chats) > 1 and pixels > _MOST_PIXEL_VALUES_ON_CPU:
            raise torch.OutOfMemoryError
        inputs = {name: value.to(self._model.dtype) if _is_float(value) else value for name, value in inputs.items()}
        temperature = self._settings.temperature
        if temperature is None:
            temperature = VARIED_TEMPERATURE if chats[0].varied else 0
        decoding = {
            "max_new_tokens": self._max_tokens,
            "eos_token_id": sorted(self._stops),
            "pad_token_id": self._tokenizer.pad_token_id,
            "use_cache": True,
            "do_sample": temperature > 0,
            **({"temperature": temperature} if temperature else {}),
        }
        try:
            with torch.inference_mode():
                output = self._model.generate(**inputs, **decoding | self._decoding)
        except (TypeError, ValueError) as error:
            if not self._decoding:
                raise
            raise UserError(f"{self._settings.model} cannot generate with {self._decoding}: {error}") from None
        width = inputs["input_ids"].shape[1]
        lengths = inputs["attention_mask"].sum(1).tolist()
        return [
            self._reply(chat, row[:width], row[width:], length)
            for chat, row, length in zip(chats, output.tolist(), lengths, strict=True)
        ]

    def _reply(self, chat: Chat, prompt: list[int], tokens: list[int], input_tokens: int) -> Reply:
        end = next((place for place, token in enumerate(tokens) if token in self._stops), None)
        text, native = self._template.read(chat, prompt, tokens[:end], finished=end is not None)
        return Reply(
            text,
            "cut_off" if end is None else "stop",
            native,
            input_tokens=input_tokens,
            output_tokens=len(tokens) if end is None else end + 1,
            model_version=self._settings.name,
        )


def _allow_sampling(config: Any) -> None:
    """Some models, such as Qwen2-VL, make decoding greedy by leaving one token to sample from."""
    if config.top_k == 1 or (config.top_p is not None and config.top_p < _LOWEST_REAL_TOP_P):
        config.top_k = config.top_p = config.temperature = None


def _is_float(value: Any) -> bool:
    return torch.is_tensor(value) and value.is_floating_point()
