"""Plays every registered environment with the agents that need no model."""

from collections.abc import Iterator
from pathlib import Path

from avr_agents import Run, evaluate
from avr_agents.loading import model_free_agents
from avr_agents.runs.reader import SETTINGS
from avr_gym import ENV_IDS, UserError

_PUZZLES_IN_ALL, _FEWEST_PUZZLES = 500, 20


def demo_runs(folder: Path, episodes: int | None = None) -> Iterator[Run]:
    """Play the runs of the demo, one after another.

    Args:
        folder: Gets a folder for each run. One that is there already is kept, with its size unless `episodes` is given.
        episodes: Puzzles in each run. By default the ids share a fixed number, so more families take no longer.
    """
    default = max(_PUZZLES_IN_ALL // len(ENV_IDS), _FEWEST_PUZZLES)
    for env_id, family in ENV_IDS.items():
        # An agent with two names plays once, under the later.
        agents = {family.agents.get(name, name): name for name in model_free_agents(env_id)}
        for agent in agents.values():
            yield _played(agent, env_id, folder / f"{env_id.replace('/', '-')}-{agent}", episodes, default)


def _played(agent: str, env_id: str, out: Path, episodes: int | None, default: int) -> Run:
    """A run that cannot go on, such as one of another release, stays as it is, and a new one is played beside it."""
    is_there = (out / SETTINGS).exists()
    try:
        evaluate(agent, env_id, episodes=episodes or (None if is_there else default), out=out, progress=False)
    except UserError:
        if not is_there:
            raise
        return _played(agent, env_id, out.with_name(f"{out.name}-new"), episodes, default)
    return Run(out)
