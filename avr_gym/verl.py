"""The reward function for verl: set `reward.custom_reward_function.path=pkg://avr_gym.verl`."""

import json
import re
from contextlib import suppress
from typing import Any, TypedDict

import gymnasium as gym

from avr_gym.core.errors import UserError
from avr_gym.session import replay

_TOOL_OUTPUT = re.compile(r"<tool_response>.*?(?:</tool_response>|\Z)", re.S)
_ROLE_ONLY = re.compile(r"\s*+(?:(?:user|tool|assistant)\s*+)?")


class Score(TypedDict):
    """verl trains on `score` and reports `acc` as the accuracy. It would take a bare number for both."""

    score: float
    acc: float


def compute_score(
    data_source: str, solution_str: str, ground_truth: str, extra_info: dict[str, Any] | None = None, **_: Any
) -> Score:
    """The reward of one rollout and whether it is right, from the columns that `avr-gym export --format verl` writes.

    Args:
        data_source: The environment's id, or `my_module:MyTask`. With any other name, the puzzle id tells it.
        solution_str: The rollout, which verl decodes into one string with no sign of why it stopped. It is cut into
            the model's turns at the tool outputs, which are never read as actions.
        ground_truth: The puzzle id.
        extra_info: Its `settings` are the environment's, as JSON.
    """
    first, *later = _TOOL_OUTPUT.split(solution_str)
    turns = [first, *(turn for turn in later if not _ROLE_ONLY.fullmatch(turn))]
    env_id = data_source if data_source in gym.registry or ":" in data_source else None
    episode = replay(str(ground_truth), turns, env_id, **row_settings(extra_info))
    return {"score": episode.reward, "acc": float(episode.correct)}


def row_settings(extra_info: dict[str, Any] | None) -> dict[str, Any]:
    """The settings of `gym.make` in a row of an export."""
    with suppress(TypeError, ValueError, RecursionError):
        settings = json.loads((extra_info or {}).get("settings") or "{}")
        if isinstance(settings, dict):
            return settings
    raise UserError('the "settings" in a row\'s extra_info must be the text of a JSON object')
