import asyncio

import numpy as np
import pytest

from avr_agents import backends
from avr_agents.backends import Backend, Reply
from avr_agents.backends.embedders import Embedder
from avr_agents.llm import embedding


class ScriptedModel(Backend):
    """Gives `replies` in the order in which it is asked; the last one repeats. An exception in them is raised."""

    def __init__(self):
        self.replies, self.chats = [], []
        self.at_once = self.most_at_once = self.finished = 0

    def says(self, *replies):
        self.replies = list(replies)

    def last_text(self, number):
        return self.chats[number].turns[-1].text

    async def _complete(self, chat, usage):
        self.chats.append(chat)
        reply = self.replies[min(len(self.chats), len(self.replies)) - 1]
        if isinstance(reply, Exception):
            raise reply
        self.at_once += 1
        self.most_at_once = max(self.most_at_once, self.at_once)
        for _ in range(10):
            await asyncio.sleep(0)
        self.at_once, self.finished = self.at_once - 1, self.finished + 1
        return Reply(reply) if isinstance(reply, str) else reply

    async def aclose(self):
        for _ in range(20):  # A call that was not cancelled would finish here.
            await asyncio.sleep(0)


class CompassEmbedder(Embedder):
    """A reply that starts with `[x, y]` has that vector, so that a test sets its cosines exactly."""

    async def _embed(self, text, usage):
        return np.array(text[1 : text.index("]")].split(","), float) if text.startswith("[") else [1, 0]

    async def aclose(self):
        pass


@pytest.fixture
def model(monkeypatch):
    scripted = ScriptedModel()
    monkeypatch.setattr(backends, "connect", lambda settings: scripted)
    return scripted


@pytest.fixture
def compass(monkeypatch):
    monkeypatch.setattr(embedding, "connect_embedder", lambda settings: CompassEmbedder())
