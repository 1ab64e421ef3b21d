"""Plays episodes: one after another, side by side or on an event loop; here, in workers or on a Ray cluster."""

import inspect
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property, partial
from itertools import islice
from typing import Any, NamedTuple, cast

from avr_agents.baselines.policy import PolicyAgent
from avr_agents.evaluation.event_loop import BackgroundLoop, in_thread
from avr_agents.evaluation.plan import EvalPlan, PuzzleList
from avr_agents.loading import AgentSpec, is_async
from avr_agents.runs.records import Record
from avr_agents.runs.writer import episode_record
from avr_gym.core.agent import Agent, AgentFactory, ServiceError, Usage
from avr_gym.core.randomness import stable_hash
from avr_gym.runtime.parallel import parallel_map

_EPISODES_A_BATCH = 32

Job = tuple[int, int]
"""An episode to play: which of the repeated runs it is in, and the index of its puzzle."""


class Failure(NamedTuple):
    """An episode that the model's service broke off."""

    job: Job
    message: str
    usage: Usage


Outcome = Record | Failure
Play = Callable[[Iterable[Job]], Generator[Outcome, None, None]]


def episode_seed(seed: int, job: Job) -> int:
    return stable_hash(f"{seed}/{job[0]}/{job[1]}") % 2**32


@contextmanager
def playing(plan: EvalPlan, under_way: dict[Job, Usage] | None = None) -> Iterator[Play]:
    """Give a function that plays jobs where the plan says, and yields their outcomes as they come.

    Args:
        plan: The agent, the puzzles and the workers.
        under_way: Gets the usage of each episode that starts in this process. The caller takes out those that end.
    """
    options = plan.options
    # Made here also for workers, since it checks the agent's settings before a folder or a process exists.
    factory = plan.agent.factory(options.env_id, plan.env_settings)
    if options.workers == 1 and options.ray is None:
        if plan.settings["runs"] > 1:
            plan.puzzles.remember()
        player = _Player(plan.puzzles, plan.agent, factory, options.seed, plan.concurrency, under_way)
        with closing(player):
            yield player.play
    else:
        yield partial(_in_workers, plan)


class _Attempt:
    """One agent in one episode. The agent is handed the observation and the briefing, and nothing else."""

    def __init__(self, puzzles: PuzzleList, agent: Agent, seed: int, job: Job) -> None:
        self.agent, self._job = agent, job
        self.session = puzzles.start(job[1])
        agent.briefing, agent.usage = self.session.briefing(puzzles.env_id, episode_seed(seed, job), job[0]), Usage()
        self._started = time.perf_counter()
        self.shared_seconds = 0.0
        """Its share of the time, if it is played side by side with others."""

    def observe(self) -> Any:
        self.agent.new_image = self.session.new_image
        return self.session.observation

    def step(self, action: Any) -> None:
        if action is None:
            self.session.give_up()
        else:
            self.session.reply(action)

    def record(self) -> Record:
        run, index = self._job
        seconds = self.shared_seconds or time.perf_counter() - self._started
        return episode_record(self.session.episode, index, run, self.agent.usage, seconds)

    def failure(self, error: ServiceError) -> Failure:
        return Failure(self._job, str(error), self.agent.usage)


class _Player:
    """Plays in this process: in the caller's thread for a policy or a `concurrency` of 1, else on an event loop."""

    def __init__(
        self,
        puzzles: PuzzleList,
        agent: AgentSpec,
        factory: AgentFactory,
        seed: int,
        concurrency: int,
        under_way: dict[Job, Usage] | None = None,
    ) -> None:
        self._is_policy, self._under_way = agent.is_policy, under_way
        self._puzzles, self._factory, self._seed, self._concurrency = puzzles, factory, seed, concurrency
        self._loop = BackgroundLoop(getattr(factory, "aclose", None))

    def play(self, jobs: Iterable[Job]) -> Generator[Outcome, None, None]:
        if self._is_policy:
            return self._play_side_by_side(iter(jobs))
        if self._concurrency == 1:
            return (self._play_here(job) for job in jobs)
        return self._loop.map(self._play_on_loop, jobs, self._concurrency)

    def close(self) -> None:
        self._loop.close()

    def _start(self, job: Job) -> _Attempt:
        attempt = _Attempt(self._puzzles, self._factory(), self._seed, job)
        if self._under_way is not None:
            self._under_way[job] = attempt.agent.usage
        return attempt

    def _play_here(self, job: Job) -> Outcome:
        attempt = self._start(job)
        try:
            while not attempt.session.done:
                action = attempt.agent.act(attempt.observe())
                attempt.step(self._loop.submit(action).result() if inspect.isawaitable(action) else action)
        except ServiceError as error:
            return attempt.failure(error)
        return attempt.record()

    def _play_side_by_side(self, jobs: Iterator[Job]) -> Generator[Outcome, None, None]:
        """Each pass through the network takes one step in every open episode. New ones fill the free places."""
        attempts: list[_Attempt] = []
        while True:
            began = time.perf_counter()
            for job in islice(jobs, self._concurrency - len(attempts)):
                attempts.append(self._start(job))
            if not attempts:
                return
            agents = [cast(PolicyAgent, attempt.agent) for attempt in attempts]
            actions = PolicyAgent.act_together(agents, [attempt.observe() for attempt in attempts])
            for attempt, action in zip(attempts, actions, strict=True):
                attempt.step(action)
            share = (time.perf_counter() - began) / len(attempts)
            for attempt in attempts:
                attempt.shared_seconds += share
            yield from (attempt.record() for attempt in attempts if attempt.session.done)
            attempts = [attempt for attempt in attempts if not attempt.session.done]

    async def _play_on_loop(self, job: Job) -> Outcome:
        attempt = self._start(job)
        act = attempt.agent.act
        try:
            while not attempt.session.done:
                obs = attempt.observe()
                action = act(obs) if is_async(act) else await in_thread(act, obs)
                attempt.step(await action if inspect.isawaitable(action) else action)
        except ServiceError as error:
            return attempt.failure(error)
        return attempt.record()


def _in_workers(plan: EvalPlan, jobs: Iterable[Job]) -> Generator[Outcome, None, None]:
    jobs, size = iter(jobs), max(_EPISODES_A_BATCH, 2 * plan.concurrency)
    batches = iter(lambda: list(islice(jobs, size)), [])
    with closing(parallel_map(_Worker(plan), batches, workers=plan.options.workers, ray=plan.options.ray)) as results:
        for outcomes in results:
            yield from outcomes


class _Worker:
    """Is sent to each process as settings alone, and there opens the source and loads the model once."""

    def __init__(self, plan: EvalPlan) -> None:
        self._agent, self._env_settings, self._puzzle_arguments = plan.agent, plan.env_settings, plan.puzzles.arguments
        self._seed, self._concurrency = plan.options.seed, plan.concurrency

    def __call__(self, jobs: list[Job]) -> list[Outcome]:
        return list(self._player.play(jobs))

    @cached_property
    def _player(self) -> _Player:
        puzzles = PuzzleList(*self._puzzle_arguments)
        factory = self._agent.factory(puzzles.env_id, self._env_settings)
        return _Player(puzzles, self._agent, factory, self._seed, self._concurrency)
