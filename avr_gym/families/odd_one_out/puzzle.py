"""What generated scenes and photos have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from avr_gym.core.boxes import Box, Frame, Region
from avr_gym.core.randomness import Split
from avr_gym.families.odd_one_out.features import Features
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
