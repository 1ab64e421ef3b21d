"""The tools that every task shares. A tool is one typed model: its fields are the arguments, its docstring the help."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from avr_gym.core.boxes import BBOX_KEYS, BBox, Box, BoxKind, Frame, Region
from avr_gym.core.fields import Arguments
from avr_gym.core.task import Shown, Task
from avr_gym.imaging import filters
from avr_gym.imaging.images import MARGIN_GREY, Image
from avr_gym.replies import REFLECT

if TYPE_CHECKING:
    from avr_gym.core.episode import Episode


class Tool(Arguments):
    """The base of every tool. A subclass sets `name`, and defines `run`."""

    name: ClassVar[str]
    limit: ClassVar[int] = 1
    """Calls an episode, unless the level's budget or the user says otherwise."""
    needs_image: ClassVar[bool] = True
    limits_next_call: ClassVar[bool] = False
    """Whether a result, also a placebo's, limits the next call's arguments. A `sample` may then be refused."""

    def run(self, episode: Episode) -> Shown:
        """Return text, and an image of the first image's size or none. Raise `ActionError` to refuse the call."""
        raise NotImplementedError

    def placebo(self, episode: Episode) -> Shown:
        """What the call returns with `placebo=True`: by default a word that tells nothing, and a blank picture."""
        return _blank(self.run(episode))._replace(text="Done.")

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

    def region(self, frame: Frame) -> Region:
        """The pixels of the first image that the call shows."""
        if self.bbox is None:
            return frame.whole
        frame.check(self.bbox)
        return frame.around(frame.to_pixels(self.bbox))

    def run(self, episode: Episode) -> Shown:
        frame = episode.task.frame
        region = self.region(frame)
        shown = [round(side) for side in frame.from_pixels(region)]
        return Shown(f"{self.caption} {shown}.{self.remark}", self.process(episode.detail(region)))

    def placebo(self, episode: Episode) -> Shown:
        return _blank(RegionTool.run(self, episode))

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

    def placebo(self, episode: Episode) -> Shown:
        if episode.task.shows_image:
            return _blank(self.run(episode))
        episode.task.check(self.draft)
        return Shown(Task.recite_draft(episode.task, self.draft))

    @classmethod
    def sample(cls, task: Task, rng: np.random.Generator) -> dict[str, Any]:
        return {"draft": task.sample_answer(rng)}


COMMON: dict[str, type[Tool]] = {tool.name: tool for tool in (Zoom, Canny, Color, Reflect)}


def _blank(shown: Shown) -> Shown:
    return Shown(shown.text, None if shown.image is None else np.full_like(shown.image, MARGIN_GREY))


def sample_box(task: Task, rng: np.random.Generator) -> Box:
    x1, y1, x2, y2 = BoxKind().sample(task, rng)
    return x1, y1, x2, y2
