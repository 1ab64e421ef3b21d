"""Shows what an evaluation would send and cost, with no call and no file written."""

from pathlib import Path
from typing import NamedTuple

from avr_agents.evaluation.plan import Plan
from avr_agents.evaluation.playing import episode_seed
from avr_agents.runs.reader import SETTINGS, Run
from avr_agents.runs.redaction import Redactor


class Preview(NamedTuple):
    request: str
    episodes: int
    """Those still to be played."""
    calls: int
    input_tokens: int

    @property
    def estimate(self) -> str:
        if not self.calls:
            return f"{self.episodes:,} episodes to play."
        return (
            f"{self.episodes:,} episodes to play: about {self.calls:,} calls and {self.input_tokens:,} input tokens, "
            "if each call is as long as the first. Output tokens come on top."
        )


def preview(plan: Plan, folder: Path) -> Preview:
    settings, entrant = plan.settings_in(folder), plan.entrant
    episodes = settings["episodes"] * settings["runs"]
    if (folder / SETTINGS).exists() and len((earlier := Run(folder)).scores):
        episodes = max(episodes - len(earlier.scores), 0)
    session = plan.puzzles.start(0)
    obs = session.observation
    if entrant.llm is None:
        return Preview(obs["text"] if isinstance(obs, dict) else f"An array of shape {obs.shape}", episodes, 0, 0)
    from avr_agents import llm

    briefing = session.briefing(plan.request.env_id, episode_seed(plan.request.seed, (0, 0)))
    first = llm.first_request(entrant.name, entrant.llm, plan.request.env_id, plan.env_settings, briefing, obs)
    calls = round(first["calls"] * episodes)
    text = Redactor(plan.request.model_settings()).text(first["text"])
    return Preview(text, episodes, calls, calls * first["input_tokens"])
