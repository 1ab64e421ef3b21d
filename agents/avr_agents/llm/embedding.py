"""`embedding`: answer twice, and again for as long as no two replies are alike."""

from itertools import combinations
from typing import Any

from pydantic import Field

from avr_agents.backends import ModelSettings, connect_embedder
from avr_agents.backends.base import Backend, Chat
from avr_agents.backends.embedders import Embedder, Vector
from avr_agents.llm.base import Deliberator, Draft, most_central, said, together
from avr_agents.llm.chats import ChatSetup
from avr_agents.llm.settings import Options
from avr_gym.core.agent import Briefing


class EmbeddingOptions(Options):
    threshold: float = Field(0.8, ge=-1, le=1)
    """The cosine similarity from which two replies are alike."""
    tries: int = Field(3, ge=2)
    """The most answers."""
    embedding_model: str = "hf/sentence-transformers/all-MiniLM-L6-v2"
    embedding_base_url: str | None = None


class Embedding(Deliberator):
    options_type = EmbeddingOptions

    def __init__(self, setup: ChatSetup, options: EmbeddingOptions, backend: Backend, embedder: Embedder) -> None:
        super().__init__(setup, options, backend)
        self._embedder = embedder

    @classmethod
    def helpers(cls, options: EmbeddingOptions) -> dict[str, Any]:
        settings = ModelSettings.read({"model": options.embedding_model, "base_url": options.embedding_base_url})
        return {"embedder": connect_embedder(settings)}

    @classmethod
    def expected_calls(cls, setup: ChatSetup, options: EmbeddingOptions, briefing: Briefing) -> int:
        return 2

    async def solve(self, opening: Chat) -> Draft:
        samples = await together(self._answer(opening, number) for number in range(2))
        while True:
            drafts = [draft for draft, vector in samples if vector is not None]
            vectors = [vector for _, vector in samples if vector is not None]
            cosine = max((round(float(a @ b), 6) for a, b in combinations(vectors, 2)), default=None)
            if cosine is not None:
                self.note(f"similarity {cosine:.3f}")
            if (cosine is not None and cosine >= self.options.threshold) or len(samples) == self.options.tries:
                break
            samples.append(await self._answer(opening, len(samples)))
        return most_central(drafts, lambda a, b: float(vectors[a] @ vectors[b])) if drafts else samples[-1][0]

    async def _answer(self, opening: Chat, number: int) -> tuple[Draft, Vector | None]:
        draft = await self.draft("answer", self.sample(opening, number))
        if draft.answer is None:
            return draft, None
        return draft, await self._embedder.embed(said(draft.reply), self.usage)
