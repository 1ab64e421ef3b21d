"""Text embeddings, from a sentence-transformers model in this process or from an API."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avr_agents.analysis.costs import EMBEDDINGS
from avr_agents.backends.base import Reply, check_installed
from avr_agents.backends.batching import Batcher
from avr_agents.backends.connection import Connection, Patience
from avr_agents.backends.dialect import Json, billing
from avr_agents.backends.faults import Fault
from avr_agents.backends.loading import check_folder, loading
from avr_agents.backends.openai_dialect import OpenAIDialect
from avr_agents.backends.pricing import Pricer
from avr_agents.backends.providers import locate
from avr_agents.backends.settings import ModelSettings
from avr_gym.core.agent import Usage
from avr_gym.core.errors import UserError

Vector = NDArray[np.float64]

UNPRICED = "the embeddings have no price, and are not in the cost"

_BATCH_SIZE = 32
# APIs refuse more than about 8,000 tokens.
_MOST_CHARACTERS = 12_000


class Embedder(ABC):
    async def embed(self, text: str, usage: Usage) -> Vector:
        """A vector of length 1, so that a dot product is a cosine."""
        vector = np.asarray(await self._embed(text[:_MOST_CHARACTERS], usage), np.float64)
        return vector / (np.linalg.norm(vector) or 1.0)

    @abstractmethod
    async def _embed(self, text: str, usage: Usage) -> Any: ...

    @abstractmethod
    async def aclose(self) -> None: ...


class LocalEmbedder(Embedder):
    def __init__(self, settings: ModelSettings) -> None:
        check_installed("sentence_transformers", "train")
        self._name = check_folder(settings.name)
        self._model: Any = None
        self._batcher = Batcher(self._encode, _BATCH_SIZE)

    async def _embed(self, text: str, usage: Usage) -> Any:
        if self._model is None:
            with loading(self._name):
                from sentence_transformers import SentenceTransformer

                self._model = SentenceTransformer(self._name)
        return await self._batcher.submit(text)

    async def aclose(self) -> None:
        await self._batcher.aclose()

    def _encode(self, texts: list[str], abandoned: Callable[[], bool]) -> list[Any]:
        return list(self._model.encode(texts, show_progress_bar=False))


class RemoteEmbedder(Embedder):
    def __init__(self, settings: ModelSettings) -> None:
        endpoint = locate(settings)
        if endpoint.api != "openai":
            raise UserError(f"{settings.provider} serves no embeddings; use hf/ or a provider with OpenAI's API")
        self._settings = settings
        self._connection = Connection(endpoint, OpenAIDialect, Patience())
        self._pricer = Pricer(settings)

    async def _embed(self, text: str, usage: Usage) -> Any:
        body = {"model": self._settings.name, "input": text}
        outcome = await self._connection.post("/embeddings", body, _read, usage)
        if isinstance(outcome, Fault):
            raise UserError(f"{self._settings.model}: {self._connection.describe(outcome)}")
        vector, counts = outcome
        if counts.input_tokens and (priced := self._pricer.price(counts)):
            usage.add_dollars(priced.dollars, EMBEDDINGS)
        elif UNPRICED not in usage.notes:
            usage.notes.append(UNPRICED)
        return vector

    async def aclose(self) -> None:
        await self._connection.aclose()


def _read(body: Json) -> tuple[list[float], Reply]:
    """The vector, and a reply that holds only what it cost."""
    tokens = (body.get("usage") or {}).get("prompt_tokens") or 0
    counts = Reply("", input_tokens=tokens, billing=billing(body, read=0, written=0, reasoning=0))
    return [float(value) for value in body["data"][0]["embedding"]], counts
