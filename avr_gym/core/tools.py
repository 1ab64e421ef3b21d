"""The tools that every task shares. A tool is one typed model: its fields are the arguments, its docstring the help."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field, create_model

from avr_gym.core import filters
from avr_gym.core.boxes import BBOX_KEYS, BBox, Box
from avr_gym.core.errors import UserError, unknown
from avr_gym.core.fields import Arguments
from avr_gym.core.images import Image
from avr_gym.core.settings import as_list
from avr_gym.core.task import Shown, Task
from avr_gym.replies import REFLECT, SUBMIT

if TYPE_CHECKING:
    from avr_gym.core.episode import Episode


class Tool(Arguments):
    name: ClassVar[str]
    limit: ClassVar[int] = 1
    """Calls an episode."""
    needs_image: ClassVar[bool] = True

    def run(self, episode: Episode) -> Shown:
        """Return text, and an image of the first image's size or none. Raise `ActionError` to refuse the call."""
        raise NotImplementedError

    @classmethod
    def sample(cls, task: Task, rng: np.random.Generator) -> dict[str, Any] | None:
        """Random well-formed arguments, or None to stay out of `action_space.sample()`."""
        return None


class RegionTool(Tool):
    """A tool that shows a region of the first image."""

    bbox: BBox | None = Field(None, validation_alias=BBOX_KEYS, description="[x1, y1, x2, y2]; default: all")
    caption: ClassVar[str]
    remark: ClassVar[str] = ""

    def process(self, image: Image) -> Image:
        return image

    def run(self, episode: Episode) -> Shown:
        frame = episode.task.frame
        if self.bbox is not None:
            frame.check(self.bbox)
        region = frame.whole if self.bbox is None else frame.around(frame.to_pixels(self.bbox))
        whole = region == frame.whole
        image = episode.picture if whole else episode.task.detail(episode.puzzle, episode.picture, region)
        shown = [round(side) for side in frame.from_pixels(region)]
        return Shown(f"{self.caption} {shown}.{self.remark}", self.process(image))

    @classmethod
    def sample(cls, task: Task, rng: np.random.Generator) -> dict[str, Any]:
        return {"bbox": list(sample_box(task, rng))}


class Zoom(RegionTool):
    """Show a region enlarged."""

    name = "zoom"
    limit = 2
    caption = "Zoom on"
    bbox: BBox = Field(validation_alias=BBOX_KEYS)


class Canny(RegionTool):
    """Show the edges, also faint ones, of a region or of the whole image."""

    name = "canny"
    caption = "Edges in"

    def process(self, image: Image) -> Image:
        return filters.edges(image)


class Color(RegionTool):
    """Amplify the differences of colour and grey in a region or in the whole image."""

    name = "color"
    caption = "Amplified colours in"

    def process(self, image: Image) -> Image:
        return filters.amplify_colors(image)


class Reflect(Tool):
    """See a draft answer in place, to check it before you submit."""

    name = REFLECT
    limit = 2
    needs_image = False
    draft: Arguments
    note: str = Field("", description="what you want to check")

    def run(self, episode: Episode) -> Shown:
        task = episode.task
        task.check(self.draft)
        if task.shows_image:
            return task.show_draft(episode.puzzle, episode.picture, self.draft)
        return Shown(task.recite_draft(self.draft))

    @classmethod
    def sample(cls, task: Task, rng: np.random.Generator) -> dict[str, Any]:
        return {"draft": task.sample_answer(rng)}


BUILT_IN: dict[str, type[Tool]] = {tool.name: tool for tool in (Zoom, Canny, Color, Reflect)}
_ALIASES = {"roi": Zoom.name}

ToolChoice = str | Iterable[str | type[Tool]] | Mapping[Any, int] | bool | None


def sample_box(task: Task, rng: np.random.Generator) -> Box:
    (x1, x2), (y1, y2) = (sorted(rng.choice(side + 1, 2, replace=False).tolist()) for side in task.frame.extent)
    return x1, y1, x2, y2


@cache
def _reflect_for(answer_type: type[Arguments]) -> type[Reflect]:
    draft = (answer_type, Field(description="an answer, in the form that submit takes"))
    return create_model("Reflect", __base__=Reflect, __doc__=Reflect.__doc__, draft=draft)


def _schema(name: str, model: type[Arguments]) -> dict[str, Any]:
    function = {"name": name, "description": _help(model), "parameters": model.parameters()}
    return {"type": "function", "function": function}


def _help(model: type[Arguments]) -> str:
    return " ".join(inspect.cleandoc(model.__doc__ or "").split())


class Toolbox:
    """The tools that are on in one environment, with their limits."""

    def __init__(self, task: Task, choice: ToolChoice) -> None:
        self._task = task
        self._tools: dict[str, type[Tool]] = {}
        self.limits: dict[str, int] = {}
        declared = (BUILT_IN[tool] if isinstance(tool, str) else tool for tool in task.tools)
        self.offered = offered = {tool.name: tool for tool in declared if task.shows_image or not tool.needs_image}
        if choice is None or isinstance(choice, bool):
            choice = [] if choice is False else list(offered)
        elif isinstance(choice, str):
            choice = [] if choice.lower() in ("", "none") else as_list(choice)
        if not isinstance(choice, Iterable):
            raise UserError("tools must be a list of names, or a dict from name to calls an episode")
        for wanted in choice:
            tool = offered.get(wanted) if isinstance(wanted, str) else wanted
            if not (isinstance(tool, type) and issubclass(tool, Tool)):
                raise unknown("tool", wanted, offered or ["(none here)"])
            limit = choice[wanted] if isinstance(choice, Mapping) else tool.limit
            if not isinstance(limit, int) or limit < 0:
                raise UserError(f"tools: the limit of {tool.name} must be a whole number from 0")
            if limit:
                self._tools[tool.name], self.limits[tool.name] = tool, limit

    @property
    def names(self) -> list[str]:
        """Every name that stands for an action, also those of the tools that are off."""
        return list(dict.fromkeys([*self._tools, *BUILT_IN, *_ALIASES, *self._task.submit_names]))

    def resolve(self, name: str) -> str:
        """The action that a name stands for, even a built-in tool that is off; empty if there is none."""
        if name in self._task.submit_names:
            return SUBMIT
        name = _ALIASES.get(name, name)
        return name if name in self._tools or name in BUILT_IN or name in self.offered else ""

    def model(self, name: str) -> type[Tool]:
        tool = self._tools[name]
        return _reflect_for(self._task.answer_type) if tool is Reflect else tool

    def schemas(self) -> list[dict[str, Any]]:
        return [*(_schema(name, self.model(name)) for name in self._tools), _schema(SUBMIT, self._task.answer_type)]

    def describe(self) -> str:
        """The tool list of the prompt."""
        lines = []
        for name, tool in self._tools.items():
            fields = ", ".join(key if field.is_required() else f"{key}?" for key, field in tool.model_fields.items())
            lines.append(f"- {name}({fields}), at most {self.limits[name]}x: {_help(tool)}")
        return "\n".join(lines)

    @property
    def takes_boxes(self) -> bool:
        return any("bbox" in model.model_fields for model in (self._task.answer_type, *self._tools.values()))
