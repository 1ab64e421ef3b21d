"""The functions that users call as `avr_gym.raven.render_panel` and `avr_gym.raven.is_valid`."""

from collections.abc import Sequence
from typing import Any

from avr_gym.core.errors import UserError
from avr_gym.families.raven import verdict
from avr_gym.families.raven.answers import as_panel
from avr_gym.families.raven.drawing import draw_panel
from avr_gym.families.raven.panels import Panel
from avr_gym.families.raven.puzzle import checked_readings
from avr_gym.imaging.images import Image


def render_panel(panel: Panel | dict[str, Any]) -> Image:
    """A panel's pixels as the official generator draws them: uint8, 160×160."""
    return draw_panel(as_panel(panel))


def is_valid(context: Sequence[Panel | dict[str, Any]], panel: Panel | dict[str, Any]) -> bool:
    """Whether a panel continues the eight panels of a context. A malformed one does not."""
    panels = [as_panel(given) for given in context]
    readings = checked_readings(panels)
    try:
        ninth = as_panel(panel)
    except UserError:
        return False
    return ninth.layout == panels[0].layout and not verdict.judge(readings, ninth).mistakes
