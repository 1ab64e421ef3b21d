"""An odd-one-out puzzle: what generated scenes and photos have in common, and the generated scene."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from avr_gym.core.boxes import Box, Frame, Region
from avr_gym.core.randomness import Split, short_hash
from avr_gym.families.odd_one_out.drawing import Color, Form, coverage, paint, shared_coverage
from avr_gym.families.odd_one_out.features import Features
from avr_gym.imaging import images
from avr_gym.imaging.images import Image

TASK_NAME = "odd-v0"
GRID = 7


def cell_of(box: Box, frame: Frame) -> int:
    """The cell of the 7×7 grid that holds the centre of a box in pixels, row by row from 0."""
    x1, y1, x2, y2 = box
    return int((y1 + y2) / 2 / frame.height * GRID) * GRID + int((x1 + x2) / 2 / frame.width * GRID)


@dataclass(frozen=True)
class OddPuzzle(ABC):
    id: str
    split: Split
    frame: Frame
    """The picture that the agent gets, and the units of its boxes."""
    box: Box | None
    """The odd item, in pixels of that picture. None in a data set without boxes."""
    features: Features
    vocabulary: Features
    """The features that the puzzle's data set has."""

    @abstractmethod
    def digest(self) -> str: ...

    @abstractmethod
    def draw(self, region: Region) -> Image:
        """A square region of the picture, at the size of the whole and with all the detail that there is."""

    @property
    def bbox(self) -> list[float] | None:
        """The box in the agent's coordinates."""
        if self.box is None:
            return None
        sides = (round(side, 6) for side in self.frame.from_pixels(self.box))
        return [int(side) if side == int(side) else side for side in sides]

    @property
    def cell(self) -> int:
        assert self.box is not None
        return cell_of(self.box, self.frame)

    def to_dict(self) -> dict[str, Any]:
        cell = None if self.box is None else self.cell
        return {"id": self.id, "split": self.split, "bbox": self.bbox, "features": list(self.features), "cell": cell}

    def traits(self) -> dict[str, list[str]]:
        return {"feature": list(self.features)}

    def differences(self) -> list[str]:
        """A sentence for each feature."""
        return [f"It differs from the others in {feature}." for feature in self.features]


SCENE_SIZE = 1024


class Content(NamedTuple):
    """A scene without its noise, the jitter. It decides the split."""

    ground: Color
    color: Color
    form: Form
    odd_color: Color
    odd_form: Form
    odd_cell: int
    odd_shift: tuple[int, int] | None


@dataclass(frozen=True)
class Scene(OddPuzzle):
    difficulty: int
    content: Content
    centres: tuple[tuple[int, int], ...]
    """Of each item's box, row by row, in pixels of the full scene."""

    def digest(self) -> str:
        return short_hash(repr((self.content, self.centres)))

    def to_dict(self) -> dict[str, Any]:
        content = self.content
        return super().to_dict() | {
            "difficulty": self.difficulty,
            "ground": list(content.ground),
            "distractor": {"color": list(content.color), **content.form._asdict()},
            "target": {"color": list(content.odd_color), **content.odd_form._asdict()},
            "centres": [list(centre) for centre in self.centres],
        }

    def traits(self) -> dict[str, list[str]]:
        return super().traits() | {"difficulty": [str(self.difficulty)]}

    def differences(self) -> list[str]:
        content, form, odd = self.content, self.content.form, self.content.odd_form
        turn = (odd.angle - form.angle + 180) % 360 - 180
        sentences = {
            "color": f"Its color is #{bytes(content.odd_color).hex()}, and that of the others "
            f"#{bytes(content.color).hex()}.",
            "orientation": f"It is turned {abs(turn)} degrees {'clockwise' if turn > 0 else 'anticlockwise'}.",
            "size": f"Its size is {odd.size / form.size:.0%} of the others'.",
            "shape": f"Its shape is {'' if odd.morph == 100 else 'partly '}that of the {odd.toward}, and that of the "
            f"others the {form.shape}.",
            "pattern": f"It has a pattern of {odd.pattern}, and the others are plain.",
            "focus": "It is out of focus, and the others are sharp.",
            "location": "Its location is out of line with its row and its column.",
        }
        return [sentences[feature] for feature in self.features]

    def draw(self, region: Region) -> Image:
        size = self.frame.width
        left, top, right, _ = (side * SCENE_SIZE / size for side in region)
        # Past the scene's own resolution, and the picture's, enlarging adds nothing.
        side = min(size, math.ceil((right - left) * max(1, size / SCENE_SIZE)))
        window = self._window(left, top, side, side / (right - left))
        return window if side == size else images.resize(window, size, size)

    def _window(self, left: float, top: float, side: int, scale: float) -> Image:
        content = self.content
        canvas = images.filled(side, side, content.ground)
        places = [(round((x - left) * scale), round((y - top) * scale)) for x, y in self.centres]
        odd_place = places.pop(content.odd_cell)
        _stamp(canvas, paint(shared_coverage(content.form, scale), content.color, content.ground), places)
        width, height = content.odd_form.pixels(scale)
        if -width < 2 * odd_place[0] < 2 * side + width and -height < 2 * odd_place[1] < 2 * side + height:
            cover = (shared_coverage if content.odd_form == content.form else coverage)(content.odd_form, scale)
            _stamp(canvas, paint(cover, content.odd_color, content.ground), [odd_place], cover)
        return canvas


def _stamp(canvas: Image, sprite: Image, centres: list[tuple[int, int]], mask: Image | None = None) -> None:
    """Copy a sprite to each centre. Only the odd item's rectangle can reach a neighbour, so only it needs a mask."""
    side, (height, width) = len(canvas), sprite.shape[:2]
    for x, y in centres:
        x, y = x - width // 2, y - height // 2
        if mask is None and 0 <= x <= side - width and 0 <= y <= side - height:
            canvas[y : y + height, x : x + width] = sprite
        elif -width < x < side and -height < y < side:
            part = np.s_[max(-y, 0) : side - y, max(-x, 0) : side - x]
            target = canvas[max(y, 0) : y + height, max(x, 0) : x + width]
            target[:] = sprite[part] if mask is None else cv2.copyTo(sprite[part], mask[part], target.copy())
