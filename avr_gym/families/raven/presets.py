"""The set-ups of published evaluations on Raven."""

from collections.abc import Mapping
from typing import Any

from avr_gym.core.errors import UserError
from avr_gym.core.family import Preset
from avr_gym.core.settings import as_list
from avr_gym.families.raven.layouts import LAYOUTS

PAPER_LAYOUTS = ("singleton_center", "grid_2x2", "grid_3x3", "left_right", "up_down", "out_in")
_PUZZLES_A_LAYOUT = 200


def paper(env_id: str, env_settings: Mapping[str, Any]) -> Preset:
    """Urgun and Arı's evaluation: panels as text, one step with no tools, and five runs over six layouts.

    Args:
        env_id: The environment that is evaluated.
        env_settings: The settings that the user gave. A source or other layouts change how many episodes there are.
    """
    if env_id != "RavenFair-v0":
        raise UserError(f"the preset paper is for RavenFair-v0, not {env_id}")
    settings: dict[str, Any] = {"view": "text", "tools": [], "max_steps": 1}
    options: dict[str, Any] = {"runs": 5}
    if env_settings.get("source") is None:
        settings["layouts"] = list(PAPER_LAYOUTS)
        layouts = as_list(env_settings.get("layouts", PAPER_LAYOUTS)) or LAYOUTS
        options |= {"balance": "layouts", "episodes": _PUZZLES_A_LAYOUT * len(layouts)}
    return Preset(settings, options, {"temperature": 0.1, "agent_args": {"retries": 0}})
