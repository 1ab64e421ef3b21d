"""Plays a plan's episodes in this process, in local workers or on a Ray cluster."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property, partial
from itertools import islice

from avr_agents.evaluation.plan import Plan
from avr_agents.evaluation.playing import Job, Outcome, Player
from avr_agents.evaluation.puzzles import Puzzles
from avr_gym.runtime.parallel import parallel_map

Play = Callable[[Iterable[Job]], Generator[Outcome, None, None]]

_EPISODES_A_BATCH = 32


@contextmanager
def playing(plan: Plan) -> Iterator[Play]:
    request = plan.request
    # Made here also for workers, since it checks the agent's settings before a folder or a process exists.
    factory = plan.entrant.factory(request.env_id, plan.env_settings)
    if request.workers == 1 and request.ray is None:
        with closing(Player(plan.puzzles, factory, request.seed, plan.concurrency)) as player:
            yield player.play
    else:
        yield partial(_in_workers, plan)


def _in_workers(plan: Plan, jobs: Iterable[Job]) -> Generator[Outcome, None, None]:
    jobs, size = iter(jobs), max(_EPISODES_A_BATCH, 2 * plan.concurrency)
    batches = iter(lambda: list(islice(jobs, size)), [])
    with closing(parallel_map(_Worker(plan), batches, workers=plan.request.workers, ray=plan.request.ray)) as results:
        for outcomes in results:
            yield from outcomes


class _Worker:
    """Travels as settings alone, and opens the source and loads the model once in each process."""

    def __init__(self, plan: Plan) -> None:
        self._entrant, self._env_id, self._env_settings = plan.entrant, plan.request.env_id, plan.env_settings
        self._balance, self._seed, self._concurrency = plan.request.balance, plan.request.seed, plan.concurrency
        self._order = plan.puzzles.order

    def __call__(self, jobs: list[Job]) -> list[Outcome]:
        return list(self._player.play(jobs))

    @cached_property
    def _player(self) -> Player:
        puzzles = Puzzles(self._env_id, self._env_settings, self._balance, self._order)
        return Player(puzzles, self._entrant.factory(self._env_id, self._env_settings), self._seed, self._concurrency)
