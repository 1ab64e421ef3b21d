"""Rebuilds the episode of a stored record."""

from typing import Any

import avr_gym
from avr_agents.evaluation.records import Record
from avr_gym import Episode


def replay_record(record: Record, env_id: str, env_settings: dict[str, Any]) -> Episode:
    return avr_gym.replay(record["puzzle_id"], [step["reply"] for step in record["steps"]], env_id, **env_settings)
