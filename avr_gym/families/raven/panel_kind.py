"""A panel as a kind of answer: when two agree, how a person composes one, and how reports show it."""

from pathlib import Path
from typing import Any

from avr_gym.answers import AnswerView, Choice, Kind, Widget
from avr_gym.core.task import Task
from avr_gym.families.raven.drawing import draw_panel
from avr_gym.families.raven.layouts import ATTRIBUTES, GREYS, LAYOUTS, SHAPES, SIZES, Component
from avr_gym.families.raven.squares import appearance
from avr_gym.imaging.images import Image

_COMPOSER = Path(__file__).with_name("composer.js"), Path(__file__).with_name("composer.css")


class PanelKind(Kind):
    """Its values are whole `PanelAnswer`s. Angles never count, so it leaves them out."""

    def agreement(self, first: Any, second: Any) -> float:
        """Sizes are compared as the verdict reads them, and squares that have the same pixels are the same."""
        one, other = appearance(first.panel), appearance(second.panel)
        same = [first.config_type == second.config_type]
        for attribute in range(len(("position", *ATTRIBUTES))):
            same.append([item[attribute] for item in one] == [item[attribute] for item in other])
        return sum(same) / len(same)

    def widget(self, task: Task) -> Widget:
        layouts = {name: [_choices_in(part) for part in layout.components] for name, layout in LAYOUTS.items()}
        return Widget("panel", {"layouts": layouts, "greys": GREYS}, _COMPOSER)

    def preview(self, value: Any) -> Image:
        return draw_panel(value.panel)

    def view(self, value: Any, task: Task, puzzle: Any) -> AnswerView:
        """A line for each group of like objects."""
        lines = []
        for component in LAYOUTS[value.config_type].components:
            groups: dict[str, list[str]] = {}
            for item in _by_slot(value):
                if item.position in component.positions:
                    looks = f"{item.shape}, size {item.size:g}, color {item.color}"
                    groups.setdefault(looks, []).append(str(item.position))
            for looks, positions in groups.items():
                slots = f"{'slots' if len(positions) > 1 else 'slot'} {', '.join(positions)}"
                place = f"{component.name} {slots}".strip() if component.is_grid else component.name
                lines.append(f"{place}: {looks}" if place else looks)
        return AnswerView(lines or ["no objects"], draw_panel(value.panel))


class PanelChoice(Choice):
    """A choice that reports also show as its panel."""

    def view(self, value: int, task: Task, puzzle: Any) -> AnswerView:
        return super().view(value, task, puzzle)._replace(image=draw_panel(puzzle.shown_choices[value - 1]))


def _by_slot(answer: Any) -> list[Any]:
    return sorted(answer.objects, key=lambda item: item.position)


def _choices_in(component: Component) -> dict[str, Any]:
    shapes, sizes, colors = (scale.values for scale in component.scales)
    slots = zip(component.positions, component.slots)
    return {
        "name": component.name,
        "slots": [{"position": position, **slot._asdict()} for position, slot in slots],
        "shape": [SHAPES[level] for level in shapes],
        "size": [SIZES[level] for level in sizes],
        "color": list(colors),
    }
