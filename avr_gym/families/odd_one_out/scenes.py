"""A generated scene: its description, and its drawing at any scale."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from avr_gym.core.boxes import Region
from avr_gym.core.randomness import short_hash
from avr_gym.families.odd_one_out.items import Color, Form, coverage, paint, shared_coverage
from avr_gym.families.odd_one_out.puzzle import OddPuzzle
from avr_gym.imaging import images
from avr_gym.imaging.images import Image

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
        canvas = np.empty((side, side, 3), np.uint8)
        canvas.reshape(side, -1)[:] = np.frombuffer(bytes(content.ground) * side, np.uint8)
        places = [(round((x - left) * scale), round((y - top) * scale)) for x, y in self.centres]
        odd_place = places.pop(content.odd_cell)
        _stamp(canvas, paint(shared_coverage(content.form, scale), content.color, content.ground), places)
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
