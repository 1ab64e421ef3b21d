"""Plays episodes in one process: one after another in the caller's thread, or overlapped on an event loop."""

import inspect
import time
from collections.abc import Generator, Iterable
from typing import Any, NamedTuple

from avr_agents.evaluation.event_loop import BackgroundLoop, in_thread
from avr_agents.evaluation.puzzles import Puzzles
from avr_agents.loading import is_async
from avr_agents.runs.records import Record, episode_record
from avr_gym.core.agent import Agent, AgentFactory, ServiceError, Usage
from avr_gym.core.randomness import stable_hash

Job = tuple[int, int]
"""A run and an index."""


class Failure(NamedTuple):
    """An episode that the model's service broke off."""

    job: Job
    message: str
    tokens: int


Outcome = Record | Failure


def episode_seed(seed: int, job: Job) -> int:
    return stable_hash(f"{seed}/{job[0]}/{job[1]}") % 2**32


class _Match:
    """One agent in one episode. The agent is handed the observation and the briefing, and nothing else."""

    def __init__(self, puzzles: Puzzles, agent: Agent, seed: int, job: Job) -> None:
        self.agent, self.done, self._job = agent, False, job
        self._session = session = puzzles.start(job[1])
        agent.briefing, agent.usage = session.briefing(puzzles.env_id, episode_seed(seed, job), job[0]), Usage()
        self.obs, agent.new_image = session.observation, session.new_image
        self._started = time.perf_counter()

    def step(self, action: Any) -> None:
        if action is None:
            self._session.give_up()
        else:
            self._session.reply(action)
        self.done = self._session.done
        if not self.done:
            self.obs, self.agent.new_image = self._session.observation, self._session.new_image

    def record(self) -> Record:
        run, index = self._job
        return episode_record(self._session.episode, index, run, self.agent.usage, time.perf_counter() - self._started)

    def failure(self, error: ServiceError) -> Failure:
        return Failure(self._job, str(error), self.agent.usage.input_tokens + self.agent.usage.output_tokens)


class Player:
    def __init__(self, puzzles: Puzzles, factory: AgentFactory, seed: int, concurrency: int) -> None:
        self._puzzles, self._factory, self._seed, self._concurrency = puzzles, factory, seed, concurrency
        self._loop = BackgroundLoop(getattr(factory, "aclose", None))

    def play(self, jobs: Iterable[Job]) -> Generator[Outcome, None, None]:
        """Outcomes as they come."""
        if self._concurrency == 1:
            return (self._play_here(job) for job in jobs)
        return self._loop.map(self._play_on_loop, jobs, self._concurrency)

    def close(self) -> None:
        self._loop.close()

    def _play_here(self, job: Job) -> Outcome:
        match = _Match(self._puzzles, self._factory(), self._seed, job)
        try:
            while not match.done:
                action = match.agent.act(match.obs)
                match.step(self._loop.submit(action).result() if inspect.isawaitable(action) else action)
        except ServiceError as error:
            return match.failure(error)
        return match.record()

    async def _play_on_loop(self, job: Job) -> Outcome:
        match = _Match(self._puzzles, self._factory(), self._seed, job)
        act = match.agent.act
        try:
            while not match.done:
                action = act(match.obs) if is_async(act) else await in_thread(act, match.obs)
                match.step(await action if inspect.isawaitable(action) else action)
        except ServiceError as error:
            return match.failure(error)
        return match.record()
