"""Plays every registered environment with the agents that need no model."""

from collections.abc import Iterator
from pathlib import Path

from avr_agents import Run, evaluate
from avr_agents.loading import model_free_agents
from avr_agents.runs.reader import SETTINGS
from avr_gym import ENV_IDS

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
            out = folder / f"{env_id.replace('/', '-')}-{agent}"
            size = episodes or (None if (out / SETTINGS).exists() else default)
            evaluate(agent, env_id, episodes=size, out=out, progress=False)
            yield Run(out)
