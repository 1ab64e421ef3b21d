"""Plays the built-in agents on every environment that they know."""

from collections.abc import Iterator
from pathlib import Path

from avr_agents import Run, evaluate
from avr_agents.loading import model_free_agents
from avr_agents.runs.reader import SETTINGS
from avr_gym import ENV_IDS

EPISODES = 100


def demo_runs(folder: Path, episodes: int | None = None) -> Iterator[Run]:
    """A run that the folder has already is kept, with its size unless `episodes` is given."""
    for env_id in ENV_IDS:
        for agent in model_free_agents(env_id):
            out = folder / f"{env_id}-{agent}"
            size = episodes or (None if (out / SETTINGS).exists() else EPISODES)
            evaluate(agent, env_id, episodes=size, out=out, progress=False)
            yield Run(out)
