"""Plays one episode with an LLM architecture, or one turn with a back end, for the tests of both."""

import asyncio
import json
from typing import NamedTuple

import avr_gym
from avr_agents import Usage, backends, llm
from avr_agents.backends import Chat, ModelSettings
from avr_gym import Episode, Turn

CHOICE = "RavenFairChoice-v0"
HELLO = Chat((Turn(None, "Hello."),))


class Played(NamedTuple):
    episode: Episode
    usage: Usage

    @property
    def purposes(self):
        return [exchange["purpose"].partition(" (")[0] for exchange in self.usage.exchanges]

    @property
    def statuses(self):
        return [step.status for step in self.episode.steps]


def answer(value):
    return f"<answer>{json.dumps(value if isinstance(value, dict) else {'choice': value})}</answer>"


def call(name, **arguments):
    return f"<tool_call>{json.dumps({'name': name, 'arguments': arguments})}</tool_call>"


def started(env_id=CHOICE, **env_settings):
    """The environment at the puzzle that `play` plays."""
    env = avr_gym.make(env_id, **{"split": "test"} | env_settings)
    return env, env.reset(options={"index": 0})[0]


def play(name, env_id=CHOICE, env_settings=None, run=0, **settings):
    env_settings = {"split": "test"} | (env_settings or {})
    factory = llm.factory(name, llm.LLMSettings(**{"model": "vllm/scripted"} | settings), env_id, env_settings)
    session = avr_gym.Session(avr_gym.make(env_id, **env_settings))
    agent = factory()
    agent.briefing, agent.usage = session.briefing(env_id, run=run), Usage()

    async def episode():
        try:
            while not session.done:
                agent.new_image = session.new_image
                if (action := await agent.act(session.observation)) is None:
                    break
                session.reply(action)
        finally:
            await factory.aclose()

    asyncio.run(episode())
    return Played(session.give_up(), agent.usage)


def complete(*chats, usage=None, **settings):
    """The replies to concurrent chats."""
    backend = backends.connect(ModelSettings(**settings))

    async def turns():
        try:
            return await asyncio.gather(*(backend.complete(chat, usage or Usage()) for chat in chats))
        finally:
            await backend.aclose()

    return asyncio.run(turns())
