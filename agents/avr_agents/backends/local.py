"""`hf/NAME` and `hf/FOLDER`: a transformers model in this process."""

import json

from avr_agents.backends.base import Backend, Chat, Reply, check_installed
from avr_agents.backends.batching import Batcher
from avr_agents.backends.loading import check_folder
from avr_agents.backends.settings import ModelSettings
from avr_gym.core.agent import Usage
from avr_gym.core.errors import UserError, checked_count, needs_extra

DEFAULT_BATCH_SIZE = 64


class LocalBackend(Backend):
    def __init__(self, settings: ModelSettings) -> None:
        if settings.base_url is not None:
            raise UserError("hf/ models run in this process and take no base URL; for a server use vllm/ or openai/")
        self._settings, self._source = settings, check_folder(settings.name)
        check_installed("transformers", "train")
        self._size = checked_count("batch_size", settings.model_args.get("batch_size", DEFAULT_BATCH_SIZE))
        self._batcher: Batcher[Chat, Reply] | None = None

    async def _complete(self, chat: Chat, usage: Usage) -> Reply:
        if self._batcher is None:
            # Loaded here, not on the batcher's thread, which Python would wait for after Ctrl-C.
            with needs_extra("train"):
                from avr_agents.backends.generation import TextGenerator
            self._batcher = Batcher(TextGenerator(self._source, self._settings).generate, self._size)
        return await self._batcher.submit(chat, (json.dumps(chat.tools), chat.varied, chat.has_images))

    async def aclose(self) -> None:
        if self._batcher is not None:
            await self._batcher.aclose()
