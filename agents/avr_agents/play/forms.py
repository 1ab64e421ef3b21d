"""What the page needs to offer an answer and the tools. It depends on the environment alone, never on a puzzle."""

from typing import Any

from avr_agents.reports.answers import cell_boxes, choice_boxes
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.tools import COMMON
from avr_gym.families.odd_one_out.answers import BoxAnswer, CellAnswer, FeaturesAnswer
from avr_gym.families.odd_one_out.features import FEATURES
from avr_gym.families.raven.answers import ChoiceAnswer, PanelAnswer
from avr_gym.families.raven.layouts import GREYS, LAYOUTS, SHAPES, SIZES, Component


def answer_form(env: PuzzleEnv) -> dict[str, Any]:
    """A task of a user's own has no form: its answers are typed, as a model would write them."""
    answer_type = env.task.answer_type
    if answer_type is PanelAnswer:
        layouts = {name: [_component(part) for part in layout.components] for name, layout in LAYOUTS.items()}
        return {"kind": "panel", "layouts": layouts, "greys": GREYS}
    if answer_type is ChoiceAnswer:
        return {"kind": "pick", "key": "choice", "first": 1, "boxes": choice_boxes(env.task.frame)}
    if answer_type is CellAnswer:
        return {"kind": "pick", "key": "cell", "first": 0, "boxes": cell_boxes()}
    if answer_type in (BoxAnswer, FeaturesAnswer):
        return {"kind": "features", "features": FEATURES, "needs_box": answer_type is BoxAnswer}
    return {"kind": "typed"}


def tool_buttons(env: PuzzleEnv) -> list[dict[str, Any]]:
    """The built-in tools that are on. A tool of a user's own is called by a typed reply."""
    return [
        {"name": tool["name"], "help": tool["description"], "needs": tool["parameters"].get("required", [])}
        for tool in (schema["function"] for schema in env.tool_schemas)
        if tool["name"] in COMMON
    ]


def _component(component: Component) -> dict[str, Any]:
    shapes, sizes, colors = (scale.values for scale in component.scales)
    return {
        "name": component.name,
        "slots": [
            {"position": position, **slot._asdict()} for position, slot in zip(component.positions, component.slots)
        ],
        "shape": [SHAPES[level] for level in shapes],
        "size": [SIZES[level] for level in sizes],
        "color": list(colors),
    }
