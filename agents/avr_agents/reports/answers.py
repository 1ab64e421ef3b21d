"""How each kind of answer is shown to people: in words, as a picture of its own, or as a box on the puzzle."""

import json
from typing import Any

from avr_agents.reports.gallery import Gallery
from avr_gym import Episode
from avr_gym.core.boxes import Box, Frame
from avr_gym.families.odd_one_out.answers import CellAnswer, FeaturesAnswer
from avr_gym.families.odd_one_out.puzzle import GRID
from avr_gym.families.raven.answers import ChoiceAnswer, PanelAnswer
from avr_gym.families.raven.drawing import SHEET_CHOICES, draw_panel
from avr_gym.families.raven.layouts import LAYOUTS


def shares(box: Box, frame: Frame) -> list[float]:
    """A box in pixels as shares of the picture, which is how a page places it at any size."""
    return [round(side / whole, 5) for side, whole in zip(box, (frame.width, frame.height) * 2)]


def choice_boxes(frame: Frame) -> list[list[float]]:
    return [shares((across.start, down.start, across.stop, down.stop), frame) for down, across in SHEET_CHOICES]


def cell_boxes() -> list[list[float]]:
    unit = Frame(GRID, GRID)
    return [shares((column, row, column + 1, row + 1), unit) for row in range(GRID) for column in range(GRID)]


def show_answer(episode: Episode, answer: Any, gallery: Gallery) -> dict[str, Any]:
    """`lines` always; `image` and `box` where the kind of answer has them."""
    frame = episode.task.frame
    match answer:
        case PanelAnswer():
            return {"lines": _panel_lines(answer), "image": gallery.add(draw_panel(answer.panel))}
        case ChoiceAnswer(choice=choice):
            image = gallery.add(draw_panel(episode.puzzle.shown_choices[choice - 1]))
            return {"lines": [f"Choice {choice}"], "image": image, "box": choice_boxes(frame)[choice - 1]}
        case CellAnswer(cell=cell):
            return {"lines": [f"Cell {cell}"], "box": cell_boxes()[cell]}
        case FeaturesAnswer(bbox=bbox, features=features):
            named = ", ".join(features) or "no feature"
            if bbox is None:
                return {"lines": [named]}
            return {"lines": [named, str([round(side) for side in bbox])], "box": shares(frame.to_pixels(bbox), frame)}
    return {"lines": [json.dumps(answer.to_json(), ensure_ascii=False)]}


def _panel_lines(answer: PanelAnswer) -> list[str]:
    """A line for each group of like objects. Angles are left out, since they never count."""
    layout, lines = LAYOUTS[answer.config_type], []
    for component in layout.components:
        groups: dict[str, list[str]] = {}
        for item in sorted(answer.objects, key=lambda item: item.position):
            if item.position in component.positions:
                looks = f"{item.shape}, size {item.size:g}, color {item.color}"
                groups.setdefault(looks, []).append(str(item.position))
        for looks, positions in groups.items():
            slots = f"slot{'s' * (len(positions) > 1)} {', '.join(positions)}" if component.is_grid else ""
            place = f"{component.name} {slots}".strip()
            lines.append(f"{place}: {looks}" if place else looks)
    return lines or ["no objects"]
